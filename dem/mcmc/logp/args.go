// Package logp builds the common log densities, for the LogDensity of an mcmc.Model. All are normalised, so
// that a model's Z is its evidence, and all have gradients.
//
// An argument is a *Node whose first axis counts the values of the parameters, or a constant: a number, a
// []float64, an []int or a *mat.Dense. The other axes are matched from the last, and a size of 1 is repeated, as in NumPy.
// Each function sums over those axes, and returns [n]. A value outside the support gives −Inf.
package logp

import (
	"errors"
	"fmt"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// Sum adds log densities.
func Sum(first *Node, more ...*Node) *Node {
	for _, term := range more {
		first = Add(Reshape(first, -1), Reshape(term, -1))
	}
	return first
}

// nodes turns the arguments into nodes of rank 2 or more. It panics on a mistake, as all that builds a graph does.
func nodes(args ...any) []*Node {
	i := slices.IndexFunc(args, func(arg any) bool { node, ok := arg.(*Node); return ok && node != nil })
	if i < 0 {
		panic(errors.New("a log density was given only constants: give it a parameter"))
	}
	like, out := args[i].(*Node), make([]*Node, len(args))
	for i, arg := range args {
		var constant array.Array
		switch arg := arg.(type) {
		case *Node:
			if out[i] = arg; arg != nil && arg.Rank() < 2 {
				out[i] = Reshape(arg, -1, 1)
			}
		case int:
			constant = array.Full(float64(arg), 1)
		case float64:
			constant = array.Full(arg, 1)
		case []float64:
			constant = array.Vector(arg)
		case []int:
			constant = array.Zeros(len(arg))
			for j, value := range arg {
				constant.Values[j] = float64(value)
			}
		case *mat.Dense:
			if arg != nil {
				constant = array.FromMatrix(arg)
			}
		}
		if len(constant.Values) > 0 {
			out[i] = InsertAxes(ops.Constant(like, constant), 0)
		}
		if out[i] == nil {
			panic(fmt.Errorf("argument %d of a log density is an empty or unknown %T: give a *Node, a number, a []float64 or a *mat.Dense", i+1, arg))
		}
	}
	return out
}

// raised inserts axes after the first, up to the rank.
func raised(x *Node, rank int) *Node {
	for x.Rank() < rank {
		x = InsertAxes(x, 1)
	}
	return x
}

// aligned returns the arguments as nodes of one rank, whose sizes match or are 1.
func aligned(args ...any) []*Node {
	all, rank := nodes(args...), 0
	for _, x := range all {
		rank = max(rank, x.Rank())
	}
	for i, x := range all {
		all[i] = raised(x, rank)
		for _, other := range all[:i] {
			if !slices.EqualFunc(all[i].Shape().Dimensions, other.Shape().Dimensions, func(a, b int) bool { return a == b || a == 1 || b == 1 }) {
				panic(fmt.Errorf("a log density was given the shapes %v and %v: after the first axis, each size must match or be 1",
					other.Shape().Dimensions, all[i].Shape().Dimensions))
			}
		}
	}
	return all
}

func two(x, a any) (_, _ *Node) {
	all := aligned(x, a)
	return all[0], all[1]
}

func three(x, a, b any) (_, _, _ *Node) {
	all := aligned(x, a, b)
	return all[0], all[1], all[2]
}

// total sums over all but the first axis.
func total(terms *Node) *Node { return ReduceSum(Reshape(terms, ops.Dim(terms, 0), -1), 1) }

// within is total, or −Inf where any of the margins is negative.
func within(terms *Node, margins ...*Node) *Node {
	for _, margin := range margins {
		outside := LessThan(BroadcastToShape(margin, terms.Shape()), ZerosLike(terms))
		terms = Where(outside, BroadcastToShape(Scalar(terms.Graph(), terms.DType(), math.Inf(-1)), terms.Shape()), terms)
	}
	return total(terms)
}

// timesLog returns a·log x, which is 0 where both are.
func timesLog(a, x *Node) *Node {
	zeros := ZerosLike(Add(a, x))
	return Mul(a, Log(Add(x, ops.Indicator(Equal(Add(Abs(a), Abs(x)), zeros), x))))
}
