package compute

import (
	"fmt"
	"hash/crc64"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// maxParamValues is 8 GB of float64 on the host, before the optimiser's copies.
const maxParamValues = 1 << 30

// Params names the parameters to train.
type Params map[string]Param

// A Param says how a matrix of parameters starts: at Start if that is set, and otherwise as
// Rows×Columns draws from N(0, Deviation²). The draws follow from the training's seed and the name.
type Param struct {
	Rows, Columns int
	Deviation     float64
	Start         *mat.Dense

	NoDecay bool // spares it the optimiser's WeightDecay
}

// Weights is the matrix w of a layer MatMul(x, w). It starts with deviation 1/√inputs, which keeps
// the scale of x.
func Weights(inputs, outputs int) Param {
	return Param{Rows: inputs, Columns: outputs, Deviation: 1 / math.Sqrt(float64(inputs))}
}

// Biases is a row of zeros, which Add repeats for each case. Weight decay spares it.
func Biases(outputs int) Param { return Param{Rows: 1, Columns: outputs, NoDecay: true} }

func (ps Params) start(seed uint64) (table, error) {
	values := Values{}
	for name, p := range ps {
		switch {
		case p.Start != nil:
			values[name] = p.Start
		case p.Rows < 1 || p.Columns < 1 || p.Rows > maxParamValues/p.Columns:
			return table{}, fmt.Errorf("parameter %q is %d×%d: give it from 1 to %d values, or a Start", name, p.Rows, p.Columns, maxParamValues)
		case !(p.Deviation >= 0):
			return table{}, fmt.Errorf("parameter %q has the Deviation %v: make it zero or more", name, p.Deviation)
		default:
			rng := rand.New(rand.NewPCG(seed, crc64.Checksum([]byte(name), crc64.MakeTable(crc64.ECMA))))
			values[name] = array.Normal(rng, p.Deviation, p.Rows, p.Columns).Matrix()
		}
	}
	return values.table("parameter")
}
