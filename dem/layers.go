package dem

import (
	"math"
	"math/rand/v2"
	"slices"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A layer's inputs are z = x·weights + biases.
type layer[T any] struct{ weights, biases T }

// layered is the parameters of the families that stack: SPoT, Sigmoid, MLP and Conv.
type layered[T any] struct {
	layers []layer[T]
	head   T // what turns the top layer into H: a SPoT's log α, or an MLP's u
	headed bool
}

func (p layered[T]) flatten() (flat []T) {
	for _, l := range p.layers {
		flat = append(flat, l.weights, l.biases)
	}
	if p.headed {
		flat = append(flat, p.head)
	}
	return flat
}

func unflattenLayered[T any](flat list[T]) (p layered[T]) {
	for len(flat) >= 2 {
		p.layers = append(p.layers, layer[T]{weights: flat.Next(), biases: flat.Next()})
	}
	if p.headed = len(flat) > 0; p.headed {
		p.head = flat.Next()
	}
	return p
}

// topped returns the parameters with one more layer, and with a new head.
func (p layered[T]) topped(l layer[T], head T) []T {
	return layered[T]{layers: append(slices.Clone(p.layers), l), head: head, headed: true}.flatten()
}

// dense is what the fully connected families share.
type dense struct {
	dim    int
	hidden []int
}

func (d dense) widths() []int { return d.hidden }

// topSizes returns the numbers of inputs and of units of the top layer.
func (d dense) topSizes() (inputs, units int) {
	sizes := append([]int{d.dim}, d.hidden...)
	return sizes[len(sizes)-2], sizes[len(sizes)-1]
}

// specs describes the layers, and a head with a number for each top unit if there is one.
func (d dense) specs(headed bool) []spec {
	p, inputs := layered[spec]{headed: headed}, d.dim
	for l, units := range d.hidden {
		weights := spec{dims: []int{inputs, units}, layer: l + 1, transposed: true}
		p.layers, p.head = append(p.layers, layer[spec]{weights, inLayer(l+1, units)}), inLayer(l+1, units)
		inputs = units
	}
	return p.flatten()
}

// filters draws first-layer weights whose responses to the data have the deviation gain.
func filters(rng *rand.Rand, gain, deviation float64, dim, units int) array.Array {
	return array.Normal(rng, gain*(1/(deviation*math.Sqrt(float64(dim)))), dim, units)
}

// firstBiases draws the first layer's biases. In few dimensions units differ mostly by where their
// edge lies, and in many by its direction.
func (d dense) firstBiases(rng *rand.Rand) array.Array {
	return array.Normal(rng, min(1, 2/float64(d.dim)), d.hidden[0])
}

// scramble draws every layer again, scaled so that its inputs vary by about 1.
func (dense) scramble(own []array.Array, deviation float64, rng *rand.Rand) []array.Array {
	p := unflattenLayered(own)
	for l, old := range p.layers {
		inputs, units := old.weights.Matrix().Dims()
		p.layers[l] = layer[array.Array]{filters(rng, 1, deviation, inputs, units), array.Normal(rng, 1, units)}
		deviation = 1
	}
	return p.flatten()
}

// A pass holds each layer's inputs z and activations a, both [n, units].
type pass struct{ z, a []*g.Node }

func (f pass) top() int { return len(f.z) - 1 }

// forwardPass is the feedforward net g_θ of eq. 1.
func forwardPass(v *g.Node, p nodes, activation func(z *g.Node) *g.Node) (f pass) {
	for _, l := range unflattenLayered(p.own).layers {
		z := ops.Affine(v, l.weights, l.biases)
		v = activation(z)
		f.z, f.a = append(f.z, z), append(f.a, v)
	}
	return f
}

// backwardPass is backpropagation by hand, from delta = ∂H/∂z of the top layer to ∂H/∂v. through
// takes ∂H/∂a of a layer to ∂H/∂z. With classes, each layer also receives the slope of the label
// term of eq. 6, −Σ_y p(y|v) U_ly.
func backwardPass(f pass, delta *g.Node, p nodes, through func(l int, back *g.Node) *g.Node) *g.Node {
	var labels *g.Node
	if len(p.labelWeights) > 0 {
		labels = ops.Normalize(labelInputs(f.a, p), 1)
	}
	for l := f.top(); ; l-- {
		if labels != nil {
			delta = g.Sub(delta, through(l, ops.TimesT(labels, p.labelWeights[l])))
		}
		back := ops.Times(delta, p.transposed[l])
		if l == 0 {
			return back
		}
		delta = through(l-1, back)
	}
}

// exportLayers adds the layers to a model's public parameters, and returns the head's values.
func exportLayers(p arrays, to *Parameters) (head []float64) {
	own := unflattenLayered(p.own)
	for _, l := range own.layers {
		to.addLayer(l.weights, l.biases.Values)
	}
	return slices.Clone(own.head.Values)
}
