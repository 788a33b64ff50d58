package dem

import (
	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// An annealing is AIS (eq. 5) inside one graph, for many targets at once. Early stopping and
// conditional sampling use it; an estimate of log Z to report comes from package mcmc.
//
// It leads z from N(0, I) to the energy ½‖z‖² + excess(z). Each target has runs consecutive rows of
// z, which share a step size.
type annealing struct {
	excess, slope func(z *g.Node) *g.Node // [rows], and its gradient [rows, D]
	runs          int
}

type particles[T any] struct {
	z       T // [targets·runs, D]
	logStep T // [targets, 1]
}

func (p particles[T]) flatten() []T { return []T{p.z, p.logStep} }

const (
	annealingLeapfrogs, annealingRejection, firstLogStep = 4, 0.25, -1

	// noDensity is the excess outside a custom energy's support. It is finite, so that the weights are.
	noDensity = 1e20
)

func halfSquare(z *g.Node) *g.Node { return g.MulScalar(g.ReduceSum(g.Square(z), 1), 0.5) }

// run takes count transitions while β rises from start to 1, and returns the log importance weights.
// β rises as a cube, since a narrow target takes hold while β is still small.
func (a annealing) run(from particles[*g.Node], start, count *g.Node, rng *ops.Rand) (to particles[*g.Node], logWeights *g.Node) {
	end, logWeights := anneal.Run(anneal.Path[[]*g.Node]{
		Beta: func(t *g.Node) *g.Node {
			share := g.Div(t, count)
			return g.Add(start, g.Mul(g.OneMinus(start), g.Mul(share, g.Square(share))))
		},
		LogRatio: func(p []*g.Node, from, to *g.Node) *g.Node { return g.Mul(g.Sub(from, to), a.confined(p[0])) }, // eq. 5
		Move: func(p []*g.Node, beta *g.Node) []*g.Node {
			return a.move(particles[*g.Node]{p[0], p[1]}, beta, rng).flatten()
		},
	}, count, from.flatten(), g.Zeros(count.Graph(), ops.Like(from.z, ops.Dim(from.z, 0))))
	return particles[*g.Node]{end[0], end[1]}, logWeights
}

func (a annealing) confined(z *g.Node) *g.Node {
	excess := a.excess(z)
	return g.Where(g.IsFinite(excess), excess, g.AddScalar(g.ZerosLike(excess), noDensity))
}

// move is one HMC transition at β, after which each target's step size adapts.
func (a annealing) move(p particles[*g.Node], beta *g.Node, rng *ops.Rand) particles[*g.Node] {
	density := mcmc.NewDensity(
		func(z *g.Node, _ []*g.Node) *g.Node { return g.Add(halfSquare(z), g.Mul(beta, a.excess(z))) },
		func(z *g.Node, _ []*g.Node) *g.Node { return g.Add(z, g.Mul(beta, a.slope(z))) }, nil)
	from := mcmc.State{Point: density.At(p.z), LogStep: repeatRows(p.logStep, a.runs)}
	to, info := mcmc.Hamiltonian{Leapfrogs: annealingLeapfrogs}.Step(density, from, rng)

	// A run outside the support can never move, so it says nothing about the step size.
	inside := ops.Indicator(g.IsFinite(from.Energy), from.Energy)
	sum := func(x *g.Node) *g.Node { return g.ReduceAndKeep(g.Reshape(x, -1, a.runs), g.ReduceSum, 1) }
	surplus := g.Div(sum(g.Mul(inside, g.AddScalar(info.Acceptance, annealingRejection-1))), g.MaxScalar(sum(inside), 1))
	return particles[*g.Node]{z: to.Position, logStep: g.Add(p.logStep, g.MulScalar(surplus, 0.7))}
}

// repeatRows gives each row of a matrix that many times in succession.
func repeatRows(x *g.Node, times int) *g.Node {
	rows, columns := ops.Dim(x, 0), ops.Dim(x, 1)
	return g.Reshape(g.BroadcastToDims(g.Reshape(x, rows, 1, columns), rows, times, columns), -1, columns)
}
