package restore

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
)

// PSNR returns the peak signal-to-noise ratio, in decibels, of a picture whose true values lie in
// [0, 1]. It returns NaN if the two differ in size.
func PSNR(truth, picture *mat.Dense) float64 {
	if check.Shape("", truth, check.AnyWidth) != nil || check.Shape("", picture, check.AnyWidth) != nil {
		return math.NaN()
	}
	a, b := array.FromMatrix(truth), array.FromMatrix(picture)
	if !slices.Equal(a.Dims, b.Dims) {
		return math.NaN()
	}
	return 10*math.Log10(float64(len(a.Values))) - 20*math.Log10(floats.Distance(a.Values, b.Values, 2))
}
