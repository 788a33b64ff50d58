// Package hmc builds the graphs of Hamiltonian Monte Carlo and of annealed importance sampling.
// Positions are [chains, D], and every chain moves at once.
package hmc

import (
	"errors"
	"fmt"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/ops"
)

// The paper's settings (footnote 3).
const (
	defaultLeapfrogs = 20
	defaultRejection = 0.1
)

// divergentError is the gain in total energy, in nats, past which a trajectory has blown up.
const divergentError = 1000

// A Func is an energy, [chains], or its gradient, [chains, D]. It uses no node but its arguments.
type Func = func(v *Node, params []*Node) *Node

// Differentiate returns the gradient of an energy with respect to each chain's position.
func Differentiate(energy Func) Func {
	return func(v *Node, params []*Node) *Node { return Gradient(ReduceAllSum(energy(v, params)), v)[0] }
}

// A Point is the chains' position with all that is known there, so that nothing is computed twice.
type Point struct {
	V, Energy, Gradient *Node
	Extra               []*Node // more values with a row a chain, kept or replaced along with V
}

// A Field is a landscape to move in.
type Field struct {
	At               func(v *Node, params []*Node) Point
	Energy, Gradient Func // one part of At alone
}

// NewField joins an energy and its gradient, which may be nil.
func NewField(energy, gradient Func) Field {
	if gradient == nil {
		gradient = Differentiate(energy)
	}
	return Field{Energy: energy, Gradient: gradient, At: func(v *Node, params []*Node) Point {
		return Point{V: v, Energy: energy(v, params), Gradient: gradient(v, params)}
	}}
}

// Leapfrog simulates count steps of size step ([chains, 1] or a scalar) from momentum p. The half
// kicks of neighbouring steps are merged, so each step costs one gradient.
func (f Field) Leapfrog(params []*Node, from Point, p, step *Node, count int) (to Point, momentum *Node) {
	half := MulScalar(step, 0.5)
	p = Sub(p, Mul(half, from.Gradient))
	v := Add(from.V, Mul(step, p))
	if count > 1 {
		end := ops.Loop(Const(v.Graph(), int32(count-1)), []*Node{v, p}, slices.Concat([]*Node{step}, params),
			func(_ *Node, state, fixed []*Node) []*Node {
				v, p, step := state[0], state[1], fixed[0]
				p = Sub(p, Mul(step, f.Gradient(v, fixed[1:])))
				return []*Node{Add(v, Mul(step, p)), p}
			})
		v, p = end[0], end[1]
	}
	to = f.At(v, params)
	return to, Sub(p, Mul(half, to.Gradient))
}

// Info says how each chain's transition went. Both are [chains].
type Info struct {
	Acceptance *Node // the Metropolis probability
	Divergent  *Node // 1 where the proposal was not finite, or gained a huge energy
}

// Transition draws momenta, follows a trajectory, and keeps its end by Metropolis's rule.
//
// Each chain's step is the given one times a random factor in (0, 1.5) with mean 1. That stops a
// trajectory of fixed length from resonating, and lets a chain out of a narrow place.
func (f Field) Transition(params []*Node, from Point, step *Node, leapfrogs int, rng *ops.Rand) (Point, Info) {
	chains := ops.Dim(from.V, 0)
	step = Mul(step, MulScalar(Sqrt(rng.Uniform(ops.Like(from.V, chains, 1))), 1.5))
	start := rng.Normal(from.V.Shape())
	to, end := f.Leapfrog(params, from, start, step, leapfrogs)

	kinetic := MulScalar(ReduceSum(Sub(Square(end), Square(start)), 1), 0.5)
	gain := Add(Sub(to.Energy, from.Energy), kinetic)
	sound := LogicalAnd(LogicalAnd(IsFinite(gain), IsFinite(ReduceSum(to.V, 1))),
		LessThan(gain, Scalar(gain.Graph(), gain.DType(), divergentError)))
	acceptance := Where(sound, Exp(Neg(MaxScalar(gain, 0))), ZerosLike(gain))
	accept := LessThan(rng.Uniform(gain.Shape()), acceptance)

	next := Point{V: Where(accept, to.V, from.V), Energy: Where(accept, to.Energy, from.Energy),
		Gradient: Where(accept, to.Gradient, from.Gradient)}
	for i := range to.Extra {
		next.Extra = append(next.Extra, Where(accept, to.Extra[i], from.Extra[i]))
	}
	return next, Info{Acceptance: acceptance, Divergent: OneMinus(ops.Indicator(sound, gain))}
}

