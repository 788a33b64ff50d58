package patches

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
)

// orientation returns r·exp(2iθ) for a square picture whose slopes lie mostly at the angle θ. It is the
// mean square of the slopes as complex numbers, over their mean squared length.
func orientation(picture []float64) complex128 {
	side := int(math.Sqrt(float64(len(picture))))
	if side*side != len(picture) {
		panic(mat.ErrSquare)
	}
	var sum, power complex128
	for i := range (side - 1) * side {
		if i%side < side-1 {
			a, b, c, d := picture[i], picture[i+1], picture[i+side], picture[i+side+1]
			slope := complex(b+d-a-c, c+d-a-b)
			sum, power = sum+slope*slope, power+slope*cmplx.Conj(slope)
		}
	}
	if power == 0 {
		return 0
	}
	return sum / power
}

// Oriented says how oriented square pictures are, one a row: from 0 for a blob or noise to 1 for stripes.
func Oriented(pictures *mat.Dense) learn.Estimate {
	var strengths []float64
	for _, picture := range rows(pictures) {
		strengths = append(strengths, cmplx.Abs(orientation(picture)))
	}
	return learn.Mean(strengths)
}

// Agreement is the mean of cos 2(θᵢ − θⱼ) over the pairs of two or more square pictures with the
// orientations θ. It is 1 if all are parallel, and about 0 if they are unrelated.
func Agreement(pictures *mat.Dense) float64 {
	var sum complex128
	for _, picture := range rows(pictures) {
		sum += cmplx.Rect(1, cmplx.Phase(orientation(picture)))
	}
	n := float64(pictures.RawMatrix().Rows)
	return (real(sum*cmplx.Conj(sum)) - n) / (n * (n - 1))
}

// Strongest returns up to n filters, by the falling size of their weights: those that one unit of the
// next layer gives them, or if weights is nil their own lengths.
func Strongest(filters *mat.Dense, weights []float64, n int) *mat.Dense {
	var sizes []float64
	for i, filter := range rows(filters) {
		if weights != nil {
			filter = weights[i : i+1]
		}
		sizes = append(sizes, -floats.Norm(filter, 2))
	}
	order := make([]int, len(sizes))
	floats.Argsort(sizes, order)
	return learn.Rows(filters, order[:min(n, len(order))]...)
}
