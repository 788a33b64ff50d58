package dem

import (
	"context"
	"fmt"
	"maps"
	"slices"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
)

// fastDecay is what an update leaves of the fast weights (Tieleman and Hinton, 2009).
const fastDecay = 0.95

// A trainer runs one stage: it climbs one objective in some of a model's parameters.
type trainer struct {
	arch      architecture
	free      selection
	objective objective
	optimizer train.Optimizer
	prior     float64 // as train.WithPrior takes it

	// For an objective that samples.
	kernel    mcmc.Kernel
	rejection float64
	restarts  float64
	fastRate  float64 // zero for no fast weights
}

// update is one step of contrastive backpropagation (section 2.1), or of score matching.
func (t trainer) update(s state[*g.Node], data dataset[*g.Node], step *g.Node, rng *ops.Rand) (state[*g.Node], *g.Node) {
	var samples *g.Node
	if t.objective.samples {
		if s.params.base != nil {
			s = t.moveInStrata(s, data, rng)
		} else {
			s = t.move(s, data, rng)
		}
		samples = g.StopGradient(s.chains)
	}
	value, metric := t.objective.build(s.params, data, samples, rng)
	return t.climb(s, value, metric, step)
}

// move moves the persistent chains once, after a jump if the guide has several components.
func (t trainer) move(s state[*g.Node], data dataset[*g.Node], rng *ops.Rand) state[*g.Node] {
	density := t.arch.density(t.pushed(s))
	if t.restarts > 0 {
		s.chains = t.restart(s.chains, rng.Batch(ops.Dim(s.chains, 0), data.cases)[0], rng)
	}
	chains := mcmc.State{Point: density.At(s.chains), LogStep: s.logStep, Own: s.kernel}
	if data.guide != nil && ops.Dim(data.guide.Means, 0) > 1 {
		chains.Point = jump(density, *data.guide, chains.Point, rng)
	}
	chains, _ = mcmc.Follow(t.kernel, density, chains, t.rejection, rng)
	s.chains, s.logStep, s.kernel = chains.Position, chains.LogStep, chains.Own
	return s
}

func (t trainer) restart(chains, cases *g.Node, rng *ops.Rand) *g.Node {
	draws := rng.Uniform(ops.Like(chains, ops.Dim(chains, 0)))
	return g.Where(g.LessThan(draws, scalarLike(draws, t.restarts)), cases, chains)
}

// pushed is what the chains see: the slow and the fast weights together, with their transposes.
func (t trainer) pushed(s state[*g.Node]) nodes {
	pushed := selected(t.free, s.params)
	for i, fast := range s.fast {
		pushed[i] = g.Add(pushed[i], fast)
	}
	return withTransposes(t.arch, t.arch.replaced(t.free, s.params, pushed), transposeNode)
}

// climb moves the free parameters up the gradient of value. For the likelihood, that is eq. 3.
func (t trainer) climb(s state[*g.Node], value, metric, step *g.Node) (state[*g.Node], *g.Node) {
	a, free := t.arch, selected(t.free, s.params)
	gradients := train.WithPrior(g.Gradient(value, free...), free, t.prior)
	free, s.slots = t.optimizer.Ascend(free, s.slots, gradients, step)
	before := s.params
	s.params = a.replaced(t.free, s.params, free)
	jump := g.Abs(g.Sub(s.params.logVariance, before.logVariance))
	metric = failUnless(g.LessThan(jump, scalarLike(jump, maxJump)), metric)

	// The fast weights follow the same gradient and soon forget it, which drives the chains on.
	s.fast, gradients = slices.Clone(s.fast), t.optimizer.Clip(gradients)
	for i, fast := range s.fast {
		s.fast[i] = g.Add(g.MulScalar(fast, fastDecay), g.MulScalar(t.optimizer.Direction(i, gradients[i], s.slots, step), t.fastRate))
	}
	return s, metric
}

// density is the model as a kernel sees it. p must have its transposes.
func (a architecture) density(p nodes) mcmc.Density {
	return mcmc.NewDensity(a.onList(a.freeEnergy), a.onList(a.gradient), p.flatten())
}

