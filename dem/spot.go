package dem

import (
	"math"
	"math/rand/v2"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// spot is the stacked product of Student-t:
//
//	z_l = a_{l−1} W_l + c_l,   a_l = log(1 + z_l²),   H(v) = Σᵢ αᵢ a_Lᵢ
//
// Its head is log α, which keeps α positive. One layer is a product of Student-t (PoT).
type spot struct{ dense }

var spotKind = kind{key: "spot", name: "SPoT", energy: func(a architecture) energy { return spot{dense{a.Dim, a.Hidden}} }}

func (s spot) layout() []spec { return s.specs(true) }

// studentUnit is log(1 + z²). Log1p costs more, for digits that a sum of energies loses.
func studentUnit(z *g.Node) *g.Node { return g.Log(g.OnePlus(g.Square(z))) }

// alpha returns the exponents as a row.
func (spot) alpha(p nodes) *g.Node { return g.Reshape(g.Exp(unflattenLayered(p.own).head), 1, -1) }

func (s spot) h(v *g.Node, p nodes) *g.Node {
	f := forwardPass(v, p, studentUnit)
	return g.ReduceSum(g.Mul(f.a[f.top()], s.alpha(p)), 1) // Σ αᵢ log(1 + zᵢ²)
}

func (spot) features(v *g.Node, p nodes) []*g.Node { return forwardPass(v, p, studentUnit).a }

// gradient never needs the top layer's logarithm, which the compiler therefore drops.
func (s spot) gradient(v, quadratic *g.Node, p nodes) *g.Node {
	f := forwardPass(v, p, studentUnit)
	through := func(l int, back *g.Node) *g.Node {
		return g.Div(g.Mul(g.MulScalar(back, 2), f.z[l]), g.OnePlus(g.Square(f.z[l]))) // da/dz = 2z/(1 + z²)
	}
	return g.Add(quadratic, backwardPass(f, through(f.top(), s.alpha(p)), p, through)) // ∂H/∂a_L = α
}

// laplacian is Σ_d ∂²F/∂v_d² of one layer, for exact score matching:
// 2D/σ² + Σᵢ 2αᵢ ‖wᵢ‖² (1 − zᵢ²) / (1 + zᵢ²)².
func (s spot) laplacian(v *g.Node, p nodes) *g.Node {
	square := g.Square(forwardPass(v, p, studentUnit).z[0])
	weight := g.Mul(s.alpha(p), g.ReduceAndKeep(g.Square(unflattenLayered(p.own).layers[0].weights), g.ReduceSum, 0))
	experts := g.ReduceSum(g.Mul(weight, g.Div(g.OneMinus(square), g.Square(g.OnePlus(square)))), 1)
	return g.MulScalar(g.Add(experts, g.MulScalar(precision(p), float64(ops.Dim(v, 1)))), 2)
}

// posterior is the mean of the precisions hᵢ | v ~ Gamma(αᵢ, 1 + zᵢ²).
func (s spot) posterior(v *g.Node, p nodes) *g.Node {
	f := forwardPass(v, p, studentUnit)
	return g.Div(s.alpha(p), g.OnePlus(g.Square(f.z[f.top()])))
}

func (s spot) start(deviation float64, rng *rand.Rand) []array.Array {
	units := s.hidden[0]
	first := layer[array.Array]{filters(rng, 1, deviation, s.dim, units), s.firstBiases(rng)}
	return layered[array.Array]{}.topped(first, array.Full(math.Log(min(1, float64(s.dim)/float64(units))), units))
}

func (spot) quieten(own []array.Array) { floats.AddConst(-3, unflattenLayered(own).head.Values) }

// stack starts the new layer as a copy of the old top energy Σ αᵢaᵢ, plus noise. It can, because
// log(1 + (1 + x)²) = log 2 + x + O(x³).
func (s spot) stack(below []array.Array, rng *rand.Rand) []array.Array {
	const slope = 0.3
	old := unflattenLayered(below)
	inputs, units := s.topSizes()
	weights, alpha := array.Normal(rng, 0.1*slope/math.Sqrt(float64(inputs)), inputs, units), array.Zeros(units)
	copies, sources := make([]float64, inputs), make([]float64, units)
	forDiagonal(inputs, units, func(i, j int) { copies[i]++; sources[j]++ })
	forDiagonal(inputs, units, func(i, j int) {
		weights.Values[i*units+j] += slope
		alpha.Values[j] += math.Exp(old.head.Values[i]) / (slope * copies[i] * sources[j])
	})
	for j, a := range alpha.Values {
		alpha.Values[j] = math.Log(max(a, 1e-30))
	}
	return old.topped(layer[array.Array]{weights, array.Full(1, units)}, alpha)
}

// forDiagonal visits the diagonal of a matrix, wrapping round so as to meet every row and column.
func forDiagonal(rows, columns int, visit func(i, j int)) {
	for k := range max(rows, columns) {
		visit(k%rows, k%columns)
	}
}

func (spot) export(p arrays, to *Parameters) {
	for _, logAlpha := range exportLayers(p, to) {
		to.Alpha = append(to.Alpha, math.Exp(logAlpha))
	}
}
