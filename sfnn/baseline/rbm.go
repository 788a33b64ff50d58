package baseline

import (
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
	return rbm{regress.Affine(features, p.visible), ops.Row(Sqrt(regress.NoiseVariance(m.f.Coding.Floor, p.noise)), x), regress.Affine(features, p.hidden), p.coupling}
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

// gibbsStep goes from h to h, and never makes y: given h, the logits' share zW is Gaussian with mean hG and
// covariance G = WᵀW, which is small. root is any matrix with rootᵀ·root = G.
func gibbsStep(h, root, bias *Node, rng *ops.Rand) *Node {
	z := ops.TimesT(h, root)
	field := ops.Times(Add(z, rng.Normal(z.Shape())), root) // zW, given h
	return drawUnits(Add(field, bias), rng)
}

// gibbs takes count steps from h.
func (r rbm) gibbs(count int, h *Node, rng *ops.Rand) *Node {
	root := r.root()
	return ops.Loop(Const(h.Graph(), int32(count)), []*Node{h}, func(_ *Node, h []*Node) []*Node {
		return []*Node{gibbsStep(h[0], root, r.bias, rng)}
	})[0]
}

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
	last := ops.Loop(Const(g, int32(22)), []*Node{start, identity}, func(_ *Node, state []*Node) []*Node {
		root, inverse := state[0], state[1]
		t := MulScalar(Sub(MulScalar(identity, 3), ops.Times(inverse, root)), 0.5)
		return []*Node{ops.Times(root, t), ops.Times(t, inverse)}
	})
	return Mul(StopGradient(last[0]), Sqrt(norm))
}

// contrast returns where Gibbs chains that start at y are after the given number of steps.
func (r rbm) contrast(y *Node, steps int, rng *ops.Rand) *Node {
	h := r.gibbs(steps-1, drawUnits(r.logits(y), rng), rng)
	return Add(r.visible(h), Mul(r.deviation, rng.Normal(y.Shape())))
}
