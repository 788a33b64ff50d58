package mcmc

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/ops"
)

// A Gaussian is where annealing starts. Its energy is F₀(v) = ½ (v − Mean)ᵀ Covariance⁻¹ (v − Mean).
type Gaussian struct {
	Mean       []float64
	Covariance *mat.Dense // the identity if nil. A diagonal one makes annealing faster.
}

// FitGaussian returns the mean and covariance of samples, one a row.
func FitGaussian(samples *mat.Dense) (*Gaussian, error) {
	if err := check.Matrix("samples", samples, check.AnyWidth); err != nil {
		return nil, err
	}
	n, dim := samples.Dims()
	if n < 2 {
		return nil, errors.New("a Gaussian cannot be fitted to one sample: draw more")
	}
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, samples, nil)
	g := &Gaussian{Mean: make([]float64, dim), Covariance: mat.DenseCopyOf(&covariance)}
	for i := range n {
		floats.AddScaled(g.Mean, 1/float64(n), samples.RawRowView(i))
	}
	return g, nil
}

// Diagonal returns the Gaussian with the same means and variances, and no correlations.
func (g *Gaussian) Diagonal() *Gaussian {
	if g.Covariance == nil {
		return g
	}
	return &Gaussian{Mean: g.Mean, Covariance: mat.DenseCopyOf(g.Covariance.DiagView())}
}

// LogZ returns log ∫ exp(−F₀) = ½ log det 2πΣ, or NaN if the covariance is not a valid one.
func (g *Gaussian) LogZ() float64 {
	f, err := g.factor(len(g.Mean))
	if err != nil {
		return math.NaN()
	}
	return f.logZ()
}

type factored struct {
	mean     []float64
	diagonal bool
	mat.Cholesky
}

func (g *Gaussian) factor(dim int) (*factored, error) {
	if len(g.Mean) != dim || dim == 0 || !array.Finite(array.Vector(g.Mean)) {
		return nil, fmt.Errorf("the Gaussian's mean has %d values: give it %d finite ones", len(g.Mean), dim)
	}
	covariance := mat.NewSymDense(dim, nil)
	f := &factored{mean: g.Mean, diagonal: true}
	for i := range dim {
		covariance.SetSym(i, i, 1)
	}
	if c := g.Covariance; c != nil {
		if rows, columns := c.Dims(); rows != dim || columns != dim || !mat.EqualApprox(c, c.T(), 1e-6) {
			return nil, fmt.Errorf("the Gaussian's covariance must be symmetric, finite and %d×%d", dim, dim)
		}
		covariance = mat.NewSymDense(dim, array.FromMatrix(c).Values)
		f.diagonal = mat.Equal(c, c.DiagView())
	}
	if !f.Factorize(covariance) {
		return nil, errors.New("the Gaussian's covariance is not positive definite: fit it to more samples, from chains that move")
	}
	return f, nil
}

func (f *factored) logZ() float64 { return (float64(len(f.mean))*ops.Log2Pi + f.LogDet()) / 2 }

// precision returns Σ⁻¹, as a vector if it is diagonal, and a step size that suits the Gaussian.
func (f *factored) precision() (precision array.Array, stepSize float64) {
	var inverse mat.SymDense
	_ = f.InverseTo(&inverse) // The error only reports poor conditioning.
	// The leapfrog's error in energy grows as ε⁴ tr Σ⁻².
	stepSize = 0.8 / math.Sqrt(mat.Norm(&inverse, 2))
	if !f.diagonal {
		return array.FromMatrix(&inverse), stepSize
	}
	precision = array.Zeros(len(f.mean))
	for i := range precision.Values {
		precision.Values[i] = inverse.At(i, i)
	}
	return precision, stepSize
}

func (f *factored) draw(n int, rng *rand.Rand) array.Array {
	var draws mat.Dense
	draws.Mul(array.Normal(rng, 1, n, len(f.mean)).Matrix(), f.RawU())
	for i := range n {
		floats.Add(draws.RawRowView(i), f.mean)
	}
	return array.FromMatrix(&draws)
}