// state is all that one update passes to the next, and so what a checkpoint holds.
type state[T any] struct {
	kept[T]
	slots  []T          // the optimiser's
	fast   []T          // the fast weights of the free parameters, if there are any
	kernel map[string]T // the kernel's own values

	stepOffsets *T // with a base, each chain's log step size less that of all, [chains, 1]
}

func (s state[T]) flatten() []T {
	flat := slices.Concat(s.kept.flatten(), s.slots, s.fast)
	for _, name := range slices.Sorted(maps.Keys(s.kernel)) {
		flat = append(flat, s.kernel[name])
	}
	if s.stepOffsets != nil {
		flat = append(flat, *s.stepOffsets)
	}
	return flat
}

func unflattenState[T any](a architecture, like state[array.Array], flat list[T]) state[T] {
	s := state[T]{kept: unflattenKept(a, &flat), slots: flat.Take(len(like.slots)), fast: flat.Take(len(like.fast)), kernel: map[string]T{}}
	for _, name := range slices.Sorted(maps.Keys(like.kernel)) {
		s.kernel[name] = flat.Next()
	}
	if like.stepOffsets != nil {
		s.stepOffsets = new(flat.Next())
	}
	return s
}

// job returns the updates that go on from what a model has kept.
func (t trainer) job(ctx context.Context, from kept[array.Array], data dataset[array.Array]) (train.Job, error) {
	free := selected(t.free, from.params)
	start := state[array.Array]{kept: from, slots: t.optimizer.Slots(free)}
	if t.objective.samples {
		if t.fastRate > 0 {
			start.fast = zeros(selected(t.free, unflattenParams(t.arch, t.arch.layout())))
		}
		var err error
		if from.params.base != nil {
			start.stepOffsets = new(array.Zeros(from.chains.Dims[0], 1))
		}
		if start, err = t.initKernel(ctx, start); err != nil {
			return train.Job{}, err
		}
	}
	return train.Job{Metric: t.objective.metric, Steps: t.optimizer.Steps, Fuse: !t.objective.samples,
		State: start.flatten(), Params: len(from.flatten()), Data: data.flatten(),
		Update: func(flat, flatData []*g.Node, step *g.Node, rng *ops.Rand) ([]*g.Node, *g.Node) {
			next, metric := t.update(unflattenState(t.arch, start, flat), unflattenDataset(data, flatData), step, rng)
			return next.flatten(), metric
		}}, nil
}

// initKernel returns the state after the kernel's Init. Most kernels change nothing, which a trace
// shows without opening the backend.
func (t trainer) initKernel(ctx context.Context, s state[array.Array]) (state[array.Array], error) {
	changed, own := false, map[string]array.Array{}
	build := func(in []*g.Node) []*g.Node {
		k := unflattenKept(t.arch, (*list[*g.Node])(&in))
		chains := t.kernel.Init(mcmc.State{Point: t.arch.density(withTransposes(t.arch, k.params, transposeNode)).At(k.chains), LogStep: k.logStep, Own: map[string]*g.Node{}})
		changed = len(chains.Own) > 0 || chains.Position != k.chains || chains.LogStep != k.logStep
		for name := range chains.Own {
			own[name] = array.Array{}
		}
		k.chains, k.logStep = chains.Position, chains.LogStep
		return state[*g.Node]{kept: k, kernel: chains.Own}.flatten()
	}
	if _, err := device.Fingerprint(build, s.kept.flatten()...); err != nil || !changed {
		return s, err
	}
	flat, err := device.Eval(ctx, build, s.kept.flatten()...)
	if err != nil {
		return s, err
	}
	after := unflattenState(t.arch, state[array.Array]{kernel: own}, flat)
	if !array.SameShapes(after.kept.flatten(), s.kept.flatten()) {
		return s, fmt.Errorf("%T.Init gave a Position of %v and a LogStep of %v, but training needs their shapes kept: put other values in Own",
			t.kernel, after.chains.Dims, after.logStep.Dims)
	}
	s.chains, s.logStep, s.kernel = after.chains, after.logStep, after.kernel
	return s, nil
}
