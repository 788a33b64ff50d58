// Package ops holds the graph-building helpers that the models share. They work in the float type
// of their inputs, on every backend, and have gradients of every order.
package ops

import (
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// Log2Pi is log 2π.
var Log2Pi = math.Log(2 * math.Pi)

// Dim returns the size of an axis; −1 is the last.
func Dim(x *Node, axis int) int { return x.Shape().Dim(axis) }

// Like returns a shape of x's type with the given dimensions.
func Like(x *Node, dims ...int) shapes.Shape { return shapes.Make(x.DType(), dims...) }

// Times returns x·w for x [..., in] and w [in, out], as one matrix product.
func Times(x, w *Node) *Node { return contract(x, w, 0) }

// TimesT returns x·wᵀ for x [..., out] and w [in, out].
func TimesT(x, w *Node) *Node { return contract(x, w, 1) }

func contract(x, w *Node, axis int) *Node {
	dims := x.Shape().Clone().Dimensions
	product := DotGeneral(Reshape(x, -1, Dim(x, -1)), []int{1}, nil, w, []int{axis}, nil)
	dims[len(dims)-1] = Dim(w, 1-axis)
	return Reshape(product, dims...)
}

// Row gives a vector the rank of x, so that it broadcasts along x's last axis.
func Row(vector, x *Node) *Node { return ExpandLeftToRank(vector, x.Rank()) }

// Affine returns x·w + b for x [..., in], w [in, out] and b [out].
func Affine(x, w, b *Node) *Node { return Add(Times(x, w), Row(b, x)) }

// Columns returns x[..., from:to].
func Columns(x *Node, from, to int) *Node { return SliceAxis(x, -1, AxisRange(from, to)) }

// Log1pExp returns log(1 + eˣ), the softplus, without overflow. Its gradient is one sigmoid.
func Log1pExp(x *Node) *Node {
	fixed := StopGradient(x)
	value := Add(MaxScalar(fixed, 0), Log1p(Exp(Neg(Abs(fixed)))))
	return WithGradient(value, x, func(v *Node) *Node { return Mul(v, Sigmoid(x)) })
}

// WithGradient returns value, which has x's shape, and makes back its rule of differentiation
// with respect to x: back maps the adjoint of value to that of x.
func WithGradient(value, x *Node, back func(adjoint *Node) *Node) *Node {
	// The selection is folded away at compilation; it only gives the gradient a path to x.
	hook := IdentityWithCustomGradient(x, func(_, v *Node) *Node { return back(v) })
	var adjoint *Node
	relay := IdentityWithCustomGradient(hook, func(_, _ *Node) *Node { return adjoint })
	chosen := Where(Const(x.Graph(), true), StopGradient(value), relay)
	return IdentityWithCustomGradient(chosen, func(_, v *Node) *Node { adjoint = v; return v })
}

// LogSumExp returns log Σ eˣ over one axis, without overflow.
func LogSumExp(x *Node, axis int) *Node {
	peak := StopGradient(ReduceAndKeep(x, ReduceMax, axis))
	total := ReduceSum(Exp(Sub(x, peak)), axis)
	return Add(Log(total), Reshape(peak, total.Shape().Dimensions...))
}

// LogSoftmaxLikelihood returns the mean of log p(label) for logits and one-hot labels, both [n, classes].
func LogSoftmaxLikelihood(logits, labels *Node) *Node {
	return ReduceAllMean(Sub(ReduceSum(Mul(logits, labels), 1), LogSumExp(logits, 1)))
}

// Normalize returns the softmax of log weights over one axis.
func Normalize(logWeights *Node, axis int) *Node {
	weights := Exp(Sub(logWeights, StopGradient(ReduceAndKeep(logWeights, ReduceMax, axis))))
	return Div(weights, ReduceAndKeep(weights, ReduceSum, axis))
}

// Indicator returns a condition as 0 or 1 in the type of like. No gradient flows through it.
func Indicator(condition, like *Node) *Node {
	return StopGradient(ConvertDType(condition, like.DType()))
}

// Constant places a host array in the graph of like, in like's type.
func Constant(like *Node, a array.Array) *Node {
	return Reshape(ConstAsDType(like.Graph(), like.DType(), a.Values), a.Dims...)
}
