package sfnn

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
)

// This file sums importance weights over hidden states. It visits a block of cases and a chunk of
// states at a time, so its memory does not grow with either. A tensor of blockValues floats fits in
// a core's cache.
const (
	chunkSamples = 100
	blockValues  = 1 << 18
	never        = -1e30 // the log weight of padding
)

// visits says which hidden states to visit, and what to keep of them.
type visits struct {
	chunk     int
	exact     bool // every state once, and not samples
	recognise bool // samples come from q(h|x, y), and not p(h|x)
	posterior bool // keep weighted means too
}

// weighted is what the importance weights w say of each case.
type weighted[T any] struct {
	logLikelihood T // log p(y|x)
	effective     T // (Σw)²/Σw², the effective number of samples
	states        T // E[h|x, y], for a posterior only
	mean          T // E[μ(h, x)|x, y], likewise
}

func flattenWeighted[T any](plan visits, w weighted[T]) []T {
	if plan.posterior {
		return []T{w.logLikelihood, w.effective, w.states, w.mean}
	}
	return []T{w.logLikelihood, w.effective}
}

func unflattenWeighted[T any](plan visits, in flat.List[T]) weighted[T] {
	return weighted[T]{in.Next(), in.Next(), in.NextIf(plan.posterior), in.NextIf(plan.posterior)}
}

// sumWeights sums over count hidden states for each case: eq. 1 if exact, and otherwise eq. 3,
//
//	p(y|x) ≈ (1/M) Σₘ p(y|h⁽ᵐ⁾, x),    h⁽ᵐ⁾ ~ p(h|x).
func (n network) sumWeights(plan visits, cases regress.Batch, count *Node, rng *ops.Rand) weighted[*Node] {
	x, rows := cases.X, ops.Dim(cases.X, 0)
	path := n.newPath(cases, plan.recognise)
	zeros := func(width int) *Node { return Zeros(x.Graph(), ops.Like(x, rows, width)) }
	column := zeros(1)
	sums := runningSums{peak: AddScalar(column, never), weights: column, squares: column}
	if plan.posterior {
		sums.states, sums.summary = zeros(max(n.allUnits(), 1)), zeros(n.summaryWidth())
	}
	chunks := Floor(DivScalar(AddScalar(count, float64(plan.chunk)-0.5), float64(plan.chunk)))
	sums = sums.unflatten(ops.Loop(chunks, sums.flatten(), func(i *Node, state []*Node) []*Node {
		index := Add(Iota(x.Graph(), ops.Like(x, rows, plan.chunk), 1), MulScalar(ConvertDType(i, x.DType()), float64(plan.chunk)))
		p, logWeights := path.weigh(plan, index, rng)
		logWeights = Where(LessThan(index, count), logWeights, Scalar(x.Graph(), x.DType(), 2*never))
		return n.accumulate(sums.unflatten(state), p, logWeights).flatten()
	}))

	out := weighted[*Node]{logLikelihood: Add(sums.peak, Log(sums.weights)), effective: Div(Square(sums.weights), sums.squares)}
	if !plan.exact {
		out.logLikelihood = Sub(out.logLikelihood, Log(count))
	}
	if plan.posterior {
		if out.states, out.mean = Div(sums.states, sums.weights), Div(sums.summary, sums.weights); n.meanIsLinear() {
			out.mean = n.mean(out.mean)
		}
	}
	return out
}

// weigh returns one chunk's forward pass and the logarithms of its importance weights, for the
// states numbered index [cases, chunk].
func (p path) weigh(plan visits, index *Node, rng *ops.Rand) (pass, *Node) {
	choose := fromPrior(rng, plan.chunk)
	if plan.exact && p.net.allUnits() > 0 {
		choose = p.net.fixedTo(regress.BinaryDigits(index, p.net.allUnits()))
	}
	through, logQ, logWeights := p.forward(choose)
	if plan.exact {
		logWeights = plus(logWeights, logQ) // w = p(y|h, x) p(h|x)
	}
	return through, BroadcastToShape(logWeights, index.Shape())
}

// runningSums are over the states so far, with each weight divided by the largest.
type runningSums struct {
	peak             *Node // the largest log w
	weights, squares *Node // Σw and Σw²
	states, summary  *Node // Σwh and Σwμ, for a posterior only
}

func (s runningSums) flatten() []*Node {
	return regress.Present(s.peak, s.weights, s.squares, s.states, s.summary)
}

func (s runningSums) unflatten(in flat.List[*Node]) runningSums {
	return runningSums{in.Next(), in.Next(), in.Next(), in.NextIf(s.states != nil), in.NextIf(s.summary != nil)}
}

// summaryWidth is the width of what is averaged for μ. A linear mean can be applied afterwards.
func (a *architecture) summaryWidth() int {
	if a.meanIsLinear() {
		return a.Hidden[len(a.Hidden)-1]
	}
	return a.Coding.Outputs()
}

// accumulate adds one chunk to the sums. The posterior's means are E[f|x, y] = Σₘ wₘ f(h⁽ᵐ⁾) / Σₘ wₘ.
func (n network) accumulate(old runningSums, p pass, logWeights *Node) runningSums {
	sums := old
	sums.peak = Max(old.peak, ReduceAndKeep(logWeights, ReduceMax, -1))
	shrink, w := Exp(Sub(old.peak, sums.peak)), Exp(Sub(logWeights, sums.peak))
	sums.weights = Add(Mul(old.weights, shrink), ReduceAndKeep(w, ReduceSum, -1))
	sums.squares = Add(Mul(old.squares, Square(shrink)), ReduceAndKeep(Square(w), ReduceSum, -1))
	if old.summary == nil {
		return sums
	}
	add := func(sum, values *Node) *Node {
		return Add(Mul(sum, shrink), Einsum("cm,cmu->cu", w, perSample(values, ops.Dim(w, 1))))
	}
	if len(p.states) > 0 {
		sums.states = add(old.states, Concatenate(p.states, -1))
	}
	if n.meanIsLinear() {
		sums.summary = add(old.summary, p.top)
	} else {
		sums.summary = add(old.summary, n.mean(p.top))
	}
	return sums
}
