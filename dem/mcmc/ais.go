package mcmc

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/learn"
)

// Annealing holds the settings of annealed importance sampling. The paper's are 3,000 runs of
// 28,000 temperatures, with UnitMass and a diagonal Gaussian Base fitted to the target's samples.
type Annealing struct {
	Runs         int       // 100 if zero
	Temperatures int       // the length of the paper's schedule; 1,000 if zero
	Schedule     []float64 // your own β, rising from 0 to 1, in place of the paper's

	// Base is the start of the path. If it is nil, chains search for the target's modes, from the
	// rows of Near if it has any and from far around, and a mixture is fitted to what they find.
	Base *Gaussian
	Near *mat.Dense

	Leapfrogs  int     // steps of the one HMC transition at each temperature; 20 if zero
	Rescalings int     // moves that change only ‖v‖, before that transition: see [HMC]
	Rejection  float64 // what the step size adapts to; the kernel's own if zero

	Frames int // how many times, besides the start, to record the runs for pictures
	Seed   uint64

	Kernel Kernel // as in [HMC]
	Mass   Mass   // taken from the Base's covariance, or adapted during the search
}

// A Frame shows the runs (at most 1,024) on their way.
type Frame struct {
	Beta       float64
	Points     *mat.Dense
	LogWeights []float64 // so far; forwards, each estimates log Z of the density at Beta
}

// PaperSchedule returns β₀ = 0, β₁, …, β_k = 1 as in the paper's footnote 2: of every 28
// temperatures, 3 lead to 0.5, 9 more to 0.9, 8 to 0.98 and 8 to 1. It returns nil if k < 1.
func PaperSchedule(k int) []float64 {
	if k < 1 {
		return nil
	}
	knots, levels := []float64{0, 3, 12, 20, 28}, []float64{0, 0.5, 0.9, 0.98, 1}
	betas := make([]float64, k+1)
	for i, piece := 1, 1; i < k; i++ {
		x := 28 * float64(i) / float64(k)
		for x > knots[piece] {
			piece++
		}
		betas[i] = levels[piece] - (levels[piece]-levels[piece-1])*(knots[piece]-x)/(knots[piece]-knots[piece-1])
	}
	betas[k] = 1
	return betas
}

func (a *Annealing) fill() error {
	err := errors.Join(check.Setting("Runs", &a.Runs, 100), check.Setting("Temperatures", &a.Temperatures, 1000), check.Setting("Frames", &a.Frames, 0))
	if err != nil {
		return err
	}
	if a.Schedule == nil {
		a.Schedule = PaperSchedule(a.Temperatures)
	}
	if s := a.Schedule; len(s) < 2 || s[0] != 0 || s[len(s)-1] != 1 || !slices.IsSorted(s) {
		return errors.New("the Schedule must start at 0, never fall, and end at 1")
	}
	a.Frames = min(a.Frames, len(a.Schedule)-1)
	return nil
}

func (a *Annealing) path(ctx context.Context, target Target) (path, error) {
	kernel, err := KernelWith(a.Kernel, a.Leapfrogs, a.Rescalings)
	if err = errors.Join(err, a.fill()); err != nil {
		return path{}, err
	}
	m, err := newTransition(target, kernel, a.Rejection)
	if err != nil {
		return path{}, err
	}
	return newPath(ctx, m, origin{a.Base, a.Near, a.Mass, a.Seed, roughError})
}

// AIS estimates log Z by annealing from a base to the target through the energies
// (1 − β) F₀ + β F of eq. 5. The estimate of Z is unbiased, so that of log Z tends to be too low,
// and a likelihood made from it too high. [EstimateLogZ] chooses these settings for you.
func AIS(ctx context.Context, target Target, cfg Annealing) (*LogZ, error) {
	ctx, done := device.SharePrograms(ctx)
	defer done()
	p, err := cfg.path(ctx, target)
	if err != nil {
		return nil, err
	}
	return cfg.inBlocks(ctx, p, "AIS on "+p.Name, cfg.Schedule, func(from, to int, rng *rand.Rand) *mat.Dense {
		return p.base.draw(pilots+to-from, rng)
	})
}

