package mcmc

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/learn"
)

const (
	inferChains = 32
	inferDraws  = 1000
	maxThin     = 16
)

// Infer returns the posterior and the evidence. It runs [EstimateLogZ], and then 32 chains of 1,000 draws that start
// from its samples, and move and jump between modes as its particles did. While the budget lasts, it thins
// them until R-hat is below 1.01. Near, if it is set, is in the coordinates of [Model.Target].
func (m Model) Infer(ctx context.Context, cfg Precision) (*Posterior, error) {
	ctx, done := device.SharePrograms(ctx)
	defer done()
	clock, err := cfg.fill(1)
	if err = errors.Join(err, m.check()); err != nil {
		return nil, err
	}
	t, err := shortTransition(m.Target(), cfg.Kernel)
	if err != nil {
		return nil, err
	}
	evidence, p, err := temperedLogZ(ctx, t, cfg, clock)
	if err != nil {
		return nil, err
	}
	chains, err := p.chainsFrom(ctx, evidence.Samples, clock, rand.New(rand.NewPCG(cfg.Seed, 9)))
	if err != nil {
		return nil, err
	}
	posterior, err := m.Posterior(ctx, chains)
	if err != nil {
		return nil, err
	}
	posterior.Evidence = evidence
	posterior.Warnings = slices.Concat(evidence.Warnings, posterior.Warnings)
	return posterior, nil
}

// chainsFrom runs chains at the end of the path from samples of the target.
func (p path) chainsFrom(ctx context.Context, starts *mat.Dense, clock *clock, rng *rand.Rand) (*Chains, error) {
	m := newMover(ctx, p, inferChains)
	defer m.close()
	m.clock = clock
	blocks, err := m.place(ctx, 1, rowsOf(starts), rng)
	defer free(blocks)
	for thin := 1; err == nil; thin *= 2 {
		c, before := &Chains{Count: inferChains, StepSize: math.Exp(p.logStep)}, clock.spent()
		var draws []float64
		for move := 1; move <= inferDraws*thin; move++ {
			if err := m.step(ctx, blocks, 1, func(int, *block) ([]int, []float64) { return nil, []float64{p.logStep} }); err != nil {
				return nil, err
			}
			c.Acceptance += (meanAcceptance(blocks) - c.Acceptance) / float64(move)
			if c.Divergences += int(floats.Sum(blocks[0].divergent)); move%thin != 0 {
				continue
			}
			at, err := fetch(blocks)
			if err != nil {
				return nil, err
			}
			if draws = append(draws, at.position.Values...); move%(100*thin) == 0 {
				learn.Report(ctx, learn.Progress{Task: "Sampling " + p.Name, Done: move, Total: inferDraws * thin})
			}
		}
		c.Samples = mat.NewDense(inferDraws*inferChains, p.Dim, draws)
		if c.diagnose(inferDraws*thin*inferChains, p.charted); c.worstRHat() < 1+(maxRHat-1)/2 || thin == maxThin || !clock.affords(2*(clock.spent()-before)) {
			return c, nil
		}
	}
	return nil, err
}
