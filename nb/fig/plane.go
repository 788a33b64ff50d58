package fig

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"
)

// Plane returns an empty plot of the square from (lo, lo) to (hi, hi), for points v = (v₁, v₂).
func Plane(title string, lo, hi float64) *Plot {
	return New(title, "v₁", "v₂").XRange(lo, hi).YRange(lo, hi).Size(320, 320)
}

// Landscape returns a [Plane] with a map of the density exp(−F), relative to its peak. energies has
// F for each row of Mesh(axis, axis).
func Landscape(title string, axis, energies []float64) *Plot {
	if len(axis) < 2 {
		return New(title, "", "").fail(fmt.Errorf("the landscape's axis has %d values: give at least two", len(axis)))
	}
	least := math.Inf(1)
	for _, f := range energies {
		if isFinite(f) {
			least = min(least, f)
		}
	}
	density := make([]float64, len(energies))
	for i, f := range energies {
		density[i] = math.Exp(least - f)
	}
	first, last := axis[0], axis[len(axis)-1]
	return Plane(title, min(first, last), max(first, last)).Heat("density ÷ its peak", axis, axis, density)
}

// Cloud is [Plot.Points] for a matrix with two columns, and a point in each row.
func (p *Plot) Cloud(label string, points mat.Matrix) *Plot {
	return p.columns(label, points, p.Points)
}

// Path is [Plot.Line] for a matrix with two columns, and a point in each row.
func (p *Plot) Path(label string, points mat.Matrix) *Plot { return p.columns(label, points, p.Line) }

func (p *Plot) columns(label string, points mat.Matrix, add func(label string, x, y []float64) *Plot) *Plot {
	if dense, ok := points.(*mat.Dense); points == nil || ok && dense == nil {
		return p.fail(fmt.Errorf("series %q has no matrix of points", label))
	}
	if _, columns := points.Dims(); columns != 2 {
		return p.fail(fmt.Errorf("series %q has %d columns: give two, or choose them with Col", label, columns))
	}
	return add(label, Col(points, 0), Col(points, 1))
}
