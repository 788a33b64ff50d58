package mcmc

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
)

// A transition is a kernel that has been checked against a target. Every sampler moves its chains by one.
type transition struct {
	prepared
	kernel    Kernel
	rejection float64
	own       []string // the names of the kernel's values, sorted
	adapts    bool     // whether the kernel reports an acceptance, by which its step size adapts
}

func newTransition(target Target, kernel Kernel, rejection float64) (m transition, err error) {
	if m.prepared, err = target.prepare(); err != nil {
		return m, err
	}
	if kernel, err = KernelWith(kernel, 0, 0); err != nil {
		return m, err
	}
	m.kernel, m.rejection = kernel, rejectionFor(kernel, rejection)
	if m.rejection >= 1 {
		return m, fmt.Errorf("the rate of rejection is %v: give Rejection as a fraction below 1, such as 0.1", m.rejection)
	}
	if err := check.Setting("Rejection", &m.rejection, defaultRejection); err != nil {
		return m, err
	}
	_, err = device.Fingerprint(func(in []*Node) []*Node {
		position, seed, density := in[0], in[1], m.density(in[2:])
		state := kernel.Init(State{Point: density.At(position), LogStep: scalarLike(position, 0)})
		state, info := checkedStep(kernel, density, state, ops.NewRand(seed))
		m.own, m.adapts = slices.Sorted(maps.Keys(state.Own)), info.Acceptance != nil
		return []*Node{state.Position}
	}, slices.Concat([]array.Array{array.Zeros(m.Dim+pilots, m.Dim), ops.Seed(0)}, m.params)...)
	return m, err
}

// shortTransition is newTransition for the samplers that have no Rejection setting. They need not keep to the
// paper's low rate, which is a margin for training.
func shortTransition(target Target, kernel Kernel) (transition, error) {
	if kernel == nil {
		return newTransition(target, crossing{}, 0)
	}
	if _, plain := kernel.(Hamiltonian); plain {
		return newTransition(target, kernel, 0.25)
	}
	return newTransition(target, kernel, 0)
}

// warnings returns what the kernel itself has to say of its results.
func (m transition) warnings() []string {
	if k, ok := m.kernel.(interface{ warning() string }); ok {
		return []string{k.warning()}
	}
	return nil
}

// start evaluates the target at the chains' first positions, and lets the kernel add its values.
func (m transition) start(ctx context.Context, position, logStep array.Array) (chains[array.Array], error) {
	flat, err := device.Eval(ctx, func(in []*Node) []*Node {
		position, logStep, params := in[0], in[1], in[2:]
		state := m.kernel.Init(State{Point: confine(m.density(params).At(position)), LogStep: logStep})
		return m.chainsOf(state.Point, state).flattenWith()
	}, slices.Concat([]array.Array{position, logStep}, m.params)...)
	return unflattenChains(flat), err
}

func (m transition) chainsOf(target Point, state State) chains[*Node] {
	c := chains[*Node]{points: pointsOf(target), logStep: state.LogStep}
	for _, name := range m.own {
		c.own = append(c.own, state.Own[name])
	}
	return c
}

// step is the kernel's step from a point of the density. tune is as in State. The Info has
// both its fields.
func (m transition) step(density Density, from Point, c chains[*Node], metric Metric, tune *Node, rng *ops.Rand) (State, Info) {
	state := State{Point: from, LogStep: c.logStep, Metric: metric, Tune: tune, Own: map[string]*Node{}}
	for i, name := range m.own {
		state.Own[name] = c.own[i]
	}
	state, info := checkedStep(m.kernel, density, state, rng)
	if info.Acceptance == nil {
		info.Acceptance = OnesLike(from.Energy)
	}
	if info.Divergent == nil {
		info.Divergent = ZerosLike(from.Energy)
	}
	return state, info
}

// maxLogStep keeps the default kernel's steps short of those at which the leapfrog blows up on a standard Gaussian.
func (m transition) maxLogStep() float64 {
	if _, own := m.kernel.(crossing); own {
		return math.Log(maxWhitenedStep)
	}
	return 40
}

// A walk is a run of transitions under the target itself.
type walk struct {
	task    string
	steps   int
	seed    uint64
	metric  frame
	records int  // how many times to record the chains, evenly over the walk and besides its start
	brief   bool // record only their positions

	// adapt returns the next log step size, given each chain's acceptance and the share of the walk
	// that is done. If it is nil, the step size and the kernel are frozen.
	adapt func(logStep, acceptance, progress *Node) *Node
}

// walked is what a walk leaves.
type walked struct {
	chains[array.Array]
	records     []points[array.Array]
	acceptance  float64
	divergences int
}

func (m transition) walk(ctx context.Context, from chains[array.Array], w walk) (walked, error) {
	data := fixed[array.Array]{schedule: array.Full(float64(w.steps)), metric: w.metric.flatten(), target: m.params}
	divergences := array.Zeros().AsDouble()
	job := train.Job{Task: w.task, Metric: "acceptance", Steps: w.steps, Seed: w.seed, Fuse: true,
		State: from.flattenWith(&divergences), Data: data.flatten(), Snapshots: min(w.records, w.steps),
		Params: len(new(points[int]).fields()) + 1}
	if w.brief {
		job.Params = 1
	}
	job.Update = func(state, flat []*Node, step *Node, rng *ops.Rand) ([]*Node, *Node) {
		var divergences, tune *Node
		c, f := unflattenChains(state, &divergences), unflattenFixed(data, flat)
		if w.adapt != nil {
			tune = OnesLike(c.energy)
		}
		moved, info := m.step(m.density(f.target), pointOf(c.points), c, unflattenMetric(f.metric), tune, rng)
		c = m.chainsOf(moved.Point, moved)
		if w.adapt != nil && m.adapts {
			c.logStep = w.adapt(c.logStep, info.Acceptance, Div(step, f.schedule))
		}
		divergences = Add(divergences, ConvertDType(ReduceAllSum(info.Divergent), divergences.DType()))
		return c.flattenWith(&divergences), ReduceAllMean(info.Acceptance)
	}
	run, err := train.Run(ctx, job)
	if err != nil {
		return walked{}, err
	}
	out := walked{chains: unflattenChains(run.State, &divergences), acceptance: meanMetric(run)}
	out.divergences = int(divergences.Values[0])
	for _, s := range run.Snapshots {
		out.records = append(out.records, unflattenChains(s.Arrays, new(array.Array)).points)
	}
	return out, nil
}

// settle adapts one step size for all chains. The gain falls, so that it comes to rest. Early on, a
// step that is hardly ever rejected grows fast.
func (m transition) settle(logStep, acceptance, progress *Node) *Node {
	acceptance = ReduceAllMean(acceptance)
	timid := LogicalAnd(GreaterThan(acceptance, scalarLike(logStep, 1-m.rejection/4)), LessThan(progress, scalarLike(logStep, 0.5)))
	logStep = Add(logStep, MulScalar(ops.Indicator(timid, logStep), 0.2))
	return nudge(logStep, acceptance, AddScalar(Square(OneMinus(progress)), 0.02), m.rejection)
}

// meanMetric averages a job's metric over all its steps.
func meanMetric(run *train.Result) float64 {
	var sum, done float64
	for i, step := range run.Curves[0].Steps {
		sum, done = sum+(step-done)*run.Curves[0].Values[i], step
	}
	return sum / done
}
