package dem

import (
	"math"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/mixture"
)

// stepsPerScore is the fewest updates between two scores, each of which costs about 20.
const stepsPerScore = 50

// heldOutScore builds the log-likelihood of the held-out cases, or their score-matching objective.
func (f *fitter) heldOutScore(a architecture, data dataset[array.Array]) func(flat, flatData []*g.Node, rng *ops.Rand) *g.Node {
	logVolume := f.gaussian.LogVolume() // robust reckons in the Gaussian's z.
	return func(flat, flatData []*g.Node, rng *ops.Rand) *g.Node {
		k, d := unflattenKept(a, (*list[*g.Node])(&flat)), unflattenDataset(data, flatData)
		p := k.params
		if f.Objective != Likelihood {
			value, _ := f.Objective.of(a, 2*data.heldOut.Dims[0]+f.Batch, f.noise()).build(p, dataset[*g.Node]{cases: *d.heldOut}, nil, rng)
			return value
		}
		var losses *g.Node // −log p(v)
		if p.base != nil {
			// The errors of the two directions mostly cancel, so a well that only the chains have found cannot raise the score.
			// Nor can one stray chain, which may take the reverse estimate far below the forward one.
			c := a.chart(withTransposes(a, p, transposeNode), mixture.Nodes{})
			forward := roughLogMasses(c, 1, roughTemperatures, rng)
			both := g.Add(forward, g.Max(forward, reverseLogMasses(c, k, *d.chains, rng)))
			offsets := g.Sub(g.Log(p.base.shares), g.DivScalar(both, 2))
			losses = a.freeEnergy(*d.heldOut, withOffsets(p, offsets))
		} else {
			logMasses := roughLogMasses(a.chart(withTransposes(a, p, transposeNode), *d.guide), 3, 100, rng)
			losses = g.Add(a.freeEnergy(*d.heldOut, p), ops.LogSumExp(g.Reshape(g.Add(d.guide.LogWeights, logMasses), -1), 0))
		}
		return g.AddScalar(g.Neg(g.ReduceAllMean(robust(g.AddScalar(losses, -logVolume), a.Dim))), -logVolume-f.units.LogVolume())
	}
}

// robust lets a loss grow only as its logarithm once it is far beyond what N(0, I) would have.
// Otherwise one outlier among a few held-out cases would choose the step.
func robust(losses *g.Node, dim int) *g.Node {
	d := float64(dim)
	limit := d/2*(1+ops.Log2Pi) + 5 + 3*math.Sqrt(d)
	return g.Add(g.MinScalar(losses, limit), g.Log1p(g.MaxScalar(g.AddScalar(losses, -limit), 0)))
}

const roughTemperatures = 16

// reverseLogMasses is roughLogMasses in reverse, with a run from each of the training chains.
func reverseLogMasses(c chart, k kept[*g.Node], rows allotment[*g.Node], rng *ops.Rand) *g.Node {
	own, like := c.of(rows), c.centres
	start := particles[*g.Node]{z: mixture.Coordinates(own.components, k.chains), logStep: g.Reshape(k.logStep, 1, 1)}
	back := leg[*g.Node]{scalarLike(like, 1), scalarLike(like, 0), scalarLike(like, roughTemperatures), scalarLike(like, stepGain)}
	_, logWeights, _ := own.annealing(ops.Dim(k.chains, 0), 1).run(start, back, rng)
	member := oneHot(rows.component, ops.Dim(like, 0))
	terms := g.Add(g.Reshape(g.ConvertDType(logWeights, like.DType()), -1, 1), g.MulScalar(g.MinusOne(member), noDensity))
	return g.Reshape(g.Sub(g.Log(g.ReduceSum(member, 0)), ops.LogSumExp(terms, 0)), 1, -1)
}

// roughLogMasses is a short AIS (eq. 5) from each component of a chart, [1, K]. It compares one step of training with another.
func roughLogMasses(c chart, power, temperatures float64, rng *ops.Rand) *g.Node {
	like := c.centres
	components := ops.Dim(like, 0)
	runs := max(4, 128/components)
	start := particles[*g.Node]{z: rng.Normal(ops.Like(like, components*runs, ops.Dim(like, 1))), logStep: g.AddScalar(g.ZerosLike(c.precisions), firstLogStep)}
	whole := leg[*g.Node]{scalarLike(like, 0), scalarLike(like, 1), scalarLike(like, temperatures), scalarLike(like, stepGain)}
	_, logWeights, _ := c.annealing(runs, power).run(start, whole, rng)
	return g.AddScalar(g.ConvertDType(ops.LogSumExp(g.Reshape(logWeights, 1, components, runs), 2), like.DType()), -math.Log(float64(runs)))
}
