package mcmc

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/learn"
)

// Resampling holds the settings of sequential Monte Carlo.
type Resampling struct {
	Particles int     // 4,096 if zero; they form 32 islands or more
	Moves     int     // transitions at each temperature; 4 if zero
	Keep      float64 // the share of the particles that stay effective from one temperature to the next; 0.9 if zero

	Base   *Gaussian  // if nil, a mixture is fitted as [EstimateLogZ] does
	Near   *mat.Dense // as in [Annealing]
	Kernel Kernel     // if nil, HMC whose length follows its step size
	Seed   uint64
}

// A Population is the result of [SMC].
type Population struct {
	Samples *mat.Dense // equally weighted
	// LogZ has a run for each island of particles, which never resample from one another. Its
	// Frames show up to 1,024 particles at each temperature, and its warnings hold for Samples too.
	LogZ *LogZ

	Divergences int // proposals at the target itself that were rejected as not finite, or 1,000 nats off
}

// String gives the sizes, log Z and the warnings.
func (p *Population) String() string {
	if p.LogZ == nil {
		return "no particles"
	}
	rows, dim := p.Samples.Dims()
	return withWarnings(fmt.Sprintf("%d particles in %d dimensions after %d temperatures%s, log Z = %v",
		rows, dim, len(p.LogZ.Frames)-1, withDivergences(p.Divergences), p.LogZ.Estimate), p.LogZ.Warnings)
}

// SMC carries a population from a base to the target, and gives samples and log Z together (Del
// Moral, Doucet and Jasra, 2006). Each stage goes as far in β as the weights allow, resamples by
// them, and moves the particles. [EstimateLogZ] chooses these settings for you.
func SMC(ctx context.Context, target Target, cfg Resampling) (*Population, error) {
	ctx, done := device.SharePrograms(ctx)
	defer done()
	err := errors.Join(check.Setting("Particles", &cfg.Particles, 4096), check.Setting("Moves", &cfg.Moves, 4), check.Setting("Keep", &cfg.Keep, 0.9))
	if err != nil {
		return nil, err
	}
	if cfg.Keep >= 1 {
		return nil, fmt.Errorf("the share to keep is %v: give Keep as a fraction below 1, such as 0.9", cfg.Keep)
	}
	t, err := shortTransition(target, cfg.Kernel)
	if err != nil {
		return nil, err
	}
	p, err := newPath(ctx, t, origin{base: cfg.Base, near: cfg.Near, seed: cfg.Seed, error: defaultError})
	if err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(cfg.Seed, 5))
	if cfg.Base == nil {
		e := newEstimator(ctx, p, Precision{Error: defaultError, Temperatures: 1}, nil, rng)
		_, err = e.tune(ctx)
		if p = e.path; err != nil {
			return nil, err
		}
		e.close()
	}
	rows := blockRows(p.Dim)
	for rows > 32 && rows/2 >= cfg.Particles {
		rows /= 2
	}
	m := newMover(ctx, p, rows)
	defer m.close()
	blocks := (cfg.Particles + rows - 1) / rows
	run, err := m.smc(ctx, plan{task: "SMC on " + p.Name, blocks: blocks, island: rowsFor(blocks*rows, islands, 1, rows), moves: cfg.Moves,
		records: cfg.Moves, frames: true, keep: cfg.Keep, longest: 1}, rng)
	if err != nil {
		return nil, err
	}
	z, err := p.newLogZ(cfg.Seed)
	if err != nil {
		return nil, err
	}
	last := run.sample.last(blocks * rows)
	z.add(run.logWeights, run.acceptance)
	z.Frames, z.diagnostics = run.frames, slices.Concat(p.warningsAfter(last), divergenceWarnings(run.divergences, len(run.sample.points), p.charted))
	z.Frames[len(z.Frames)-1] = islandFrame(1, array.FromMatrix(stacked(last.points)), last.logWeights)
	if s := anneal.Summarise(z.LogWeights); !s.TooFew() && s.Effective < 0.6*float64(s.Runs) {
		z.diagnostics = append(z.diagnostics, fmt.Sprintf("the islands disagree, and only %.0f of %d are effective, so log Z may be too low: "+
			"use more Particles or Moves, or a Base that covers the target", s.Effective, s.Runs))
	}
	z.summarise()
	return &Population{Samples: last.draw(cfg.Particles, rng), LogZ: z, Divergences: run.divergences}, nil
}

// islandFrame takes particles evenly from all islands.
func islandFrame(beta float64, position array.Array, logWeights []float64) Frame {
	f, rows := Frame{Beta: beta}, make([]int, min(len(logWeights), maxChains))
	for i := range rows {
		rows[i] = i * len(logWeights) / len(rows)
		f.LogWeights = append(f.LogWeights, logWeights[rows[i]])
	}
	f.Points = learn.Rows(position.Matrix(), rows...)
	return f
}
