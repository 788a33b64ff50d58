package inverse

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
	"github.com/manymodes/manymodes/sfnn/ensemble"
)

const members, weightPrior, warmup = 3, 5, 300

// A Posterior is p(parameters | observation). Its Members are chains.
type Posterior = ensemble.Model[*sfnn.Model]

// Fit averages three SFNNs, with defaults for simulations. A posterior may be very sharp, and its shape follows the observation, so
// there is neither InputNoise nor a ShapePrior, and the WeightPrior is 5. The rate has a Warmup of 300 steps, or a tenth of the Steps if
// that is less: at the full rate, the first updates can merge a parameter's modes into one for good.
func Fit(ctx context.Context, cfg sfnn.Config, simulations Simulations) (*Posterior, error) {
	r := &cfg.Regularization
	r.InputNoise, r.WeightPrior, cfg.ShapePrior = cmp.Or(r.InputNoise, learn.Off), cmp.Or(r.WeightPrior, weightPrior), cmp.Or(cfg.ShapePrior, learn.Off)
	cfg.Optimizer.Warmup = cmp.Or(cfg.Optimizer.Warmup, min(warmup, cmp.Or(max(cfg.Steps, 0), 10*warmup)/10))
	first := members * cfg.Seed
	return ensemble.Fit(ctx, members, func(ctx context.Context, k uint64) (*sfnn.Model, error) {
		cfg.Seed = first + k
		return sfnn.Fit(ctx, cfg, simulations.Pairs)
	})
}

const mostDraws = 10_000_000

// Draw returns count draws of the parameters for one observation, one a row.
func Draw(ctx context.Context, posterior learn.Sampler, observation []float64, count int, seed uint64) (*mat.Dense, error) {
	if count < 1 || count > mostDraws || len(observation) == 0 {
		return nil, fmt.Errorf("%d draws were asked for, of an observation with %d values: give an observation, and ask for 1 to %d", count, len(observation), mostDraws)
	}
	return posterior.Sample(ctx, mat.NewDense(count, len(observation), slices.Repeat(observation, count)), seed)
}
