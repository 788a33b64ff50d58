package workaround

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
)

var stockAtan2Gradient = VJPRegistration[NodeTypeAtan2]

// GoMLX cannot differentiate Atan2, which an energy in polar coordinates needs.
func init() { VJPRegistration[NodeTypeAtan2] = atan2Gradient }

func atan2Gradient(node *Node, adjoints []*Node, _ shapes.Shape) []*Node {
	y, x := node.Inputs()[0], node.Inputs()[1]
	scaled := Div(adjoints[0], Add(Square(x), Square(y)))
	return []*Node{sumTo(Mul(scaled, x), y), sumTo(Neg(Mul(scaled, y)), x)}
}

// sumTo adds up an adjoint over the axes along which an operand was broadcast.
func sumTo(adjoint, operand *Node) *Node {
	if operand.IsScalar() {
		return ReduceAllSum(adjoint)
	}
	for axis, length := range operand.Shape().Dimensions {
		if length < adjoint.Shape().Dim(axis) {
			adjoint = ReduceAndKeep(adjoint, ReduceSum, axis)
		}
	}
	return adjoint
}
