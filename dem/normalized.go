package dem

import (
	"math"
	"math/rand/v2"
	"slices"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// normalized parts a whitened patch into its contrast and its pattern, which the paper does not do:
//
//	ℓ = ½ log(vᵀv/D + ε),   d = v exp(−ℓ),   a₁ = log(1 + (dW₁ + c₁)²)
//	a₂ = swish([a₁, d, ℓ] W₂ + c₂),   a₃ = swish(a₂W₃ + c₃),   a₄ = swish(a₃W₄ + c₄)
//	H(v) = Dℓ + ℓ²/8 + uᵀ[a₁, a₂, a₃, a₄]
//
// The term Dℓ cancels the growth of volume with ‖v‖, so the net gives the density of (ℓ, d) itself.
// Any other family must learn that slope of D nats, and an error of 1% in it shifts its contrasts.
type normalized struct {
	dim    int
	hidden []int
	based  bool // A base holds the contrasts in, and takes the place of Dℓ + ℓ²/8.
}

var normalizedKind = kind{key: "normalized", name: "Normalized DEM", sizes: 4, hidden: []int{128, 64}, base: Spherical,
	energy: func(a architecture) energy { return normalized{a.Dim, a.Hidden, a.mixed()} }}

const (
	leastMeanSquare = 1e-5 // ε
	contrastGain    = 4    // ℓ is one input among hundreds, and matters more than any other.
)

func (n normalized) inputs(l int) int {
	switch l {
	case 0:
		return n.dim
	case 1:
		return n.hidden[0] + n.dim + 1
	}
	return n.hidden[l-1]
}

// gain multiplies the weights that a layer keeps, so that one learning rate suits every width.
func (n normalized) gain(l int) float64 {
	if l == 0 {
		return 2
	}
	return 3 / math.Sqrt(float64(n.inputs(l)))
}

func (n normalized) layout() []spec {
	p := layered[spec]{head: inLayer(1, n.widths()...), headed: true}
	for l, units := range n.hidden {
		p.layers = append(p.layers, layer[spec]{inLayer(1, n.inputs(l), units), inLayer(1, units)})
	}
	return p.flatten()
}

// widths counts all the activations as one layer, since they train together.
func (n normalized) widths() []int {
	var all int
	for _, units := range n.hidden {
		all += units
	}
	return []int{all}
}

// forwardPass returns ℓ, [n, 1], and each layer's activations.
func (n normalized) forwardPass(v *g.Node, p nodes) (logContrast *g.Node, activations []*g.Node) {
	logContrast = g.MulScalar(g.Log(g.AddScalar(g.ReduceAndKeep(g.Square(v), g.ReduceMean, 1), leastMeanSquare)), 0.5)
	pattern := g.Mul(v, g.Exp(g.Neg(logContrast)))
	x := pattern
	for l, layer := range unflattenLayered(p.own).layers {
		z := g.Add(g.MulScalar(ops.Times(x, layer.weights), n.gain(l)), ops.Row(layer.biases, x))
		if l == 0 {
			activations = append(activations, studentUnit(z))
			x = g.Concatenate([]*g.Node{activations[0], pattern, g.MulScalar(logContrast, contrastGain)}, 1)
		} else {
			x = swish(z)
			activations = append(activations, x)
		}
	}
	return logContrast, activations
}

func (n normalized) h(v *g.Node, p nodes) *g.Node {
	logContrast, activations := n.forwardPass(v, p)
	logContrast = g.Reshape(logContrast, -1)
	h, from := g.Mul(logContrast, g.AddScalar(g.DivScalar(logContrast, 8), float64(n.dim))), 0 // Dℓ + ℓ²/8
	if n.based {
		h = g.ZerosLike(h)
	}
	for l, a := range activations {
		h = g.Add(h, g.ReduceSum(g.Mul(a, ops.Columns(readout(p), from, from+n.hidden[l])), 1))
		from += n.hidden[l]
	}
	return h
}

func (n normalized) features(v *g.Node, p nodes) []*g.Node {
	_, activations := n.forwardPass(v, p)
	return []*g.Node{g.Concatenate(activations, 1)}
}

func (normalized) gradient(_, _ *g.Node, _ nodes) *g.Node { return nil }

// widening makes vᵀv/σ² about half a nat at the data's typical size, and leaves contrast to the net.
func (n normalized) widening() float64 { return float64(n.dim) }

func (n normalized) start(_ float64, rng *rand.Rand) []array.Array {
	p := layered[array.Array]{head: smallReadout(rng, n.widths()[0]), headed: true}
	for l, units := range n.hidden {
		p.layers = append(p.layers, layer[array.Array]{filters(rng, 1/n.gain(l), 1, n.inputs(l), units), array.Normal(rng, 0.1, units)})
	}
	return p.flatten()
}

func (n normalized) export(p arrays, to *Parameters) {
	own := unflattenLayered(p.own)
	for l, layer := range own.layers {
		weights := to.addLayer(layer.weights, layer.biases.Values)
		weights.Scale(n.gain(l), weights)
	}
	second, last := to.Weights[1], n.inputs(1)-1
	for unit := range n.hidden[1] {
		second.Set(unit, last, contrastGain*second.At(unit, last))
	}
	to.Readout = slices.Clone(own.head.Values)
}
