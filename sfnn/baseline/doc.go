// Package baseline has the baselines of the SFNN paper's tables. Each has the same Fit shape as
// sfnn, reports likelihoods in the data's own units, and is saved in the same versioned format: see
// [Load]. All but the classifier are a [learn.Conditional].
//
//	gaussian.go    one Gaussian with a linear mean (Table 1)
//	mdn.go         the mixture density network, log Σₖ πₖ N(y; μₖ, σₖ²) (Tables 1 and 2)
//	flow.go        a conditional spline flow, which is not in the paper; spline.go has its map
//	cgrbm.go       the conditional Gaussian RBM: contrastive divergence, samples and posterior (Tables 1 to 3)
//	rbm.go         its free energy and its Gibbs sampler
//	partition.go   its log Z, by enumeration or by AIS
//	mfa.go         the mixture of factor analysers and its EM (Table 2)
//	classifier.go  the softmax classifiers (Table 3)
//	fitted.go      the methods that they all have, and training.go the code that they share
//
// The paper's other two baselines are special cases of the net itself: see [FitMLP] and [FitSBN].
package baseline

import (
	"cmp"
	"context"

	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
)

// FitMLP fits the unimodal net: cfg with every unit deterministic.
func FitMLP(ctx context.Context, cfg sfnn.Config, data learn.Pairs) (*sfnn.Model, error) {
	cfg.Stochastic = make([]int, cmp.Or(len(cfg.Hidden), 4))
	return sfnn.Fit(ctx, cfg, data)
}

// FitSBN fits a sigmoid belief net: cfg with every unit stochastic. By default it has three layers,
// as in the paper, of 32 units.
func FitSBN(ctx context.Context, cfg sfnn.Config, data learn.Pairs) (*sfnn.Model, error) {
	if cfg.Hidden == nil {
		cfg.Hidden = []int{32, 32, 32}
	}
	cfg.Stochastic, cfg.Activation = cfg.Hidden, cmp.Or(cfg.Activation, learn.Sigmoid) // It sets the starting weights.
	return sfnn.Fit(ctx, cfg, data)
}
