// Package baseline has the rivals of the SFNN paper's tables: a Gaussian, a mixture density
// network, a conditional Gaussian RBM, a mixture of factor analysers, and the classifiers of
// Table 3. The paper's other two rivals are special cases of the net itself: see [FitMLP] and
// [FitSBN].
//
// Each model has the same Fit shape as sfnn, reports likelihoods in the data's own units, and is
// saved in the same versioned format: see [Load].
package baseline

import (
	"context"
	"errors"

	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
)

// FitMLP fits the unimodal net: cfg with every unit deterministic.
func FitMLP(ctx context.Context, cfg sfnn.Config, data learn.Pairs) (*sfnn.Model, error) {
	if cfg.Hidden == nil {
		cfg.Hidden = []int{32, 32, 32, 32}
	}
	cfg.Stochastic = make([]int, len(cfg.Hidden))
	return sfnn.Fit(ctx, cfg, data)
}

// FitSBN fits a sigmoid belief net: cfg with every unit stochastic. By default it has three layers,
// as in the paper, of 32 units.
func FitSBN(ctx context.Context, cfg sfnn.Config, data learn.Pairs) (*sfnn.Model, error) {
	if cfg.Hidden == nil {
		cfg.Hidden = []int{32, 32, 32}
	}
	cfg.Stochastic = cfg.Hidden
	return sfnn.Fit(ctx, cfg, data)
}

var errEmpty = errors.New("the model is empty: get one from its Fit function")
