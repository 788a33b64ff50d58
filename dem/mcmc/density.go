package mcmc

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"
)

// An energyFunc is an energy, [chains], or its gradient, [chains, D]. It uses no node but its
// arguments, so it may be called inside a compiled loop.
type energyFunc = func(v *Node, params []*Node) *Node

// A Density is a target as a [Kernel] sees it, inside a graph. During annealing it is a tempered one.
type Density struct {
	params           []*Node
	energy, gradient energyFunc
	at               func(v *Node, params []*Node) Point
}

// NewDensity returns the density exp(−energy(v, params)), for a loop of your own. The functions
// are as in [Target], and gradient may be nil.
func NewDensity(energy, gradient func(v *Node, params []*Node) *Node, params []*Node) Density {
	if gradient == nil {
		gradient = func(v *Node, params []*Node) *Node { return Gradient(ReduceAllSum(energy(v, params)), v)[0] }
	}
	return Density{params: params, energy: energy, gradient: gradient, at: func(v *Node, params []*Node) Point {
		return Point{Position: v, Energy: energy(v, params), Gradient: gradient(v, params)}
	}}
}

// At returns the energy and its gradient at each row of v.
func (d Density) At(v *Node) Point { return d.at(v, d.params) }
