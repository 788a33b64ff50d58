package dem

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/check"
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

// Scores returns each model's log-likelihood of the rows of data, with log Z from both sides. A model with a [Mixture]
// is annealed from its components, and its reverse runs start on its persistent chains. Any other model, or any with a
// Kernel or Near, goes to [mcmc.EstimateLogZ], where its persistent chains serve as Near. From 24 dimensions
// on and with no Kernel, that also runs stratified by distance, and the estimate that finds more mass is kept.
//
// Each model has the whole Budget. It is counted in transitions, at a Pace that follows from the model's size, so no
// score depends on the machine's load. Models of one size, such as a stage's snapshots, share their compiled graphs.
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

// From leastStratified dimensions on, chains can take so long to change their distance from the origin that SMC misses
// a mode at another. A model of patches has such modes.
const leastStratified = 24

// estimateLogZ also returns the kernel that suits the model, which is nil unless it has modes at several distances.
func (m *Model) estimateLogZ(ctx context.Context, cfg mcmc.Precision) (*mcmc.Bracket, mcmc.Kernel, error) {
	if m.params.base != nil && cfg.Kernel == nil && cfg.Near == nil {
		b, err := m.bracket(ctx, cfg)
		return b, nil, err
	}
	if cfg.Near == nil {
		cfg.Near = m.Chains()
	}
	if cfg.Pace == 0 { // Its trajectories are about three times as long as an annealing's here.
		cfg.Pace = 3 * m.pace()
	}
	if c := m.arch.Contrast; c != nil && cfg.Kernel == nil {
		cfg.Kernel = mcmc.Radial{Axis: c.Axis}
	}
	if cfg.Kernel != nil { // A kernel may be written in the data's units.
		b, err := mcmc.EstimateLogZ(ctx, m.Target(), cfg)
		return b, cfg.Kernel, err
	}
	if err := check.Matrix("Near", cfg.Near, m.arch.Dim); err != nil {
		return nil, nil, err
	}
	near, err := m.units.Standardize("Near", cfg.Near)
	if err != nil {
		return nil, nil, err
	}
	cfg.Near = near.Matrix()
	b, err := mcmc.EstimateLogZ(ctx, m.netTarget(), cfg)
	if err != nil {
		return nil, nil, err
	}
	if m.arch.Dim >= leastStratified {
		// Either estimate can only miss mass, so one that is clearly higher is right.
		rough := cfg
		rough.Kernel, rough.Error = mcmc.Radial{Leapfrogs: 10}, max(cfg.Error, 0.3)
		other, err := mcmc.EstimateLogZ(ctx, m.netTarget(), rough)
		if err != nil {
			return nil, nil, err
		}
		if other.Value > b.Value+0.3+2*math.Hypot(b.StdErr, other.StdErr) {
			b, cfg.Kernel = other, rough.Kernel
		}
	}
	b.Samples = m.units.Restore(b.Samples)
	return b, cfg.Kernel, nil
}

func (m *Model) score(ctx context.Context, cfg mcmc.Precision, data *mat.Dense) (s Score, err error) {
	if s.LogZ, _, err = m.estimateLogZ(ctx, cfg); err != nil {
		return s, err
	}
	if s.Forward, err = m.LogLikelihoodGiven(ctx, data, s.LogZ.Estimate); err != nil {
		return s, err
	}
	s.Reverse, err = m.LogLikelihoodGiven(ctx, data, s.LogZ.Reverse.Estimate)
	return s, err
}
