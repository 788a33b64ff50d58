package fig

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A trace is points, which are joined or marked unless the series' style says otherwise.
type trace struct {
	points         plotter.XYs
	bars           []span
	joined, marked bool
	estimates      bool
	width          vg.Length
}

func (t trace) plotters(pen pen, on *frame) (plotters []plot.Plotter) {
	if len(t.points) == 0 {
		return nil
	}
	points, shift := t.points, 0.0
	if t.estimates && on.x.categories {
		points, shift, t.joined = slices.Clone(points), on.nextDodge(), false
		for i := range points {
			points[i].X += shift
		}
	}
	solid := pen.lineStyle(t.width)
	solid.Dashes = nil
	for _, bar := range t.bars {
		ends := plotter.XYs{{X: bar.x + shift, Y: bar.low}, {X: bar.x + shift, Y: bar.high}}
		plotters = append(plotters, errorBar{&plotter.Line{XYs: ends, LineStyle: solid}})
		on.y.reach(bar.low, bar.high)
	}
	if pen.line != NoLine && (t.joined || pen.line != 0) {
		plotters = append(plotters, &plotter.Line{XYs: points, LineStyle: pen.lineStyle(t.width)})
	}
	if pen.marker != NoMarker && (t.marked || pen.marker != 0) {
		colour, radius := pen.colour, vg.Length(3)
		if len(points) > 100 && !t.estimates {
			colour.A, radius = min(colour.A, 0xb0), 2
			if pen.shape == Circle {
				radius = 1.4
			}
		}
		if t.estimates && pen.marker == 0 { // A plus would be lost on an error bar.
			pen.shape = cmp.Or(map[Marker]Marker{Plus: Square, Square: Plus}[pen.shape], pen.shape)
		}
		glyph := draw.GlyphStyle{Color: colour, Radius: radius * pen.weight, Shape: glyphs[pen.shape]}
		plotters = append(plotters, &plotter.Scatter{XYs: points, GlyphStyle: glyph})
	}
	return plotters
}

// An errorBar hides its line's range from the axes.
type errorBar struct{ plot.Plotter }

// A rule is a line across the whole plot.
type rule struct {
	at      float64
	upright bool
}

func (r rule) plotters(pen pen, _ *frame) []plot.Plotter {
	if !isFinite(r.at) {
		return nil
	}
	return []plot.Plotter{drawnRule{r, stroke{pen.lineStyle(referenceWidth)}}}
}

type drawnRule struct {
	rule
	stroke
}

func (r drawnRule) DataRange() (xMin, xMax, yMin, yMax float64) {
	if r.upright {
		return r.at, r.at, math.Inf(1), math.Inf(-1)
	}
	return math.Inf(1), math.Inf(-1), r.at, r.at
}

func (r drawnRule) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	if x := toX(r.at); r.upright && c.ContainsX(x) {
		c.StrokeLine2(r.style, x, c.Min.Y, x, c.Max.Y)
	} else if y := toY(r.at); !r.upright && c.ContainsY(y) {
		c.StrokeLine2(r.style, c.Min.X, y, c.Max.X, y)
	}
}

// A stroke is a piece of line in the legend.
type stroke struct{ style draw.LineStyle }

func (s stroke) Thumbnail(c *draw.Canvas) {
	c.StrokeLine2(s.style, c.Min.X, c.Center().Y, c.Max.X, c.Center().Y)
}
