package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/hmc"
	"github.com/manymodes/manymodes/internal/ops"
)

const leapfrogs, rejection, firstLogStep = 10, 0.25, -2

// A posterior runs a chain for each patch, on a variable u that starts at zero. Each chain tunes a
// step size of its own, since a flat patch and an edge have very different posteriors.
type posterior struct {
	Prior
	program *device.Program
	fixed   []device.Tensor // the seed and the prior's parameters
}

// A likelihood builds a patch's posterior from the prior. Its params are the prior's, then the
// arrays given to mean.
type likelihood func(energy, gradient hmc.Func, priorParams int) hmc.Field

func newPosterior(ctx context.Context, p Prior, build likelihood) *posterior {
	fixed := []array.Array{ops.Seed(p.Seed)}
	for i, m := range p.Target.Params {
		if err := check.Matrix(fmt.Sprintf("Target.Params[%d]", i), m, check.AnyWidth); err != nil {
			panic(err)
		}
		fixed = append(fixed, array.FromMatrix(m))
	}
	gradient := p.Target.Gradient
	if gradient == nil {
		gradient = hmc.Differentiate(p.Target.Energy)
	}
	field, warmup := build(p.Target.Energy, gradient, len(p.Target.Params)), float64(p.Transitions/3)
	return &posterior{p, device.Compile(ctx, func(in []*Node) []*Node {
		u, logStep, sum, t, block, seed, params := in[0], in[1], in[2], in[3], in[4], in[5], in[6:]
		to, info := field.Transition(params, field.At(u, params), Exp(logStep), leapfrogs, ops.NewRand(seed, block, t))
		warm := ops.Indicator(LessThan(t, Scalar(t.Graph(), t.DType(), warmup)), t)
		logStep = Add(logStep, Mul(warm, AddScalar(Reshape(info.Acceptance, -1, 1), rejection-1)))
		return []*Node{to.V, logStep, Add(sum, Mul(OneMinus(warm), to.V)), OnePlus(t)}
	}), device.Put(fixed...)}
}

func (p *posterior) close() {
	p.program.Close()
	device.Free(p.fixed...)
}

// mean returns the mean of u, which is shaped like the first of perPatch. Every block is padded to
// one size, so that one graph serves them all.
func (p *posterior) mean(block int, shared []array.Array, perPatch ...*mat.Dense) *mat.Dense {
	rows, width := perPatch[0].Dims()
	for _, m := range perPatch {
		shared = append(shared, device.Block(array.FromMatrix(m), 0, blockPatches))
	}
	given, number := device.Put(shared...), device.Put(array.Full(float64(block)))
	state := device.Put(array.Zeros(blockPatches, width), array.Full(firstLogStep, blockPatches, 1), array.Zeros(blockPatches, width), array.Zeros())
	defer func() { device.Free(slices.Concat(given, number, state)...) }()
	for range p.Transitions {
		next := device.Must(p.program.Run(slices.Concat(state, number, p.fixed, given)...))
		device.Free(state...)
		state = next
	}
	sum := device.Must(device.Get(state[2]))[0]
	if !array.Finite(sum) {
		panic(errors.New("the prior's energy is not finite on the picture's patches"))
	}
	var mean mat.Dense
	mean.Scale(1/float64(p.Transitions-p.Transitions/3), sum.Matrix().Slice(0, rows, 0, width))
	return &mean
}

// noisy is the posterior of z = centre + scale·u, given z plus Gaussian noise. Its arrays are
// scale and the noise's precision, both [dim], then centre and the observation.
func noisy(energy, gradient hmc.Func, k int) hmc.Field {
	parts := func(u *Node, p []*Node) (z, residual, pull *Node) {
		z = Add(p[k+2], Mul(ops.Row(p[k], u), u))
		residual = Sub(z, p[k+3])
		return z, residual, Mul(residual, ops.Row(p[k+1], u))
	}
	return hmc.NewField(func(u *Node, p []*Node) *Node {
		z, residual, pull := parts(u, p)
		return Add(energy(z, p[:k]), MulScalar(ReduceSum(Mul(residual, pull), 1), 0.5))
	}, func(u *Node, p []*Node) *Node {
		z, _, pull := parts(u, p)
		return Mul(ops.Row(p[k], u), Add(gradient(z, p[:k]), pull))
	})
}

// masked is the prior on the pixels start + scale·u, where scale is zero at the known ones. Its
// arrays are the whitening matrix, start and scale.
func masked(energy, gradient hmc.Func, k int) hmc.Field {
	z := func(u *Node, p []*Node) *Node { return ops.Times(Add(p[k+1], Mul(p[k+2], u)), p[k]) }
	return hmc.NewField(func(u *Node, p []*Node) *Node { return energy(z(u, p), p[:k]) },
		func(u *Node, p []*Node) *Node { return Mul(p[k+2], ops.TimesT(gradient(z(u, p), p[:k]), p[k])) })
}
