package mcmc

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/manymodes/manymodes/internal/tabular"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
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
	if n, _ := samples.Dims(); n < 2 {
		return nil, errors.New("a Gaussian cannot be fitted to one sample: draw more")
	}
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, samples, nil)
	mean, _ := tabular.Moments(samples)
	return &Gaussian{Mean: mean, Covariance: mat.DenseCopyOf(&covariance)}, nil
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

// factored is a checked Gaussian, as a base.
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

func (f *factored) params() []array.Array {
	var inverse mat.SymDense
	_ = f.InverseTo(&inverse) // The error only reports poor conditioning.
	precision := mat.DenseCopyOf(&inverse)
	if f.diagonal {
		precision = mat.NewDense(1, len(f.mean), diagonalOf(&inverse))
	}
	return []array.Array{{Dims: []int{1, len(f.mean)}, Values: f.mean}, array.FromMatrix(precision)}
}

func (f *factored) density(params []*Node) Density {
	mean, precision := params[0], params[1]
	return Density{at: func(v *Node) Point {
		offset := Sub(v, mean)
		gradient := apply(offset, precision, ops.Times)
		return Point{Position: v, Energy: MulScalar(ReduceSum(Mul(offset, gradient), 1), 0.5), Gradient: gradient}
	}}
}

func (f *factored) draw(n int, rng *rand.Rand) *mat.Dense {
	draws := f.frame().move(array.Normal(rng, 1, n, len(f.mean)).Matrix())
	for _, row := range rowsOf(draws) {
		floats.Add(row, f.mean)
	}
	return draws
}

// frame whitens the Gaussian.
func (f *factored) frame() frame {
	if f.diagonal {
		return diagonalFrame(diagonalOf(f.RawU()))
	}
	dense := frame{mat.DenseCopyOf(f.RawU()), new(mat.Dense)}
	_ = dense.inverse.Inverse(dense.root) // The error only reports poor conditioning.
	return dense
}

// unitLogStep suits the Gaussian under unit masses. The leapfrog's error grows as ε⁴ tr Σ⁻².
func (f *factored) unitLogStep() float64 {
	var inverse mat.SymDense
	_ = f.InverseTo(&inverse) // The error only reports poor conditioning.
	return math.Log(0.8 / math.Sqrt(mat.Norm(&inverse, 2)))
}

func diagonalOf(m mat.Matrix) []float64 {
	n, _ := m.Dims()
	diagonal := make([]float64, n)
	for i := range diagonal {
		diagonal[i] = m.At(i, i)
	}
	return diagonal
}
