// Package energy builds the free energies of Ngiam et al.'s models, their closed-form gradients
// and their starting parameters. Cases v are [n, D], and energies [n].
package energy

import (
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/hmc"
	"github.com/manymodes/manymodes/internal/ops"
)

// Family is the form of H(v) in eq. 4. The names are stored in model files.
type Family string

// The families.
const (
	SPoT       Family = "spot"
	SigmoidDEM Family = "sigmoid"
	CRBM       Family = "crbm"
	MCRBM      Family = "mcrbm"
	Custom     Family = "custom"
)

// Net is a model's architecture. Its parameters are a flat list:
//
//	log σ², μ                        always
//	W₁, c₁, …, W_L, c_L, log α       SPoT; Sigmoid has no α
//	C, √−P, c, M, c′                 MCRBM; CRBM has no M and c′
//	the user's                       Custom
//	U₁, …, U_L, d                    after those, if there are Classes
//
// The paper's b is kept as μ = σ²b/2, the centre of the quadratic. Heavy tails drive σ up, and a
// b that stayed put would dig a deep well at σ²b/2, too far away for any chain to find and fill.
// An mcRBM's mean units dig such wells at σ²W/2, so W is kept as M = √D σ²W/2. With the √D, a step
// in each entry of M moves a well as far in any number of dimensions.
type Net struct {
	Family  Family
	Dim     int
	Hidden  []int    // units a layer; for CRBM and MCRBM, factors, covariance units and mean units
	Classes int      `json:",omitempty"`
	Shapes  [][]int  `json:",omitempty"` // of a custom energy's parameters
	H       hmc.Func `json:"-"`          // a custom energy
}

// Places in the list of parameters.
const (
	LogVariance = iota
	Centre
	FirstOwn // the first of the family's own
)

// Layered reports whether the family stacks.
func (n Net) Layered() bool { return n.Family == SPoT || n.Family == SigmoidDEM }

// Depth returns the number of layers that a plan can name.
func (n Net) Depth() int {
	if n.Layered() {
		return len(n.Hidden)
	}
	return 1
}

// Energy is eq. 4, F(v) = vᵀv/σ² + H(v) − bᵀv. With classes it is eq. 6 with y summed out.
func (n Net) Energy(v *Node, p []*Node) *Node {
	quadratic := Mul(ReduceSum(Mul(v, Sub(v, ops.Row(MulScalar(p[Centre], 2), v))), 1), Exp(Neg(p[LogVariance])))
	f := Add(quadratic, n.h(v, p))
	if n.Classes > 0 {
		f = Sub(f, ops.LogSumExp(n.Logits(v, p), 1))
	}
	return f
}

func (n Net) h(v *Node, p []*Node) *Node {
	if n.Family == Custom {
		return n.H(v, p[FirstOwn:])
	}
	z, a := n.forward(v, p)
	top := len(z) - 1
	if n.Family == SPoT {
		return ReduceSum(Mul(a[top], n.alpha(p)), 1) // Σ αᵢ log(1 + zᵢ²)
	}
	return Neg(ReduceSum(ops.Log1pExp(z[top]), 1)) // eq. 2: binary units, summed out
}

// forward returns each layer's inputs z and activations a.
func (n Net) forward(v *Node, p []*Node) (z, a []*Node) {
	if !n.Layered() {
		z := covarianceInputs(ops.Times(v, p[FirstOwn]), p)
		if n.Family == MCRBM {
			z = Concatenate([]*Node{z, n.meanInputs(v, p)}, 1)
		}
		return []*Node{z}, []*Node{Logistic(z)}
	}
	for l := range n.Hidden {
		input := ops.Affine(v, p[FirstOwn+2*l], p[FirstOwn+2*l+1])
		if n.Family == SPoT {
			v = Log(OnePlus(Square(input))) // Log1p costs more, for digits that a sum of energies loses.
		} else {
			v = Logistic(input)
		}
		z, a = append(z, input), append(a, v)
	}
	return z, a
}

// covarianceInputs is Σ_f P_if (C_fᵀv)² + c_i. P is kept as minus a square, since the model is
// normalisable for P ≤ 0 only.
func covarianceInputs(factors *Node, p []*Node) *Node {
	return Sub(ops.Row(p[FirstOwn+2], factors), ops.Times(Square(factors), Square(p[FirstOwn+1])))
}

func (n Net) meanInputs(v *Node, p []*Node) *Node {
	return ops.Affine(v, n.meanWeights(p), p[FirstOwn+4])
}

// meanWeights returns the W of an mcRBM's mean units.
func (n Net) meanWeights(p []*Node) *Node {
	return Mul(p[FirstOwn+3], MulScalar(Exp(Neg(p[LogVariance])), n.MeanGain()))
}

// MeanGain is the k in W = kM/σ².
func (n Net) MeanGain() float64 { return 2 / math.Sqrt(float64(n.Dim)) }

// alpha returns a SPoT's exponents as a row.
func (n Net) alpha(p []*Node) *Node { return Reshape(Exp(p[FirstOwn+2*len(n.Hidden)]), 1, -1) }

// Features returns each layer's activations.
func (n Net) Features(v *Node, p []*Node) []*Node {
	_, a := n.forward(v, p)
	return a
}

// Posterior returns E[h | v] for the top layer's stochastic units: binary ones, or for a SPoT the
// precisions hᵢ | v ~ Gamma(αᵢ, 1 + zᵢ²).
func (n Net) Posterior(v *Node, p []*Node) *Node {
	z, a := n.forward(v, p)
	if n.Family == SPoT {
		return Div(n.alpha(p), OnePlus(Square(z[len(z)-1])))
	}
	return a[len(a)-1]
}

// Logits returns d + Σ_l a_l U_l of eq. 6, [n, Classes], whose softmax is p(y | v).
func (n Net) Logits(v *Node, p []*Node) *Node { return n.logits(n.Features(v, p), p) }

func (n Net) logits(a, p []*Node) *Node {
	sum := Reshape(p[len(p)-1], 1, -1)
	for l := range a {
		sum = Add(sum, ops.Times(a[l], n.labelWeights(p, l)))
	}
	return sum
}

func (n Net) labelWeights(p []*Node, layer int) *Node { return p[len(p)-1-n.Depth()+layer] }
