package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

const leapfrogs, rejection, firstLogStep = 10, 0.25, -2

// A posterior runs a chain for each patch, on a variable u that starts at zero. Each chain tunes a
// step size of its own, since a flat patch and an edge have very different posteriors.
type posterior struct {
	Prior
	program *device.Program
	fixed   []device.Tensor // the seed and the prior's parameters
}

// chains is what one transition passes to the next.
type chains[T any] struct {
	u, logStep T // [patches, width] and [patches, 1]
	sum        T // of u since the warm-up
	done       T // transitions
}

func (c chains[T]) flatten() []T { return []T{c.u, c.logStep, c.sum, c.done} }

func unflattenChains[T any](list *flat.List[T]) chains[T] {
	return chains[T]{u: list.Next(), logStep: list.Next(), sum: list.Next(), done: list.Next()}
}

// newPosterior compiles one transition. build joins the prior to what is observed.
func newPosterior(ctx context.Context, p Prior, build func(prior mcmc.Target) (energy, gradient graphFunc)) (*posterior, error) {
	fixed := []array.Array{ops.Seed(p.Seed)}
	for i, m := range p.Target.Params {
		if err := check.Matrix(fmt.Sprintf("Target.Params[%d]", i), m, check.AnyWidth); err != nil {
			return nil, err
		}
		fixed = append(fixed, array.FromMatrix(m))
	}
	prior := p.Target
	if prior.Gradient == nil {
		prior.Gradient = func(z *Node, params []*Node) *Node { return Gradient(ReduceAllSum(prior.Energy(z, params)), z)[0] }
	}
	energy, gradient := build(prior)
	program := device.Compile(ctx, func(in []*Node) []*Node {
		list := flat.List[*Node](in)
		c, block, seed := unflattenChains(&list), list.Next(), list.Next()
		return transition(mcmc.NewDensity(energy, gradient, list), c, p.warmup(), ops.NewRand(seed, block, c.done)).flatten()
	})
	return &posterior{p, program, device.Put(fixed...)}, nil
}

func (p Prior) warmup() int { return p.Transitions / 3 }

// transition adapts the step sizes during the warm-up, and sums the positions after it.
func transition(density mcmc.Density, c chains[*Node], warmup int, rng *ops.Rand) chains[*Node] {
	to, info := mcmc.Hamiltonian{Leapfrogs: leapfrogs}.Step(density, mcmc.State{Point: density.At(c.u), LogStep: c.logStep}, rng)
	warm := ops.Indicator(LessThan(c.done, Scalar(c.done.Graph(), c.done.DType(), warmup)), c.done)
	return chains[*Node]{u: to.Position, logStep: Add(c.logStep, Mul(warm, AddScalar(Reshape(info.Acceptance, -1, 1), rejection-1))),
		sum: Add(c.sum, Mul(OneMinus(warm), to.Position)), done: OnePlus(c.done)}
}

func (p *posterior) close() {
	p.program.Close()
	device.Free(p.fixed...)
}

// padded gives every block one size, so that one graph serves them all.
func padded(patches *mat.Dense) array.Array {
	return device.Block(array.FromMatrix(patches), 0, blockPatches)
}

// mean returns the posterior mean of u, which is shaped like patches, given a block's observations.
func (p *posterior) mean(block int, patches *mat.Dense, observations []array.Array) (*mat.Dense, error) {
	rows, width := patches.Dims()
	given, number := device.Put(observations...), device.Put(array.Full(float64(block)))
	state := device.Put(chains[array.Array]{u: array.Zeros(blockPatches, width), logStep: array.Full(firstLogStep, blockPatches, 1),
		sum: array.Zeros(blockPatches, width), done: array.Zeros()}.flatten()...)
	defer func() { device.Free(slices.Concat(given, number, state)...) }()
	for range p.Transitions {
		next, err := p.program.Run(slices.Concat(state, number, p.fixed, given)...)
		if err != nil {
			return nil, err
		}
		device.Free(state...)
		state = next
	}
	end, err := device.Get(state...)
	if err != nil {
		return nil, err
	}
	sum := unflattenChains(new(flat.List[array.Array](end))).sum
	if !array.Finite(sum) {
		return nil, errors.New("the prior's energy is not finite on the picture's patches")
	}
	var mean mat.Dense
	mean.Scale(1/float64(p.Transitions-p.warmup()), sum.Matrix().Slice(0, rows, 0, width))
	return &mean, nil
}

// A graphFunc is an energy or its gradient. Its params are the prior's, then the observations.
type graphFunc = func(u *Node, params []*Node) *Node
