package mixture

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// A Conditioner gives a Gaussian's unknown values from its known ones, for one pattern of them.
type Conditioner struct {
	mean           []float64
	known, unknown []int
	factor         *mat.Dense // the Root with the known values first; nil if it is diagonal
	deviations     []float64  // if it is

	// Root is that of the unknown values given the others. Its rows and columns for the known ones are zero.
	Root *mat.Dense
}

// Given prepares for rows that are NaN where this one is.
func (n Gaussian) Given(pattern []float64) Conditioner {
	c := Conditioner{mean: n.Mean, Root: mat.NewDense(n.Root.RawMatrix().Rows, len(pattern), nil)}
	for j, x := range pattern {
		if math.IsNaN(x) {
			c.unknown = append(c.unknown, j)
		} else {
			c.known = append(c.known, j)
		}
	}
	if n.diagonal() {
		c.deviations = n.Root.RawRowView(0)
		for _, j := range c.unknown {
			c.Root.Set(0, j, c.deviations[j])
		}
		return c
	}
	// The R of the reordered Root's QR is the reordered covariance's Cholesky factor, with half the rounding.
	reordered := mat.NewDense(len(pattern), len(pattern), nil)
	for to, from := range append(c.known[:len(c.known):len(c.known)], c.unknown...) {
		reordered.SetCol(to, mat.Col(nil, from, n.Root))
	}
	var qr mat.QR
	qr.Factorize(reordered)
	c.factor = new(mat.Dense)
	qr.RTo(c.factor)
	for a, i := range c.unknown {
		for b, j := range c.unknown {
			c.Root.Set(i, j, c.factor.At(len(c.known)+a, len(c.known)+b))
		}
	}
	return c
}

// Mean returns the row with its unknown values' means in place, and the log density of its known ones.
func (c Conditioner) Mean(row []float64) (mean []float64, logDensity float64) {
	mean, logDensity = append([]float64(nil), c.mean...), LogPeak(len(c.known))
	for a, i := range c.known {
		var deviation float64
		if c.factor == nil {
			deviation = c.deviations[i]
		} else {
			deviation = c.factor.At(a, a)
		}
		z := (row[i] - mean[i]) / deviation
		mean[i], logDensity = row[i], logDensity-z*z/2-math.Log(math.Abs(deviation))
		if c.factor == nil {
			continue
		}
		for b, j := range c.known[a+1:] {
			mean[j] += z * c.factor.At(a, a+1+b)
		}
		for b, j := range c.unknown {
			mean[j] += z * c.factor.At(a, len(c.known)+b)
		}
	}
	return mean, logDensity
}
