package mcmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
)

// maxChains bounds the rows that an evaluation holds on the device at once.
const maxChains = 1024

// HMC holds the settings of [Sample]. The zero value is the paper's sampler with an adapted mass
// matrix, and HMC{Mass: UnitMass} is the paper's exactly.
type HMC struct {
	Chains int        // 100 if zero, or the rows of Start
	Start  *mat.Dense // where the chains begin, its rows taken in turn; N(0, I) if nil

	Warmup int // transitions thrown away while the sampler adapts; 500 if zero
	Draws  int // samples kept from each chain, with the sampler frozen; 1,000 if zero
	Thin   int // transitions from one draw to the next; 1 if zero

	Leapfrogs int     // steps of a trajectory; 20 if zero
	StepSize  float64 // where adaptation starts; 0.1 if zero. Each trajectory scales it at random, by up to 1.5.
	Rejection float64 // the share of proposals that adaptation aims to reject; the kernel's own if zero
	FixedStep bool    // keep StepSize as it is

	// Rescalings is the number of Metropolis moves v → s·v before each trajectory. The paper has
	// none. Two or three make chains mix far faster where cases differ greatly in their distance
	// from the origin, as whitened patches of photographs do.
	Rescalings int

	Seed uint64

	// Kernel is [Hamiltonian] if nil. Leapfrogs and Rescalings are its own: see [KernelWith].
	Kernel Kernel
	// Mass is adapted during a warm-up of 20 transitions or more. A step size that you set, or that
	// does not adapt, is in the target's own units, so with one AutoMass means UnitMass.
	Mass Mass
}

// KernelWith returns the kernel with that many leapfrog steps and rescalings. A zero keeps the kernel's own
// number, and a nil kernel is [Hamiltonian]. It is what Kernel, Leapfrogs and Rescalings mean in any settings.
func KernelWith(kernel Kernel, leapfrogs, rescalings int) (Kernel, error) {
	err := errors.Join(check.Setting("Leapfrogs", &leapfrogs, 0), check.Setting("Rescalings", &rescalings, 0))
	if kernel == nil {
		kernel = Hamiltonian{}
	}
	switch k := kernel.(type) {
	case Hamiltonian:
		kernel = Hamiltonian{cmp.Or(leapfrogs, k.Leapfrogs), cmp.Or(rescalings, k.Rescalings)}
	case Radial:
		k.Leapfrogs, k.Rescalings = cmp.Or(leapfrogs, k.Leapfrogs), cmp.Or(rescalings, k.Rescalings)
		kernel = k
	case ChEES:
		k.MaxLeapfrogs, k.Rescalings = cmp.Or(leapfrogs, k.MaxLeapfrogs), cmp.Or(rescalings, k.Rescalings)
		kernel = k
	default:
		if leapfrogs != 0 || rescalings != 0 {
			err = fmt.Errorf("a %T has no Leapfrogs or Rescalings to set: leave them zero", kernel)
		}
	}
	if k, ok := kernel.(interface{ check() error }); ok && err == nil {
		err = k.check()
	}
	return kernel, err
}

func (h *HMC) fill(m transition) error {
	chains := 100
	if h.Start != nil {
		if err := check.Matrix("HMC.Start", h.Start, m.Dim); err != nil {
			return err
		}
		chains, _ = h.Start.Dims()
	}
	if h.Mass == AutoMass && (h.StepSize != 0 || h.FixedStep || !m.adapts) {
		h.Mass = UnitMass
	}
	return errors.Join(check.Setting("Chains", &h.Chains, chains), check.Setting("Warmup", &h.Warmup, 500),
		check.Setting("Draws", &h.Draws, 1000), check.Setting("Thin", &h.Thin, 1),
		check.Setting("StepSize", &h.StepSize, 0.1), h.Mass.check())
}

func (h HMC) start(dim int) array.Array {
	start := array.Normal(rand.New(rand.NewPCG(h.Seed, 1)), 1, h.Chains, dim)
	if h.Start != nil {
		for i := range h.Chains {
			copy(start.Values[i*dim:], h.Start.RawRowView(i%h.Start.RawMatrix().Rows))
		}
	}
	return start
}

// Sample runs Markov chains on the target, all in one compiled graph. A chain stays in the mode
// where it lands, which R-hat shows: for separate modes use [ParallelTempering] or [SMC].
func Sample(ctx context.Context, target Target, cfg HMC) (*Chains, error) {
	ctx, done := device.SharePrograms(ctx)
	defer done()
	kernel, err := KernelWith(cfg.Kernel, cfg.Leapfrogs, cfg.Rescalings)
	if err != nil {
		return nil, err
	}
	m, err := newTransition(target, kernel, cfg.Rejection)
	if err != nil {
		return nil, err
	}
	if err := cfg.fill(m); err != nil {
		return nil, err
	}
	c, err := m.start(ctx, cfg.start(m.Dim), array.Full(math.Log(cfg.StepSize)))
	if err != nil {
		return nil, err
	}
	if slices.Max(c.energy.Values) >= outside/2 {
		return nil, fmt.Errorf("the energy of %s is not finite where a chain starts: set HMC.Start to points of its support", m.Name)
	}
	c, metric, err := cfg.warmUp(ctx, m, c)
	if err != nil {
		return nil, err
	}
	drawn, err := m.walk(ctx, c, walk{task: "Sampling " + m.Name, steps: cfg.Draws * cfg.Thin, seed: ^cfg.Seed, metric: metric, records: cfg.Draws, brief: true})
	if err != nil {
		return nil, err
	}
	var values []float64
	for _, r := range drawn.records[1:] {
		values = append(values, r.position.Values...)
	}
	out := &Chains{Samples: mat.NewDense(cfg.Draws*cfg.Chains, m.Dim, values), Count: cfg.Chains,
		StepSize: math.Exp(drawn.logStep.Values[0]), Acceptance: drawn.acceptance, Divergences: drawn.divergences,
		Warnings: slices.Concat(m.warnings(), roundingWarnings(drawn.energy.Values))}
	out.diagnose(cfg.Chains*cfg.Draws*cfg.Thin, false)
	return out, nil
}

// massWindows are the shares of a warm-up after each of which the metric is fitted again. The rest
// of it tunes the kernel to the last metric.
var massWindows = []float64{0.1, 0.1, 0.15, 0.25}

const minMassWarmup = 20

func (h HMC) warmUp(ctx context.Context, m transition, c chains[array.Array]) (chains[array.Array], frame, error) {
	w := walk{task: "Warm-up on " + m.Name, steps: h.Warmup, seed: h.Seed}
	if !h.FixedStep {
		w.adapt = m.settle
	}
	if h.Mass != UnitMass && h.Warmup >= minMassWarmup {
		w.metric = unitFrame(m.Dim)
		for i, share := range massWindows {
			window := w
			window.steps, window.seed = int(share*float64(h.Warmup)), h.Seed+uint64(i+1)<<32
			window.records = 1 + max(400, secantsPerDim*min(m.Dim, maxAutoDense))/h.Chains
			end, err := m.walk(ctx, c, window)
			if err != nil {
				return c, w.metric, err
			}
			c, w.metric, w.steps = end.chains, w.metric.refit(end.records, h.Mass), w.steps-window.steps
			if w.adapt != nil && m.adapts && w.metric.differsFrom(window.metric) {
				if c, err = m.start(ctx, c.position, array.Full(whitenedLogStep(m.Dim))); err != nil {
					return c, w.metric, err
				}
			}
		}
	}
	end, err := m.walk(ctx, c, w)
	return end.chains, w.metric, err
}
