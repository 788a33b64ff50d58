package mcmc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/hmc"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/train"
)

// maxChains bounds the rows that an evaluation holds on the device at once.
const maxChains = 1024

// HMC holds the settings of Hamiltonian Monte Carlo. The zero value is the paper's sampler.
type HMC struct {
	Chains int        // 100 if zero, or the rows of Start
	Start  *mat.Dense // where the chains begin, its rows taken in turn; N(0, I) if nil

	Warmup int // transitions thrown away while the step size adapts; 500 if zero
	Draws  int // samples kept from each chain, with the step size frozen; 100 if zero
	Thin   int // transitions from one draw to the next; 1 if zero

	Leapfrogs int     // steps of a trajectory; 20 if zero
	StepSize  float64 // where adaptation starts; 0.1 if zero. Each trajectory scales it at random, by up to 1.5.
	Rejection float64 // the share of proposals that adaptation aims to reject; 0.1 if zero
	FixedStep bool    // keep StepSize as it is

	// Rescalings is the number of Metropolis moves v → s·v before each trajectory. The paper has
	// none. Two or three make chains mix far faster where cases differ greatly in their distance
	// from the origin, as whitened patches of photographs do.
	Rescalings int

	Seed uint64
}

// Chains is the result of [Sample].
type Chains struct {
	Samples *mat.Dense // the first draw of every chain, then the second, and so on
	Count   int        // of chains

	StepSize    float64 // after adaptation
	Acceptance  float64 // the mean probability of acceptance, after warm-up
	Divergences int     // proposals after warm-up that were rejected as not finite, or 1,000 nats off

	// For each dimension; nil with fewer than four draws a chain.
	RHat []float64 // split R-hat, near 1 if the chains agree
	ESS  []float64 // the effective sample size for the mean

	Warnings []string
}

// Chain returns one chain's draws in order. It panics unless 0 ≤ i < Count.
func (c *Chains) Chain(i int) *mat.Dense {
	if i < 0 || i >= c.Count {
		panic(fmt.Sprintf("mcmc: no chain %d among %d", i, c.Count))
	}
	rows, dim := c.Samples.Dims()
	chain := mat.NewDense(rows/c.Count, dim, nil)
	for draw := range rows / c.Count {
		chain.SetRow(draw, c.Samples.RawRowView(draw*c.Count+i))
	}
	return chain
}

func (h *HMC) fill(dim int) error {
	chains := 100
	if h.Start != nil {
		if err := check.Matrix("HMC.Start", h.Start, dim); err != nil {
			return err
		}
		chains, _ = h.Start.Dims()
	}
	return errors.Join(check.Setting("Chains", &h.Chains, chains), check.Setting("Warmup", &h.Warmup, 500),
		check.Setting("Draws", &h.Draws, 100), check.Setting("Thin", &h.Thin, 1),
		check.Setting("StepSize", &h.StepSize, 0.1), hmc.Settings(&h.Leapfrogs, &h.Rescalings, &h.Rejection))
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

// The arrays of a sampling job's state.
const (
	position = iota
	energy
	gradient
	logStep
	divergences
)

// Sample runs HMC chains on the target. One transition of all the chains is one compiled graph.
func Sample(ctx context.Context, target Target, cfg HMC) (chains *Chains, err error) {
	defer device.Catch(&err)
	t := device.Must(target.prepare())
	if err := cfg.fill(t.Dim); err != nil {
		return nil, err
	}
	start := cfg.start(t.Dim)
	at := device.Must(device.Eval(ctx, func(in []*Node) []*Node {
		point := t.field().At(in[0], in[1:])
		return []*Node{point.Energy, point.Gradient}
	}, slices.Concat([]array.Array{start}, t.params)...))
	if !array.Finite(at...) {
		return nil, fmt.Errorf("the energy of %s, or its gradient, is not finite where a chain starts: set HMC.Start to points of its support", t.Name)
	}

	warmup := train.Job{Task: "HMC warm-up on " + t.Name, Metric: "acceptance", Steps: cfg.Warmup, Seed: cfg.Seed, Data: t.params,
		State:  []array.Array{start, at[0], at[1], array.Full(math.Log(cfg.StepSize)), array.Zeros().AsDouble()},
		Update: cfg.transition(t.field(), !cfg.FixedStep)}
	draw := warmup
	draw.State = slices.Clone(device.Must(train.Run(ctx, warmup)).State)
	draw.State[divergences] = array.Zeros().AsDouble()
	draw.Task, draw.Steps, draw.Seed = "HMC on "+t.Name, cfg.Draws*cfg.Thin, ^cfg.Seed
	draw.Params, draw.Snapshots, draw.Update = position+1, cfg.Draws, cfg.transition(t.field(), false)
	return collect(device.Must(train.Run(ctx, draw)), cfg), nil
}

func (h HMC) transition(field hmc.Field, adapt bool) func(state, params []*Node, step *Node, rng *ops.Rand) ([]*Node, *Node) {
	return func(state, params []*Node, step *Node, rng *ops.Rand) ([]*Node, *Node) {
		from := hmc.Point{V: state[position], Energy: state[energy], Gradient: state[gradient]}
		to, info := hmc.Kernel{Leapfrogs: h.Leapfrogs, Rescalings: h.Rescalings}.Step(field, params, from, state[logStep], rng)
		acceptance, next := ReduceAllMean(info.Acceptance), state[logStep]
		if adapt {
			next = hmc.Settle(next, acceptance, DivScalar(step, float64(h.Warmup)), h.Rejection)
		}
		diverged := Add(state[divergences], ConvertDType(ReduceAllSum(info.Divergent), state[divergences].DType()))
		return []*Node{to.V, to.Energy, to.Gradient, next, diverged}, acceptance
	}
}

func collect(run *train.Result, cfg HMC) *Chains {
	dim := run.State[position].Dims[1]
	values := make([]float64, 0, cfg.Draws*cfg.Chains*dim)
	for _, s := range run.Snapshots[1:] {
		values = append(values, s.Arrays[position].Values...)
	}
	c := &Chains{Samples: mat.NewDense(cfg.Draws*cfg.Chains, dim, values), Count: cfg.Chains,
		StepSize: math.Exp(run.State[logStep].Values[0]), Acceptance: meanMetric(run), Divergences: int(run.State[divergences].Values[0])}
	c.diagnose(cfg.Chains * cfg.Draws * cfg.Thin)
	return c
}

// meanMetric averages a job's metric over all its steps.
func meanMetric(run *train.Result) float64 {
	var sum, done float64
	for i, step := range run.Curves[0].Steps {
		sum, done = sum+(step-done)*run.Curves[0].Values[i], step
	}
	return sum / done
}
