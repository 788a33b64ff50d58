package mcmc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// Resampling holds the settings of sequential Monte Carlo.
type Resampling struct {
	Particles int     // 4,096 if zero; rounded up to a multiple of 16
	Moves     int     // transitions at each temperature; 4 if zero
	Keep      float64 // the share of the particles that stay effective from one temperature to the next; 0.9 if zero

	Base   *Gaussian  // as in [Annealing]
	Near   *mat.Dense // as in [Annealing]
	Kernel Kernel     // if nil, five leapfrog steps of widely varied size
	Seed   uint64
}

// A Population is the result of [SMC].
type Population struct {
	Samples *mat.Dense // equally weighted
	// LogZ has a run for each of 16 islands of particles, which never resample from one another. Its
	// Frames show up to 1,024 particles at each temperature, and its warnings hold for Samples too.
	LogZ *LogZ
}

// String gives the sizes, log Z and the warnings.
func (p *Population) String() string {
	if p.LogZ == nil {
		return "no particles"
	}
	rows, dim := p.Samples.Dims()
	return withWarnings(fmt.Sprintf("%d particles in %d dimensions after %d temperatures, log Z = %v",
		rows, dim, len(p.LogZ.Frames)-1, p.LogZ.Estimate), p.LogZ.Warnings)
}

const (
	islands   = 16
	maxStages = 2000
)

// SMC carries a population from a base to the target, and gives samples and log Z together (Del
// Moral, Doucet and Jasra, 2006). Each stage goes as far in β as the weights allow, resamples by
// them, and moves the particles.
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
	m, err := shortTransition(target, cfg.Kernel)
	if err != nil {
		return nil, err
	}
	p, err := newPath(ctx, m, cfg.Base, cfg.Near, AutoMass, cfg.Seed)
	if err != nil {
		return nil, err
	}
	return cfg.run(ctx, p)
}

func (cfg Resampling) run(ctx context.Context, p path) (*Population, error) {
	size, rng := (cfg.Particles+islands-1)/islands, rand.New(rand.NewPCG(cfg.Seed, 5))
	c, err := p.start(ctx, array.FromMatrix(p.base.draw(islands*size, rng)), array.Full(p.logStep))
	if err != nil {
		return nil, err
	}
	z, err := p.newLogZ(cfg.Seed)
	if err != nil {
		return nil, err
	}
	z.LogWeights = slices.Repeat([]float64{p.base.logZ()}, islands)
	z.Frames = []Frame{islandFrame(0, c.position, z.LogWeights)}
	for beta := 0.0; beta < 1; {
		if len(z.Frames) > maxStages {
			return nil, errors.New(withWarnings(fmt.Sprintf("SMC on %s is only at β = %.3g after %d temperatures: lower Keep, or use a Base nearer the target",
				p.Name, beta, maxStages), p.diagnostics))
		}
		gaps := p.base.energies(c.position.Matrix()) // F₀ − F
		floats.Sub(gaps, c.energy.Values)
		stride := longestStride(gaps, 1-beta, cfg.Keep)
		if beta += stride; beta > 1-1e-12 {
			beta = 1
		}
		floats.Scale(stride, gaps)
		var rows []int
		for island, logWeights := range slices.Collect(slices.Chunk(gaps, size)) {
			z.LogWeights[island] += floats.LogSumExp(logWeights) - math.Log(float64(size))
			for _, row := range anneal.Resample(logWeights, size, rng) {
				rows = append(rows, island*size+row)
			}
		}
		c.points = pick(c.points, rows)
		var acceptance float64
		if c, acceptance, err = p.moveAt(ctx, c, beta, cfg.Moves, rng.Uint64()); err != nil {
			return nil, err
		}
		z.Acceptance += (acceptance - z.Acceptance) / float64(len(z.Frames))
		z.Frames = append(z.Frames, islandFrame(beta, c.position, z.LogWeights))
	}
	logWeights := make([]float64, islands*size)
	for i := range logWeights {
		logWeights[i] = z.LogWeights[i/size]
	}
	z.diagnostics = p.warningsAfter(c.points, logWeights)
	z.summarise()
	rows := anneal.Resample(logWeights, len(logWeights), rng)
	return &Population{Samples: learn.Rows(c.position.Matrix(), rows...), LogZ: z}, nil
}

// longestStride finds by bisection how far β can go, up to limit, with the given share of the
// particles in the target's support still effective.
func longestStride(gaps []float64, limit, keep float64) float64 {
	inside := withinSupport(gaps)
	allows := func(stride float64) bool {
		return len(inside) == 0 || floats.Sum(anneal.Weights(inside, stride)) >= keep*float64(len(inside))
	}
	if allows(limit) {
		return limit
	}
	low, high := math.Log(limit)-30, math.Log(limit)
	for range 12 {
		if middle := (low + high) / 2; allows(math.Exp(middle)) {
			low = middle
		} else {
			high = middle
		}
	}
	return math.Exp(low)
}

// moveAt makes transitions at one temperature, and returns their mean acceptance too.
func (p path) moveAt(ctx context.Context, c chains[array.Array], beta float64, moves int, seed uint64) (chains[array.Array], float64, error) {
	data := p.data(array.Full(beta))
	run, err := train.Run(ctx, train.Job{Task: fmt.Sprintf("SMC on %s at β = %.3g", p.Name, beta), Metric: "acceptance",
		Steps: moves, Seed: seed, Fuse: true, State: c.flattenWith(), Data: data.flatten(),
		Update: func(state, flat []*Node, _ *Node, rng *ops.Rand) ([]*Node, *Node) {
			c, f := unflattenChains(state), unflattenFixed(data, flat)
			c, info := p.temperedStep(p.bridge(f, f.schedule), c, unflattenMetric(f.metric), OnesLike(c.energy), rng)
			acceptance := ReduceAllMean(info.Acceptance)
			if p.adapts { // So many particles measure the acceptance well, which allows a high gain.
				c.logStep = nudge(c.logStep, acceptance, scalarLike(acceptance, 1), p.rejection)
			}
			return c.flattenWith(), acceptance
		}})
	if err != nil {
		return c, 0, err
	}
	return unflattenChains(run.State), meanMetric(run), nil
}

// islandFrame takes particles evenly from all islands, each with its island's log weight.
func islandFrame(beta float64, position array.Array, logWeights []float64) Frame {
	f, particles := Frame{Beta: beta}, position.Dims[0]
	rows := make([]int, min(particles, maxChains))
	for i := range rows {
		rows[i] = i * particles / len(rows)
		f.LogWeights = append(f.LogWeights, logWeights[rows[i]*islands/particles])
	}
	f.Points = learn.Rows(position.Matrix(), rows...)
	return f
}
