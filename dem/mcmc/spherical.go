package mcmc

import (
	"cmp"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/shell"
)

// spherical is HMC that keeps each chain at its distance from a Radial's axis. It serves AIS alone.
type spherical struct{ Radial }

// stepOffsets names each pilot's log step size, less the one that all share, [chains, 1].
const stepOffsets = "step offsets"

func (spherical) Init(start State) State {
	start.Own = map[string]*Node{stepOffsets: ZerosLike(shell.Sums(start.Position))}
	return start
}

func (s spherical) Step(density Density, state State, rng *compute.Rand) (State, Info) {
	a := s.warp(state.Position).Axis
	radius := a.Radius(state.Position)
	release := func(u *Node, at Point) Point {
		energy, gradient := a.Release(u, radius, at.Energy, at.Gradient)
		return Point{Position: u, Energy: energy, Gradient: gradient}
	}
	free := Density{at: func(u *Node) Point { return release(u, density.At(a.At(u, radius))) }}

	from := release(a.At(state.Position, a.Radius(rng.Normal(state.Position.Shape()))), state.Point)
	offsets, start := state.Own[stepOffsets], rng.Normal(state.Position.Shape())
	step := Mul(jitteredStep(state, rng), Exp(ofNearestPilot(offsets, Log(radius))))
	to, end := free.Leapfrog(from, start, step, Metric{}, cmp.Or(s.Leapfrogs, defaultLeapfrogs))

	var info Info
	state.Point, info = Metropolis(state.Point, density.At(a.At(to.Position, radius)), hamiltonianGain(from, to, start, end), rng)
	shared := ReduceAllMean(Slice(info.Acceptance, AxisRange(0, pilots)))
	state.Own[stepOffsets] = ClipScalar(Add(offsets, MulScalar(InsertAxes(Sub(info.Acceptance, shared), -1), 0.15)), -5, 5)
	return state, info
}

// ofNearestPilot gives each chain the value of the pilot whose place is nearest to its own. Both are [chains, 1].
func ofNearestPilot(values, places *Node) *Node {
	ofPilots := func(x *Node) *Node { return Reshape(Slice(x, AxisRange(0, pilots)), 1, pilots) }
	nearness := ops.Normalize(MulScalar(Abs(Sub(places, ofPilots(places))), -100), 1)
	return shell.Sums(Mul(nearness, ofPilots(values)))
}
