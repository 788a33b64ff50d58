package sfnn

import (
	"math/rand/v2"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/regress"
)

// The recognition network corrects the prior's logits, layer by layer, having seen y:
//
//	φ = MLP(x, y),    q(hₗ | h below, x, y) = Bernoulli(prior's logits + Uₗ tanh(φ + Vₗ·h below) + cₗ).
//
// U starts at zero, so q starts as the paper's proposal. Its parameters are the MLP's four; then
// for each layer with stochastic units U and c and, except for the lowest, V.
const encoderParams = 4

func (a *architecture) initialRecognition(rng *rand.Rand) []array.Array {
	width := a.Recognition
	if width == 0 {
		return nil
	}
	params, _ := regress.MLP(rng, a.Scaler.Inputs()+a.Scaler.Outputs(), []int{width, width})
	below := 0
	for _, s := range a.Stochastic {
		if s == 0 {
			continue
		}
		params = append(params, array.Zeros(width, s), array.Zeros(s))
		if below > 0 {
			params = append(params, regress.Layer(rng, below, width, 1, 0)[0])
		}
		below = s
	}
	return params
}

// encode returns φ, as [cases, 1, width].
func (n network) encode(x, y *Node) *Node {
	params := n.params[n.noiseIndex()+1:]
	return InsertAxes(ops.Affine(regress.Through(params[:2], Concatenate([]*Node{x, y}, -1)), params[2], params[3]), 1)
}

// A proposal is q during one pass, whose layers must be visited from the bottom up.
type proposal struct {
	code           *Node
	params         []*Node // of the layers still to come
	states, logits []*Node
}

func (n network) proposal(code *Node) *proposal {
	return &proposal{code: code, params: n.params[n.noiseIndex()+1+encoderParams:]}
}

// steer makes choose pick from q's logits in place of the prior's.
func (q *proposal) steer(choose chooser) chooser {
	return func(l int, prior *Node) *Node {
		u, c, input := q.params[0], q.params[1], q.code
		if q.params = q.params[2:]; len(q.states) > 0 {
			input = Add(input, ops.Times(AddScalar(q.states[len(q.states)-1], -0.5), q.params[0]))
			q.params = q.params[1:]
		}
		logits := Add(StopGradient(prior), ops.Affine(Tanh(input), u, c))
		h := choose(l, logits)
		q.states, q.logits = append(q.states, h), append(q.logits, logits)
		return h
	}
}

func (q *proposal) logProbability() *Node { return logBernoulli(q.states, q.logits) }

// wakeSleep is objective for reweighted wake-sleep. Its three terms share no parameter's gradient.
func (n network) wakeSleep(x, y *Node, samples int, rng *ops.Rand) (surrogate, estimate *Node) {
	first, below := n.stem(x)

	// Wake: h ~ q, weighted by p(y, h|x)/q. The net climbs eq. 9, and q moves to the same samples.
	q := n.proposal(n.encode(x, y))
	p := n.climb(first, below, q.steer(fromPrior(rng, samples)))
	joint, proposed := Add(n.logLikelihood(n.target(y, nil), p), p.logPrior()), q.logProbability()
	logWeights := StopGradient(Sub(joint, proposed))
	wake := ReduceSum(Mul(ops.Normalize(logWeights, -1), Add(joint, proposed)), -1)

	// Sleep: the net dreams one (h, y) for each x, and q learns to tell that h from that y.
	dream := n.climb(first, below, fromPrior(rng, 1))
	dreamt := n.proposal(n.encode(x, StopGradient(Reshape(n.draw(dream.top, rng), y.Shape().Dimensions...))))
	for i, h := range dream.states {
		dreamt.steer(func(int, *Node) *Node { return h })(i, dream.logits[i])
	}
	return Add(ReduceAllMean(wake), ReduceAllMean(dreamt.logProbability())), ReduceAllMean(logMeanExp(logWeights))
}
