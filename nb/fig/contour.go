package fig

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Contours adds the lines along which a function has each of the levels, or else a few round ones. It
// takes one value for each row of Mesh(x, y), as Heat does. Higher levels have heavier lines, and a
// line stops short of a value that is not finite.
func (p *Plot) Contours(label string, x, y, values []float64, levels ...float64) *Plot {
	if err := checkMesh("contour map", x, y, values); err != nil {
		return p.fail(err)
	}
	if slices.ContainsFunc(levels, func(v float64) bool { return !isFinite(v) }) {
		return p.fail(fmt.Errorf("the contours' levels are %v: give finite ones", levels))
	}
	if finite := sortedFinite(values); len(levels) == 0 && len(finite) > 0 {
		if lo, hi := finite[0], finite[len(finite)-1]; isFinite(hi-lo) && hi-lo > resolution*math.Abs(hi) {
			for _, t := range roundTicks(lo, hi) {
				if t.Value > lo+1e-3*(hi-lo) && t.Value < hi {
					levels = append(levels, t.Value)
				}
			}
		}
	}
	c := contoursOf(x, y, values, levels)
	c.extent = plotter.XYs{{X: x[0], Y: y[0]}, {X: x[len(x)-1], Y: y[len(y)-1]}}
	return p.addSeries(label, c)
}

type contours struct {
	levels [][]plotter.XYs // the lines of each level, from the lowest
	extent plotter.XYs     // what the axes must hold
	pen    pen
}

func contoursOf(x, y, values, levels []float64) (c contours) {
	for _, level := range slices.Sorted(slices.Values(levels)) {
		c.levels = append(c.levels, isolines(x, y, values, level))
	}
	return c
}

func (c contours) plotters(pen pen, _ *frame) []plot.Plotter {
	c.pen = pen
	return []plot.Plotter{c}
}

func (c contours) DataRange() (xMin, xMax, yMin, yMax float64) { return plotter.XYRange(c.extent) }

func (c contours) Thumbnail(canvas *draw.Canvas) { stroke{c.pen.lineStyle(1.4)}.Thumbnail(canvas) }

func (c contours) Plot(canvas draw.Canvas, p *plot.Plot) {
	for i, lines := range c.levels {
		style := c.pen.lineStyle(1.6 - 0.7*vg.Length(len(c.levels)-1-i)/vg.Length(max(len(c.levels)-1, 1)))
		for _, line := range lines {
			(&plotter.Line{XYs: line, LineStyle: style}).Plot(canvas, p)
		}
	}
}

// isolines traces one level by marching squares. Gonum's Contour neither clips nor passes over NaN, and
// would link its graph packages into every cell.
func isolines(x, y, values []float64, level float64) (lines []plotter.XYs) {
	type edge [2]int // two neighbouring nodes of the mesh, the lower index first
	// Each piece of line has the higher values on its left, so it starts where the one before it ends.
	next, reached := map[edge]edge{}, map[edge]bool{}
	var starts []edge
	for node := range len(values) - len(x) {
		corners := [4]int{node, node + 1, node + 1 + len(x), node + len(x)}
		if node%len(x) == len(x)-1 || slices.ContainsFunc(corners[:], func(i int) bool { return !isFinite(values[i]) }) {
			continue
		}
		high := func(k int) bool { return values[corners[k%4]] >= level }
		side := func(k int) edge { a, b := corners[k%4], corners[(k+1)%4]; return edge{min(a, b), max(a, b)} }
		turn := 3 // At a saddle, the middle's value says whether the high corners are joined.
		if values[corners[0]]/4+values[corners[1]]/4+values[corners[2]]/4+values[corners[3]]/4 >= level {
			turn = 1
		}
		for k := range 4 {
			if high(k) && !high(k+1) {
				end := k + turn
				for high(end) || !high(end+1) {
					end += turn
				}
				next[side(k)], reached[side(end)], starts = side(end), true, append(starts, side(k))
			}
		}
	}
	crossing := func(e edge) plotter.XY {
		t := (level/2 - values[e[0]]/2) / (values[e[1]]/2 - values[e[0]]/2)
		return plotter.XY{X: (1-t)*x[e[0]%len(x)] + t*x[e[1]%len(x)], Y: (1-t)*y[e[0]/len(x)] + t*y[e[1]/len(x)]}
	}
	for _, closed := range []bool{false, true} { // An open line must be traced from its first piece.
		for _, at := range starts {
			if _, left := next[at]; !left || reached[at] != closed {
				continue
			}
			line := plotter.XYs{crossing(at)}
			for to, more := next[at]; more; to, more = next[at] {
				delete(next, at)
				line, at = append(line, crossing(to)), to
			}
			lines = append(lines, line)
		}
	}
	return lines
}
