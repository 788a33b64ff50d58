package energy

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/hmc"
	"github.com/manymodes/manymodes/internal/ops"
)

// Field returns the landscape of the energy.
func (n Net) Field() hmc.Field { return hmc.NewField(n.Energy, n.Gradient) }

// Gradient returns ∂F/∂v, in closed form for the built-in families. It is the inner loop of HMC.
// The plain way, which tests compare it with, is hmc.Differentiate(n.Energy).
func (n Net) Gradient(v *Node, p []*Node) *Node {
	quadratic := Sub(Mul(v, MulScalar(Exp(Neg(p[LogVariance])), 2)), ops.Row(p[VisibleBias], v))
	switch {
	case n.Layered():
		return Add(quadratic, n.layeredGradient(v, p))
	case n.Family == Custom || n.Classes > 0:
		return hmc.Differentiate(n.Energy)(v, p)
	}
	factors := ops.Times(v, p[FirstOwn])
	precision := ops.TimesT(Logistic(covarianceInputs(factors, p)), Square(p[FirstOwn+1]))
	g := Add(quadratic, ops.TimesT(Mul(MulScalar(factors, 2), precision), p[FirstOwn]))
	if n.Family == MCRBM {
		g = Sub(g, ops.TimesT(Logistic(meanInputs(v, p)), p[FirstOwn+3]))
	}
	return g
}

// layeredGradient is backpropagation by hand. It never takes the top layer's logarithm.
func (n Net) layeredGradient(v *Node, p []*Node) *Node {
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
		back := ops.TimesT(delta, p[FirstOwn+2*l])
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