// Rescale makes Metropolis moves v → s·v, given the energy at v, and returns the new positions.
//
// HMC changes log ‖v‖ by about 1/√D a transition, so it takes thousands to cross a density whose
// cases differ a hundredfold in size. These moves cross it in a few, for one energy each.
func (f Field) Rescale(params []*Node, v, energy *Node, moves int, rng *ops.Rand) *Node {
	dim := float64(ops.Dim(v, 1))
	return ops.Loop(Const(v.Graph(), int32(moves)), []*Node{v, energy}, slices.Concat(rng.Key(), params),
		func(i *Node, state, fixed []*Node) []*Node {
			v, energy, rng := state[0], state[1], ops.RandFromKey(fixed).Fold(i)
			width := Exp(MulScalar(rng.Uniform(energy.Shape()), -math.Log(dim)/2)) // from 1/√D to 1
			logScale := Mul(width, rng.Normal(energy.Shape()))
			moved := Mul(v, Reshape(Exp(logScale), -1, 1))
			there := f.Energy(moved, fixed[2:])
			logRatio := Add(Sub(energy, there), MulScalar(logScale, dim)) // The Jacobian is s^D.
			accept := LogicalAnd(IsFinite(there), LessThan(Log(rng.Uniform(energy.Shape())), logRatio))
			return []*Node{Where(accept, moved, v), Where(accept, there, energy)}
		})[0]
}

// A Kernel is a sampler's whole step: Rescalings moves of Rescale, then a Transition.
type Kernel struct {
	Leapfrogs, Rescalings int
	Rejection             float64 // what the step size adapts to
}

// Step moves the chains once.
func (k Kernel) Step(f Field, params []*Node, from Point, logStep *Node, rng *ops.Rand) (Point, Info) {
	if k.Rescalings > 0 {
		from = f.At(f.Rescale(params, from.V, from.Energy, k.Rescalings, rng), params)
	}
	return f.Transition(params, from, Exp(logStep), k.Leapfrogs, rng)
}

// adapt moves the logarithm of a step size towards the given rate of rejection. It stays finite.
func adapt(logStep, acceptance, gain *Node, rejection float64) *Node {
	return ClipScalar(Add(logStep, Mul(gain, AddScalar(acceptance, rejection-1))), -40, 40)
}

// Track is adapt at a constant gain, for a landscape that keeps changing.
func Track(logStep, acceptance *Node, rejection float64) *Node {
	return adapt(logStep, acceptance, Scalar(logStep.Graph(), logStep.DType(), 0.2), rejection)
}

// RequireEnergy panics unless a user's function has returned one energy for each row of v.
func RequireEnergy(name string, energy, v *Node) {
	if energy == nil {
		panic(fmt.Errorf("%s returned nil: return one energy a case", name))
	}
	if !energy.Shape().Equal(ops.Like(v, ops.Dim(v, 0))) {
		panic(fmt.Errorf("%s returned %s for v of %s: return one energy a case, as ReduceSum(…, 1) does", name, energy.Shape(), v.Shape()))
	}
}

// Settings checks the settings that every sampler has, and fills in the paper's.
func Settings(leapfrogs, rescalings *int, rejection *float64) error {
	if *rejection >= 1 {
		return fmt.Errorf("the rate of rejection is %v: give Rejection as a fraction below 1, such as 0.1", *rejection)
	}
	return errors.Join(check.Setting("Rescalings", rescalings, 0),
		check.Setting("Leapfrogs", leapfrogs, defaultLeapfrogs), check.Setting("Rejection", rejection, defaultRejection))
}

// Settle adapts during a warm-up of which the fraction progress is done. The gain falls, so that
// the step size comes to rest. Early on, a step that is hardly ever rejected grows fast.
func Settle(logStep, acceptance, progress *Node, rejection float64) *Node {
	constant := func(x float64) *Node { return Scalar(logStep.Graph(), logStep.DType(), x) }
	timid := LogicalAnd(GreaterThan(acceptance, constant(1-rejection/4)), LessThan(progress, constant(0.5)))
	logStep = Add(logStep, MulScalar(ops.Indicator(timid, logStep), 0.2))
	return adapt(logStep, acceptance, AddScalar(Square(OneMinus(progress)), 0.02), rejection)
}
