package mcmc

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

const (
	parzenWidths   = 41      // tried, from 1/256 to 4 times the samples' deviation
	parzenPairs    = 1 << 21 // of a case and a sample, held at once
	parzenTrustDim = 10
)

// Parzen estimates the mean log-likelihood of test from a model's samples alone (section 8.1). It
// puts a round Gaussian on each sample, with the width that gives validation the best likelihood.
//
// Past a few dimensions the estimate is far too low, and comes with a warning.
func Parzen(ctx context.Context, samples, validation, test *mat.Dense) (logLikelihood learn.Estimate, width float64, err error) {
	defer device.Catch(&err)
	fitted := device.Must(FitGaussian(samples))
	n, dim := samples.Dims()
	if err := errors.Join(check.Matrix("validation", validation, dim), check.Matrix("test", test, dim)); err != nil {
		return logLikelihood, 0, err
	}
	deviation := math.Sqrt(mat.Trace(fitted.Covariance) / float64(dim))
	if deviation == 0 {
		return logLikelihood, 0, errors.New("the samples are all the same point: draw them from chains that move")
	}
	program := device.Compile(ctx, parzenGraph)
	defer program.Close()
	score := func(cases *mat.Dense, width float64) learn.Estimate {
		fixed := []array.Array{array.FromMatrix(samples), array.Vector(fitted.Mean).AsDouble(), array.Full(width)}
		fixed[0].Double = true
		return learn.Mean(device.Must(device.MapRows(ctx, program, max(1, parzenPairs/n), fixed, array.FromMatrix(cases).AsDouble()))[0].Values)
	}
	// The likelihood has one peak in the width, so bisect on its slope.
	widths := floats.LogSpan(make([]float64, parzenWidths), deviation/256, 4*deviation)
	low, high := 0, parzenWidths-1
	for low < high {
		if middle := (low + high) / 2; score(validation, widths[middle]).Value < score(validation, widths[middle+1]).Value {
			low = middle + 1
		} else {
			high = middle
		}
	}
	logLikelihood = score(test, widths[low])
	if low == 0 || low == parzenWidths-1 {
		logLikelihood.Warnings = append(logLikelihood.Warnings, "the best Parzen width is at the end of the range tried")
	}
	if dim > parzenTrustDim {
		logLikelihood.Warnings = append(logLikelihood.Warnings,
			fmt.Sprintf("%d samples cannot fill %d dimensions, so a Parzen estimate says little about the model", n, dim))
	}
	return logLikelihood, widths[low], nil
}

// parzenGraph builds log (1/n) Σᵢ N(v; sampleᵢ, width² I) from (samples, their mean, width, v).
func parzenGraph(in []*Node) []*Node {
	width := in[2]
	centre := func(x *Node) *Node { return ConvertDType(Sub(x, ops.Row(in[1], x)), width.DType()) }
	samples, v := centre(in[0]), centre(in[3])
	norms := Add(ReduceAndKeep(Square(v), ReduceSum, 1), Reshape(ReduceSum(Square(samples), 1), 1, -1))
	distances := Sub(norms, MulScalar(ops.TimesT(v, samples), 2))
	n, dim := float64(ops.Dim(samples, 0)), float64(ops.Dim(samples, 1))
	normaliser := AddScalar(MulScalar(Log(width), dim), math.Log(n)+dim*ops.Log2Pi/2)
	return []*Node{Sub(ops.LogSumExp(Div(distances, MulScalar(Square(width), -2)), 1), normaliser)}
}
