package dem

import (
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/mixture"
)

// jump offers each chain the same whitened place in another component of the guide q. With its component drawn by
// its responsibilities, and the other by its weight, Metropolis's ratio is that of p/q. So the move is exact under
// any guide, and chains flow to whichever mode the model makes too heavy.
func jump(density mcmc.Density, guide mixture.Nodes, from mcmc.Point, rng *ops.Rand) mcmc.Point {
	joint := mixture.LogJoint(guide, from.Position)
	here, there := drawClass(joint, rng), drawClass(g.BroadcastToShape(guide.LogWeights, joint.Shape()), rng)
	moved := mixture.At(mixture.Pick(guide, there), mixture.Coordinates(mixture.Pick(guide, here), from.Position))
	to := density.At(g.Where(g.Reshape(g.Equal(here, there), -1), from.Position, moved)) // Rounding would hide that a chain is still on a case.
	gain := g.Sub(g.Add(to.Energy, mixture.LogDensity(guide, to.Position)), g.Add(from.Energy, ops.LogSumExp(joint, 1)))
	next, _ := mcmc.Metropolis(from, to, gain, rng)
	return next
}

// drawClass draws a column for each row of logits, by Gumbel's noise, and returns [rows, 1].
func drawClass(logits *g.Node, rng *ops.Rand) *g.Node {
	noise := g.Log(g.Neg(g.Log(g.ClipScalar(rng.Uniform(logits.Shape()), 1e-20, 1-1e-7))))
	return g.Reshape(g.ArgMax(g.Sub(logits, noise), 1, dtypes.Int32), -1, 1)
}
