package dem

import (
	"math"
	"math/rand/v2"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// mlp is a multilayer perceptron with one output, which the paper does not have:
//
//	z_l = a_{l−1} W_l + c_l,   a_l = z_l sigmoid(z_l),   H(v) = Σᵢ uᵢ a_Lᵢ
//
// The swish unit is smooth, as HMC and score matching want. It grows only linearly, so the quadratic
// of eq. 4 keeps the model normalisable. Its head is u.
type mlp struct{ dense }

var mlpKind = kind{key: "mlp", name: "MLP-DEM", hidden: []int{64, 64}, joint: true,
	energy: func(a architecture) energy { return mlp{dense{a.Dim, a.Hidden}} }}

func (m mlp) layout() []spec { return m.specs(true) }

func swish(z *g.Node) *g.Node { return g.Mul(z, g.Logistic(z)) }

// readout returns u as a row.
func readout(p nodes) *g.Node { return g.Reshape(unflattenLayered(p.own).head, 1, -1) }

func (mlp) h(v *g.Node, p nodes) *g.Node {
	f := forwardPass(v, p, swish)
	return g.ReduceSum(g.Mul(f.a[f.top()], readout(p)), 1) // Σ uᵢ aᵢ
}

func (mlp) features(v *g.Node, p nodes) []*g.Node { return forwardPass(v, p, swish).a }

func (mlp) gradient(v, quadratic *g.Node, p nodes) *g.Node {
	f := forwardPass(v, p, swish)
	through := func(l int, back *g.Node) *g.Node {
		s := g.Logistic(f.z[l])
		return g.Mul(back, g.Add(s, g.Mul(f.a[l], g.OneMinus(s)))) // da/dz = s + a(1 − s)
	}
	return g.Add(quadratic, backwardPass(f, through(f.top(), readout(p)), p, through)) // ∂H/∂a_L = u
}

// smallReadout starts H near zero, and so the model near the data's Gaussian.
func smallReadout(rng *rand.Rand, width int) array.Array {
	return array.Normal(rng, 0.1/math.Sqrt(float64(width)), width)
}

func (m mlp) start(deviation float64, rng *rand.Rand) []array.Array {
	first := layer[array.Array]{filters(rng, 1, deviation, m.dim, m.hidden[0]), m.firstBiases(rng)}
	return layered[array.Array]{}.topped(first, smallReadout(rng, m.hidden[0]))
}

func (m mlp) stack(below []array.Array, rng *rand.Rand) []array.Array {
	inputs, units := m.topSizes()
	top := layer[array.Array]{filters(rng, math.Sqrt2, 1, inputs, units), array.Zeros(units)}
	return unflattenLayered(below).topped(top, smallReadout(rng, units))
}

func (mlp) export(p arrays, to *Parameters) { to.Readout = exportLayers(p, to) }
