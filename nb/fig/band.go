package fig

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Band shades the region between low and high, in the colour of the next series. Bands darken where
// they overlap, so a fan plot is a few of them, the widest first, and then a Line. Where low or
// high is not finite, the band has a gap.
func (p *Plot) Band(label string, x, low, high []float64) *Plot {
	if len(low) != len(x) || len(high) != len(x) {
		return p.fail(fmt.Errorf("band %q has %d values of x, %d of low and %d of high: give as many of each", label, len(x), len(low), len(high)))
	}
	i := p.nextSeries()
	b := band{swatch: swatch{coats: 1}}
	for _, l := range p.layers {
		if l.series == i {
			b.coats++
		}
	}
	for i := range x {
		if isFinite(x[i]) {
			b.spans = append(b.spans, span{x[i], low[i], high[i]})
		}
	}
	slices.SortStableFunc(b.spans, func(a, b span) int { return cmp.Compare(a.x, b.x) })
	p.series[i].label, p.layers = label, append(p.layers, layer{label, i, b})
	return p
}

func translucent(colour color.NRGBA) color.NRGBA {
	colour.A = 0x38
	return colour
}

type span struct{ x, low, high float64 }

func (s span) finite() bool { return isFinite(s.low) && isFinite(s.high) }

type band struct {
	swatch
	spans []span
}

func (b band) plotters(pen pen, on *frame) []plot.Plotter {
	for _, s := range b.spans {
		if s.finite() {
			on.y.reach(s.low, s.high)
		}
	}
	b.colour = translucent(pen.colour)
	return []plot.Plotter{b}
}

// DataRange leaves out y, since a band may run off a logarithmic axis.
func (b band) DataRange() (xMin, xMax, yMin, yMax float64) {
	xMin, xMax = math.Inf(1), math.Inf(-1)
	for _, s := range b.spans {
		xMin, xMax = min(xMin, s.x), max(xMax, s.x)
	}
	return xMin, xMax, math.Inf(1), math.Inf(-1)
}

func (b band) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	for rest := b.spans; len(rest) > 0; {
		n := 0
		for n < len(rest) && rest[n].finite() {
			n++
		}
		outline := make([]vg.Point, 2*n)
		for i, s := range rest[:n] {
			outline[i], outline[2*n-1-i] = vg.Point{X: toX(s.x), Y: toY(s.low)}, vg.Point{X: toX(s.x), Y: toY(s.high)}
		}
		if n == 1 { // A lone span has no area.
			c.StrokeLines(draw.LineStyle{Color: b.colour, Width: 3}, c.ClipLinesXY(outline)...)
		} else if n > 1 {
			c.FillPolygon(b.colour, c.ClipPolygonXY(outline))
		}
		rest = rest[min(n+1, len(rest)):]
	}
}
