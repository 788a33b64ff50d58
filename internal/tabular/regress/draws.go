package regress

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

const (
	drawsOfCase    = 1024
	mostComponents = 32
	summaryEMSteps = 25
	spareDoublings = 2
)

// PredictFromDraws is Predict for a model of real outputs that can only be sampled. what names it in the warning.
func PredictFromDraws(ctx context.Context, model learn.Sampler, x *mat.Dense, what string, warnings []string) (out predict.Prediction, err error) {
	out.Warnings = append(warnings, what+" has no closed form, so each distribution is a mixture of Gaussians fitted to 1,024 of its draws")
	for i := range x.RawMatrix().Rows {
		draws, err := model.Sample(ctx, learn.Rows(x, slices.Repeat([]int{i}, drawsOfCase)...), 0)
		if err != nil {
			return predict.Prediction{}, err
		}
		mixture, err := predict.NewMixture(summarise(draws))
		if err != nil {
			return predict.Prediction{}, fmt.Errorf("the draws of case %d do not vary in every output, so they have no density: use Sample", i)
		}
		out.Cases = append(out.Cases, mixture)
	}
	return out, nil
}

// summarise fits axis-aligned Gaussians to the draws by EM. It tries 1, 2, 4, … of them, and keeps the
// number with the best Bayesian information criterion.
func summarise(draws *mat.Dense) (best predict.Components) {
	n, d := draws.Dims()
	_, variances := tabular.Moments(draws)
	top := math.Inf(-1)
	for k := 1; k <= mostComponents && (k == 1 || k <= len(best.Weights)<<spareDoublings); k *= 2 {
		c := predict.Components{Weights: slices.Repeat([]float64{1 / float64(k)}, k), Locations: mat.DenseCopyOf(draws.Slice(0, k, 0, d)), Scales: mat.NewDense(k, d, nil)}
		c.Scales.Apply(func(_, j int, _ float64) float64 { return math.Sqrt(variances[j]) / 2 }, c.Scales)
		var score float64
		for range summaryEMSteps {
			score = improve(c, draws, variances)
		}
		if score -= float64(k*(2*d+1)) * math.Log(float64(n)) / 2; k == 1 || score > top {
			best, top = c, score
		}
	}
	return best
}

// improve takes one step of EM in place, and returns the log-likelihood before it.
func improve(c predict.Components, draws *mat.Dense, variances []float64) (score float64) {
	n, d := draws.Dims()
	shares, logs := mat.NewDense(n, len(c.Weights), nil), make([]float64, len(c.Weights))
	for k, weight := range c.Weights {
		logs[k] = math.Log(weight)
		for _, scale := range c.Scales.RawRowView(k) {
			logs[k] -= math.Log(scale) + ops.Log2Pi/2
		}
	}
	for i := range n {
		row := shares.RawRowView(i)
		for k := range row {
			row[k] = logs[k]
			for j, y := range draws.RawRowView(i) {
				z := (y - c.Locations.At(k, j)) / c.Scales.At(k, j)
				row[k] -= z * z / 2
			}
		}
		total := floats.LogSumExp(row)
		for k := range row {
			row[k] = math.Exp(row[k]-total) + 1e-12
		}
		score += total
	}
	for k := range c.Weights {
		share := mat.Col(nil, k, shares)
		c.Weights[k] = floats.Sum(share) / float64(n)
		for j := range d {
			mean, variance := stat.PopMeanVariance(mat.Col(nil, j, draws), share)
			c.Locations.Set(k, j, mean)
			c.Scales.Set(k, j, math.Sqrt(variance+1e-6*variances[j]))
		}
	}
	return score
}
