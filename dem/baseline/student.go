package baseline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/tabular"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/learn"
)

// StudentT is a multivariate Student-t: a Gaussian whose whole covariance is scaled at random for
// each case. With infinite Freedom it is the Gaussian.
type StudentT struct {
	Mean    []float64
	Scale   *mat.Dense
	Freedom float64 // ν

	Warnings []string // reasons to doubt the fit, which its likelihoods carry too
}

// StudentTConfig holds the settings of [FitStudentT]. The zero value works.
type StudentTConfig struct {
	Freedom float64 // fixes ν, which is learned if zero; math.Inf(1) fits a Gaussian
}

const (
	maxIterations = 100
	tolerance     = 1e-4 // nats a case
	blockRows     = 4096
	robustFreedom = 10 // With a ν below this, a few outliers hardly move the fit.
)

// FitStudentT maximises the likelihood by EM, with a search for ν at each iteration.
func FitStudentT(ctx context.Context, cfg StudentTConfig, data *mat.Dense) (t *StudentT, err error) {
	if err := check.Matrix("data", data, check.AnyWidth); err != nil {
		return nil, err
	}
	if !(cfg.Freedom >= 0) {
		return nil, fmt.Errorf("the Freedom is %v: make it positive, or leave it zero to learn it", cfg.Freedom)
	}
	_, outliers, warnings, err := tabular.ForDensity(data)
	if err != nil {
		return nil, err
	}
	n, _ := data.Dims()
	t = weightedMoments(data, slices.Repeat([]float64{1}, n))
	t.Freedom = cfg.Freedom
	if _, _, err := t.factor(); err != nil {
		return nil, errors.New(strings.Join(append([]string{err.Error()}, warnings...), "; "))
	}
	if !math.IsInf(cfg.Freedom, 1) {
		if t, err = t.maximise(ctx, data); err != nil {
			return nil, err
		}
	}
	t.Warnings = append(t.Warnings, warnings...)
	if t.Freedom > robustFreedom {
		t.Warnings = append(t.Warnings, outliers...)
	}
	for _, warning := range t.Warnings {
		learn.Report(ctx, learn.Progress{Task: t.String(), Note: fmt.Sprintf("%v: %s.", t, warning)})
	}
	return t, nil
}

// maximise runs EM from the Gaussian's moments. It learns ν if that is zero.
func (t *StudentT) maximise(ctx context.Context, data *mat.Dense) (*StudentT, error) {
	n, dim := data.Dims()
	distances := device.Compile(ctx, distanceGraph)
	defer distances.Close()
	given, tied, weights := t.Freedom, mostTied(data), make([]float64, n)
	last, used := math.Inf(-1), given
	for iteration := 1; ; iteration++ {
		squares, logDet, err := t.distances(ctx, distances, data)
		if errors.Is(err, errSingular) {
			return nil, collapse(tied, n, dim, used)
		} else if err != nil {
			return nil, err
		}
		fit := func(freedom float64) float64 {
			return floats.Sum(logDensities(squares, dim, freedom, logDet)) / float64(n)
		}
		if used = given; given == 0 {
			used = math.Exp(peak(func(x float64) float64 { return fit(math.Exp(x)) }, math.Log(0.1), math.Log(1000)))
		}
		t.Freedom = used
		now := fit(used)
		if converged := now < last+tolerance; converged || iteration == maxIterations {
			return t.ending(converged, tied, n)
		}
		last = now
		for i, square := range squares {
			weights[i] = (used + float64(dim)) / (used + square) // the E step: each case's expected precision
		}
		t = weightedMoments(data, weights) // the M step
	}
}

// weightedMoments returns the weighted mean and covariance. Dividing by the sum of the weights, not
// by n, has the same fixed point and reaches it far sooner.
func weightedMoments(data *mat.Dense, weights []float64) *StudentT {
	n, dim := data.Dims()
	shares := floats.ScaleTo(make([]float64, n), 1/floats.Sum(weights), weights)
	mean := mat.NewVecDense(dim, nil)
	mean.MulVec(data.T(), mat.NewVecDense(n, shares))
	floats.Scale(2, shares) // gonum divides by their sum less 1, so this gives twice the covariance.
	var twice mat.SymDense
	stat.CovarianceMatrix(&twice, data, shares)
	t := &StudentT{Mean: mean.RawVector().Data, Scale: new(mat.Dense)}
	t.Scale.Scale(0.5, &twice)
	return t
}

// distanceGraph builds squared Mahalanobis distances.
func distanceGraph(in []*Node) []*Node {
	list := flat.List[*Node](in)
	mean, whiten, cases := list.Next(), list.Next(), list.Next()
	return []*Node{ReduceSum(Square(ops.Times(Sub(cases, ops.Row(mean, cases)), whiten)), 1)}
}

