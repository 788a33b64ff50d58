package energy

import (
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/hmc"
	"github.com/manymodes/manymodes/internal/ops"
)

// Field returns the landscape of the energy for a sampler. Its parameters are the net's, then the
// transposes of those in mirrored: a trajectory would otherwise transpose them at every step.
func (n Net) Field() hmc.Field {
	own := len(n.Dims())
	return hmc.NewField(func(v *Node, p []*Node) *Node { return n.Energy(v, p[:own]) },
		func(v *Node, p []*Node) *Node { return n.gradient(v, p[:own], p[own:]) })
}

// mirrored returns the places of the layers' weights.
func (n Net) mirrored() (places []int) {
	if n.Layered() {
		for l := range n.Hidden {
			places = append(places, FirstOwn+2*l)
		}
	}
	return places
}

// Mirror returns Field's parameters for the net's.
func (n Net) Mirror(p []*Node) []*Node {
	p = slices.Clone(p)
	for _, place := range n.mirrored() {
		p = append(p, Transpose(p[place], 0, 1))
	}
	return p
}

// MirrorArrays is Mirror on the host.
func (n Net) MirrorArrays(p []array.Array) []array.Array {
	p = slices.Clone(p)
	for _, place := range n.mirrored() {
		p = append(p, array.FromMatrix(p[place].Matrix().T()))
	}
	return p
}

// Gradient returns ∂F/∂v, in closed form for the built-in families. It is the inner loop of HMC.
// The plain way, which tests compare it with, is hmc.Differentiate(n.Energy).
func (n Net) Gradient(v *Node, p []*Node) *Node { return n.gradient(v, p, n.Mirror(p)[len(p):]) }

func (n Net) gradient(v *Node, p, transposed []*Node) *Node {
	quadratic := Mul(Sub(v, ops.Row(p[Centre], v)), MulScalar(Exp(Neg(p[LogVariance])), 2))
	switch {
	case n.Layered():
		return Add(quadratic, n.layeredGradient(v, p, transposed))
	case n.Family == Custom || n.Classes > 0:
		return hmc.Differentiate(n.Energy)(v, p)
	}
	factors := ops.Times(v, p[FirstOwn])
	precision := ops.TimesT(Logistic(covarianceInputs(factors, p)), Square(p[FirstOwn+1]))
	g := Add(quadratic, ops.TimesT(Mul(MulScalar(factors, 2), precision), p[FirstOwn]))
	if n.Family == MCRBM {
		g = Sub(g, ops.TimesT(Logistic(n.meanInputs(v, p)), n.meanWeights(p)))
	}
	return g
}

// layeredGradient is backpropagation by hand. It never takes the top layer's logarithm.
func (n Net) layeredGradient(v *Node, p, transposed []*Node) *Node {
	z, a := n.forward(v, p)
	top := len(z) - 1
	toInput := func(l int, back *Node) *Node { // ∂F/∂a_l → ∂F/∂z_l
		if n.Family == SPoT {
			return Div(Mul(MulScalar(back, 2), z[l]), OnePlus(Square(z[l])))
		}
		return Mul(back, Mul(a[l], OneMinus(a[l])))
	}
	delta := Neg(a[top])
	if n.Family == SPoT {
		delta = toInput(top, n.alpha(p))
	}
	var labels *Node
	if n.Classes > 0 {
		labels = ops.Normalize(n.logits(a, p), 1)
	}
	for l := top; ; l-- {
		if labels != nil {
			delta = Sub(delta, toInput(l, ops.TimesT(labels, n.labelWeights(p, l))))
		}
		back := ops.Times(delta, transposed[l])
		if l == 0 {
			return back
		}
		delta = toInput(l-1, back)
	}
}

// Laplacian returns Σ_d ∂²F/∂v_d² of a one-layer SPoT, for exact score matching:
// 2D/σ² + Σᵢ 2αᵢ ‖wᵢ‖² (1 − zᵢ²) / (1 + zᵢ²)².
func (n Net) Laplacian(v *Node, p []*Node) *Node {
	z, _ := n.forward(v, p)
	square := Square(z[0])
	weight := Mul(n.alpha(p), ReduceAndKeep(Square(p[FirstOwn]), ReduceSum, 0))
	experts := ReduceSum(Mul(weight, Div(OneMinus(square), Square(OnePlus(square)))), 1)
	return MulScalar(Add(experts, MulScalar(Exp(Neg(p[LogVariance])), float64(n.Dim))), 2)
}
