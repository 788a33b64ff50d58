package regress

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

const (
	// By default the strength is shapeCases/n, up to the most. With more cases chance teaches less, and the prior would only slow the learning of real changes.
	mostShapePrior, shapeCases = 6, 2400
	steadyShape                = 0.005 // the variance over x that counts as none
)

// A Shape is the numbers that describe p(y|x) apart from its place, in groups that are each [cases, …].
type Shape []*Node

// Shape returns that of a mixture: its CDF at some distances from its mean, in its own standard deviations. That is blind to how
// the components share the work, so they stay free to take turns across x. The logarithm of that deviation is a second group.
func (h Head) Shape(logWeights *Node) Shape {
	const cdfScale = 3.5 // A change of 0.02 in the CDF is then as much as steadyShape.
	weights, variances := InsertAxes(Exp(logWeights), -1), BroadcastToShape(h.Variance, h.Location.Shape())
	mean := func(v *Node) *Node { return ReduceAndKeep(Mul(weights, v), ReduceSum, 1) }
	centred := Sub(h.Location, mean(h.Location))
	deviation := Sqrt(mean(Add(Square(centred), variances)))
	distances := ops.Constant(centred, array.Array{Dims: []int{1, 1, 1, 5}, Values: []float64{-1.3, -0.6, 0, 0.6, 1.3}})
	z := Div(Sub(Mul(InsertAxes(deviation, -1), distances), InsertAxes(centred, -1)), InsertAxes(Sqrt(variances), -1))
	cdf := ReduceSum(Mul(InsertAxes(weights, -1), Sigmoid(MulScalar(z, 1.7))), 1) // The logistic is within 0.01 of Φ.
	return Shape{MulScalar(cdf, cdfScale), Log(deviation)}
}

// WithShapePrior adds to an objective the prior that the noise has one shape at every x, for each case's share. It is
// −c·log(1 + v/v₀) for each group's variance v over the batch. So it holds hard against the small changes that chance would
// teach, such as in the weights of modes, and costs a real change only some tens of nats, however large.
func (p Plan) WithShapePrior(objective *Node, shape func() Shape) *Node {
	if *p.settings.ShapePrior <= 0 {
		return objective
	}
	for _, group := range shape() {
		rows := Reshape(group, ops.Dim(group, 0), -1)
		variance := ReduceAllMean(Square(Sub(rows, ReduceAndKeep(rows, ReduceMean, 0))))
		objective = Sub(objective, MulScalar(Log1p(DivScalar(variance, steadyShape)), *p.settings.ShapePrior/p.evidence()))
	}
	return objective
}
