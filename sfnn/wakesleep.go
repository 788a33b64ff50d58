package sfnn

import (
	"math/rand/v2"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/regress"
	"github.com/manymodes/manymodes/learn"
)

// The recognition network corrects the prior's logits, layer by layer, having seen y:
//
//	φ = MLP(x, y),    q(hₗ | h below, x, y) = Bernoulli(prior's logits + Uₗ tanh(φ + Vₗ·h below) + cₗ).
//
// U starts at zero, so q starts as the paper's proposal.
type recognition[T any] struct {
	hidden, code regress.Dense[T] // the MLP's two layers
	corrections  []correction[T]  // one for each layer with stochastic units; none if there is no network
}

type correction[T any] struct {
	regress.Dense[T]   // U and c
	feedback         T // V, which the lowest layer lacks
}

func (r recognition[T]) flatten() (flat []T) {
	if len(r.corrections) > 0 {
		flat = regress.MLP[T]{r.hidden, r.code}.Flatten()
	}
	for i, c := range r.corrections {
		if flat = append(flat, c.Flatten()...); i > 0 {
			flat = append(flat, c.feedback)
		}
	}
	return flat
}

func unflattenRecognition[T any](a *architecture, in *regress.Cursor[T]) (r recognition[T]) {
	if a.Recognition == 0 {
		return r
	}
	r.hidden, r.code = in.Dense(), in.Dense()
	for _, s := range a.Stochastic {
		if s > 0 {
			r.corrections = append(r.corrections, correction[T]{in.Dense(), in.NextIf(len(r.corrections) > 0)})
		}
	}
	return r
}

func (a *architecture) recognitionShapes() (r recognition[[]int]) {
	width, below := a.Recognition, 0
	r.hidden, r.code = denseShape(a.Scaler.Features()+a.Scaler.Outputs(), width), denseShape(width, width)
	for _, s := range a.Stochastic {
		if s > 0 && width > 0 {
			r.corrections, below = append(r.corrections, correction[[]int]{denseShape(width, s), []int{below, width}}), s
		}
	}
	return r
}

var encoderUnits = regress.Activations[learn.Tanh]

func (a *architecture) initialRecognition(rng *rand.Rand) (r recognition[array.Array]) {
	width, below := a.Recognition, 0
	if width == 0 {
		return r
	}
	r.hidden = encoderUnits.NewHidden(rng, 0, a.Scaler.Features()+a.Scaler.Outputs(), width)
	r.code = encoderUnits.NewHidden(rng, 1, width, width)
	for _, s := range a.Stochastic {
		if s == 0 {
			continue
		}
		c := correction[array.Array]{Dense: regress.Dense[array.Array]{W: array.Zeros(width, s), B: array.Zeros(s)}}
		if below > 0 {
			c.feedback = regress.NewDense(rng, below, width, 1, 0).W
		}
		r.corrections, below = append(r.corrections, c), s
	}
	return r
}

// encode returns φ, as [cases, 1, width]. Where a value of y is missing, it sees zero.
func (n network) encode(x, y, known *Node) *Node {
	if known != nil {
		y = Mul(y, known)
	}
	hidden := encoderUnits.Apply(regress.Affine(Concatenate([]*Node{x, y}, -1), n.recognition.hidden))
	return InsertAxes(regress.Affine(hidden, n.recognition.code), 1)
}

// A proposal is q during one pass, whose layers must be visited from the bottom up.
type proposal struct {
	code           *Node
	corrections    []correction[*Node]
	states, logits []*Node // of the layers so far
}

func (n network) proposal(code *Node) *proposal {
	return &proposal{code: code, corrections: n.recognition.corrections}
}

// steer makes choose pick from q's logits in place of the prior's.
func (q *proposal) steer(choose chooser) chooser {
	return func(l int, prior *Node) *Node {
		done, input := len(q.states), q.code
		c := q.corrections[done]
		if done > 0 {
			input = Add(input, ops.Times(AddScalar(q.states[done-1], -0.5), c.feedback))
		}
		logits := Add(StopGradient(prior), regress.Affine(Tanh(input), c.Dense))
		h := choose(l, logits)
		q.states, q.logits = append(q.states, h), append(q.logits, logits)
		return h
	}
}

func (q *proposal) logProbability() *Node { return logBernoulli(q.states, q.logits) }

// wakeSleep is reweighted wake-sleep. Its three terms share no parameter's gradient.
func wakeSleep(b Batch) (surrogate, estimate *Node) {
	n, x, y, known := b.net, b.cases.X, b.cases.Y, b.cases.Known
	stem := n.stem(x)

	// Wake: h ~ q, with the importance weights p(y, h|x)/q. The net climbs eq. 9, and q moves to the same samples.
	q := n.proposal(n.encode(x, y, known))
	p := n.forwardFrom(stem, q.steer(b.Draw))
	joint, proposed := Add(n.logLikelihood(n.target(b.cases), p), p.logPrior()), q.logProbability()
	logWeights := StopGradient(Sub(joint, proposed))
	wake := ReduceSum(Mul(ops.Normalize(logWeights, -1), Add(joint, proposed)), -1)

	// Sleep: the net dreams one (h, y) for each x, and q learns to tell that h from that y.
	dream := n.forwardFrom(stem, fromPrior(b.Rand, 1))
	dreamt := n.proposal(n.encode(x, StopGradient(Reshape(n.draw(dream.top, b.Rand), y.Shape().Dimensions...)), known))
	for i, h := range dream.states {
		dreamt.steer(func(int, *Node) *Node { return h })(i, dream.logits[i])
	}
	return Add(ReduceAllMean(wake), ReduceAllMean(dreamt.logProbability())), ReduceAllMean(logMeanExp(logWeights))
}
