package mcmc

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A chart lets each chain move in the whitened coordinates z of one component k of a mixture q, so that its steps
// have the shape of its own mode, or of its own part of a funnel. The pair (k, z) has the density
//
//	weight_k · t_k(z) · (f(v) / q(v))^β,   v = mean_k + zR_k,
//
// whose sum over k is the tempered density q^(1−β) f^β. So a poor mixture costs time, and never exactness.
type chart struct {
	mixtureGraph
	target Density
	beta   *Node // [chains, 1] or [1, 1]
	member *Node // [chains, K], one-hot
}

// enter draws each chain's component given its position, and returns its point in that chart.
func (m mixtureGraph) enter(target Density, from Point, beta *Node, rng *ops.Rand) (chart, Point) {
	z, _, logJoint := m.terms(from.Position)
	c := chart{m, target, Reshape(beta, -1, 1), OnesLike(logJoint)}
	if m.size() == 1 {
		return c, c.temper(c.own(z), from)
	}
	c.member = drawOneHot(ops.Normalize(logJoint, 1), rng)
	return c.jump(c.own(z), from, rng)
}

// jump offers each chain the same z in a component drawn by weight. Between modes of like shape it
// succeeds whether or not a Student-t fits them.
func (c chart) jump(z *Node, from Point, rng *ops.Rand) (chart, Point) {
	other := c
	other.member = drawOneHot(BroadcastToShape(c.weights, c.member.Shape()), rng)
	here, there := c.temper(z, from), other.at(z)
	accept := LogicalAnd(IsFinite(there.Energy), LessThan(Log(rng.Uniform(here.Energy.Shape())), Sub(here.Energy, there.Energy)))
	c.member = Where(accept, other.member, c.member)
	return c, choose(accept, there, here)
}

// drawOneHot draws a column of each row, with these probabilities.
func drawOneHot(probabilities *Node, rng *ops.Rand) *Node {
	g, size := probabilities.Graph(), ops.Dim(probabilities, 1)
	square := ops.Like(probabilities, size, size)
	cumulative := ops.Times(probabilities, ops.Indicator(LessOrEqual(Iota(g, square, 0), Iota(g, square, 1)), probabilities))
	level := Mul(rng.Uniform(ops.Like(cumulative, ops.Dim(cumulative, 0), 1)), MulScalar(ops.Columns(cumulative, size-1, size), 1-1e-6))
	column := ReduceAndKeep(ops.Indicator(LessThan(cumulative, level), level), ReduceSum, 1)
	return ops.Indicator(Equal(Iota(g, probabilities.Shape(), 1), column), level)
}

// own picks each chain's component from [chains, D, K].
func (c chart) own(x *Node) *Node {
	if c.size() == 1 {
		return Squeeze(x, 2)
	}
	return ReduceSum(Mul(x, InsertAxes(c.member, 1)), 2)
}

func (c chart) position(z *Node) *Node {
	if c.size() == 1 {
		return Add(c.gather(InsertAxes(z, -1), c.roots), c.means)
	}
	return Add(c.gather(Mul(InsertAxes(z, -1), InsertAxes(c.member, 1)), c.roots), ops.Times(c.member, c.means))
}

func (c chart) at(z *Node) Point { return c.temper(z, c.target.At(c.position(z))) }

// temper turns the target's point at z into the chart's.
func (c chart) temper(z *Node, target Point) Point {
	energy, gradient, share, freedom := InsertAxes(target.Energy, -1), target.Gradient, OneMinus(c.beta), c.freedoms
	distance, constant := ReduceAndKeep(Square(z), ReduceSum, 1), ZerosLike(c.beta)
	if c.size() > 1 { // With one component, q is t itself.
		base := c.mixtureGraph.at(target.Position)
		energy, share = Sub(energy, InsertAxes(base.Energy, -1)), OnesLike(share)
		gradient = Sub(gradient, base.Gradient)
		freedom, constant = ops.TimesT(c.member, c.freedoms), ops.TimesT(c.member, c.logPeaks)
	}
	dim := ops.Dim(z, 1)
	return Point{Position: z, Energy: Reshape(Add(Mul(c.beta, energy), Sub(Mul(share, studentEnergy(distance, freedom, dim)), constant)), -1),
		Gradient: Add(Mul(c.beta, c.own(c.spread(gradient, c.roots))), Mul(z, Mul(share, studentPull(distance, freedom, dim)))),
		target:   &target, tempered: z}
}

// untemper undoes temper.
func (c chart) untemper(p Point) Point {
	if p.knowsTarget() {
		return *p.target
	}
	return confine(c.target.At(c.position(p.Position)))
}

// components returns the number of each chain's component.
func (c chart) components() *Node {
	return ReduceSum(Mul(c.member, Iota(c.member.Graph(), c.member.Shape(), 1)), 1)
}
