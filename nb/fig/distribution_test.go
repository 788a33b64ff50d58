package fig

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/recorder"

	"github.com/manymodes/manymodes/learn"
)

func normals(rows, columns int, seed uint64) *mat.Dense {
	random, m := rand.New(rand.NewPCG(seed, 1)), mat.NewDense(rows, columns, nil)
	m.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, m)
	return m
}

// stepsOf returns the edges and heights of each histogram in a plot.
func stepsOf(t *testing.T, p *Plot) (edges, heights [][]float64) {
	for _, one := range laidOut(t, Subplots(1, p))[0].plotters {
		if area, ok := one.(band); ok {
			var x, y []float64
			for pair := range slices.Chunk(area.spans, 2) {
				x, y = append(x, pair[1].x), append(y, pair[1].high)
			}
			edges, heights = append(edges, x), append(heights, y[:len(y)-1])
		}
	}
	return edges, heights
}

func TestAHistogramIsADensity(t *testing.T) {
	plain := func(values ...float64) *Plot { return New("", "", "").Histogram("", values) }
	for name, c := range map[string]struct {
		p              *Plot
		edges, heights []float64
	}{
		"given bins":    {plain(0, 0.5, 3, 4, math.NaN()).Bins(2), []float64{0, 2, 4}, []float64{0.25, 0.25}},
		"a fixed range": {plain(0.5, 1.5, 1.6, 9).Bins(2).XRange(0, 2), []float64{0, 1, 2}, []float64{0.25, 0.5}},
		"whole numbers": {plain(1, 1, 1, 3), []float64{0.5, 1.5, 2.5, 3.5}, []float64{0.75, 0, 0.25}},
		"one value":     {plain(2.5, 2.5), []float64{2.25, 2.75}, []float64{2}},
		"logarithmic":   {plain(1, 2, 3, 100).Bins(2).LogX().LogY(), []float64{1, 10, 100}, []float64{0.75, 0.25}},
	} {
		if edges, heights := stepsOf(t, c.p); !floats.EqualApprox(edges[0], c.edges, 1e-12) || !floats.EqualApprox(heights[0], c.heights, 1e-12) {
			t.Errorf("%s: the heights are %v over %v", name, heights, edges)
		}
	}
	for seed := range uint64(30) {
		few, many := Col(normals(2+int(seed*seed), 1, seed), 0), Col(normals(2000, 1, seed+100), 0)
		floats.Scale(math.Pow10(int(seed%9)-4), few)
		edges, heights := stepsOf(t, plain(few...).Histogram("", many))
		for i := range 2 {
			if area := floats.Sum(heights[i]) * (edges[i][1] - edges[i][0]); math.Abs(area-1) > 1e-9 || !slices.Equal(edges[0], edges[1]) {
				t.Errorf("seed %d: the area is %v, or the bins differ", seed, area)
			}
		}
	}
}

func TestIsolinesFollowTheLevel(t *testing.T) {
	x, y := Span(-2, 2, 41), Span(3, -3, 50)
	of := func(f func(x, y float64) float64) (values []float64) {
		for i := range len(x) * len(y) {
			values = append(values, f(x[i%len(x)], y[i/len(x)]))
		}
		return values
	}
	for name, c := range map[string]struct {
		f      func(x, y float64) float64
		level  float64
		lines  int
		closed bool
	}{
		"a circle":    {math.Hypot, 1.5, 1, true},
		"two circles": {func(x, y float64) float64 { return -math.Hypot(x, math.Abs(y)-1.5) }, -1, 2, true},
		"a saddle":    {func(x, y float64) float64 { return (x - 0.05) * y }, 1e-4, 2, false},
		"beside NaN":  {func(x, y float64) float64 { return math.Hypot(x, y) + 0*math.Sqrt(x+0.01) }, 1.5, 1, false},
	} {
		lines := isolines(x, y, of(c.f), c.level)
		for _, line := range lines {
			first, last := line[0], line[len(line)-1]
			if slices.ContainsFunc(line, func(p plotter.XY) bool { return !(math.Abs(c.f(p.X, p.Y)-c.level) < 0.003) }) || (first == last) != c.closed {
				t.Errorf("%s: the line %.2f is off its level, or wrongly closed", name, line)
			}
			if name == "a saddle" && first.Y*last.Y < 0 {
				t.Errorf("the saddle's line runs from %v to %v", first, last)
			}
		}
		if len(lines) != c.lines {
			t.Errorf("%s has %d lines, want %d", name, len(lines), c.lines)
		}
	}
}

func TestDensityContoursHoldTheirShares(t *testing.T) {
	// A share s of a Gaussian lies within an area of −2π log(1 − s) σ₁σ₂.
	for _, modes := range []int{1, 2} {
		points := normals(8000, 2, 1)
		points.Apply(func(i, j int, v float64) float64 { return (v + float64(i%modes*12)) * []float64{100, 0.01}[j] }, points)
		c := New("", "", "").Density("", points, 0.5, 0.9).layers[0].mark.(contours)
		for k, share := range []float64{0.9, 0.5} {
			area := 0.0
			for _, line := range c.levels[k] {
				for i := 1; i < len(line); i++ {
					area += (line[i-1].X*line[i].Y - line[i].X*line[i-1].Y) / 2
				}
			}
			if want := -2 * math.Pi * math.Log(1-share) * float64(modes); math.Abs(area/want-1) > 0.06 || len(c.levels[k]) != modes {
				t.Errorf("%v of %d modes has %d lines about an area of %v, want %v", share, modes, len(c.levels[k]), area, want)
			}
		}
	}
}

