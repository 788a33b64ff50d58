package mcmc

import (
	"cmp"
	"errors"
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/shell"
)

// defaultLeapfrogs is the paper's (footnote 3).
const defaultLeapfrogs = 20

// Hamiltonian is the paper's kernel: Hamiltonian Monte Carlo with a fixed number of leapfrog steps.
//
// Each chain's step is the step size times a random factor in (0, 1.5) with mean 1. That stops a
// trajectory of fixed length from resonating, and lets a chain out of a narrow place.
type Hamiltonian struct {
	Leapfrogs  int // steps of a trajectory; 20 if zero
	Rescalings int // Metropolis moves v → s·v before each trajectory: see [HMC]
}

// Init returns start.
func (Hamiltonian) Init(start State) State { return start }

// Step draws momenta, follows a trajectory, and keeps its end by Metropolis's rule.
func (h Hamiltonian) Step(density Density, state State, rng *compute.Rand) (State, Info) {
	from := density.rescale(state.Point, h.Rescalings, rng)
	step := jitteredStep(state, rng)
	start := rng.Normal(from.Position.Shape())
	to, end := density.Leapfrog(from, start, step, state.Metric, cmp.Or(h.Leapfrogs, defaultLeapfrogs))

	var info Info
	state.Point, info = Metropolis(from, to, hamiltonianGain(from, to, start, end), rng)
	return state, info
}

func (h Hamiltonian) check() error {
	return errors.Join(check.Setting("Leapfrogs", &h.Leapfrogs, defaultLeapfrogs), check.Setting("Rescalings", &h.Rescalings, 0))
}

// crossing is the default kernel on a whitened target. Its trajectories take 1.8 ε^−¾ steps of size ε, which
// nearly crosses the target. Some take far shorter ones, so that chains also move in the narrowest places.
type crossing struct{}

const (
	maxCrossing = 24   // leapfrog steps
	shortShare  = 0.15 // of the trajectories, whose steps are up to 20 times shorter
)

func (crossing) Init(start State) State { return start }

func (crossing) Step(density Density, state State, rng *compute.Rand) (State, Info) {
	from, draws := state.Point, rng.Uniform(ops.Like(state.Position, ops.Dim(state.Position, 0), 1))
	shorter := Exp(MulScalar(MinScalar(AddScalar(DivScalar(draws, shortShare), -1), 0), math.Log(20)))
	steps := ClipScalar(Round(MulScalar(Exp(MulScalar(ReduceAllMean(state.LogStep), -0.75)), 1.8)), 2, maxCrossing)
	start := rng.Normal(from.Position.Shape())
	step := Mul(jitteredStep(state, rng), shorter)
	to, end := density.leapfrog(from, start, step, state.Metric, MinusOne(steps))

	var info Info
	state.Point, info = Metropolis(from, to, hamiltonianGain(from, to, start, end), rng)
	// In few dimensions the longest steps blow up even on a Gaussian, which says nothing of the target.
	info.Divergent = Mul(info.Divergent, Reshape(ops.Indicator(LessOrEqual(step, state.StepSize()), step), -1))
	return state, info
}

func (crossing) Rejection() float64 { return 0.25 }

// jitteredStep returns each chain's own step size, [chains, 1].
func jitteredStep(state State, rng *ops.Rand) *Node {
	return Mul(state.StepSize(), MulScalar(Sqrt(rng.Uniform(ops.Like(state.Position, ops.Dim(state.Position, 0), 1))), 1.5))
}

// hamiltonianGain is the change in F(v) + ½‖p‖² along a trajectory.
func hamiltonianGain(from, to Point, start, end *Node) *Node {
	kinetic := MulScalar(ReduceSum(Sub(Square(end), Square(start)), 1), 0.5)
	return Add(Sub(to.Energy, from.Energy), kinetic)
}

// Leapfrog simulates one or more steps of Hamilton's equations, as a compiled loop. The momentum
// is in the metric's whitened coordinates, and the step size is a scalar or [chains, 1].
func (d Density) Leapfrog(from Point, momentum, stepSize *Node, metric Metric, steps int) (to Point, endMomentum *Node) {
	if steps == 1 {
		return d.leapfrog(from, momentum, stepSize, metric, nil)
	}
	return d.leapfrog(from, momentum, stepSize, metric, Const(stepSize.Graph(), int32(steps-1)))
}

// leapfrog takes one step, and further more unless that is nil. The half kicks of neighbouring steps
// are merged, so each step costs one gradient.
func (d Density) leapfrog(from Point, p, step *Node, metric Metric, further *Node) (Point, *Node) {
	half := MulScalar(step, 0.5)
	p = Sub(p, Mul(half, metric.Slope(from.Gradient)))
	v := Add(from.Position, Mul(step, metric.Move(p)))
	if further != nil {
		end := ops.Loop(further, []*Node{v, p}, func(_ *Node, state []*Node) []*Node {
			v, p := state[0], Sub(state[1], Mul(step, metric.Slope(d.At(state[0]).Gradient)))
			return []*Node{Add(v, Mul(step, metric.Move(p))), p}
		})
		v, p = end[0], end[1]
	}
	to := d.At(v)
	return to, Sub(p, Mul(half, metric.Slope(to.Gradient)))
}

// rescale makes Metropolis moves v → s·v.
//
// HMC changes log ‖v‖ by about 1/√D a transition, so it takes thousands to cross a density whose
// cases differ a hundredfold in size. These moves cross it in a few, for one energy each.
func (d Density) rescale(from Point, moves int, rng *ops.Rand) Point {
	return d.rescaleAcross(shell.NewAxis(from.Position, nil), from, moves, rng)
}

// rescaleAcross scales only the part of v that lies across the axis.
func (d Density) rescaleAcross(kept shell.Axis, from Point, moves int, rng *ops.Rand) Point {
	if moves < 1 {
		return from
	}
	dim, count := kept.Free, Const(from.Position.Graph(), int32(moves))
	return d.At(ops.Loop(count, []*Node{from.Position, from.Energy}, func(_ *Node, state []*Node) []*Node {
		v, energy := state[0], state[1]
		width := Exp(MulScalar(rng.Uniform(energy.Shape()), -math.Log(dim)/2)) // from 1/√D to 1
		logScale := Mul(width, rng.Normal(energy.Shape()))
		part, with := kept.Across(v)
		moved := with(Mul(part, Reshape(Exp(logScale), -1, 1)))
		there := d.At(moved).Energy
		logRatio := Add(Sub(energy, there), MulScalar(logScale, dim)) // The Jacobian is s^D.
		accept := LogicalAnd(IsFinite(there), LessThan(Log(rng.Uniform(energy.Shape())), logRatio))
		return []*Node{Where(accept, moved, v), Where(accept, there, energy)}
	})[0])
}
