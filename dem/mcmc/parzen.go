package mcmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/manymodes/manymodes/internal/tabular"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/learn"
)

const (
	parzenWidths   = 41      // tried, from 1/256 to 4 times the samples' deviation
	parzenValues   = 1 << 23 // cases times samples times dimensions, in one block
	parzenTrustDim = 10
)

// Parzen estimates the mean log-likelihood of test from a model's samples alone (section 8.1). It
// puts a round Gaussian on each sample, with the width that gives validation the best likelihood.
//
// Past a few dimensions the estimate is far too low, and comes with a warning.
func Parzen(ctx context.Context, samples, validation, test *mat.Dense) (logLikelihood learn.Estimate, width float64, err error) {
	if err := check.Matrix("samples", samples, check.AnyWidth); err != nil {
		return logLikelihood, 0, err
	}
	n, dim := samples.Dims()
	if err := errors.Join(check.Matrix("validation", validation, dim), check.Matrix("test", test, dim)); err != nil {
		return logLikelihood, 0, err
	}
	mean, variances := tabular.Moments(samples)
	deviation := math.Sqrt(stat.Mean(variances, nil) * float64(n) / float64(max(n-1, 1)))
	if deviation == 0 {
		return logLikelihood, 0, errors.New("the samples are all the same point: draw them from chains that move")
	}
	program := device.Compile(ctx, func(in []*Node) []*Node {
		samples, width, cases := in[0], in[1], in[2]
		return []*Node{parzenLogDensity(samples, width, cases)}
	})
	defer program.Close()
	kernels := array.FromMatrix(centred(samples, mean))
	score := func(cases *mat.Dense, width float64) (learn.Estimate, error) {
		out, err := device.MapRows(ctx, program, max(1, parzenValues/(n*dim)), []array.Array{kernels, array.Full(width)}, array.FromMatrix(centred(cases, mean)))
		if err != nil {
			return learn.Estimate{}, err
		}
		return learn.Mean(out[0].Values), nil
	}
	// The likelihood has one peak in the width, so bisect on its slope.
	widths := floats.LogSpan(make([]float64, parzenWidths), deviation/256, 4*deviation)
	low, high := 0, parzenWidths-1
	for low < high {
		middle := (low + high) / 2
		narrow, narrowErr := score(validation, widths[middle])
		wide, wideErr := score(validation, widths[middle+1])
		if err := cmp.Or(narrowErr, wideErr); err != nil {
			return logLikelihood, 0, err
		}
		if narrow.Value < wide.Value {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if logLikelihood, err = score(test, widths[low]); err != nil {
		return logLikelihood, 0, err
	}
	if low == 0 || low == parzenWidths-1 {
		logLikelihood.Warnings = append(logLikelihood.Warnings, "the best Parzen width is at the end of the range tried")
	}
	if dim > parzenTrustDim {
		logLikelihood.Warnings = append(logLikelihood.Warnings,
			fmt.Sprintf("%d samples cannot fill %d dimensions, so a Parzen estimate says little about the model", n, dim))
	}
	return logLikelihood, widths[low], nil
}

// parzenLogDensity is log (1/n) Σᵢ N(v; sampleᵢ, width² I). It subtracts before it squares: the
// faster ‖v‖² + ‖s‖² − 2vᵀs cancels, and leaves rounding where the nearest samples should be.
func parzenLogDensity(samples, width, v *Node) *Node {
	distances := ReduceSum(Square(Sub(InsertAxes(v, -1), InsertAxes(Transpose(samples, 0, 1), 0))), 1)
	n, dim := float64(ops.Dim(samples, 0)), float64(ops.Dim(samples, 1))
	normaliser := AddScalar(MulScalar(Log(width), dim), math.Log(n)+dim*ops.Log2Pi/2)
	return Sub(ops.LogSumExp(Div(distances, MulScalar(Square(width), -2)), 1), normaliser)
}

func centred(points *mat.Dense, centre []float64) *mat.Dense {
	out := mat.DenseCopyOf(points)
	for _, row := range rowsOf(out) {
		floats.Sub(row, centre)
	}
	return out
}
