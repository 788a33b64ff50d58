package dem

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/learn"
)

// A Score is a model's mean log-likelihood, with log Z estimated from both sides.
type Score struct {
	// Forward rests on AIS and tends to be too high. Reverse rests on reverse AIS and tends to be too
	// low. Forward has the warnings of the whole bracket.
	Forward, Reverse learn.Estimate
	LogZ             *mcmc.Bracket // with samples of the model
}

// Scores returns each model's log-likelihood of the rows of data, with log Z from [mcmc.EstimateLogZ].
// Models of one size, such as a stage's snapshots, share their compiled graphs. Each has the whole
// Budget, and its own persistent chains serve as Near unless that is set. For a model with a [Contrast],
// the default Kernel is mcmc.Radial.
func Scores(ctx context.Context, cfg mcmc.Precision, data *mat.Dense, models ...*Model) ([]Score, error) {
	for _, m := range models {
		if err := m.check(data); err != nil {
			return nil, err
		}
	}
	ctx, done := device.SharePrograms(ctx)
	defer done()
	scores := make([]Score, len(models))
	for i, m := range models {
		var err error
		if scores[i], err = m.score(ctx, cfg, data); err != nil {
			return nil, fmt.Errorf("scoring %v: %w", m, err)
		}
	}
	return scores, nil
}

func (m *Model) score(ctx context.Context, cfg mcmc.Precision, data *mat.Dense) (s Score, err error) {
	if cfg.Near == nil {
		cfg.Near = m.Chains()
	}
	if c := m.arch.Contrast; c != nil && cfg.Kernel == nil {
		cfg.Kernel = mcmc.Radial{Axis: c.Axis}
	}
	if s.LogZ, err = mcmc.EstimateLogZ(ctx, m.Target(), cfg); err != nil {
		return s, err
	}
	if s.Forward, err = m.LogLikelihoodGiven(ctx, data, s.LogZ.Estimate); err != nil {
		return s, err
	}
	s.Reverse, err = m.LogLikelihoodGiven(ctx, data, s.LogZ.Reverse.Estimate)
	return s, err
}