// distances runs a compiled distanceGraph on the data. It also returns log det Scale.
func (t *StudentT) distances(ctx context.Context, program *device.Program, data *mat.Dense) (squares []float64, logDet float64, err error) {
	whiten, logDet, err := t.factor()
	if err != nil {
		return nil, 0, err
	}
	out, err := device.MapRows(ctx, program, blockRows, []array.Array{array.Vector(t.Mean).AsDouble(), whiten}, array.FromMatrix(data).AsDouble())
	if err != nil {
		return nil, 0, err
	}
	return out[0].Values, logDet, nil
}

var errSingular = errors.New("the data's covariance is singular: use more cases, or whiten to fewer components")

// factor returns U⁻¹ for Scale = UᵀU, and log det Scale.
func (t *StudentT) factor() (whiten array.Array, logDet float64, err error) {
	// The correlations are factored, so that the columns' units do not look like singularity.
	var correlation, inverse mat.Dense
	var cholesky mat.Cholesky
	deviation := func(i int) float64 { return math.Sqrt(t.Scale.At(i, i)) }
	correlation.Apply(func(i, j int, c float64) float64 { return c / (deviation(i) * deviation(j)) }, t.Scale)
	if values := array.FromMatrix(&correlation); !array.Finite(values) || !cholesky.Factorize(mat.NewSymDense(len(t.Mean), values.Values)) ||
		cholesky.Cond() > 1e14 || inverse.Inverse(cholesky.RawU()) != nil {
		return whiten, 0, errSingular
	}
	logDet = cholesky.LogDet()
	for i := range t.Mean {
		floats.Scale(1/deviation(i), inverse.RawRowView(i))
		logDet += 2 * math.Log(deviation(i))
	}
	return array.FromMatrix(&inverse).AsDouble(), logDet, nil
}

func logDensities(squares []float64, dim int, freedom, logDet float64) []float64 {
	d, out := float64(dim), make([]float64, len(squares))
	if math.IsInf(freedom, 1) {
		floats.AddConst(-(d*ops.Log2Pi+logDet)/2, floats.ScaleTo(out, -0.5, squares))
		return out
	}
	above, _ := math.Lgamma((freedom + d) / 2)
	below, _ := math.Lgamma(freedom / 2)
	constant := above - below - (d*math.Log(freedom*math.Pi)+logDet)/2
	for i, square := range squares {
		out[i] = constant - (freedom+d)/2*math.Log1p(square/freedom)
	}
	return out
}

// peak finds the maximum of a function with one peak, by golden sections.
func peak(f func(float64) float64, low, high float64) float64 {
	a, b := high-(high-low)/math.Phi, low+(high-low)/math.Phi
	for fa, fb := f(a), f(b); high-low > 1e-3; {
		if fa < fb {
			low, a, fa = a, b, fb
			b = low + (high-low)/math.Phi
			fb = f(b)
		} else {
			high, b, fb = b, a, fa
			a = high - (high-low)/math.Phi
			fa = f(a)
		}
	}
	return (low + high) / 2
}

// LogLikelihood returns the exact mean log density of the rows of data, in nats.
func (t *StudentT) LogLikelihood(ctx context.Context, data *mat.Dense) (e learn.Estimate, err error) {
	if err := errors.Join(t.check(), check.Matrix("data", data, len(t.Mean))); err != nil {
		return e, err
	}
	program := device.Compile(ctx, distanceGraph)
	defer program.Close()
	squares, logDet, err := t.distances(ctx, program, data)
	if err != nil {
		return e, err
	}
	if i := slices.IndexFunc(squares, func(square float64) bool { return !(square <= math.MaxFloat64) }); i >= 0 {
		return e, fmt.Errorf("row %d of the data (counted from 0) is too far from the mean to compute with: drop it, or check its units", i)
	}
	e = learn.Mean(logDensities(squares, len(t.Mean), t.Freedom, logDet))
	e.Warnings = append(e.Warnings, t.Warnings...)
	return e, nil
}

// check is for a model that was put together by hand, or read from a file.
func (t *StudentT) check() error {
	if err := check.Matrix("Scale", t.Scale, len(t.Mean)); err != nil {
		return err
	}
	if rows, _ := t.Scale.Dims(); rows != len(t.Mean) || !(t.Freedom > 0) || !array.Finite(array.Vector(t.Mean)) {
		return errors.New("a StudentT needs a finite Mean, a square Scale and a positive Freedom: get one from FitStudentT")
	}
	return nil
}

// String describes the model in a line.
func (t *StudentT) String() string {
	if math.IsInf(t.Freedom, 1) {
		return fmt.Sprintf("Gaussian in %d dimensions", len(t.Mean))
	}
	return fmt.Sprintf("Student-t in %d dimensions, ν = %.3g", len(t.Mean), t.Freedom)
}
