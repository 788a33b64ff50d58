package sfnn

import (
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// The recognition network corrects the prior's logits, layer by layer, having seen y:
//
//	φ = MLP(x, y),    q(hₗ | h below, x, y) = Bernoulli(prior's logits + Uₗ tanh(φ + Vₗ·h below) + cₗ).
//
// U starts at zero, so q starts as the paper's proposal.
//
// The Variational estimator's is stronger. It has swish units for tanh, and adds Dₗy to the logits, since
// the posterior under a linear output is nearly linear in y. In place of x it sees the net's stem, which
// is all of x that the posterior depends on. If it learns from masks, it also sees which values are missing.
type recognition[T any] struct {
	hidden, code regress.Dense[T] // the MLP's two layers
	corrections  []correction[T]  // one for each layer with stochastic units; none if there is no network
	direct       []T              // D for all the layers together, if the network has it
	missing      []T              // from the missing values to the MLP's first layer, likewise
}

type correction[T any] struct {
	regress.Dense[T]   // U and c
	feedback         T // V, which the lowest layer lacks
}

func flattenRecognition[T any](r recognition[T]) (flat []T) {
	if len(r.corrections) > 0 {
		flat = regress.Flatten(r.hidden, r.code)
	}
	for i, c := range r.corrections {
		if flat = append(flat, regress.Flatten(c.Dense)...); i > 0 {
			flat = append(flat, c.feedback)
		}
	}
	return slices.Concat(flat, r.direct, r.missing)
}

func unflattenRecognition[T any](a *architecture, in *flat.List[T]) (r recognition[T]) {
	if a.Recognition == 0 {
		return r
	}
	r.hidden, r.code = regress.NextDense(in), regress.NextDense(in)
	for _, s := range a.Stochastic {
		if s > 0 {
			r.corrections = append(r.corrections, correction[T]{regress.NextDense(in), in.NextIf(len(r.corrections) > 0)})
		}
	}
	if a.Variational {
		r.direct = in.Take(1)
	}
	if a.Masked {
		r.missing = in.Take(1)
	}
	return r
}

func (a *architecture) recognitionShapes() (r recognition[[]int]) {
	width, below := a.Recognition, 0
	r.hidden, r.code = denseShape(a.encoderInputs(), width), denseShape(width, width)
	for _, s := range a.Stochastic {
		if s > 0 && width > 0 {
			r.corrections, below = append(r.corrections, correction[[]int]{denseShape(width, s), []int{below, width}}), s
		}
	}
	if a.Variational {
		r.direct = [][]int{{a.Coding.Outputs(), a.allUnits()}}
	}
	if a.Masked {
		r.missing = [][]int{{a.Coding.Outputs(), width}}
	}
	return r
}

func (a *architecture) encoderInputs() int {
	if a.Variational {
		stem, _ := a.layerSize(a.stemLayers())
		return stem + a.Coding.Outputs()
	}
	return a.Coding.Features() + a.Coding.Outputs()
}

func (a *architecture) encoderUnits() regress.Activation {
	if a.Variational {
		return regress.Activations[learn.Swish]
	}
	return regress.Activations[learn.Tanh]
}

func (a *architecture) initialRecognition(rng *rand.Rand) (r recognition[array.Array]) {
	width, below := a.Recognition, 0
	if width == 0 {
		return r
	}
	r.hidden = a.encoderUnits().NewHidden(rng, 0, a.encoderInputs(), width)
	r.code = a.encoderUnits().NewHidden(rng, 1, width, width)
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
	if a.Variational {
		r.direct = []array.Array{regress.NewDense(rng, a.Coding.Outputs(), a.allUnits(), 1, 0).W}
	}
	if a.Masked {
		r.missing = []array.Array{array.Zeros(a.Coding.Outputs(), width)}
	}
	return r
}

// encode returns φ and then any Dy, as [cases, 1, values]. Where a value of y is missing, it sees zero.
func (n network) encode(x, stem, y, known *Node) *Node {
	r := n.recognition
	if known != nil {
		y = Mul(y, known)
	}
	if n.Variational {
		x = StopGradient(Squeeze(stem, 1))
	}
	logits := regress.Affine(Concatenate([]*Node{x, y}, -1), r.hidden)
	if n.Masked && known != nil {
		logits = Add(logits, ops.Times(OneMinus(known), r.missing[0]))
	}
	code := regress.Affine(n.encoderUnits().Apply(logits), r.code)
	if n.Variational {
		code = Concatenate([]*Node{code, ops.Times(y, r.direct[0])}, -1)
	}
	return InsertAxes(code, 1)
}

// A proposal is q during one pass, whose layers must be visited from the bottom up.
type proposal struct {
	net            network
	code, direct   *Node   // φ, and Dy or nil
	states, logits []*Node // of the layers so far
}

func (n network) proposal(code *Node) *proposal {
	if !n.Variational {
		return &proposal{net: n, code: code}
	}
	return &proposal{net: n, code: ops.Columns(code, 0, n.Recognition), direct: ops.Columns(code, n.Recognition, ops.Dim(code, -1))}
}

// steer makes choose pick from q's logits in place of the prior's.
func (q *proposal) steer(choose chooser) chooser {
	return func(l int, prior *Node) *Node {
		done, input := len(q.states), q.code
		c := q.net.recognition.corrections[done]
		if done > 0 {
			input = Add(input, ops.Times(AddScalar(q.states[done-1], -0.5), c.feedback))
		}
		if q.direct == nil {
			prior = StopGradient(prior)
		} else {
			prior = Add(prior, ops.Columns(q.direct, q.net.units(l), q.net.units(l+1)))
		}
		logits := Add(prior, regress.Affine(q.net.encoderUnits().Apply(input), c.Dense))
		h := choose(l, logits)
		q.states, q.logits = append(q.states, h), append(q.logits, logits)
		return h
	}
}

// follow takes q through the states of a finished pass. No gradient reaches that pass.
func (q *proposal) follow(p pass) {
	for l, stochastic := range q.net.Stochastic {
		if stochastic == 0 {
			continue
		}
		h, prior := p.states[len(q.states)], p.logits[len(q.states)]
		if q.net.Variational { // Otherwise a draw has no gradient, and steer stops the prior's.
			h, prior = StopGradient(h), StopGradient(prior)
		}
		q.steer(func(int, *Node) *Node { return h })(l, prior)
	}
}

func (q *proposal) logProbability() *Node { return logBernoulli(q.states, q.logits) }
