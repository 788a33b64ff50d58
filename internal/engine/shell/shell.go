// Package shell is the geometry of points that keep their distance from an axis, as a whitened patch
// keeps its contrast while its brightness and its pattern change. Points are [n, D].
package shell

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// An Axis is a line through the origin, or the origin alone.
type Axis struct {
	unit *Node   // [1, D]; nil for the origin alone
	Free float64 // the number of dimensions across it
}

// NewAxis returns the axis in that direction for points like v. The direction may be nil.
func NewAxis(v *Node, direction []float64) Axis {
	dim := ops.Dim(v, 1)
	if direction == nil {
		return Axis{Free: float64(dim)}
	}
	unit := floats.ScaleTo(make([]float64, dim), 1/floats.Norm(direction, 2), direction)
	return Axis{ops.Constant(v, array.Array{Dims: []int{1, dim}, Values: unit}), float64(dim - 1)}
}

// Sums returns the sum of each row, [n, 1].
func Sums(x *Node) *Node { return ReduceAndKeep(x, ReduceSum, 1) }

// Lengths returns the length of each row, [n, 1].
func Lengths(x *Node) *Node { return Sqrt(Sums(Square(x))) }

// Across returns the part of x that lies across the axis, and a function that puts another such part in its place.
func (a Axis) Across(x *Node) (part *Node, with func(part *Node) *Node) {
	if a.unit == nil {
		return x, func(part *Node) *Node { return part }
	}
	along := Mul(Sums(Mul(x, a.unit)), a.unit)
	return Sub(x, along), func(part *Node) *Node { return Add(along, part) }
}

// Radius returns each point's distance from the axis, [n, 1].
func (a Axis) Radius(x *Node) *Node {
	part, _ := a.Across(x)
	return Lengths(part)
}

// At moves each point straight to that distance from the axis.
func (a Axis) At(x, radius *Node) *Node {
	part, with := a.Across(x)
	return with(Mul(part, Div(radius, Lengths(part))))
}

// Release lets HMC on a shell run with no constraint. It takes F and its gradient at v = At(u, radius),
// and returns the energy F(v) + ½‖u‖² and its gradient in u. The length of u is that across the axis,
// and has the distribution of a standard Gaussian's.
func (a Axis) Release(u, radius, energy, gradient *Node) (freeEnergy, freeGradient *Node) {
	part, _ := a.Across(u)
	slope, with := a.Across(gradient)
	square := Sums(Square(part))
	tangent := Sub(slope, Mul(part, Div(Sums(Mul(slope, part)), square)))
	return Add(energy, MulScalar(Reshape(square, -1), 0.5)), with(Add(Mul(tangent, Mul(radius, Rsqrt(square))), part))
}
