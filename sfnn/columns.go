package sfnn

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/tabular"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
)

// columns is the output for a table: any mixture of real, binary, category and count columns, as
// regress.Head defines them. The readout is each column's μ and then, if the noise varies, what
// each adds to its shared log variance.
type columns struct {
	coding  regress.Coding
	degrees float64
	varying bool
}

func (a *architecture) hasColumnFamilies() bool {
	return a.VaryingNoise || len(a.Coding.Discrete) > 0 || a.Coding.Framed()
}

// Standardized is true since the coding already leaves the discrete columns alone.
func (columns) Standardized() bool { return true }

func (d columns) Start(y *mat.Dense) OutputStart {
	y = regress.HeadUnits(d.coding.Discrete, array.FromMatrix(y)).Matrix()
	start := additive{}.Start(y)
	floats.AddConst(headStart/2.0/float64(len(start.Shared)), start.Shared) // With all of it, an early stop would be overconfident.
	start.Readout, _ = tabular.Moments(y)
	if d.varying {
		start.Readout = append(start.Readout, make([]float64, len(start.Shared))...)
	}
	return start
}

func (d columns) head(given Given) regress.Head {
	outputs, readout := d.coding.Outputs(), given.Readout()
	raw := ops.Row(given.Shared(), readout)
	if d.varying {
		raw = regress.CapLogVariance(Add(raw, ops.Columns(readout, outputs, 2*outputs)))
	}
	return regress.Head{Coding: d.coding, Degrees: d.degrees, Location: ops.Columns(readout, 0, outputs), Variance: regress.NoiseVariance(d.coding.Floor, raw), Frame: given.frame}
}

func (d columns) LogProb(y *Node, given Given) *Node { return d.head(given).LogProb(y) }

func (d columns) Mean(given Given) *Node { return d.head(given).Mean() }

func (d columns) Rand(given Given, rng *compute.Rand) *Node { return d.head(given).Rand(rng) }

// separateStates triples the starting weights out of the stochastic units, about their midpoint. Noise
// that varies can widen faster than the states' means part, and with a closer start about one seed in six
// keeps a single broad mode for good.
func (a *architecture) separateStates(p parameters[array.Array]) {
	const factor = 3
	for l, stochastic := range a.Stochastic {
		above := p.layers[l+1]
		for i := 0; i < stochastic && !a.isCustom(l+1); i++ {
			weights := above.W.Matrix().RawRowView(i)
			floats.AddScaled(above.B.Values, -0.5*(factor-1), weights)
			floats.Scale(factor, weights)
		}
	}
}
