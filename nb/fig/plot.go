package fig

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/manymodes/manymodes/learn"
)

// A Plot has two labelled axes and any number of series. Each series takes the next colour, and a
// labelled one is listed in the legend. Points that are not finite are left out.
type Plot struct {
	plot           *plot.Plot
	legend         []legendEntry
	series         int
	bands          int       // that wait for the next series, whose colour they share
	barEnds        []float64 // of error bars and bands, which widen the y axis as far as it can go
	overHeat       bool
	width, height  int
	xRange, yRange *[2]float64
	logX, logY     bool
	err            error
}

// New returns an empty plot.
func New(title, xLabel, yLabel string) *Plot {
	p := plot.New()
	p.TextHandler, p.Legend.TextStyle.Handler = letters, letters
	use := func(style *text.Style, size vg.Length) { style.Font, style.Handler = textStyle(size).Font, letters }
	use(&p.Title.TextStyle, titleSize)
	p.Title.Text, p.Title.Padding, p.X.Label.Text, p.Y.Label.Text = title, 6, xLabel, yLabel
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		use(&axis.Label.TextStyle, labelSize)
		use(&axis.Tick.Label, tickSize)
		axis.Label.Padding, axis.Padding, axis.Tick.Length = 3, 2, 4
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = faint, faint
	p.Add(grid)
	return &Plot{plot: p, width: 440, height: 320}
}

// Size sets the size in pixels, which is 440 by 320 at first. The legend adds to the height.
func (p *Plot) Size(width, height int) *Plot {
	if width < 100 || height < 100 || width > 10000 || height > 10000 {
		return p.fail(fmt.Errorf("the size is %d by %d: keep each from 100 to 10,000 pixels", width, height))
	}
	p.width, p.height = width, height
	return p
}

// XRange fixes the ends of the x axis.
func (p *Plot) XRange(lo, hi float64) *Plot { p.xRange = &[2]float64{lo, hi}; return p }

// YRange fixes the ends of the y axis.
func (p *Plot) YRange(lo, hi float64) *Plot { p.yRange = &[2]float64{lo, hi}; return p }

// LogX makes the x axis logarithmic.
func (p *Plot) LogX() *Plot { p.logX = true; return p }

// LogY makes the y axis logarithmic.
func (p *Plot) LogY() *Plot { p.logY = true; return p }

// Points adds a scatter of points.
func (p *Plot) Points(label string, x, y []float64) *Plot {
	colour, glyph := p.nextStyle()
	radius := vg.Length(3)
	if len(x) > 100 {
		colour.A, radius = 0xb0, 1.4
		if _, round := glyph.(draw.CircleGlyph); !round {
			radius = 2
		}
	}
	return p.Add(label, &plotter.Scatter{XYs: p.finite(label, x, y), GlyphStyle: draw.GlyphStyle{Color: colour, Radius: radius, Shape: glyph}})
}

// Line adds a line through the points, in their order.
func (p *Plot) Line(label string, x, y []float64) *Plot {
	colour, _ := p.nextStyle()
	return p.Add(label, &plotter.Line{XYs: p.finite(label, x, y), LineStyle: draw.LineStyle{Color: colour, Width: 1.8}})
}

// Reference adds a dashed grey line, for the truth or a baseline.
func (p *Plot) Reference(label string, x, y []float64) *Plot {
	return p.Add(label, &plotter.Line{XYs: p.finite(label, x, y), LineStyle: draw.LineStyle{Color: reference, Width: 1.4, Dashes: []vg.Length{5, 3}}})
}

// Curves adds a line for each learning curve, under its name.
func (p *Plot) Curves(curves ...learn.Curve) *Plot {
	for _, c := range curves {
		p.Line(c.Name, c.Steps, c.Values)
	}
	return p
}

// Estimates adds a line through the values, with a bar of one standard error each way.
func (p *Plot) Estimates(label string, x []float64, y []learn.Estimate) *Plot {
	colour, glyph := p.nextStyle()
	values := make([]float64, len(y))
	for i, e := range y {
		values[i] = e.Value
	}
	style, points := draw.LineStyle{Color: colour, Width: 1.6}, p.finite(label, x, values)
	for i, e := range y[:min(len(x), len(y))] {
		bar := p.finite(label, []float64{x[i], x[i]}, []float64{e.Value - e.StdErr, e.Value + e.StdErr})
		if len(bar) == 2 {
			p.Add("", errorBar{&plotter.Line{XYs: bar, LineStyle: style}})
			p.barEnds = append(p.barEnds, bar[0].Y, bar[1].Y)
		}
	}
	return p.Add(label, &plotter.Line{XYs: points, LineStyle: style},
		&plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: colour, Radius: 3, Shape: glyph}})
}

// An errorBar hides its line's range from the axes.
type errorBar struct{ plot.Plotter }

// Add adds any of gonum's plotters, for what the other methods do not draw.
func (p *Plot) Add(label string, plotters ...plot.Plotter) *Plot {
	entry := legendEntry{label: label}
	for _, one := range plotters {
		if points, ok := one.(plotter.XYer); ok && points.Len() == 0 {
			continue
		}
		p.plot.Add(one)
		if thumb, ok := one.(plot.Thumbnailer); ok {
			entry.thumbs = append(entry.thumbs, thumb)
		}
	}
	if label != "" {
		p.legend = append(p.legend, entry)
	}
	return p
}

func (p *Plot) nextStyle() (color.NRGBA, draw.GlyphDrawer) {
	p.series, p.bands = p.series+1, 0
	return p.style(p.series - 1)
}

func (p *Plot) style(i int) (color.NRGBA, draw.GlyphDrawer) {
	if p.overHeat { // Blue would vanish on the map.
		onBlue := []int{1, 6, 4, 3, 2}
		return okabeIto[onBlue[i%len(onBlue)]], glyphs[i%len(glyphs)]
	}
	return okabeIto[i%len(okabeIto)], glyphs[i%len(glyphs)]
}

func (p *Plot) fail(err error) *Plot {
	p.err = errors.Join(p.err, err)
	return p
}

func (p *Plot) finite(label string, x, y []float64) plotter.XYs {
	if len(x) != len(y) {
		p.fail(fmt.Errorf("series %q has %d values of x and %d of y: give as many of each", label, len(x), len(y)))
		return nil
	}
	var points plotter.XYs
	for i := range x {
		if isFinite(x[i]) && isFinite(y[i]) {
			points = append(points, plotter.XY{X: x[i], Y: y[i]})
		}
	}
	return points
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// Image draws the plot.
func (p *Plot) Image() (image.Image, error) { return imageOf(p) }
