package workaround

import (
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
)

// stockDotGradient is GoMLX's own rule.
var stockDotGradient = VJPRegistration[NodeTypeDotGeneral]

// GoMLX differentiates a matrix product into a broadcast multiply and a sum over an n×k×m tensor,
// hundreds of times slower than the two products that give the same values. Replacing the rule
// mends MatMul, Dot and Einsum for every graph in the process, a user's own too, to any order.
func init() { VJPRegistration[NodeTypeDotGeneral] = dotGradient }

func dotGradient(node *Node, adjoints []*Node, shape shapes.Shape) []*Node {
	v, lhs, rhs := adjoints[0], dotOperandOf(node, 0, "lhs"), dotOperandOf(node, 1, "rhs")
	if v.DType() != lhs.node.DType() {
		return stockDotGradient(node, adjoints, shape)
	}
	// The product's axes are the batch's, then lhs's free ones, then rhs's.
	batch := len(lhs.batch)
	return []*Node{lhs.gradient(v, rhs, batch+len(lhs.free)), rhs.gradient(v, lhs, batch)}
}

type dotOperand struct {
	node                     *Node
	batch, contracting, free []int
}

// dotOperandOf reads a product's axes, which GoMLX does not export.
func dotOperandOf(product *Node, index int, side string) dotOperand {
	o := dotOperand{node: product.Inputs()[index],
		batch: setting[[]int](product, side+"BatchAxes"), contracting: setting[[]int](product, side+"ContractingAxes")}
	for axis := range o.node.Rank() {
		if !slices.Contains(o.batch, axis) && !slices.Contains(o.contracting, axis) {
			o.free = append(o.free, axis)
		}
	}
	return o
}

// gradient contracts the adjoint v with the other operand, whose free axes start at otherStart in v.
func (o dotOperand) gradient(v *Node, other dotOperand, otherStart int) *Node {
	vAxes, vBatch := span(otherStart, len(other.free)), span(0, len(o.batch))

	// The other operand's contracting axes survive in ascending order; these are their partners.
	var partners []int
	for _, axis := range slices.Sorted(slices.Values(other.contracting)) {
		partners = append(partners, o.contracting[slices.Index(other.contracting, axis)])
	}

	// Of the two orders of the product, take the one that needs no transpose for plain matrices.
	var product *Node
	var layout []int
	if len(o.free) > 0 && len(partners) > 0 && partners[0] < o.free[0] {
		product = DotGeneral(other.node, other.free, other.batch, v, vAxes, vBatch)
		layout = slices.Concat(o.batch, partners, o.free)
	} else {
		product = DotGeneral(v, vAxes, vBatch, other.node, other.free, other.batch)
		layout = slices.Concat(o.batch, o.free, partners)
	}
	if slices.IsSorted(layout) {
		return product
	}
	permutation := make([]int, len(layout))
	for position, axis := range layout {
		permutation[axis] = position
	}
	return TransposeAllAxes(product, permutation...)
}

func span(start, count int) []int {
	axes := make([]int, count)
	for i := range axes {
		axes[i] = start + i
	}
	return axes
}
