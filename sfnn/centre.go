package sfnn

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// Config.Centred changes only the coordinates in which a net is trained. A dense layer that sees
// 2h − 1 through W and b equals one that sees h through 2W and b − ΣW, and a Model keeps the latter.

// centres reports whether layer l's stochastic units are passed on as 2h − 1.
func (a *architecture) centres(l int) bool { return a.centred && !a.isCustom(l+1) }

// toCentred returns the parameters that give the same net when its units are centred.
func (a *architecture) toCentred(flat []array.Array) []array.Array { return a.rescaled(flat, 0.5, 0.5) }

// fromCentred undoes toCentred.
func (a *architecture) fromCentred(flat []array.Array) []array.Array { return a.rescaled(flat, 2, -1) }

// rescaled adds shift times each centred unit's outgoing weights to the biases, and then scales those weights.
func (a *architecture) rescaled(flat []array.Array, scale, shift float64) []array.Array {
	p := unflatten(a, slices.Clone(flat))
	for l, stochastic := range a.Stochastic {
		if above := &p.layers[l+1]; a.centres(l) {
			above.W, above.B = above.W.Clone(), above.B.Clone()
			for unit := range stochastic {
				weights := above.W.Matrix().RawRowView(unit)
				floats.AddScaled(above.B.Values, shift, weights)
				floats.Scale(scale, weights)
			}
		}
	}
	return flatten(a, p)
}
