package stage

import (
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/energy"
	"github.com/manymodes/manymodes/internal/ops"
)

// A run has diverged, though its numbers may stay finite, when it passes one of these.
const (
	maxGap    = 300 // nats a dimension between the chains and the data
	maxSpread = 1e6 // the chains' mean square over the data's
	maxJump   = 5   // of log σ² in one update
)

// Likelihood is the objective whose gradient is eq. 3: the mean energy of the model's samples
// less that of the data, data[0].
func Likelihood(net energy.Net, batch int) Objective {
	return func(params, data []*Node, chains *Node, rng *ops.Rand) (*Node, *Node) {
		cases := rng.Batch(batch, data[0])[0]
		gap := energyGap(net, params, chains, cases)
		near := LessThan(Abs(gap), Scalar(gap.Graph(), gap.DType(), maxGap*float64(net.Dim+10)))
		held := LessThan(ReduceAllMean(Square(chains)), MulScalar(OnePlus(ReduceAllMean(Square(cases))), maxSpread))
		return gap, failUnless(LogicalAnd(near, held), gap)
	}
}

// energyGap sends samples and cases through the net together, so that the products are larger.
func energyGap(net energy.Net, params []*Node, chains, cases *Node) *Node {
	f, n := net.Energy(Concatenate([]*Node{chains, cases}, 0), params), ops.Dim(chains, 0)
	return Sub(ReduceAllMean(Slice(f, AxisRange(0, n))), ReduceAllMean(Slice(f, AxisRange(n))))
}

// failUnless turns the metric into NaN, which stops the run as diverged.
func failUnless(sound, metric *Node) *Node {
	return Where(sound, metric, Scalar(metric.Graph(), metric.DType(), math.NaN()))
}

// ScoreMatching is minus Hyvärinen's loss, ½‖∇F‖² − ∇²F, for a one-layer SPoT.
func ScoreMatching(net energy.Net, batch int) Objective {
	return func(params, data []*Node, _ *Node, rng *ops.Rand) (*Node, *Node) {
		v := rng.Batch(batch, data[0])[0]
		value := ReduceAllMean(Sub(net.Laplacian(v, params), MulScalar(ReduceSum(Square(net.Gradient(v, params)), 1), 0.5)))
		return value, value
	}
}

// Denoising is minus Vincent's loss, ½‖∇F(v + sε) − ε/s‖², without its constant. Each ε is used
// with −ε too, which cancels the part of the gradient's noise that grows as 1/s.
func Denoising(net energy.Net, batch int, noise float64) Objective {
	return func(params, data []*Node, _ *Node, rng *ops.Rand) (*Node, *Node) {
		v := rng.Batch(batch, data[0])[0]
		e := rng.Normal(v.Shape())
		v, e = Concatenate([]*Node{v, v}, 0), Concatenate([]*Node{e, Neg(e)}, 0)
		slope := net.Gradient(Add(v, MulScalar(e, noise)), params)
		value := ReduceAllMean(ReduceSum(Mul(slope, Sub(DivScalar(e, noise), MulScalar(slope, 0.5))), 1))
		return value, value
	}
}

// Hybrid is eq. 7, which is log p(y|v) + α log p(v). The first term is over the labelled cases
// data[1], with one-hot labels data[2], and is the metric; the second is over all cases, data[0].
func Hybrid(net energy.Net, batch int, alpha float64) Objective {
	return func(params, data []*Node, chains *Node, rng *ops.Rand) (*Node, *Node) {
		labelled := rng.Batch(batch, data[1], data[2])
		fit := LabelLikelihood(net, params, labelled[0], labelled[1])
		if alpha == 0 {
			return fit, fit
		}
		gap, guard := Likelihood(net, batch)(params, data, chains, rng)
		return Add(fit, MulScalar(gap, alpha)), failUnless(IsFinite(guard), fit)
	}
}

// LabelLikelihood is the mean of log p(y|v) for one-hot labels.
func LabelLikelihood(net energy.Net, params []*Node, v, labels *Node) *Node {
	logits := net.Logits(v, params)
	return ReduceAllMean(Sub(ReduceSum(Mul(logits, labels), 1), ops.LogSumExp(logits, 1)))
}

// Accuracy is the share of cases whose one-hot label has the highest logit. A tie shares the credit.
func Accuracy(net energy.Net, params []*Node, v, labels *Node) *Node {
	logits := net.Logits(v, params)
	best := ops.Indicator(GreaterOrEqual(logits, ReduceAndKeep(logits, ReduceMax, 1)), logits)
	return ReduceAllMean(Div(ReduceSum(Mul(best, labels), 1), ReduceSum(best, 1)))
}
