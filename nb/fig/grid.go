package fig

import (
	"fmt"
	"image"
	"image/color"
	imagedraw "image/draw"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/manymodes/manymodes/learn"
)

const (
	tileGap       = 2
	maxGridPixels = 50_000_000
)

// A Grid is rows of small pictures. Values are drawn from black at 0 to white at 1.
type Grid struct {
	title    string
	shape    learn.Shape
	rows     []gridRow
	headings []string
	zoom     int
	signed   bool
}

type gridRow struct {
	label    string
	pictures [][]float64
}

// NewGrid returns an empty grid for pictures of one shape.
func NewGrid(title string, shape learn.Shape) *Grid {
	return &Grid{title: title, shape: shape, zoom: max(1, 56/max(shape.Width, 1))}
}

// Row adds one row that holds every picture of the matrices, each picture being a matrix row.
// In a colour grid, a picture with one value a pixel is drawn grey.
func (g *Grid) Row(label string, pictures ...mat.Matrix) *Grid {
	g.rows = append(g.rows, gridRow{label, pictureList(pictures...)})
	return g
}

// Wrap adds the pictures in as many rows as it takes, with the label on the first.
func (g *Grid) Wrap(label string, perRow int, pictures mat.Matrix) *Grid {
	for list := pictureList(pictures); len(list) > 0; label = "" {
		n := min(max(perRow, 1), len(list))
		g.rows, list = append(g.rows, gridRow{label, list[:n]}), list[n:]
	}
	return g
}

// Headings writes a few words over each column, from the first on. A heading may run on over
// the columns to its right that have none.
func (g *Grid) Headings(headings ...string) *Grid { g.headings = headings; return g }

// Zoom draws each value as a square of that many pixels. The default makes pictures about 50 wide.
func (g *Grid) Zoom(factor int) *Grid { g.zoom = max(factor, 1); return g }

// Signed draws zero as mid-grey and scales each picture by its own largest magnitude, for filters
// and patches.
func (g *Grid) Signed() *Grid { g.signed = true; return g }

func pictureList(matrices ...mat.Matrix) (list [][]float64) {
	for _, m := range matrices {
		if dense, ok := m.(*mat.Dense); m == nil || (ok && dense == nil) {
			continue
		}
		rows, _ := m.Dims()
		for i := range rows {
			list = append(list, mat.Row(nil, i, m))
		}
	}
	return list
}

func (g *Grid) check() (columns int, err error) {
	if s := g.shape; s.Height < 1 || s.Width < 1 || (s.Channels != 0 && s.Channels != 1 && s.Channels != 3) {
		return 0, fmt.Errorf("the shape is %+v: give a height, a width, and 1 or 3 channels", s)
	}
	for _, row := range g.rows {
		columns = max(columns, len(row.pictures))
		for _, p := range row.pictures {
			if len(p) != g.shape.Size() && len(p) != g.shape.Height*g.shape.Width {
				return 0, fmt.Errorf("row %q has a picture of %d values, and the shape %+v needs %d", row.label, len(p), g.shape, g.shape.Size())
			}
		}
	}
	if float64(columns*len(g.rows)*g.shape.Height*g.shape.Width)*math.Pow(float64(g.zoom), 2) > maxGridPixels {
		return 0, fmt.Errorf("%d rows of %d pictures are too many to draw: show fewer", len(g.rows), columns)
	}
	return columns, nil
}

// Image draws the grid.
func (g *Grid) Image() (image.Image, error) {
	columns, err := g.check()
	if err != nil {
		return nil, fmt.Errorf("grid %q: %w", g.title, err)
	}
	labels, titles := textStyle(labelSize-1), textStyle(titleSize)
	left, top := margin, margin
	for _, row := range g.rows {
		if row.label != "" {
			left = max(left, 2*margin+int(labels.Width(row.label)))
		}
	}
	if g.title != "" {
		top += titleSize + margin
	}
	if len(g.headings) > 0 {
		top += labelSize + 3
	}
	across, down := g.shape.Width*g.zoom+tileGap, g.shape.Height*g.zoom+tileGap
	width, height := max(left+columns*across, margin+int(titles.Width(g.title)))+margin, top+len(g.rows)*down+margin

	canvas := newCanvas(width, height)
	write := func(style text.Style, x, y int, words string) {
		c := draw.New(canvas)
		c.FillText(style, vg.Point{X: vg.Length(x), Y: vg.Length(height - y)}, words)
	}
	write(aligned(titles, text.XLeft, text.YTop), margin, margin, g.title)
	for j, heading := range g.headings {
		write(aligned(labels, text.XLeft, text.YBottom), left+j*across, top-2, heading)
	}
	for i, row := range g.rows {
		write(aligned(labels, text.XRight, text.YCenter), left-margin, top+i*down+down/2, row.label)
		for j, picture := range row.pictures {
			g.paint(canvas.Image(), image.Pt(left+j*across, top+i*down), picture)
		}
	}
	return canvas.Image(), nil
}

func (g *Grid) paint(dst imagedraw.Image, corner image.Point, picture []float64) {
	offset, gain := 0.0, 1.0
	if g.signed {
		offset, gain = 0.5, 0.5/max(floats.Norm(picture, math.Inf(1)), 1e-30)
	}
	channels := len(picture) / (g.shape.Height * g.shape.Width)
	for y := range g.shape.Height * g.zoom {
		for x := range g.shape.Width * g.zoom {
			pixel := picture[(y/g.zoom*g.shape.Width+x/g.zoom)*channels:]
			level := func(c int) uint8 { return uint8(255*min(max(offset+gain*pixel[c%channels], 0), 1) + 0.5) }
			dst.Set(corner.X+x, corner.Y+y, color.RGBA{level(0), level(1), level(2), 0xff})
		}
	}
}
