package sfnn

import (
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/ops"
)

// Evaluation visits a block of cases and a chunk of hidden states at a time, so its memory does not
// grow with either. A tensor of blockValues floats fits in a core's cache.
const (
	chunkSamples = 100
	blockValues  = 1 << 18
	never        = -1e30 // the log weight of padding
)

// weighing says which hidden states to visit, and what to keep of them.
type weighing struct {
	chunk     int
	exact     bool // every state once, and not samples
	recognise bool // samples come from q(h|x, y), and not p(h|x)
	posterior bool // keep weighted means too
}

// What weigh returns for each case. The last two are there only for a posterior.
const (
	logTotal  = iota // log p(y|x)
	effective        // (Σw)²/Σw², the effective number of samples
	meanState        // E[h|x, y]
	meanY            // E[μ(h, x)|x, y]
)

// weigh sums over count hidden states for each case: eq. 1 if exact, and otherwise eq. 3.
func (n network) weigh(plan weighing, x, y, known, count *Node, rng *ops.Rand) []*Node {
	g, cases := x.Graph(), ops.Dim(x, 0)

	// All that does not depend on the state is computed once, before the loop.
	first, below := n.stem(x)
	t := n.target(y, known)
	var code *Node
	if plan.recognise {
		code = n.encode(x, y)
	}
	key := rng.Key()
	n.params = slices.Clone(n.params)
	outside := []**Node{&below, &t.y, &t.known, &code, &count, &key[0], &key[1]}
	if t.gram != nil {
		outside = append(outside, &t.gram.constant, &t.gram.linear, &t.gram.quadratic)
	}
	for i := range n.params {
		outside = append(outside, &n.params[i])
	}

	// Running sums of w, w², wh and wμ, each relative to the largest weight so far.
	column := Zeros(g, ops.Like(x, cases, 1))
	sums := []*Node{AddScalar(column, never), column, column}
	if plan.posterior {
		sums = append(sums, Zeros(g, ops.Like(x, cases, max(n.allUnits(), 1))), Zeros(g, ops.Like(x, cases, n.summaryWidth())))
	}
	chunks := Floor(DivScalar(AddScalar(count, float64(plan.chunk)-0.5), float64(plan.chunk)))
	sums = loopWith(chunks, sums, outside, func(i *Node, sums []*Node) []*Node {
		index := Add(Iota(g, ops.Like(x, cases, plan.chunk), 1), MulScalar(ConvertDType(i, x.DType()), float64(plan.chunk)))
		p, logWeights := n.visit(plan, first, below, t, code, index, ops.RandFromKey(key).Fold(i))
		logWeights = Where(LessThan(index, count), logWeights, Scalar(g, x.DType(), 2*never))
		return n.accumulate(sums, p, logWeights)
	})

	peak, total, squares := sums[0], sums[1], sums[2]
	out := []*Node{Add(peak, Log(total)), Div(Square(total), squares)}
	if !plan.exact {
		out[logTotal] = Sub(out[logTotal], Log(count))
	}
	if plan.posterior {
		mean := Div(sums[4], total)
		if !n.meanIsSquashed() {
			mean = n.mean(mean)
		}
		out = append(out, Div(sums[3], total), mean)
	}
	return out
}

// visit returns one chunk's pass and log weights, for the states numbered index [cases, chunk].
func (n network) visit(plan weighing, first int, below *Node, t target, code, index *Node, rng *ops.Rand) (pass, *Node) {
	choose := fromPrior(rng, plan.chunk)
	var q *proposal
	if plan.exact && n.allUnits() > 0 {
		choose = n.given(binaryDigits(index, n.allUnits()))
	} else if plan.recognise {
		q = n.proposal(code)
		choose = q.steer(choose)
	}
	p := n.climb(first, below, choose)
	logWeights := n.logLikelihood(t, p)
	if plan.exact {
		logWeights = plus(logWeights, p.logPrior())
	} else if q != nil {
		logWeights = Add(logWeights, Sub(p.logPrior(), q.logProbability()))
	}
	return p, BroadcastToShape(logWeights, index.Shape())
}

// summaryWidth is the width of what is averaged for meanY. A linear mean can be applied afterwards.
func (a *architecture) summaryWidth() int {
	if a.meanIsSquashed() {
		return a.Scaler.Outputs()
	}
	return a.Hidden[len(a.Hidden)-1]
}

func (n network) accumulate(sums []*Node, p pass, logWeights *Node) []*Node {
	peak := Max(sums[0], ReduceAndKeep(logWeights, ReduceMax, -1))
	shrink, w := Exp(Sub(sums[0], peak)), Exp(Sub(logWeights, peak))
	next := []*Node{peak,
		Add(Mul(sums[1], shrink), ReduceAndKeep(w, ReduceSum, -1)),
		Add(Mul(sums[2], Square(shrink)), ReduceAndKeep(Square(w), ReduceSum, -1))}
	if len(sums) == len(next) {
		return next
	}
	weighted := func(values *Node) *Node { return Einsum("cm,cmu->cu", w, perSample(values, ops.Dim(w, 1))) }
	states, summary := sums[3], p.top
	if len(p.states) > 0 {
		states = Add(Mul(states, shrink), weighted(Concatenate(p.states, -1)))
	}
	if n.meanIsSquashed() {
		summary = n.mean(p.top)
	}
	return append(next, states, Add(Mul(sums[4], shrink), weighted(summary)))
}

// binaryDigits expands whole numbers into a new last axis of their bits, the lowest first.
func binaryDigits(index *Node, bits int) *Node {
	scales := make([]float64, bits)
	for i := range scales {
		scales[i] = 1 / float64(int(1)<<i)
	}
	index = InsertAxes(index, -1)
	shifted := Floor(Mul(index, ops.Row(ConstAsDType(index.Graph(), index.DType(), scales), index)))
	return StopGradient(Sub(shifted, MulScalar(Floor(MulScalar(shifted, 0.5)), 2)))
}

// loopWith is ops.Loop for a body that uses variables from outside: while the body is built, each
// that is not nil holds the loop's own copy of its node.
func loopWith(count *Node, state []*Node, variables []**Node, body func(i *Node, state []*Node) []*Node) []*Node {
	variables = slices.DeleteFunc(variables, func(v **Node) bool { return *v == nil })
	set := func(nodes []*Node) {
		for i, v := range variables {
			*v = nodes[i]
		}
	}
	var outer []*Node
	for _, v := range variables {
		outer = append(outer, *v)
	}
	defer set(outer)
	return ops.Loop(count, state, outer, func(i *Node, state, inner []*Node) []*Node {
		set(inner)
		return body(i, state)
	})
}
