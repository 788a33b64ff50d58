package compute

import (
	"fmt"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/ops"
)

// Cholesky returns the lower triangular L with LLᵀ = a, for symmetric matrices a of shape [..., k, k]. L holds NaN
// where a is not positive definite. It has gradients, and unrolls k steps, so it suits k up to a few dozen.
func Cholesky(a *graph.Node) *graph.Node {
	k := squareSize("Cholesky", a)
	columns := make([]*graph.Node, k)
	for j := range k {
		column := ops.Columns(a, j, j+1) // [..., k, 1]
		below := graph.GreaterOrEqual(graph.Iota(a.Graph(), column.Shape(), a.Rank()-2), graph.Scalar(a.Graph(), a.DType(), j))
		columns[j] = graph.Div(graph.Mul(column, ops.Indicator(below, a)), graph.Sqrt(graph.SliceAxis(column, -2, graph.AxisRange(j, j+1))))
		a = graph.Sub(a, graph.Mul(columns[j], graph.Transpose(columns[j], -1, -2)))
	}
	return graph.Concatenate(columns, -1)
}

// CholeskySolve returns x with LLᵀx = b, for l = [Cholesky](a) of shape [..., k, k] and vectors b of shape [..., k].
// A leading size of 1 is repeated.
func CholeskySolve(l, b *graph.Node) *graph.Node {
	return substitute(graph.Transpose(l, -1, -2), SolveLower(l, b), true)
}

// SolveLower returns x with Lx = b, for lower triangular l. The shapes are as in [CholeskySolve].
func SolveLower(l, b *graph.Node) *graph.Node { return substitute(l, b, false) }

// substitute solves a triangular system one unknown at a time.
func substitute(triangle, b *graph.Node, upper bool) *graph.Node {
	k := squareSize("a triangular solve", triangle)
	if b.Rank() != triangle.Rank()-1 || ops.Dim(b, -1) != k {
		panic(fmt.Errorf("cannot solve %s for %s: give vectors [..., k] for matrices [..., k, k]", triangle.Shape(), b.Shape()))
	}
	x := make([]*graph.Node, k)
	for j := range k {
		if upper {
			j = k - 1 - j
		}
		column := graph.Squeeze(ops.Columns(triangle, j, j+1), -1)
		x[j] = graph.Div(ops.Columns(b, j, j+1), ops.Columns(column, j, j+1))
		b = graph.Sub(b, graph.Mul(column, x[j]))
	}
	return graph.Concatenate(x, -1)
}

func squareSize(use string, a *graph.Node) int {
	if a.Rank() < 2 || ops.Dim(a, -1) != ops.Dim(a, -2) {
		panic(fmt.Errorf("%s was given %s: give it square matrices, [..., k, k]", use, a.Shape()))
	}
	return ops.Dim(a, -1)
}
