package mcmc

import (
	"fmt"
	"maps"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A Kernel is a Markov transition that leaves a density unchanged. Its methods build graphs that
// move all the chains at once, and the same kernel serves every sampler here and a DEM's training.
//
// The caller adapts the step size, so that a tenth of the proposals are rejected. A kernel that is
// best at another rate says so with a method
//
//	Rejection() float64
type Kernel interface {
	// Init returns the state before the first step. Most kernels return start; one that carries
	// values from step to step adds them to Own.
	Init(start State) State
	// Step moves each chain once. It takes all its random numbers from rng.
	Step(density Density, state State, rng *compute.Rand) (State, Info)
}

// State is all that chains carry from one step to the next.
type State struct {
	Point
	LogStep *Node            // the logarithm of the step size: a scalar, or [chains, 1]
	Metric  Metric           // the shape of a step
	Own     map[string]*Node // the kernel's own float values, whose names and shapes never change

	// Tune, [chains], is 1 for each chain whose moves the kernel may use to tune the values in Own,
	// and 0 for the others. It is nil once the kernel must stay as it is.
	Tune *Node
}

// StepSize returns exp(LogStep), which multiplies a [chains, D] node as it is.
func (s State) StepSize() *Node { return Exp(s.LogStep) }

// Info says how each chain's step went. A kernel with no Metropolis test leaves it zero, and its
// step size is then not adapted.
type Info struct {
	Acceptance *Node // [chains], the probability with which the proposal was accepted
	Divergent  *Node // [chains], 1 where the proposal was not finite or gained a huge energy; may be nil

	component *Node // [chains], in whose chart the step was taken
}

// A Point is the chains' position with all that is known there, so that nothing is computed twice.
// [Density.At] makes one.
type Point struct {
	Position *Node // [chains, D]
	Energy   *Node // [chains]
	Gradient *Node // [chains, D], of the energy

	// Under a tempered density, target is the same for the target alone, as of the position tempered.
	target   *Point
	tempered *Node
}

// divergentError is the gain in total energy, in nats, past which a proposal has blown up.
const divergentError = 1000

// Metropolis moves each chain to its proposal with probability min(1, exp(−gain)). For a symmetric
// proposal, gain is proposal.Energy − from.Energy. A proposal that is not finite is rejected.
func Metropolis(from, proposal Point, gain *Node, rng *compute.Rand) (Point, Info) {
	sound := LogicalAnd(LogicalAnd(IsFinite(gain), IsFinite(ReduceSum(proposal.Position, 1))),
		LessThan(gain, scalarLike(gain, divergentError)))
	acceptance := Where(sound, Exp(Neg(MaxScalar(gain, 0))), ZerosLike(gain))
	next := choose(LessThan(rng.Uniform(gain.Shape()), acceptance), proposal, from)
	return next, Info{Acceptance: acceptance, Divergent: OneMinus(ops.Indicator(sound, gain))}
}

// choose takes the rows of a where the condition holds, and those of b elsewhere.
func choose(condition *Node, a, b Point) Point {
	p := Point{Position: Where(condition, a.Position, b.Position), Energy: Where(condition, a.Energy, b.Energy),
		Gradient: Where(condition, a.Gradient, b.Gradient)}
	if a.knowsTarget() && b.knowsTarget() {
		p.target, p.tempered = new(choose(condition, *a.target, *b.target)), p.Position
	}
	return p
}

// knowsTarget is false for a point that a kernel has put together or moved by hand.
func (p Point) knowsTarget() bool { return p.tempered == p.Position }

func scalarLike(like *Node, value float64) *Node { return Scalar(like.Graph(), like.DType(), value) }

// checkedStep is kernel.Step, with a clear message for a result of the wrong form. It panics, as
// every mistake in a graph does.
func checkedStep(kernel Kernel, density Density, from State, rng *compute.Rand) (State, Info) {
	given := from
	given.Own = maps.Clone(from.Own)
	to, info := kernel.Step(density, given, rng)
	require := func(name string, got, want *Node) {
		if got == nil || !got.Shape().Equal(want.Shape()) {
			panic(fmt.Errorf("%T.Step must return %s of shape %s: change the state that it is given, and take its Point from Density.At or Metropolis",
				kernel, name, want.Shape()))
		}
	}
	require("a Position", to.Position, from.Position)
	require("an Energy", to.Energy, from.Energy)
	require("a Gradient", to.Gradient, from.Gradient)
	require("a LogStep", to.LogStep, from.LogStep)
	for name, value := range from.Own {
		require(fmt.Sprintf("Own[%q]", name), to.Own[name], value)
	}
	if len(to.Own) != len(from.Own) {
		panic(fmt.Errorf("%T.Step adds a value to Own: add it in Init", kernel))
	}
	if info.Acceptance != nil {
		require("an Acceptance", info.Acceptance, from.Energy)
	}
	if to.Position != from.Position && to.Energy == from.Energy {
		to.Point = density.At(to.Position) // The kernel set the position alone.
	}
	return to, info
}

// defaultRejection is the paper's (footnote 3).
const defaultRejection = 0.1

// rejectionFor returns the rate of rejection to adapt to: the one asked for, or else the kernel's own.
func rejectionFor(kernel Kernel, asked float64) float64 {
	if asked != 0 {
		return asked
	}
	if k, ok := kernel.(interface{ Rejection() float64 }); ok {
		return k.Rejection()
	}
	return defaultRejection
}

// Follow takes one step of persistent chains, whose density changes between steps as in contrastive
// training. It also nudges the step size towards the rate of rejection, or the kernel's own if
// that is zero. The state's Point must be of this density.
func Follow(kernel Kernel, density Density, state State, rejection float64, rng *compute.Rand) (State, Info) {
	if len(state.Own) > 0 {
		state.Tune = OnesLike(state.Energy)
	}
	next, info := checkedStep(kernel, density, state, rng)
	if info.Acceptance != nil {
		next.LogStep = track(next.LogStep, ReduceAllMean(info.Acceptance), rejectionFor(kernel, rejection))
	}
	return next, info
}

// track moves the logarithm of a step size towards a rate of rejection, at a constant gain.
func track(logStep, acceptance *Node, rejection float64) *Node {
	return nudge(logStep, acceptance, scalarLike(logStep, 0.2), rejection)
}

// nudge is a Robbins-Monro update of the logarithm of a step size. It stays finite.
func nudge(logStep, acceptance, gain *Node, rejection float64) *Node {
	return ClipScalar(Add(logStep, Mul(gain, AddScalar(acceptance, rejection-1))), -40, 40)
}
