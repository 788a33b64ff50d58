package sfnn

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/ops"
)

// wakeSleep is reweighted wake-sleep. Its three terms share no parameter's gradient.
func wakeSleep(b Batch) (surrogate, estimate *Node) {
	n, x, y, known := b.net, b.cases.X, b.cases.Y, b.cases.Known
	stem := n.stem(x)

	// Wake: h ~ q, with the importance weights p(y, h|x)/q. The net climbs eq. 9, and q moves to the same samples.
	q := n.proposal(n.encode(x, stem, y, known))
	p := n.forwardFrom(stem, q.steer(b.Draw))
	joint, proposed := Add(n.logLikelihood(n.target(b.cases), p), p.logPrior()), q.logProbability()
	logWeights := StopGradient(Sub(joint, proposed))
	wake := ReduceSum(Mul(ops.Normalize(logWeights, -1), Add(joint, proposed)), -1)

	// Sleep: the net dreams one (h, y) for each x, and q learns to tell that h from that y.
	dream := n.forwardFrom(stem, fromPrior(b.Rand, 1))
	dreamt := n.proposal(n.encode(x, stem, StopGradient(Reshape(n.draw(dream.top, b.Rand), y.Shape().Dimensions...)), known))
	dreamt.follow(dream)
	return Add(ReduceAllMean(wake), ReduceAllMean(dreamt.logProbability())), ReduceAllMean(logMeanExp(logWeights))
}