func TestACornerPlotPairsTheRightColumns(t *testing.T) {
	draws := normals(300, 3, 1)
	draws.Apply(func(_, j int, v float64) float64 { return v + 100*float64(j) }, draws)
	sheet := Corner(draws, CornerOptions{Names: []string{"a", "b", "c"}, Reference: draws, Truth: []float64{math.NaN(), 120, 200}})
	frames := laidOut(t, sheet)
	for _, f := range frames {
		for _, one := range f.plotters {
			if c, ok := one.(contours); ok && math.Hypot(c.extent[0].X-100*float64(f.column), c.extent[0].Y-100*float64(f.row)) > 5 {
				t.Errorf("row %d, column %d has a contour at %v", f.row, f.column, c.extent[0])
			}
			if r, ok := one.(drawnRule); ok && r.at != []float64{0, 120, 200}[map[bool]int{true: f.column, false: f.row}[r.upright]] {
				t.Errorf("row %d, column %d has the truth at %v", f.row, f.column, r.at)
			}
		}
		if f.column == 1 && f.drawn.X.Max <= 120 {
			t.Error("the truth is off the plot")
		}
	}
	words := slices.DeleteFunc(written(sheet), func(text string) bool { return !strings.ContainsAny(text[:1], "abcdrt") })
	if want := strings.Fields("b a c b c reference draws truth"); len(frames) != 6 || !slices.Equal(words, want) {
		t.Errorf("%d panels have the labels %q, want %q", len(frames), words, want)
	}
}

func TestSeedsAreAveragedWhereAllHaveRun(t *testing.T) {
	steps, means, err := meanCurve([]learn.Curve{
		{Steps: []float64{0, 10, 20}, Values: []float64{0, 10, 50}}, {Steps: []float64{2, 6, 15}, Values: []float64{4, 8, 17}},
	})
	if err != nil || !slices.Equal(steps, []float64{2, 6, 10, 15}) {
		t.Fatal(steps, err)
	}
	for i, want := range [][2]float64{{3, 1}, {7, 1}, {11, 1}, {23.5, 6.5}} {
		if math.Hypot(means[i].Value-want[0], means[i].StdErr-want[1]) > 1e-12 {
			t.Errorf("step %v has %v, want %v", steps[i], means[i], want)
		}
	}
}

func TestMistakesOfDistributionsAreNamed(t *testing.T) {
	plain, draws := func() *Plot { return New("", "", "") }, normals(30, 2, 1)
	for want, f := range map[string]Figure{
		"only positive":      plain().Histogram("", unit).LogX(),
		"lower first":        plain().Histogram("", unit).XRange(1, 0),
		"cannot divide":      plain().Histogram("", []float64{-1e308, 1e308}),
		"there are 0 bins":   plain().Bins(0),
		"contour map has 1":  plain().Contours("", unit, unit, unit[:1]),
		"up to 0.99":         plain().Density("", draws, 95),
		"too few":            Corner(normals(5, 2, 1), CornerOptions{}),
		"no draws":           Corner(nil, CornerOptions{}),
		"a draw in each row": Corner(normals(2, 30, 1), CornerOptions{}),
		"1 values of Truth":  Corner(draws, CornerOptions{Truth: unit[:1]}),
		"Reference has 3":    Corner(draws, CornerOptions{Reference: normals(30, 3, 1)}),
		"steps rising":       plain().Seeds("", learn.Curve{Steps: []float64{2, 1}, Values: unit}),
		"in common":          plain().Seeds(""),
	} {
		if _, err := f.Image(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

func TestAwkwardSamplesAreDrawnOrRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pool := []float64{0, 1, -3, 1e-320, 1e12, 1e12 + 1e-4, 1e15, 1e308, -1e308, math.NaN(), math.Inf(1)}
	for range 60 {
		some := []float64{pool[random.IntN(len(pool))], pool[random.IntN(len(pool))], pool[random.IntN(len(pool))]}[:1+random.IntN(3)]
		draws := mat.NewDense(25, 2, nil)
		draws.Apply(func(int, int, float64) float64 { return some[random.IntN(len(some))] }, draws)
		values, axis := Col(draws, 0), Span(0, 1, 5)
		for _, f := range []Figure{New("", "", "").Histogram("", values), New("", "", "").Histogram("", values).LogX().Bins(3),
			New("", "", "").Contours("", axis, axis, values), Corner(draws, CornerOptions{})} {
			if s, err := sceneOf(f, asSVG); err == nil {
				if err := s.drawOn(new(recorder.Canvas), asSVG, dotsPerInch); err != nil {
					t.Errorf("%v: %v", some, err)
				}
			}
		}
	}
}
