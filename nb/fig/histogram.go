package fig

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

const maxChosenBins, maxBins = 100, 10000

// Histogram adds the density of the values, so that it can be set beside a true density or a sample of
// another size. All the histograms of a plot have the same bins, which span the data or a fixed x range.
// On a logarithmic x axis the bins are even in log x, and the density is that of log₁₀ x.
func (p *Plot) Histogram(label string, values []float64) *Plot {
	return p.addSeries(label, histogram{sortedFinite(values)})
}

// Bins sets how many bins the histograms have. By default that follows from the data, and whole
// numbers get bins that hold equally many of them.
func (p *Plot) Bins(n int) *Plot {
	if n < 1 || n > maxBins {
		return p.fail(fmt.Errorf("there are %d bins: give from 1 to %d", n, maxBins))
	}
	p.bins = n
	return p
}

func sortedFinite(values []float64) []float64 {
	values = slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return !isFinite(v) })
	slices.Sort(values)
	return values
}

func quantile(sorted []float64, share float64) float64 {
	return sorted[int(math.Round(share*float64(len(sorted)-1)))]
}

type histogram struct{ sorted []float64 }

// along returns the values as the axis spaces them.
func (h histogram) along(x axis) []float64 {
	if !x.log {
		return h.sorted
	}
	logs := make([]float64, len(h.sorted))
	for i, v := range h.sorted {
		logs[i] = math.Log10(max(v, 0))
	}
	return logs
}

func (h histogram) plotters(pen pen, on *frame) []plot.Plotter {
	if len(h.sorted) == 0 {
		return nil
	}
	if on.x.log && on.x.fixed == nil && h.sorted[0] <= 0 {
		on.x.lo, on.x.hi = min(on.x.lo, h.sorted[0]), max(on.x.hi, h.sorted[0]) // The axis refuses it.
		return nil
	}
	edges := on.binEdges()
	heights := binDensities(h.along(on.x), edges)
	area := band{swatch: swatch{translucent(pen.colour), 1}}
	var outline plotter.XYs
	for i, edge := range edges {
		if on.x.log {
			edge = math.Pow(10, edge)
		}
		for _, bin := range []int{i - 1, i} {
			height := 0.0
			if bin >= 0 && bin < len(heights) {
				height = heights[bin]
			}
			area.spans, outline = append(area.spans, span{edge, 0, height}), append(outline, plotter.XY{X: edge, Y: height})
			on.y.reach(height)
		}
	}
	on.y.grounded = true
	return []plot.Plotter{area, stepLine{errorBar{&plotter.Line{XYs: outline, LineStyle: pen.lineStyle(1.4)}}, stroke{pen.lineStyle(1.4)}}}
}

// A stepLine leaves its range to the histogram's area, since a logarithmic axis has no place for its zeros.
type stepLine struct {
	errorBar
	stroke
}

func (s stepLine) Thumbnail(c *draw.Canvas) {
	c.StrokeLine2(s.style, c.Min.X, c.Max.Y, c.Max.X, c.Max.Y)
}

// binEdges chooses the bins for all of a frame's histograms, as the axis spaces them.
func (f *frame) binEdges() []float64 {
	lo, hi := math.Inf(1), math.Inf(-1)
	var samples [][]float64
	for _, l := range f.plot.layers {
		if h, ok := l.mark.(histogram); ok {
			if values := sortedFinite(h.along(f.x)); len(values) > 0 {
				samples, lo, hi = append(samples, values), min(lo, values[0]), max(hi, values[len(values)-1])
			}
		}
	}
	if f.x.fixed != nil {
		ends := histogram{f.x.fixed[:]}.along(f.x)
		lo, hi = ends[0], ends[1]
	}
	if !(lo <= hi) || !isFinite(hi-lo) { // The axis refuses such a range.
		return []float64{-math.MaxFloat64, math.MaxFloat64}
	}
	// The smallest sample sets the width, by Freedman and Diaconis's rule or by Rice's if that is finer:
	// between distant modes the quartiles say nothing of a mode's width.
	width, whole := 0.0, !f.x.log && f.plot.bins == 0
	for _, values := range samples {
		spread := (hi - lo) / 3
		if quartiles := quantile(values, 0.75) - quantile(values, 0.25); quartiles > 0 {
			spread = min(spread, 2*quartiles)
		}
		width = max(width, spread/math.Cbrt(float64(len(values))))
		whole = whole && !slices.ContainsFunc(values, func(v float64) bool { return v != math.Round(v) })
	}
	width = max(width, (hi-lo)/maxChosenBins)
	switch {
	case whole && max(-lo, hi) < 1e12:
		lo, width = math.Ceil(lo)-0.5, max(math.Round(width), 1)
		n := math.Floor(max(math.Floor(hi)-lo, 0)/width) + 1
		return Span(lo, lo+n*width, int(n)+1)
	case lo == hi:
		lo, hi = padded(lo, hi, false)
		return []float64{lo, hi}
	case f.plot.bins > 0:
		return Span(lo, hi, f.plot.bins+1)
	}
	return Span(lo, hi, int(min(math.Ceil((hi-lo)/width), maxChosenBins))+1)
}

// binDensities returns each bin's share of all the values, over its width. The last bin holds its upper edge.
func binDensities(sorted, edges []float64) []float64 {
	heights := make([]float64, len(edges)-1)
	for i := range heights {
		end := sort.SearchFloat64s(sorted, edges[i+1])
		if i == len(heights)-1 {
			end = sort.SearchFloat64s(sorted, math.Nextafter(edges[i+1]+1e-12*(edges[i+1]-edges[i]), math.Inf(1)))
		}
		if count := end - sort.SearchFloat64s(sorted, edges[i]); count > 0 {
			heights[i] = float64(count) / float64(len(sorted)) / (edges[i+1] - edges[i])
		}
	}
	return heights
}