// ReverseAIS anneals from samples of the target, one a row, back to the Gaussian. It estimates
// 1/Z, so its log Z tends to be too high, and with [AIS] it brackets the truth.
//
// That holds only for exact, independent samples. From MCMC samples or from data it is a check,
// not a bound. The first eight rows only tune the step size; each other row is a run, up to
// cfg.Runs if that is set. If cfg.Base is nil, a diagonal Gaussian is fitted to the samples.
func ReverseAIS(ctx context.Context, target Target, cfg Annealing, samples *mat.Dense) (*LogZ, error) {
	ctx, done := device.SharePrograms(ctx)
	defer done()
	if _, err := target.prepare(); err != nil {
		return nil, err
	}
	if err := check.Matrix("samples", samples, target.Dim); err != nil {
		return nil, err
	}
	available := samples.RawMatrix().Rows - pilots
	if cfg.Runs == 0 {
		cfg.Runs = available
	}
	if available < max(cfg.Runs, 1) {
		return nil, fmt.Errorf("%d samples are too few: pass one for each run, and %d more", available+pilots, pilots)
	}
	if cfg.Base == nil {
		fitted, err := FitGaussian(samples)
		if err != nil {
			return nil, err
		}
		cfg.Base = fitted.Diagonal()
	}
	p, err := cfg.path(ctx, target)
	if err != nil {
		return nil, err
	}
	if p.logStep, err = p.tunedAtTarget(ctx, learn.Rows(samples, span(0, pilots)...), cfg.Seed); err != nil {
		return nil, err
	}
	return cfg.inBlocks(ctx, p, "Reverse AIS on "+p.Name, reversed(cfg.Schedule), func(from, to int, _ *rand.Rand) *mat.Dense {
		return learn.Rows(samples, append(span(0, pilots), span(pilots+from, pilots+to)...)...)
	})
}

func reversed(betas []float64) []float64 {
	betas = slices.Clone(betas)
	slices.Reverse(betas)
	return betas
}

// tunedAtTarget returns the log step size that suits these samples of the target.
func (p path) tunedAtTarget(ctx context.Context, samples *mat.Dense, seed uint64) (float64, error) {
	c, err := p.start(ctx, array.FromMatrix(samples), array.Full(p.logStep))
	if err != nil {
		return 0, err
	}
	end, err := p.walk(ctx, c, walk{task: "Warm-up on " + p.Name, steps: 50, seed: seed, metric: p.metric, adapt: p.settle})
	if err != nil {
		return 0, err
	}
	return end.logStep.Values[0], nil
}

// inBlocks takes the runs in equal blocks, so that memory stays flat. starts returns the pilots and
// the runs from one number up to another.
func (a Annealing) inBlocks(ctx context.Context, p path, task string, betas []float64, starts func(from, to int, rng *rand.Rand) *mat.Dense) (*LogZ, error) {
	z, err := p.newLogZ(a.Seed)
	if err != nil {
		return nil, err
	}
	z.Reverse = betas[0] == 1
	rng, blocks := rand.New(rand.NewPCG(a.Seed, 2)), (a.Runs+maxChains-1)/maxChains
	for block := range blocks {
		pass := batch{task: task, betas: betas, start: starts(block*a.Runs/blocks, (block+1)*a.Runs/blocks, rng), seed: rng.Uint64()}
		if blocks > 1 {
			pass.task += fmt.Sprintf(", block %d of %d", block+1, blocks)
		}
		if block == 0 {
			pass.frames = a.Frames
		}
		runs, err := p.anneal(ctx, pass)
		if err != nil {
			return nil, err
		}
		if block == 0 {
			z.Frames, z.diagnostics = runs.frames, p.warningsAfter(runs.sample())
		}
		z.add(runs.logWeights, runs.acceptance)
	}
	z.summarise()
	return z, nil
}
