package inverse

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
)

const weightPrior = 5

// Fit is sfnn.Fit with defaults for simulations. A posterior may be very sharp, and its shape follows the observation, so there is
// neither InputNoise nor a ShapePrior, and the WeightPrior is 5. Simulations may be dear, so it refits to learn from them all.
func Fit(ctx context.Context, cfg sfnn.Config, simulations Simulations) (*sfnn.Model, error) {
	r := &cfg.Regularization
	r.InputNoise, r.WeightPrior, cfg.ShapePrior = cmp.Or(r.InputNoise, learn.Off), cmp.Or(r.WeightPrior, weightPrior), cmp.Or(cfg.ShapePrior, learn.Off)
	if cfg.Validation.Len() == 0 {
		cfg.Stopping = cmp.Or(cfg.Stopping, learn.Refit)
	}
	return sfnn.Fit(ctx, cfg, simulations.Pairs)
}

const mostDraws = 10_000_000

// Draw returns count draws of the parameters for one observation, one a row.
func Draw(ctx context.Context, posterior learn.Sampler, observation []float64, count int, seed uint64) (*mat.Dense, error) {
	if count < 1 || count > mostDraws || len(observation) == 0 {
		return nil, fmt.Errorf("%d draws were asked for, of an observation with %d values: give an observation, and ask for 1 to %d", count, len(observation), mostDraws)
	}
	return posterior.Sample(ctx, mat.NewDense(count, len(observation), slices.Repeat(observation, count)), seed)
}
