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

// A posterior runs a chain for each patch, on a variable u that starts at zero.
type posterior struct {
	program *device.Program
	fixed   []array.Array // the seed and the prior's parameters
}

// An observation joins the prior to what is seen of the patches, and returns the energy of u with its gradient.
type observation func(prior mcmc.Density, seen []*Node, u *Node) (energy, gradient *Node)

// newPosterior compiles the chains. It returns nil for the Gaussian prior, which needs none.
func newPosterior(ctx context.Context, p Prior, observe observation) (*posterior, error) {
	if p.Target.Energy == nil {
		return nil, nil
	}
	fixed := []array.Array{ops.Seed(p.Seed)}
	for i, m := range p.Target.Params {
		if err := check.Matrix(fmt.Sprintf("Target.Params[%d]", i), m, check.AnyWidth); err != nil {
			return nil, err
		}
		fixed = append(fixed, array.FromMatrix(m))
	}
	return &posterior{fixed: fixed, program: device.Compile(ctx, func(in []*Node) []*Node {
		list := flat.List[*Node](in)
		seed, prior := list.Next(), mcmc.NewDensity(p.Target.Energy, p.Target.Gradient, list.Take(len(p.Target.Params)))
		block, start, seen := list.Next(), list.Next(), list
		density := mcmc.NewDensity(func(u *Node, _ []*Node) *Node { energy, _ := observe(prior, seen, u); return energy },
			func(u *Node, _ []*Node) *Node { _, gradient := observe(prior, seen, u); return gradient }, nil)
		return []*Node{chainMeans(density, start, p.Transitions, ops.NewRand(seed, block))}
	})}, nil
}

// chainMeans returns each chain's mean position after a warm-up of a third of the transitions. Each tunes a
// step size of its own meanwhile, since a flat patch and an edge have very different posteriors.
func chainMeans(density mcmc.Density, u *Node, transitions int, rng *ops.Rand) *Node {
	g, warmup := u.Graph(), transitions/3
	logStep := AddScalar(Zeros(g, ops.Like(u, ops.Dim(u, 0), 1)), firstLogStep)
	end := ops.Loop(Const(g, int32(transitions)), []*Node{u, logStep, ZerosLike(u)}, func(i *Node, state []*Node) []*Node {
		u, logStep, sum := state[0], state[1], state[2]
		to, info := mcmc.Hamiltonian{Leapfrogs: leapfrogs}.Step(density, mcmc.State{Point: density.At(u), LogStep: logStep}, rng)
		warm := ops.Indicator(LessThan(i, Const(g, int32(warmup))), u)
		return []*Node{to.Position, Add(logStep, Mul(warm, AddScalar(Reshape(info.Acceptance, -1, 1), rejection-1))), Add(sum, Mul(OneMinus(warm), to.Position))}
	})
	return DivScalar(end[2], float64(transitions-warmup))
}

func (p *posterior) close() {
	if p != nil {
		p.program.Close()
	}
}

// padded gives every block one size, so that one graph serves them all.
func padded(patches *mat.Dense) array.Array {
	return device.Block(array.FromMatrix(patches), 0, blockPatches)
}

// mean returns the posterior mean of u, which is shaped like patches, given what is seen of a block.
func (p *posterior) mean(block int, patches *mat.Dense, seen ...array.Array) (mat.Matrix, error) {
	rows, width := patches.Dims()
	means, err := p.program.Call(slices.Concat(p.fixed, []array.Array{array.Full(float64(block)), array.Zeros(blockPatches, width)}, seen)...)
	if err != nil {
		return nil, err
	} else if !array.Finite(means...) {
		return nil, errors.New("the prior's energy is not finite on the picture's patches")
	}
	return means[0].Matrix().Slice(0, rows, 0, width), nil
}
