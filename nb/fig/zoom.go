package fig

import (
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// zoomed returns the scene enlarged or reduced to a size, which has its proportions to within a point.
func (s scene) zoomed(size image.Point) scene {
	if size == s.size {
		return s
	}
	zoom := min(float64(size.X)/float64(s.size.X), float64(size.Y)/float64(s.size.Y))
	out := scene{size: size, rows: onePanel(size, altOf(s.rows))}
	out.draw = func(c draw.Canvas) {
		under := surfaceOf(c)
		under.zoom, under.scale = under.zoom*vg.Length(zoom), under.scale*zoom
		inner := vg.Rectangle{Min: c.Min.Scale(vg.Length(1 / zoom)), Max: c.Max.Scale(vg.Length(1 / zoom))}
		s.draw(part(draw.Canvas{Canvas: under, Rectangle: inner}, image.Point{}, s.size))
	}
	if s.at != nil {
		out.at = func(px, py float64) (x, y float64, ok bool) { return s.at(px/zoom, py/zoom) }
	}
	return out
}

func times(size image.Point, factor float64) image.Point {
	return image.Pt(int(math.Round(float64(size.X)*factor)), int(math.Round(float64(size.Y)*factor)))
}

// A surface is a canvas that knows its format and resolution. It zooms each length itself, since the
// Scale of gonum's raster canvas would blur the text and leave out the lines' widths.
type surface struct {
	vg.Canvas
	format format
	scale  float64 // pixels to a unit of length
	zoom   vg.Length
}

// surfaceOf finds the surface under the canvases that gonum wraps around it.
func surfaceOf(c vg.Canvas) surface {
	switch c := c.(type) {
	case surface:
		return c
	case draw.Canvas:
		return surfaceOf(c.Canvas)
	case *draw.Canvas:
		return surfaceOf(c.Canvas)
	}
	return surface{c, asPNG, 1, 1}
}

// SetColor keeps a translucent colour from darkening in a PDF, where gonum applies its alpha twice.
func (s surface) SetColor(c color.Color) {
	if translucent, ok := c.(color.NRGBA); ok && s.format == asPDF {
		c = color.RGBA(translucent)
	}
	s.Canvas.SetColor(c)
}

func (s surface) SetLineWidth(width vg.Length) { s.Canvas.SetLineWidth(width * s.zoom) }
func (s surface) Translate(by vg.Point)        { s.Canvas.Translate(by.Scale(s.zoom)) }
func (s surface) Stroke(p vg.Path)             { s.Canvas.Stroke(s.path(p)) }
func (s surface) Fill(p vg.Path)               { s.Canvas.Fill(s.path(p)) }

func (s surface) SetLineDash(pattern []vg.Length, offset vg.Length) {
	pattern = slices.Clone(pattern)
	for i := range pattern {
		pattern[i] *= s.zoom
	}
	s.Canvas.SetLineDash(pattern, offset*s.zoom)
}

func (s surface) FillString(face font.Face, at vg.Point, line string) {
	face.Font.Size *= s.zoom
	s.Canvas.FillString(face, at.Scale(s.zoom), line)
}

func (s surface) DrawImage(where vg.Rectangle, picture image.Image) {
	s.Canvas.DrawImage(vg.Rectangle{Min: where.Min.Scale(s.zoom), Max: where.Max.Scale(s.zoom)}, picture)
}

func (s surface) path(p vg.Path) vg.Path {
	if s.zoom == 1 {
		return p
	}
	p = slices.Clone(p)
	for i := range p {
		p[i].Pos, p[i].Radius, p[i].Control = p[i].Pos.Scale(s.zoom), p[i].Radius*s.zoom, slices.Clone(p[i].Control)
		for j, control := range p[i].Control {
			p[i].Control[j] = control.Scale(s.zoom)
		}
	}
	return p
}
