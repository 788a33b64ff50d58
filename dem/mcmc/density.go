package mcmc

import (
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"
)

// A Density is a target as a [Kernel] sees it, inside a graph. During annealing it is a tempered one.
type Density struct {
	at     func(v *Node) Point // The compiler drops the half of it that is not used.
	params []*Node             // of an RBM, whose Gibbs steps need more than its energy
}

// NewDensity returns the density exp(−energy(v, params)), for a loop of your own. The functions
// are as in [Target], and gradient may be nil.
func NewDensity(energy, gradient func(v *Node, params []*Node) *Node, params []*Node) Density {
	return Density{params: params, at: func(v *Node) Point {
		p := Point{Position: v, Energy: energy(v, params)}
		if gradient == nil {
			p.Gradient = Gradient(ReduceAllSum(p.Energy), v)[0]
		} else {
			p.Gradient = gradient(v, params)
		}
		// The branch that a Where does not take can make a gradient NaN. Any force that depends on the position alone leaves HMC exact.
		p.Gradient = Where(IsFinite(p.Gradient), p.Gradient, ZerosLike(p.Gradient))
		return p
	}}
}

// At returns the energy and its gradient at each row of v.
func (d Density) At(v *Node) Point { return d.at(v) }

// A bridge is the family of energies (1 − β) F₀ + β F between a base and a target (eq. 5).
type bridge struct {
	base, target Density
	beta         *Node // a scalar, or [chains]
}

// density returns the tempered density.
func (b bridge) density() Density {
	return Density{at: func(v *Node) Point { return b.temper(b.target.At(v)) }}
}

// temper turns a point of the target into one of the tempered density.
func (b bridge) temper(target Point) Point {
	base := b.base.At(target.Position)
	return Point{Position: target.Position, Energy: b.mix(base.Energy, target.Energy),
		Gradient: b.mix(base.Gradient, target.Gradient), target: &target, tempered: target.Position}
}

// untemper undoes temper.
func (b bridge) untemper(p Point) Point {
	if p.knowsTarget() {
		return *p.target
	}
	return confine(b.target.At(p.Position))
}

func (b bridge) mix(base, target *Node) *Node {
	beta := b.beta
	if beta.Rank() == 1 && base.Rank() == 2 {
		beta = InsertAxes(beta, -1)
	}
	return Add(Mul(OneMinus(beta), base), Mul(beta, target))
}

// gap returns F₀(v) − F(v) in float64: the slope in β of a log weight.
func (b bridge) gap(target Point) *Node {
	return Sub(ConvertDType(b.base.At(target.Position).Energy, dtypes.Float64), ConvertDType(target.Energy, dtypes.Float64))
}

// outside stands for the energy of a point where the target has no density. It is finite, so that
// weights and checkpoints stay finite.
const outside = 1e30

// confine gives the points outside the target's support the energy outside, and no gradient.
func confine(p Point) Point {
	inside := LessThan(Abs(p.Energy), scalarLike(p.Energy, outside))
	return Point{Position: p.Position, Energy: Where(inside, p.Energy, AddScalar(ZerosLike(p.Energy), outside)),
		Gradient: Where(inside, p.Gradient, ZerosLike(p.Gradient))}
}
