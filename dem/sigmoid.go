package dem

import (
	"math/rand/v2"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// sigmoid is the sigmoid DEM of eqs. 1 and 2, whose top layer is binary units, summed out:
//
//	z_l = a_{l−1} W_l + c_l,   a_l = sigmoid(z_l),   H(v) = −Σᵢ log(1 + exp z_Lᵢ)
//
// One layer is a Gaussian RBM.
type sigmoid struct{ dense }

var sigmoidKind = kind{key: "sigmoid", name: "Sigmoid-DEM", energy: func(a architecture) energy { return sigmoid{dense{a.Dim, a.Hidden}} }}

func (s sigmoid) layout() []spec { return s.specs(false) }

func (sigmoid) h(v *g.Node, p nodes) *g.Node {
	f := forwardPass(v, p, g.Logistic)
	return binaryUnits(f.z[f.top()])
}

// binaryUnits is the free energy of binary units with inputs z.
func binaryUnits(z *g.Node) *g.Node {
	return g.Neg(g.ReduceSum(ops.Log1pExp(z), 1)) // eq. 2: −log Σ_h exp(hᵀz) = −Σᵢ log(1 + exp zᵢ)
}

func (sigmoid) features(v *g.Node, p nodes) []*g.Node { return forwardPass(v, p, g.Logistic).a }

func (sigmoid) gradient(v, quadratic *g.Node, p nodes) *g.Node {
	f := forwardPass(v, p, g.Logistic)
	through := func(l int, back *g.Node) *g.Node {
		return g.Mul(back, g.Mul(f.a[l], g.OneMinus(f.a[l]))) // da/dz = a(1 − a)
	}
	return g.Add(quadratic, backwardPass(f, g.Neg(f.a[f.top()]), p, through)) // ∂H/∂z_L = −a_L
}

// posterior is p(hᵢ = 1 | v).
func (sigmoid) posterior(v *g.Node, p nodes) *g.Node {
	f := forwardPass(v, p, g.Logistic)
	return f.a[f.top()]
}

func (s sigmoid) start(deviation float64, rng *rand.Rand) []array.Array {
	biases := s.firstBiases(rng)
	floats.AddConst(-2, biases.Values) // Units that start mostly off can learn heavy tails.
	first := layer[array.Array]{filters(rng, 1, deviation, s.dim, s.hidden[0]), biases}
	return layered[array.Array]{layers: []layer[array.Array]{first}}.flatten()
}

// stack starts the new layer from small random weights.
func (s sigmoid) stack(below []array.Array, rng *rand.Rand) []array.Array {
	p := unflattenLayered(below)
	inputs, units := s.topSizes()
	p.layers = append(p.layers, layer[array.Array]{filters(rng, 1, 1, inputs, units), array.Zeros(units)})
	return p.flatten()
}

func (sigmoid) export(p arrays, to *Parameters) { exportLayers(p, to) }
