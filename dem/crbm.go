package dem

import (
	"math"
	"math/rand/v2"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// crbm is the covariance RBM, whose binary units pool the squares of filter responses:
//
//	zᵢ = Σ_f P_if (C_fᵀv)² + cᵢ,   H(v) = −Σᵢ log(1 + exp zᵢ)
//
// P is kept as minus a square, since the model is normalisable for P ≤ 0 only.
type crbm struct {
	binaryLayer
	dim, factors, units int
}

var crbmKind = kind{key: "crbm", name: "cRBM", sizes: 2, energy: func(a architecture) energy { return newCRBM(a) }}

func newCRBM(a architecture) crbm {
	inputs := func(v *g.Node, p nodes) *g.Node { _, z := covarianceInputs(v, unflattenCovariance(p.own)); return z }
	return crbm{binaryLayer{inputs}, a.Dim, a.Hidden[0], a.Hidden[1]}
}

// A binaryLayer is an energy of one layer of binary units, whose inputs are z.
type binaryLayer struct{ z graphFunc }

func (b binaryLayer) h(v *g.Node, p nodes) *g.Node { return binaryUnits(b.z(v, p)) }

// posterior is p(hᵢ = 1 | v).
func (b binaryLayer) posterior(v *g.Node, p nodes) *g.Node { return g.Logistic(b.z(v, p)) }

func (b binaryLayer) features(v *g.Node, p nodes) []*g.Node { return []*g.Node{b.posterior(v, p)} }

type covarianceParams[T any] struct {
	filters     T // C, [D, factors]
	poolingRoot T // √−P, [factors, units]
	biases      T // c, [units]
}

func (p covarianceParams[T]) flatten() []T { return []T{p.filters, p.poolingRoot, p.biases} }

func unflattenCovariance[T any](flat list[T]) covarianceParams[T] {
	return covarianceParams[T]{filters: flat.Next(), poolingRoot: flat.Next(), biases: flat.Next()}
}

func (c crbm) layout() []spec {
	return covarianceParams[spec]{inLayer(1, c.dim, c.factors), inLayer(1, c.factors, c.units), inLayer(1, c.units)}.flatten()
}

func (c crbm) widths() []int { return []int{c.units} }

// covarianceInputs returns the responses Cᵀv, and the units' inputs z.
func covarianceInputs(v *g.Node, p covarianceParams[*g.Node]) (responses, z *g.Node) {
	responses = ops.Times(v, p.filters)
	return responses, g.Sub(ops.Row(p.biases, responses), ops.Times(g.Square(responses), g.Square(p.poolingRoot))) // c + P(Cᵀv)²
}

// gradient has no closed form with the label terms.
func (crbm) gradient(v, quadratic *g.Node, p nodes) *g.Node {
	if len(p.labelWeights) > 0 {
		return nil
	}
	own := unflattenCovariance(p.own)
	responses, z := covarianceInputs(v, own)
	stiffness := ops.TimesT(g.Logistic(z), g.Square(own.poolingRoot))                             // −Σᵢ p(hᵢ = 1 | v) P_if
	return g.Add(quadratic, ops.TimesT(g.Mul(g.MulScalar(responses, 2), stiffness), own.filters)) // Σ_f 2 (C_fᵀv) stiffness_f C_f
}

// start has each unit pool mainly one factor, and be mostly on.
func (c crbm) start(deviation float64, rng *rand.Rand) []array.Array {
	root := array.Normal(rng, 0.02, c.factors, c.units)
	forDiagonal(c.factors, c.units, func(i, j int) { root.Values[i*c.units+j] = math.Sqrt(0.5) })
	return covarianceParams[array.Array]{filters(rng, 1, deviation, c.dim, c.factors), root, array.Full(2, c.units)}.flatten()
}

func (crbm) export(p arrays, to *Parameters) {
	own := unflattenCovariance(p.own)
	to.addLayer(own.filters, nil)
	pooling := to.addLayer(own.poolingRoot, own.biases.Values)
	pooling.Apply(func(_, _ int, root float64) float64 { return -root * root }, pooling)
}
