package fig

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Mesh returns every pair of a value of x and a value of y, one pair a row, in the order that Heat
// takes: x varies fastest.
func Mesh(x, y []float64) *mat.Dense {
	mesh := mat.NewDense(len(x)*len(y), 2, nil)
	for i := range len(x) * len(y) {
		mesh.SetRow(i, []float64{x[i%len(x)], y[i/len(x)]})
	}
	return mesh
}

// Heat adds a map of one value for each row of Mesh(x, y), darker where it is higher, and magenta
// where it is NaN or infinite. x and y must each rise or fall, by steps of any size. Add it before
// any series, which it would hide.
func (p *Plot) Heat(label string, x, y, values []float64) *Plot {
	if err := checkMesh("heat map", x, y, values); err != nil {
		return p.fail(err)
	}
	h := heat{x: x, y: y, values: values, lo: math.Inf(1), hi: math.Inf(-1)}
	hasMissing := false
	for _, v := range values {
		if isFinite(v) {
			h.lo, h.hi = min(h.lo, v), max(h.hi, v)
		} else {
			hasMissing = true
		}
	}
	if label != "" && h.lo <= h.hi {
		label += ", " + h.rangeText()
	}
	p.overHeat = true
	if p.Add(label, h); hasMissing {
		p.Add(missingLabel, legendOnly{missingSwatch})
	}
	return p
}

func checkMesh(kind string, x, y, values []float64) error {
	if len(x) < 2 || len(y) < 2 || len(values) != len(x)*len(y) {
		return fmt.Errorf("the %s has %d values for a mesh of %d by %d: give one for each row of Mesh(x, y)", kind, len(values), len(x), len(y))
	}
	if !isOrdered(x) || !isOrdered(y) {
		return fmt.Errorf("the %s's x and y must be finite, and each rise or fall throughout", kind)
	}
	return nil
}

func isOrdered(nodes []float64) bool {
	direction := nodes[len(nodes)-1] - nodes[0]
	for i := 1; i < len(nodes); i++ {
		if !(math.Copysign(1, direction)*(nodes[i]-nodes[i-1]) >= 0) {
			return false
		}
	}
	return isFinite(direction) && direction != 0
}

type heat struct {
	x, y, values []float64
	lo, hi       float64
}

func (h heat) rangeText() string {
	lo, digits := h.lo, 3
	if math.Abs(lo) < 1e-4*math.Abs(h.hi) {
		lo = 0
	}
	if lo < h.hi {
		digits = max(digits, digitsFor(lo, h.hi, h.hi-lo))
	}
	return fmt.Sprintf("%.*g to %.*g", digits, lo, digits, h.hi)
}

func (h heat) DataRange() (xMin, xMax, yMin, yMax float64) {
	return slices.Min(h.x), slices.Max(h.x), slices.Min(h.y), slices.Max(h.y)
}

// Plot colours each pixel of the plot's area, so that the map follows the axes' ranges and scales.
func (h heat) Plot(c draw.Canvas, p *plot.Plot) {
	scale := surfaceOf(c).scale
	pixels := func(l vg.Length) int { return int(math.Round(float64(l) * scale)) }
	width, height := pixels(c.Max.X)-pixels(c.Min.X), pixels(c.Max.Y)-pixels(c.Min.Y)
	if width < 1 || height < 1 {
		return
	}
	picture, columns := image.NewRGBA(image.Rect(0, 0, width, height)), locate(h.x, p.X, width)
	for row, y := range locate(h.y, p.Y, height) {
		for column, x := range columns {
			picture.SetRGBA(column, height-1-row, h.colour(x, y))
		}
	}
	drawPixels(c, c.Rectangle, picture)
}

// A place lies a fraction of the way from one node of the mesh to the next. Its node is −1 if it is
// outside the mesh.
type place struct {
	node     int
	fraction float64
}

// locate returns the place of each of n pixels along an axis.
func locate(nodes []float64, axis plot.Axis, n int) []place {
	places, direction := make([]place, n), math.Copysign(1, nodes[len(nodes)-1]-nodes[0])
	_, log := axis.Scale.(logScale)
	for k := range places {
		v := valueAt(axis, (float64(k)+0.5)/float64(n))
		i := sort.Search(len(nodes), func(i int) bool { return direction*nodes[i] >= direction*v }) - 1
		if i < 0 || i == len(nodes)-1 {
			places[k].node = -1
			continue
		}
		from, to := nodes[i], nodes[i+1]
		if log && from > 0 && to > 0 {
			v, from, to = math.Log(v), math.Log(from), math.Log(to)
		}
		places[k] = place{i, (v - from) / (to - from)}
	}
	return places
}

// colour interpolates between those of the four nearest values that are finite. The magenta around a
// value that is not finite reaches halfway to its neighbours.
func (h heat) colour(x, y place) color.RGBA {
	if x.node < 0 || y.node < 0 {
		return heatColour(0)
	}
	var sum, total float64
	for j, down := range [2]float64{1 - y.fraction, y.fraction} {
		for i, across := range [2]float64{1 - x.fraction, x.fraction} {
			if v := h.values[(y.node+j)*len(h.x)+x.node+i]; isFinite(v) {
				sum, total = sum+down*across*(v/2-h.lo/2), total+down*across // halved, so as not to overflow
			} else if down >= 0.5 && across >= 0.5 {
				return missingColour
			}
		}
	}
	if shade := sum / total / (h.hi/2 - h.lo/2); isFinite(shade) {
		return heatColour(shade + 1e-12)
	}
	return heatColour(0)
}

func (heat) Thumbnail(c *draw.Canvas) {
	const bands = 5
	for i := range bands {
		left := c.Min.X + c.Size().X*vg.Length(i)/bands
		right := left + c.Size().X/bands
		c.FillPolygon(heatColour(float64(i+1)/bands), []vg.Point{{X: left, Y: c.Min.Y}, {X: right, Y: c.Min.Y}, {X: right, Y: c.Max.Y}, {X: left, Y: c.Max.Y}})
	}
}
