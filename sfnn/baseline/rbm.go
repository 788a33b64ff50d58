package baseline

import (
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
)

// rbm is the machine for a batch of x. Its hidden units count as h − ½, which changes only the
// meaning of the biases and makes learning easier.
type rbm struct {
	mean, deviation *Node // μ(x) and σ
	bias, w         *Node // c(x) and W
}

func (m *CGRBM) given(params []*Node, x *Node) rbm {
	p := unflattenRBM(params)
	features := ops.Times(x, p.projection)
	return rbm{regress.Affine(features, p.visible), ops.Row(Sqrt(m.f.Scaler.Variance(p.noise)), x), regress.Affine(features, p.hidden), p.coupling}
}

func (r rbm) whiten(y *Node) *Node { return Div(Sub(y, r.mean), r.deviation) }

// logits returns those of p(h|x, y).
func (r rbm) logits(y *Node) *Node { return Add(ops.Times(r.whiten(y), r.w), r.bias) }

// visible returns the mean of p(y|x, h).
func (r rbm) visible(h *Node) *Node { return Add(r.mean, Mul(r.deviation, ops.TimesT(h, r.w))) }

// logTwoCosh returns Σ log(e^(a/2) + e^(−a/2)) over the last axis: the sum over each unit's two states.
func logTwoCosh(a *Node) *Node { return ReduceSum(Sub(ops.Log1pExp(a), MulScalar(a, 0.5)), -1) }

// freeEnergy returns −log Σₕ exp(−E) for each case.
func (r rbm) freeEnergy(y *Node) *Node {
	return Sub(MulScalar(ReduceSum(Square(r.whiten(y)), -1), 0.5), logTwoCosh(r.logits(y)))
}

func drawUnits(logits *Node, rng *ops.Rand) *Node {
	return AddScalar(rng.Bernoulli(Sigmoid(logits)), -0.5)
}

// A chain is what Gibbs steps from h to h need. They never make y: given h, the logits' share zW is
// Gaussian with mean hG and covariance G = WᵀW, which is small.
type chain struct {
	key   []*Node // of the random stream
	bias  *Node
	root  *Node // any matrix with rootᵀ·root = G
	steps *Node // for annealing only
}

func (c chain) flatten() []*Node {
	return slices.Concat(c.key, regress.Present(c.bias, c.root, c.steps))
}

func (c chain) unflatten(in regress.Cursor[*Node]) chain {
	return chain{in.Take(len(c.key)), in.Next(), in.Next(), in.NextIf(c.steps != nil)}
}

// step is Gibbs step number i.
func (c chain) step(i, h *Node) *Node {
	rng := ops.RandFromKey(c.key).Fold(i)
	z := ops.TimesT(h, c.root)
	field := ops.Times(Add(z, rng.Normal(z.Shape())), c.root) // zW, given h
	return drawUnits(Add(field, c.bias), rng)
}

// gibbs takes count steps from h.
func (r rbm) gibbs(count, h *Node, rng *ops.Rand) *Node {
	outside := chain{root: r.root(), key: rng.Key(), bias: r.bias}
	return ops.Loop(count, []*Node{h}, outside.flatten(), func(i *Node, h, fixed []*Node) []*Node {
		return []*Node{outside.unflatten(fixed).step(i, h[0])}
	})[0]
}

// newtonSchulz is the pair of matrices that approach A^½ and its inverse.
type newtonSchulz struct{ root, inverse *Node }

func (s newtonSchulz) flatten() []*Node { return []*Node{s.root, s.inverse} }

func unflattenRoots(in regress.Cursor[*Node]) newtonSchulz { return newtonSchulz{in.Next(), in.Next()} }

// root returns a matrix R with RᵀR = WᵀW and as few rows as it can. For a tall W that is
// (WᵀW)^½, by Newton and Schulz's iteration, since graphs have no Cholesky factor.
func (r rbm) root() *Node {
	w, hidden := StopGradient(r.w), ops.Dim(r.w, 1)
	if ops.Dim(w, 0) <= 2*hidden {
		return w
	}
	g, square := w.Graph(), ops.Like(w, hidden, hidden)
	identity := ops.Indicator(Equal(Iota(g, square, 0), Iota(g, square, 1)), w)
	gram := DotGeneral(w, []int{0}, nil, w, []int{0}, nil)
	norm := AddScalar(Sqrt(ReduceAllSum(Square(gram))), 1e-20)
	start := Add(Div(gram, norm), MulScalar(identity, 1e-6)) // Rounding must leave no negative eigenvalue.
	last := ops.Loop(Const(g, int32(22)), newtonSchulz{start, identity}.flatten(), []*Node{identity}, func(_ *Node, state, identity []*Node) []*Node {
		s := unflattenRoots(state)
		t := MulScalar(Sub(MulScalar(identity[0], 3), ops.Times(s.inverse, s.root)), 0.5)
		return newtonSchulz{ops.Times(s.root, t), ops.Times(t, s.inverse)}.flatten()
	})
	return Mul(StopGradient(unflattenRoots(last).root), Sqrt(norm))
}

// contrast returns where Gibbs chains that start at y are after the given number of steps.
func (r rbm) contrast(y *Node, steps int, rng *ops.Rand) *Node {
	h := r.gibbs(Const(y.Graph(), int32(steps-1)), drawUnits(r.logits(y), rng), rng)
	return Add(r.visible(h), Mul(r.deviation, rng.Normal(y.Shape())))
}
