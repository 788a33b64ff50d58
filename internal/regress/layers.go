package regress

import (
	"fmt"
	"math"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/ops"
)

// maxWeights bounds one layer, so that a slip of the finger is an error and not a killed kernel.
const maxWeights = 1 << 28

// CheckWidths requires each hidden layer, between the given ends, to have a sensible width.
func CheckWidths(inputs int, hidden []int, outputs int) error {
	below := inputs
	for l, width := range append(hidden[:len(hidden):len(hidden)], outputs) {
		if width < 1 {
			return fmt.Errorf("layer %d has %d units: give each at least one", l, width)
		}
		if float64(below)*float64(width) > maxWeights {
			return fmt.Errorf("layer %d would have %d×%d weights: make it or the one below narrower", l, below, width)
		}
		below = width
	}
	return nil
}

// InputLayer returns weights and biases for standardised inputs, spread widely enough that each
// unit starts to bend at a place of its own.
func InputLayer(rng *rand.Rand, inputs, units int) []array.Array {
	deviation := 2 / math.Sqrt(float64(inputs))
	return []array.Array{array.Normal(rng, deviation, inputs, units), array.Normal(rng, deviation, units)}
}

// Layer returns weights of deviation gain/√inputs, and the biases that make the layer's output zero
// when each input is at rest.
func Layer(rng *rand.Rand, inputs, units int, gain, rest float64) []array.Array {
	w, b := array.Normal(rng, gain/math.Sqrt(float64(inputs)), inputs, units), array.Zeros(units)
	for i := range inputs {
		floats.AddScaled(b.Values, -rest, w.Values[i*units:(i+1)*units])
	}
	return []array.Array{w, b}
}

// MLP returns the parameters of a net of tanh units, a weight matrix and a bias for each layer.
func MLP(rng *rand.Rand, inputs int, hidden []int) (params []array.Array, top int) {
	for l, width := range hidden {
		if l == 0 {
			params = InputLayer(rng, inputs, width)
		} else {
			params = append(params, Layer(rng, inputs, width, 1, 0)...)
		}
		inputs = width
	}
	return params, inputs
}

// Through passes x through an MLP's layers.
func Through(params []*Node, x *Node) *Node {
	for ; len(params) > 0; params = params[2:] {
		x = Tanh(ops.Affine(x, params[0], params[1]))
	}
	return x
}

// StartingNoise returns the raw noise parameter at which Variance is that of each column of y.
func StartingNoise(y array.Array) array.Array {
	raw := array.Zeros(y.Dims[1])
	for j := range raw.Values {
		raw.Values[j] = math.Log(max(stat.PopVariance(mat.Col(nil, j, y.Matrix()), nil), 1e-8))
	}
	return raw
}

// Variance returns floor² + exp(raw) for raw [..., outputs].
func (s Scaler) Variance(raw *Node) *Node {
	return Add(Exp(raw), ops.Row(Square(ops.Constant(raw, array.Vector(s.Floor))), raw))
}
