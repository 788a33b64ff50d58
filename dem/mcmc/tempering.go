package mcmc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/interp"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
)

// Tempering holds the settings of parallel tempering.
type Tempering struct {
	Chains int // independent ladders, each of which gives one chain of the target; 16 if zero
	Rungs  int // temperatures of a ladder, the base and the target among them; 12 if zero

	Warmup int // sweeps thrown away while the ladder and the step sizes adapt; 500 if zero
	Draws  int // samples kept from each chain; 1,000 if zero
	Thin   int // sweeps from one draw to the next; 1 if zero

	Base   *Gaussian  // as in [Annealing]
	Near   *mat.Dense // as in [Annealing]
	Kernel Kernel     // if nil, HMC whose length follows its step size
	Seed   uint64
}

const (
	ladderRounds  = 5   // of the warm-up, each twice as long as the last
	maxSweeps     = 512 // of one job, for which the base is drawn from in advance
	minRoundTrips = 2   // a chain
	minSwaps      = 0.1
)

// ParallelTempering samples a target with separate modes. Each chain is a ladder of densities from
// a base to the target. Fresh draws of the base climb it by swaps between neighbours, and so carry
// the chain from mode to mode.
//
// It is the non-reversible form of Syed, Bouchard-Côté, Deligiannidis and Doucet (2022): the even
// and the odd pairs swap in turn, and the warm-up moves the rungs until all pairs swap as often.
func ParallelTempering(ctx context.Context, target Target, cfg Tempering) (*Chains, error) {
	ctx, done := device.SharePrograms(ctx)
	defer done()
	err := errors.Join(check.Setting("Chains", &cfg.Chains, 16), check.Setting("Rungs", &cfg.Rungs, 12),
		check.Setting("Warmup", &cfg.Warmup, 500), check.Setting("Draws", &cfg.Draws, 1000), check.Setting("Thin", &cfg.Thin, 1))
	if err != nil {
		return nil, err
	}
	if cfg.Rungs < 2 {
		return nil, errors.New("a ladder needs at least two Rungs: the base and the target")
	}
	m, err := shortTransition(target, cfg.Kernel)
	if err != nil {
		return nil, err
	}
	l := &ladders{count: cfg.Chains, betas: floats.Span(make([]float64, cfg.Rungs), 0, 1), rng: rand.New(rand.NewPCG(cfg.Seed, 6))}
	if l.path, err = newPath(ctx, m, origin{base: cfg.Base, near: cfg.Near, seed: cfg.Seed, error: defaultError}); err != nil {
		return nil, err
	}
	rows := cfg.Rungs * cfg.Chains
	l.heading = array.Zeros(rows)
	if l.chains, err = l.start(ctx, array.FromMatrix(l.base.draw(rows, l.rng)), array.Full(l.logStep, rows, 1)); err != nil {
		return nil, err
	}
	for round := range ladderRounds {
		sweeps := max(2, cfg.Warmup<<round/(1<<ladderRounds-1))
		sums, err := l.sweep(ctx, "Tuning the ladder on "+l.Name, sweeps, 0)
		if err != nil {
			return nil, err
		}
		l.equalise(sums.swaps)
	}
	sums, err := l.sweep(ctx, "Parallel tempering on "+l.Name, cfg.Draws*cfg.Thin, cfg.Thin)
	if err != nil {
		return nil, err
	}
	return l.report(sums, cfg), nil
}

// ladders holds the chains rung by rung: row r·count + i is rung r of ladder i.
type ladders struct {
	path
	count   int
	betas   []float64
	rng     *rand.Rand
	chains  chains[array.Array]
	heading array.Array
	swept   int
}

// equalise moves the rungs to equal steps of the barrier, which is the sum of the rates of rejection.
func (l *ladders) equalise(swaps []float64) {
	barrier := []float64{0}
	for _, accepted := range swaps {
		barrier = append(barrier, barrier[len(barrier)-1]+1.01-accepted)
	}
	l.betas = equalSteps(barrier, l.betas, len(swaps))
}

// equalSteps returns the β at which a length, known at some β, has grown by equal steps.
func equalSteps(lengths, betas []float64, steps int) []float64 {
	var curve interp.FritschButland
	_ = curve.Fit(lengths, betas) // It never fails on rising lengths.
	even := floats.Span(make([]float64, steps+1), 0, lengths[len(lengths)-1])
	for i, length := range even {
		even[i] = max(0, min(curve.Predict(length), 1))
	}
	even[0], even[steps] = 0, 1
	return even
}

func (l *ladders) report(sums swept, cfg Tempering) *Chains {
	top := span((cfg.Rungs-1)*l.count, cfg.Rungs*l.count)
	c := &Chains{Samples: mat.NewDense(cfg.Draws*l.count, l.Dim, sums.draws), Count: l.count,
		StepSize: math.Exp(l.chains.logStep.Values[top[0]]), Acceptance: sums.acceptance, Divergences: sums.divergences,
		Ladder: l.betas, Swaps: sums.swaps, RoundTrips: sums.roundTrips}
	c.Warnings = l.warningsAfter(sample{points: rowsOf(c.Samples), energies: pick(l.chains.points, top).energy.Values, logWeights: make([]float64, cfg.Draws*l.count)})
	if c.RoundTrips < minRoundTrips*l.count || slices.Min(c.Swaps) < minSwaps {
		barrier := float64(len(c.Swaps)) - floats.Sum(c.Swaps)
		c.Warnings = append(c.Warnings, fmt.Sprintf("%d chains made %d round trips, and the worst pair of rungs swapped %.0f%% of the time, "+
			"so the modes' shares may be wrong: draw for longer, with %.0f Rungs or more", l.count, c.RoundTrips, 100*slices.Min(c.Swaps), max(2*barrier+2, float64(cfg.Rungs))))
	}
	c.diagnose(l.count*cfg.Draws*cfg.Thin, l.charted)
	return c
}
