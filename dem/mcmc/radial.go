package mcmc

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/shell"
)

const defaultPower = 3

// Radial is HMC for whitened data whose cases differ greatly in their distance from the origin, as
// patches of photographs do in contrast.
//
// It runs in coordinates u that compress that distance: v has u's direction, and the root mean square
// of v is that of u to the power k. So a chain's step grows with its distance, and a trajectory
// changes log ‖v‖ k times as fast as a plain one does. It takes no notice of the mass matrix.
type Radial struct {
	Leapfrogs  int     // steps of a trajectory; 20 if zero
	Rescalings int     // Metropolis moves that change only the distance, before each trajectory
	Power      float64 // k, which is at least 1; 3 if zero

	// Axis is a direction that does not count towards the distance, such as that of a patch's
	// brightness. It is optional.
	Axis []float64
}

// Init returns start.
func (Radial) Init(start State) State { return start }

// Step follows a trajectory in u, and keeps its end by Metropolis's rule.
func (r Radial) Step(density Density, state State, rng *compute.Rand) (State, Info) {
	w := r.warp(state.Position)
	warped := Density{at: func(u *Node) Point { return w.pullBack(u, density.At(w.expand(u))) }}
	here := density.rescaleAcross(w.Axis, state.Point, r.Rescalings, rng)
	from := w.pullBack(w.compress(here.Position), here)
	start := rng.Normal(from.Position.Shape())
	to, end := warped.Leapfrog(from, start, jitteredStep(state, rng), Metric{}, cmp.Or(r.Leapfrogs, defaultLeapfrogs))

	// The compiler shares this evaluation with the trajectory's last.
	there := density.At(w.expand(to.Position))
	var info Info
	state.Point, info = Metropolis(here, there, hamiltonianGain(from, to, start, end), rng)
	return state, info
}

// Rejection returns 0.25, near the best rate for HMC in many dimensions.
func (Radial) Rejection() float64 { return 0.25 }

func (r Radial) check() error {
	var power, direction error
	if r.Power != 0 && !(r.Power >= 1 && r.Power <= 100) {
		power = fmt.Errorf("the kernel's Power is %v: keep it between 1 and 100", r.Power)
	}
	if length := floats.Norm(r.Axis, 2); r.Axis != nil && (!(length > 0) || math.IsInf(length, 0)) {
		direction = errors.New("the kernel's Axis has no direction: give finite numbers that are not all zero, or leave it nil")
	}
	return errors.Join(check.Setting("Leapfrogs", &r.Leapfrogs, defaultLeapfrogs), check.Setting("Rescalings", &r.Rescalings, 0), power, direction)
}

// A warp is the map from u to v. It scales the part of u that lies across the axis by
// s = m^((k−1)/2), where m is that part's mean square.
type warp struct {
	shell.Axis
	power float64
}

// warp panics on a mistake, as all that builds a graph does.
func (r Radial) warp(v *Node) warp {
	dim := ops.Dim(v, 1)
	if err := r.check(); err != nil {
		panic(err)
	}
	if r.Axis != nil && (len(r.Axis) != dim || dim < 2) {
		panic(fmt.Errorf("the kernel's Axis has %d numbers, and the target %d dimensions: give one for each of two or more", len(r.Axis), dim))
	}
	return warp{shell.NewAxis(v, r.Axis), cmp.Or(r.Power, defaultPower)}
}

// logMeanSquare is log m, [chains, 1]. It is finite on the axis too.
func (w warp) logMeanSquare(part *Node) *Node {
	return Log(MaxScalar(DivScalar(shell.Sums(Square(part)), w.Free), 1e-30))
}

func (w warp) raise(x *Node, power float64) *Node {
	part, with := w.Across(x)
	return with(Mul(part, Exp(MulScalar(w.logMeanSquare(part), (power-1)/2))))
}

func (w warp) expand(u *Node) *Node   { return w.raise(u, w.power) }
func (w warp) compress(v *Node) *Node { return w.raise(v, 1/w.power) }

// pullBack turns the point at v into that at u. The map's Jacobian is k sⁿ for n free dimensions, so
// the energy in u is F(v) − n log s.
func (w warp) pullBack(u *Node, at Point) Point {
	part, _ := w.Across(u)
	slope, with := w.Across(at.Gradient)
	logSquare := w.logMeanSquare(part)
	logScale := MulScalar(logSquare, (w.power-1)/2)
	slope = Mul(slope, Exp(logScale))
	outwards := Mul(AddScalar(shell.Sums(Mul(slope, part)), -w.Free), MulScalar(Exp(Neg(logSquare)), (w.power-1)/w.Free))
	return Point{Position: u, Energy: Sub(at.Energy, MulScalar(Reshape(logScale, -1), w.Free)),
		Gradient: with(Add(slope, Mul(outwards, part)))}
}
