package mcmc

import (
	"cmp"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/ops"
)

// spherical is HMC that keeps each chain at its distance from a Radial's axis. It serves AIS alone.
//
// It runs on a point u whose direction across the axis is the chain's, and whose length there is drawn
// afresh as a standard Gaussian's. The energy F(v(u)) + ½‖u‖² then needs no constraint.
type spherical struct{ Radial }

// stepOffsets names each pilot's log step size, less the one that all share, [chains, 1].
const stepOffsets = "step offsets"

func (spherical) Init(start State) State {
	start.Own = map[string]*Node{stepOffsets: ZerosLike(rowSums(start.Position))}
	return start
}

func (s spherical) Step(density Density, state State, rng *compute.Rand) (State, Info) {
	a := s.warp(state.Position).axis
	part, with := a.across(state.Position)
	radius := lengths(part)
	onShell := func(u *Node) *Node {
		part, with := a.across(u)
		return with(Mul(part, Div(radius, lengths(part))))
	}
	free := densityOf(func(u *Node, params []*Node) Point {
		return a.offShell(u, radius, density.at(onShell(u), params))
	}, density.params)

	gaussian, _ := a.across(rng.Normal(part.Shape()))
	from := a.offShell(with(Mul(part, Div(lengths(gaussian), radius))), radius, state.Point)
	offsets, start := state.Own[stepOffsets], rng.Normal(part.Shape())
	step := Mul(jitteredStep(state, rng), Exp(ofNearestPilot(offsets, Log(radius))))
	to, end := free.Leapfrog(from, start, step, Metric{}, cmp.Or(s.Leapfrogs, defaultLeapfrogs))

	var info Info
	state.Point, info = Metropolis(state.Point, density.At(onShell(to.Position)), hamiltonianGain(from, to, start, end), rng)
	shared := ReduceAllMean(Slice(info.Acceptance, AxisRange(0, pilots)))
	state.Own[stepOffsets] = ClipScalar(Add(offsets, MulScalar(InsertAxes(Sub(info.Acceptance, shared), -1), 0.15)), -5, 5)
	return state, info
}

func lengths(x *Node) *Node { return Sqrt(rowSums(Square(x))) }

// offShell turns the point at v into that at u.
func (a axis) offShell(u, radius *Node, at Point) Point {
	part, _ := a.across(u)
	slope, with := a.across(at.Gradient)
	square := rowSums(Square(part))
	tangent := Sub(slope, Mul(part, Div(rowSums(Mul(slope, part)), square)))
	return Point{Position: u, Energy: Add(at.Energy, MulScalar(Reshape(square, -1), 0.5)),
		Gradient: with(Add(Mul(tangent, Mul(radius, Rsqrt(square))), part))}
}

// ofNearestPilot gives each chain the value of the pilot whose place is nearest to its own. Both are [chains, 1].
func ofNearestPilot(values, places *Node) *Node {
	ofPilots := func(x *Node) *Node { return Reshape(Slice(x, AxisRange(0, pilots)), 1, pilots) }
	nearness := ops.Normalize(MulScalar(Abs(Sub(places, ofPilots(places))), -100), 1)
	return rowSums(Mul(nearness, ofPilots(values)))
}
