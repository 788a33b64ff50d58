package sfnn

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
)

// This file gives the same numbers as the textbook algebra of forward.go and output.go, for less.

// splitAffine is Wh + b with the two kinds of unit multiplied apart. Deterministic units that do not
// depend on the draw are then multiplied once a case, not once a sample.
func splitAffine(below activations, w, b *Node) *Node {
	if below.stochastic == nil || below.deterministic == nil {
		return affine(below.joined(), w, b)
	}
	s := ops.Dim(below.stochastic, -1)
	shared := affine(below.deterministic, Slice(w, AxisRangeToEnd(s)), b)
	return Add(ops.Times(below.stochastic, Slice(w, AxisRangeFromStart(s))), perSample(shared, ops.Dim(below.stochastic, 1)))
}

// XLA's reductions on a CPU are scalar loops, and its matrix products are not. So the long sums,
// also those in the gradients of broadcasts, are written as products with ones.

func affine(x, w, b *Node) *Node {
	product := ops.Times(x, w)
	return Add(product, repeat(ops.Row(b, x), product.Shape().Dimensions, func(adjoint *Node) *Node {
		rows := Reshape(adjoint, -1, ops.Dim(w, 1))
		return DotGeneral(ones(x, ops.Dim(rows, 0)), []int{0}, nil, rows, []int{0}, nil)
	}))
}

// perSample repeats [cases, 1, units] for each sample.
func perSample(x *Node, samples int) *Node {
	if ops.Dim(x, 1) == samples {
		return x
	}
	return repeat(x, []int{ops.Dim(x, 0), samples, ops.Dim(x, 2)}, func(adjoint *Node) *Node {
		return DotGeneral(ones(x, ops.Dim(x, 0), samples), []int{1}, []int{0}, adjoint, []int{1}, []int{0})
	})
}

// repeat broadcasts x to dims, with sum as the way to add up its gradient.
func repeat(x *Node, dims []int, sum func(adjoint *Node) *Node) *Node {
	var adjoint *Node
	source := IdentityWithCustomGradient(x, func(x, _ *Node) *Node { return ReshapeWithShape(sum(adjoint), x.Shape()) })
	return IdentityWithCustomGradient(BroadcastToDims(source, dims...), func(_, v *Node) *Node { adjoint = v; return v })
}

func ones(like *Node, dims ...int) *Node { return Ones(like.Graph(), ops.Like(like, dims...)) }

// sumUnits sums over the last axis.
func sumUnits(x *Node) *Node {
	dims := x.Shape().Dimensions
	rows := Reshape(x, -1, ops.Dim(x, -1))
	sums := DotGeneral(StopGradient(rows), []int{1}, nil, ones(x, ops.Dim(x, -1)), []int{0}, nil)
	return Reshape(withValue(ReduceSum(rows, -1), sums), dims[:len(dims)-1]...)
}

// withValue returns quick, which equals plain, with plain's gradient.
func withValue(plain, quick *Node) *Node {
	return ops.WithGradient(quick, plain, func(v *Node) *Node { return v })
}

// gram scores samples without making their [cases, samples, outputs] means. With a linear Gaussian
// output, precisions P and r = y − b,
//
//	−½ ‖r − hW‖²_P = −½ rPrᵀ + h(WPrᵀ) − ½ h(WPWᵀ)hᵀ.
//
// It is used with 2h − 1 in place of h, and W and b to match, which keeps the three terms small:
// float32 would cancel.
type gram struct {
	constant  *Node // [cases, 1]
	linear    *Node // [cases, 1, units]
	quadratic *Node // −½ WPWᵀ, [units, units]
}

func (a *architecture) usesGram() bool {
	return a.Output == Gaussian && a.meanIsLinear() && a.allUnits() > 0 && a.Coding.Outputs() > a.Hidden[len(a.Hidden)-1]
}

func (n network) newGram(y *Node) gram {
	w, b := n.layers[n.outputLayer()].W, n.layers[n.outputLayer()].B
	variance := regress.NoiseVariance(n.Coding.Floor, n.shared)
	whiten := ops.Row(Reciprocal(Sqrt(variance)), y)
	centre := ops.Affine(MulScalar(ones(y, 1, ops.Dim(w, 0)), 0.5), w, b)
	r, w := Mul(Sub(y, centre), whiten), Mul(w, MulScalar(whiten, 0.5))
	constant := Add(sumUnits(Square(r)), ReduceAllSum(AddScalar(Log(variance), ops.Log2Pi)))
	return gram{
		constant:  InsertAxes(MulScalar(constant, -0.5), 1),
		linear:    InsertAxes(ops.TimesT(r, w), 1),
		quadratic: MulScalar(ops.TimesT(w, w), -0.5),
	}
}

func (n network) gramLogLikelihood(g gram, p pass) *Node {
	h := AddScalar(MulScalar(p.top, 2), -1)
	if p.topLogits != nil && n.hasSigmoidUnits() {
		h = Tanh(MulScalar(p.topLogits, 0.5)) // 2σ(a) − 1, in one pass over memory
	}
	return Add(g.constant, sumUnits(Mul(h, Add(perSample(g.linear, ops.Dim(h, 1)), ops.Times(h, g.quadratic)))))
}
