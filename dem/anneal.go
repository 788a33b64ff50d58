package dem

import (
	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/mixture"
)

// An annealing is AIS (eq. 5) inside one graph, for many targets at once, such as a base's components.
//
// It leads z from N(0, I) to the energy ½‖z‖² + excess(z). Each target has runs consecutive rows of
// z, which share a step size.
type annealing struct {
	excess, slope func(z *g.Node) *g.Node // [rows], and its gradient [rows, D]
	runs          int
	power         float64 // β is that power of the way gone, since a narrow target takes hold while β is small
}

type particles[T any] struct {
	z       T // [targets·runs, D]
	logStep T // [targets, 1]
}

func (p particles[T]) flatten() []T { return []T{p.z, p.logStep} }

// A leg is a part of the way, which runs from 0 to 1.
type leg[T any] struct {
	from, to, temperatures T
	gain                   T // of the step sizes' adaptation; with none, the estimate of Z is unbiased
}

func (l leg[T]) flatten() []T { return []T{l.from, l.to, l.temperatures, l.gain} }

func unflattenLeg[T any](flat *list[T]) leg[T] {
	return leg[T]{flat.Next(), flat.Next(), flat.Next(), flat.Next()}
}

func newLeg(from, to float64, temperatures int, gain float64) leg[array.Array] {
	return leg[array.Array]{array.Full(from), array.Full(to), array.Full(float64(temperatures)), array.Full(gain)}
}

const (
	annealingLeapfrogs, annealingRejection, firstLogStep, stepGain = 4, 0.25, -1, 0.7

	// noDensity is the excess outside a custom energy's support. It is finite, so that the weights are.
	noDensity = 1e20
)

func halfSquare(z *g.Node) *g.Node { return g.MulScalar(g.ReduceSum(g.Square(z), 1), 0.5) }

// run takes one transition at each of the leg's temperatures. It returns the log importance weights, and each
// target's mean acceptance.
func (a annealing) run(from particles[*g.Node], l leg[*g.Node], rng *ops.Rand) (to particles[*g.Node], logWeights, acceptance *g.Node) {
	end, logWeights := anneal.Run(anneal.Path[[]*g.Node]{
		Beta: func(t *g.Node) *g.Node {
			way := g.Add(l.from, g.Mul(g.Sub(l.to, l.from), g.Div(t, l.temperatures)))
			return g.PowScalar(g.MaxScalar(way, 0), a.power)
		},
		LogRatio: func(p []*g.Node, from, to *g.Node) *g.Node { return g.Mul(g.Sub(from, to), a.confined(p[0])) }, // eq. 5
		Move: func(p []*g.Node, beta *g.Node) []*g.Node {
			z, surplus := a.move(particles[*g.Node]{p[0], p[1]}, beta, rng)
			return []*g.Node{z, g.Add(p[1], g.Mul(surplus, l.gain)), g.Add(p[2], surplus)}
		},
	}, l.temperatures, append(from.flatten(), g.ZerosLike(from.logStep)), g.Zeros(l.to.Graph(), ops.Like(from.z, ops.Dim(from.z, 0))))
	return particles[*g.Node]{end[0], end[1]}, logWeights, g.AddScalar(g.Div(end[2], l.temperatures), 1-annealingRejection)
}

func (a annealing) confined(z *g.Node) *g.Node {
	excess := a.excess(z)
	return g.Where(g.IsFinite(excess), excess, g.AddScalar(g.ZerosLike(excess), noDensity))
}

// move is one HMC transition at β. It also returns by how much each target's acceptance passed the aim.
func (a annealing) move(p particles[*g.Node], beta *g.Node, rng *ops.Rand) (z, surplus *g.Node) {
	density := mcmc.NewDensity(
		func(z *g.Node, _ []*g.Node) *g.Node { return g.Add(halfSquare(z), g.Mul(beta, a.excess(z))) },
		func(z *g.Node, _ []*g.Node) *g.Node { return g.Add(z, g.Mul(beta, a.slope(z))) }, nil)
	from := mcmc.State{Point: density.At(p.z), LogStep: mixture.Spread(p.logStep, p.z)}
	to, info := mcmc.Hamiltonian{Leapfrogs: annealingLeapfrogs}.Step(density, from, rng)

	// A run outside the support can never move, so it says nothing about the step size.
	inside := ops.Indicator(g.IsFinite(from.Energy), from.Energy)
	sum := func(x *g.Node) *g.Node { return g.ReduceAndKeep(g.Reshape(x, -1, a.runs), g.ReduceSum, 1) }
	return to.Position, g.Div(sum(g.Mul(inside, g.AddScalar(info.Acceptance, annealingRejection-1))), g.MaxScalar(sum(inside), 1))
}
