package regress

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/manymodes/manymodes/internal/tabular"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// Dense is a layer's weights [below, units] and biases [units]: arrays on the host, or nodes in a graph.
type Dense[T any] struct{ W, B T }

// An MLP is dense layers, from the input up.
type MLP[T any] []Dense[T]

// Flatten returns each layer's weights and biases in turn. [NextDense] and [NextMLP] undo it.
func Flatten[T any](layers ...Dense[T]) (flat []T) {
	for _, layer := range layers {
		flat = append(flat, layer.W, layer.B)
	}
	return flat
}

// NextDense reads one layer from a flat list.
func NextDense[T any](in *flat.List[T]) Dense[T] { return Dense[T]{W: in.Next(), B: in.Next()} }

// NextMLP reads layers until only the given number of entries is left.
func NextMLP[T any](in *flat.List[T], leave int) (layers MLP[T]) {
	for len(*in) > leave {
		layers = append(layers, NextDense(in))
	}
	return layers
}

// Affine returns xW + b.
func Affine(x *Node, layer Dense[*Node]) *Node { return ops.Affine(x, layer.W, layer.B) }

// Forward is an MLP's forward pass, with the activation after every layer.
func (a Activation) Forward(layers MLP[*Node], x *Node) *Node {
	for _, layer := range layers {
		x = a.Apply(Affine(x, layer))
	}
	return x
}

// maxWeights bounds one layer, so that a slip of the finger is an error and not a killed kernel.
const maxWeights = 1 << 28

// CheckWidths requires each hidden layer, between the given ends, to have a sensible width.
func CheckWidths(inputs int, hidden []int, outputs int) error {
	below := inputs
	for l, width := range append(hidden[:len(hidden):len(hidden)], outputs) {
		if err := CheckLayer(l, below, width); err != nil {
			return err
		}
		below = width
	}
	return nil
}

// CheckLayer is CheckWidths for layer l alone.
func CheckLayer(l, below, width int) error {
	if width < 1 {
		return fmt.Errorf("layer %d has %d units: give each at least one", l, width)
	}
	if float64(below)*float64(width) > maxWeights {
		return fmt.Errorf("layer %d would have %d×%d weights: make it or the one below narrower", l, below, width)
	}
	return nil
}

// NewDense returns weights of deviation gain/√inputs, and the biases that make the layer's logits
// zero when each input is at rest.
func NewDense(rng *rand.Rand, inputs, units int, gain, rest float64) Dense[array.Array] {
	w, b := array.Normal(rng, gain/math.Sqrt(float64(inputs)), inputs, units), array.Zeros(units)
	for i := range inputs {
		floats.AddScaled(b.Values, -rest, w.Values[i*units:(i+1)*units])
	}
	return Dense[array.Array]{w, b}
}

// NewHidden returns the start of hidden layer l. The first layer sees standardised inputs, and its
// biases are spread so that each unit starts to bend at a place of its own.
func (a Activation) NewHidden(rng *rand.Rand, l, inputs, units int) Dense[array.Array] {
	if l > 0 {
		return NewDense(rng, inputs, units, a.Gain, a.Rest)
	}
	deviation := a.Spread / math.Sqrt(float64(inputs))
	return Dense[array.Array]{array.Normal(rng, deviation, inputs, units), array.Normal(rng, deviation, units)}
}

// NewMLP returns the start of hidden layers of the given widths, and the width of the last.
func (a Activation) NewMLP(rng *rand.Rand, inputs int, hidden []int) (layers MLP[array.Array], top int) {
	for l, width := range hidden {
		layers, inputs = append(layers, a.NewHidden(rng, l, inputs, width)), width
	}
	return layers, inputs
}

// StartingNoise returns the raw noise parameter at which NoiseVariance is that of each column of y.
func StartingNoise(y array.Array) array.Array {
	_, raw := tabular.Moments(y.Matrix())
	for j, variance := range raw {
		raw[j] = math.Log(max(variance, 1e-8))
	}
	return array.Vector(raw)
}

// NoiseVariance returns floor² + exp(raw) for raw [..., outputs].
func NoiseVariance(floor []float64, raw *Node) *Node {
	return Add(Exp(raw), ops.Row(Square(ops.Constant(raw, array.Vector(floor))), raw))
}

// BinaryDigits expands whole numbers into a new last axis of their bits, the lowest first.
func BinaryDigits(index *Node, bits int) *Node {
	scales := make([]float64, bits)
	for i := range scales {
		scales[i] = 1 / float64(int(1)<<i)
	}
	index = InsertAxes(index, -1)
	shifted := Floor(Mul(index, ops.Row(ConstAsDType(index.Graph(), index.DType(), scales), index)))
	return StopGradient(Sub(shifted, MulScalar(Floor(MulScalar(shifted, 0.5)), 2)))
}
