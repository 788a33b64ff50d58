package tabular

import (
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestMoments(t *testing.T) {
	mean, variance := Moments(mat.NewDense(3, 3, []float64{1, 0.1, 1e9, 2, 0.1, 1e9 + 3, 6, 0.1, 1e9 + 6}))
	if !floats.EqualApprox(mean, []float64{3, 0.1, 1e9 + 3}, 1e-14) || !floats.EqualApprox(variance, []float64{14.0 / 3, 0, 6}, 1e-14) {
		t.Errorf("means %v, variances %v", mean, variance)
	}
	if mean[1] != 0.1 || variance[1] != 0 {
		t.Errorf("a constant column has mean %v and variance %v", mean[1], variance[1])
	}
}
