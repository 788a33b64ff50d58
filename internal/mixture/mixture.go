// Package mixture fits a mixture of Gaussians to a table. It is the base of a deep energy model, the guide of its
// chains between modes, and a baseline.
package mixture

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// MaxFull is the dimension past which covariances are diagonal.
const MaxFull = 256

// A Gaussian is v = Mean + z·Root for z ~ N(0, I). Root is upper triangular, or one row that holds a diagonal.
type Gaussian struct {
	Mean []float64
	Root *mat.Dense
}

// A Component is a Gaussian with its weight.
type Component struct {
	Gaussian
	LogWeight float64
}

// A Mixture's weights need not add up to 1.
type Mixture []Component

// Diagonal returns the Gaussian with those standard deviations, in the form that a fit in as many dimensions has.
func Diagonal(mean, deviations []float64) Gaussian {
	if len(mean) > MaxFull {
		return Gaussian{mean, mat.NewDense(1, len(mean), deviations)}
	}
	return Gaussian{mean, mat.DenseCopyOf(mat.NewDiagDense(len(mean), deviations))}
}

func (n Gaussian) diagonal() bool { return n.Root.RawMatrix().Rows == 1 }

// LogVolume is the logarithm of Root's determinant.
func (n Gaussian) LogVolume() (sum float64) {
	for j := range n.Mean {
		sum += math.Log(n.Root.At(min(j, n.Root.RawMatrix().Rows-1), j))
	}
	return sum
}

// At returns Mean + z·Root.
func (n Gaussian) At(z []float64) []float64 {
	v := slices.Clone(n.Mean)
	if n.diagonal() {
		floats.Add(v, floats.MulTo(make([]float64, len(z)), z, n.Root.RawRowView(0)))
		return v
	}
	for i, x := range z {
		floats.AddScaled(v, x, n.Root.RawRowView(i))
	}
	return v
}

// Scaled returns the Gaussian with that many times the standard deviations.
func (n Gaussian) Scaled(factor float64) Gaussian {
	root := new(mat.Dense)
	root.Scale(factor, n.Root)
	return Gaussian{n.Mean, root}
}

func (n Gaussian) inverse() *mat.Dense {
	inverse := mat.DenseCopyOf(n.Root)
	if n.diagonal() {
		inverse.Apply(func(_, _ int, x float64) float64 { return 1 / x }, inverse)
		return inverse
	}
	triangle := mat.NewTriDense(len(n.Mean), mat.Upper, inverse.RawMatrix().Data)
	_ = triangle.InverseTri(triangle) // It complains of a high condition number, which a thin component has.
	return inverse
}

// Rounded returns the mixture as a model's file holds it.
func (m Mixture) Rounded() Mixture { return FromArrays(m.Arrays().Map(array.Array.Rounded)) }

// LogWeights lists the components'.
func (m Mixture) LogWeights() []float64 {
	logWeights := make([]float64, len(m))
	for k, c := range m {
		logWeights[k] = c.LogWeight
	}
	return logWeights
}

// Arrays is a mixture of K components as a graph reads it. T is an array or a node.
type Arrays[T any] struct {
	LogWeights, LogVolumes T // [1, K]
	Means                  T // [K, D]
	Roots, Inverses        T // [K, D, D], or [K, 1, D] if they are diagonal
}

// Flatten lists the arrays.
func (a Arrays[T]) Flatten() []T {
	return []T{a.LogWeights, a.LogVolumes, a.Means, a.Roots, a.Inverses}
}

// Map changes each array.
func (a Arrays[T]) Map(change func(T) T) Arrays[T] {
	return Arrays[T]{change(a.LogWeights), change(a.LogVolumes), change(a.Means), change(a.Roots), change(a.Inverses)}
}

// Unflatten takes the arrays that Flatten lists, one from each call of next.
func Unflatten[T any](next func() T) Arrays[T] {
	return Arrays[T]{next(), next(), next(), next(), next()}
}

// Arrays returns the mixture for a graph.
func (m Mixture) Arrays() Arrays[array.Array] { return m.padded(len(m)) }

// padded adds components with no weight, so that mixtures of similar sizes share a compiled graph.
func (m Mixture) padded(size int) Arrays[array.Array] {
	rows, dim := m[0].Root.Dims()
	a := Arrays[array.Array]{array.Full(-1e30, 1, size), array.Zeros(1, size), array.Zeros(size, dim), array.Zeros(size, rows, dim), array.Zeros(size, rows, dim)}
	for k, c := range m {
		a.LogWeights.Values[k], a.LogVolumes.Values[k] = c.LogWeight, c.LogVolume()
		copy(a.Means.Values[k*dim:], c.Mean)
		copy(a.Roots.Values[k*rows*dim:], array.FromMatrix(c.Root).Values)
		copy(a.Inverses.Values[k*rows*dim:], c.inverse().RawMatrix().Data)
	}
	return a
}

// FromArrays undoes Arrays.
func FromArrays(a Arrays[array.Array]) Mixture {
	m, rows := make(Mixture, a.Means.Dims[0]), a.Roots.Dims[1]
	for k := range m {
		mean := a.Means.Matrix().RawRowView(k)
		m[k] = Component{Gaussian{mean, mat.NewDense(rows, len(mean), a.Roots.Matrix().RawRowView(k))}, a.LogWeights.Values[k]}
	}
	return m
}

// LogPeak is the log density of N(0, I) at zero.
func LogPeak(dim int) float64 { return -float64(dim) / 2 * ops.Log2Pi }
