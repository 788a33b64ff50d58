package dem

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/learn"
)

// Draws are samples of a model, with what the sampler found.
type Draws struct {
	Samples  *mat.Dense
	Warnings []string // of the sampler, and of the model's training
}

// String describes the result in a line.
func (d *Draws) String() string {
	if d.Samples == nil {
		return "no samples"
	}
	return fmt.Sprintf("%d samples, with %d warnings", d.Samples.RawMatrix().Rows, len(d.Warnings))
}

// Draw samples the model so that each mode has its share. With a [Mixture], runs anneal from its components and are
// resampled by their weights. Any other model's come from the runs of [Scores], which search for its modes, unless
// Temperatures is set. No sample starts on a case of the data. For the paper's sampler, pass Target to mcmc.Sample.
func (m *Model) Draw(ctx context.Context, cfg Sampling) (*Draws, error) {
	if m.empty() {
		return nil, errEmpty
	}
	if err := check.Setting("Samples", &cfg.Samples, 2000); err != nil {
		return nil, err
	}
	if m.params.base != nil && cfg.Temperatures == 0 {
		cfg.Temperatures = max(2*legs, m.arch.Temperatures)
	}
	if cfg.Temperatures != 0 {
		c, err := m.Condition(ctx, array.Full(math.NaN(), 1, m.arch.Dim).Matrix(), cfg)
		if err != nil {
			return nil, err
		}
		return &Draws{c.Samples[0], c.Warnings}, nil
	}
	if err := checkDrawn(cfg.Samples, 1, m.arch.Dim); err != nil {
		return nil, err
	}
	b, kernel, err := m.estimateLogZ(ctx, mcmc.Precision{Error: 0.02 * math.Sqrt(float64(m.arch.Dim)), Seed: cfg.Seed})
	if err != nil {
		return nil, err
	}
	starts, err := m.units.Standardize("the samples", b.Samples)
	if err != nil {
		return nil, err
	}
	// The estimate's samples hold copies, which drift apart.
	rng, blocks := rand.New(rand.NewPCG(cfg.Seed, 0)), (cfg.Samples+blockRuns-1)/blockRuns
	size, values := (cfg.Samples+blocks-1)/blocks, []float64(nil)
	for range blocks {
		some := rng.Perm(starts.Dims[0])[:min(size, starts.Dims[0])]
		chains, err := mcmc.Sample(ctx, m.netTarget(), mcmc.HMC{Start: learn.Rows(starts.Matrix(), some...), Chains: size,
			Warmup: 2 * settleSteps, Draws: 1, Leapfrogs: 10, Kernel: kernel, StepSize: math.Exp(m.logStep.Values[0]), Seed: rng.Uint64()})
		if err != nil {
			return nil, err
		}
		values = append(values, chains.Samples.RawMatrix().Data...)
	}
	return &Draws{m.units.Restore(mat.NewDense(cfg.Samples, m.arch.Dim, values[:cfg.Samples*m.arch.Dim])), slices.Concat(m.history.Warnings, b.Warnings)}, nil
}

// Sample is [Model.Draw] for n samples. It reports the sampler's warnings as notes of the context's progress.
func (m *Model) Sample(ctx context.Context, n int, seed uint64) (*mat.Dense, error) {
	if n < 1 {
		return nil, fmt.Errorf("cannot draw %d samples: ask for at least one", n)
	}
	d, err := m.Draw(ctx, Sampling{Samples: n, Seed: seed})
	if err != nil {
		return nil, err
	}
	for _, warning := range d.Warnings[len(m.history.Warnings):] {
		learn.Report(ctx, learn.Progress{Task: "Sampling " + m.String(), Note: fmt.Sprintf("Sampling %v: %s.", m, warning)})
	}
	return d.Samples, nil
}
