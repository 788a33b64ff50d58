package baseline

import (
	"context"
	"errors"
	"fmt"
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/learn"
)

// StudentT is a multivariate Student-t: a Gaussian whose whole covariance is scaled at random for
// each case. With infinite Freedom it is the Gaussian.
type StudentT struct {
	Mean    []float64
	Scale   *mat.Dense
	Freedom float64 // ν
}

// StudentTConfig holds the settings of [FitStudentT]. The zero value works.
type StudentTConfig struct {
	Freedom float64 // fixes ν, which is learned if zero; math.Inf(1) fits a Gaussian
}

const (
	maxIterations = 100
	tolerance     = 1e-4 // nats a case
	blockRows     = 4096
)

// FitStudentT maximises the likelihood by EM, with a search for ν at each iteration.
func FitStudentT(ctx context.Context, cfg StudentTConfig, data *mat.Dense) (t *StudentT, err error) {
	defer device.Catch(&err)
	if err := check.Matrix("data", data, check.AnyWidth); err != nil {
		return nil, err
	}
	if !(cfg.Freedom >= 0) {
		return nil, fmt.Errorf("the Freedom is %v: make it positive, or leave it zero to learn it", cfg.Freedom)
	}
	n, dim := data.Dims()
	cases := device.Put(array.FromMatrix(data).AsDouble())
	defer device.Free(cases...)
	moments, distances := device.Compile(ctx, momentsGraph), device.Compile(ctx, distanceGraph)
	defer moments.Close()
	defer distances.Close()
	call := func(p *device.Program, inputs ...array.Array) []array.Array {
		sent := device.Put(inputs...)
		out := device.Must(p.Run(append(sent, cases...)...))
		defer device.Free(append(sent, out...)...)
		return device.Must(device.Get(out...))
	}

	weights, last := array.Full(1, n, 1).AsDouble(), math.Inf(-1)
	for range maxIterations {
		m := call(moments, weights)
		t = &StudentT{Mean: m[0].Values, Scale: m[1].Matrix(), Freedom: cfg.Freedom}
		whiten, logDet := t.factor()
		if math.IsInf(t.Freedom, 1) {
			break
		}
		squares := call(distances, array.Vector(t.Mean).AsDouble(), whiten)[0].Values
		fit := func(freedom float64) float64 {
			return floats.Sum(logDensities(squares, dim, freedom, logDet)) / float64(n)
		}
		if t.Freedom == 0 {
			t.Freedom = math.Exp(peak(func(x float64) float64 { return fit(math.Exp(x)) }, math.Log(0.1), math.Log(1000)))
		}
		now := fit(t.Freedom)
		if now < last+tolerance || ctx.Err() != nil {
			break
		}
		last = now
		for i, square := range squares {
			weights.Values[i] = (t.Freedom + float64(dim)) / (t.Freedom + square)
		}
	}
	return t, ctx.Err()
}

// momentsGraph builds the weighted mean and covariance from (weights, cases). Dividing by the sum
// of the weights, not by n, has the same fixed point and reaches it far sooner.
func momentsGraph(in []*Node) []*Node {
	weights := Div(in[0], ReduceAllSum(in[0]))
	mean := ReduceSum(Mul(weights, in[1]), 0)
	centred := Mul(Sub(in[1], ops.Row(mean, in[1])), Sqrt(weights))
	return []*Node{mean, DotGeneral(centred, []int{0}, nil, centred, []int{0}, nil)}
}

// distanceGraph builds squared Mahalanobis distances from (mean, whitening matrix, cases).
func distanceGraph(in []*Node) []*Node {
	return []*Node{ReduceSum(Square(ops.Times(Sub(in[2], ops.Row(in[0], in[2])), in[1])), 1)}
}

// factor returns U⁻¹ for Scale = UᵀU, and log det Scale.
func (t *StudentT) factor() (whiten array.Array, logDet float64) {
	var cholesky mat.Cholesky
	var inverse mat.Dense
	if !cholesky.Factorize(mat.NewSymDense(len(t.Mean), array.FromMatrix(t.Scale).Values)) || cholesky.Cond() > 1e14 ||
		inverse.Inverse(cholesky.RawU()) != nil {
		panic(errors.New("the data's covariance is singular: use more cases, or whiten to fewer components"))
	}
	return array.FromMatrix(&inverse).AsDouble(), cholesky.LogDet()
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
	defer device.Catch(&err)
	if err := errors.Join(check.Matrix("data", data, len(t.Mean)), check.Matrix("Scale", t.Scale, len(t.Mean))); err != nil {
		return e, err
	}
	whiten, logDet := t.factor()
	program := device.Compile(ctx, distanceGraph)
	defer program.Close()
	squares := device.Must(device.MapRows(ctx, program, blockRows, []array.Array{array.Vector(t.Mean).AsDouble(), whiten}, array.FromMatrix(data).AsDouble()))
	return learn.Mean(logDensities(squares[0].Values, len(t.Mean), t.Freedom, logDet)), nil
}
