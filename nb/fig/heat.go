package fig

import (
	"fmt"
	"image"
	"math"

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

// Heat adds a map of one value for each row of Mesh(x, y), darker where it is higher. x and y must
// be evenly spaced and rising. Add it before any series, which it would hide.
func (p *Plot) Heat(label string, x, y, values []float64) *Plot {
	if len(x) < 2 || len(y) < 2 || len(values) != len(x)*len(y) {
		return p.fail(fmt.Errorf("the heat map has %d values for a mesh of %d by %d: give one for each row of Mesh(x, y)", len(values), len(x), len(y)))
	}
	h := heat{x: x, y: y, values: values, lo: math.Inf(1), hi: math.Inf(-1)}
	for _, v := range values {
		if isFinite(v) {
			h.lo, h.hi = min(h.lo, v), max(h.hi, v)
		}
	}
	if label != "" {
		lo := h.lo
		if math.Abs(lo) < 1e-4*math.Abs(h.hi) {
			lo = 0
		}
		label = fmt.Sprintf("%s, %.3g to %.3g", label, lo, h.hi)
	}
	p.overHeat = true
	return p.add(label, h)
}

type heat struct {
	x, y, values []float64
	lo, hi       float64
}

func (h heat) DataRange() (xMin, xMax, yMin, yMax float64) {
	return h.x[0], h.x[len(h.x)-1], h.y[0], h.y[len(h.y)-1]
}

// Plot colours each pixel of the plot's area, so that the map follows the axes' ranges.
func (h heat) Plot(c draw.Canvas, p *plot.Plot) {
	width, height := int(c.Size().X), int(c.Size().Y)
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for row := range height {
		y := p.Y.Max - (p.Y.Max-p.Y.Min)*(float64(row)+0.5)/float64(height)
		for column := range width {
			x := p.X.Min + (p.X.Max-p.X.Min)*(float64(column)+0.5)/float64(width)
			shade := (h.at(x, y) - h.lo) / (h.hi - h.lo)
			if !isFinite(shade) {
				shade = 0
			}
			picture.SetRGBA(column, row, heatColour(shade))
		}
	}
	c.DrawImage(vg.Rectangle{Min: c.Min, Max: c.Min.Add(vg.Point{X: vg.Length(width), Y: vg.Length(height)})}, picture)
}

// at interpolates between the four nearest values.
func (h heat) at(x, y float64) float64 {
	locate := func(axis []float64, v float64) (int, float64) {
		position := (v - axis[0]) / (axis[len(axis)-1] - axis[0]) * float64(len(axis)-1)
		if !(position >= 0 && position <= float64(len(axis)-1)) {
			return 0, math.NaN()
		}
		i := min(int(position), len(axis)-2)
		return i, position - float64(i)
	}
	i, s := locate(h.x, x)
	j, t := locate(h.y, y)
	along := func(row int) float64 { return (1-s)*h.values[row*len(h.x)+i] + s*h.values[row*len(h.x)+i+1] }
	return (1-t)*along(j) + t*along(j+1)
}

func (heat) Thumbnail(c *draw.Canvas) {
	const bands = 5
	for i := range bands {
		left := c.Min.X + c.Size().X*vg.Length(i)/bands
		right := left + c.Size().X/bands
		c.FillPolygon(heatColour(float64(i+1)/bands), []vg.Point{{X: left, Y: c.Min.Y}, {X: right, Y: c.Min.Y}, {X: right, Y: c.Max.Y}, {X: left, Y: c.Max.Y}})
	}
}
