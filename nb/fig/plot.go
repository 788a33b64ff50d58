package fig

import (
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/manymodes/manymodes/learn"
)

// A Plot has two labelled axes and any number of series. Each series takes the next colour, and a
// labelled one is listed in the legend. Points that are not finite are left out.
type Plot struct {
	title    string
	x, y     axis
	layers   []layer
	series   []series
	banded   int // one more than the index of the series that so far has only bands
	bins     int
	overHeat bool
	page     page
	err      error
}

// A layer is one thing drawn, and one entry of the legend if it has a label.
type layer struct {
	label  string
	series int // −1 if it has colours of its own
	mark   mark
}

// A mark is what a layer draws. It waits for its pen, since panels that share a legend must agree on colours.
type mark interface {
	plotters(pen pen, on *frame) []plot.Plotter
}

// A series is the layers that have one style.
type series struct {
	label string
	style Style
	grey  bool // It takes no colour from the palette.
}

// New returns an empty plot.
func New(title, xLabel, yLabel string) *Plot {
	return (&Plot{page: page{pixels: image.Pt(plotWidth, plotHeight)}}).Labels(title, xLabel, yLabel)
}

// Labels replaces the title and the labels of the axes.
func (p *Plot) Labels(title, xLabel, yLabel string) *Plot {
	p.title, p.x.label, p.y.label = title, xLabel, yLabel
	return p
}

// Points adds a scatter of points.
func (p *Plot) Points(label string, x, y []float64) *Plot {
	return p.addSeries(label, trace{points: p.finite(label, x, y), marked: true, width: 1.8})
}

// Line adds a line through the points, in their order.
func (p *Plot) Line(label string, x, y []float64) *Plot {
	return p.addSeries(label, trace{points: p.finite(label, x, y), joined: true, width: 1.8})
}

// Reference adds a dashed grey line, for the truth or a baseline.
func (p *Plot) Reference(label string, x, y []float64) *Plot {
	return p.addGrey(label, trace{points: p.finite(label, x, y), joined: true, width: referenceWidth})
}

// HLine adds a [Plot.Reference] at one height, across the whole plot.
func (p *Plot) HLine(label string, y float64) *Plot { return p.addGrey(label, rule{at: y}) }

// VLine adds an upright [Plot.Reference] at one x, such as a parameter's true value.
func (p *Plot) VLine(label string, x float64) *Plot { return p.addGrey(label, rule{x, true}) }

// Curves adds a line for each learning curve, under its name.
func (p *Plot) Curves(curves ...learn.Curve) *Plot {
	for _, c := range curves {
		p.Line(c.Name, c.Steps, c.Values)
	}
	return p
}

// Estimates adds a line through the values, with a bar of one standard error each way. Over
// categories there is no line, and the series stand side by side.
func (p *Plot) Estimates(label string, x []float64, y []learn.Estimate) *Plot {
	values := make([]float64, len(y))
	t := trace{joined: true, marked: true, width: 1.6, estimates: true}
	for i, e := range y {
		values[i] = e.Value
		if bar := (span{0, e.Value - e.StdErr, e.Value + e.StdErr}); i < len(x) && isFinite(x[i]) && bar.finite() {
			bar.x = x[i]
			t.bars = append(t.bars, bar)
		}
	}
	t.points = p.finite(label, x, values)
	return p.addSeries(label, t)
}

// Add adds any of gonum's plotters, for what the other methods do not draw.
func (p *Plot) Add(label string, plotters ...plot.Plotter) *Plot {
	own := slices.DeleteFunc(slices.Clone(plotters), func(one plot.Plotter) bool {
		points, ok := one.(plotter.XYer)
		return ok && points.Len() == 0
	})
	p.layers = append(p.layers, layer{label, -1, readyMade(own)})
	return p
}

// readyMade plotters have their own colours.
type readyMade []plot.Plotter

func (r readyMade) plotters(pen, *frame) []plot.Plotter { return r }

// A legendOnly swatch draws nothing in the plot.
type legendOnly struct{ swatch }

func (legendOnly) Plot(draw.Canvas, *plot.Plot) {}

// nextSeries returns the index of the series that takes the next colour.
func (p *Plot) nextSeries() int {
	if p.banded == 0 {
		p.series = append(p.series, series{})
		p.banded = len(p.series)
	}
	return p.banded - 1
}

func (p *Plot) addSeries(label string, m mark) *Plot {
	i := p.nextSeries()
	p.series[i].label, p.banded = label, 0
	p.layers = append(p.layers, layer{label, i, m})
	return p
}

func (p *Plot) addGrey(label string, m mark) *Plot {
	p.layers = append(p.layers, layer{label, len(p.series), m})
	p.series = append(p.series, series{label: label, grey: true})
	return p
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

func (p *Plot) scene(to format) (scene, error) {
	return (&Sheet{columns: 1, plots: []*Plot{p}, page: p.page}).scene(to)
}
