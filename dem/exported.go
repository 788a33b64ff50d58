package dem

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// Parameters is a copy of what a model has learned.
type Parameters struct {
	Sigma float64   // σ of eq. 4, whose vᵀv/σ² is a Gaussian of variance σ²/2
	B     []float64 // b of eq. 4

	// Weights[l] has a row for each unit of layer l+1, so the rows of Weights[0] are filters.
	// A CRBM has C (with nil biases) and P; an MCRBM has its mean units after those. A Conv has a
	// row for each channel, which is a 3×3 picture. Layers stacked on a custom energy start at 0.
	Weights []*mat.Dense
	Biases  [][]float64
	Alpha   []float64 // a SPoT's exponents
	Readout []float64 // the u of an MLP, a Conv or a Normalized

	Custom []*mat.Dense // in the order of Custom.Params, then of each Next's

	// With a [Mixture], F(v) = H(v) − log Σ exp(LogWeight) N(v) over these, and Sigma and B are not part of it.
	// A Balanced model has eq. 4 less log Σ exp(LogWeight) r(v), where r is a component's responsibility. The components
	// of one cluster share their LogWeight.
	Components []Component
	Balanced   bool

	// A stored model with a term G(ℓ) for contrast has these slopes of it at these values of ℓ.
	Knots, Slopes []float64

	// If the model standardises its data, eq. 4 holds for (v − Mean)/Scale, and FreeEnergy adds
	// Σ log Scale to it. Otherwise both are nil.
	Mean, Scale []float64
}

// A Component is one Gaussian of a model's base.
type Component struct {
	Share     float64 // of the data, and so of the model's mass
	LogWeight float64
	Mean      []float64
	Root      *mat.Dense // its covariance is RootᵀRoot; past 256 dimensions, one row of standard deviations
}

// Parameters returns a copy of the parameters of eq. 4.
func (m *Model) Parameters() Parameters {
	if m.empty() {
		return Parameters{}
	}
	p := Parameters{Sigma: math.Exp(m.params.logVariance.Values[0] / 2), B: slices.Clone(m.params.centre.Values)}
	floats.Scale(2/(p.Sigma*p.Sigma), p.B) // b = 2μ/σ²
	p.Mean, p.Scale = slices.Clone(m.units.Mean), slices.Clone(m.units.Scale)
	if c := m.arch.Contrast; c != nil {
		p.Knots, p.Slopes = floats.Span(make([]float64, knots), c.Lowest, c.Highest), slices.Clone(m.params.contrastSlopes.Values)
	}
	if b := m.params.base; b != nil {
		for k, c := range gaussians(b) {
			if p.Balanced = m.arch.Balanced; p.Balanced {
				c.LogWeight -= b.mixture.LogWeights.Values[k]
			}
			p.Components = append(p.Components, Component{b.shares.Values[k], c.LogWeight, c.Mean, c.Root})
		}
	}
	m.arch.energy().export(m.params, &p)
	return p
}

// addLayer appends copies of the biases and of the weights, [inputs, units], which it returns.
func (p *Parameters) addLayer(weights array.Array, biases []float64) *mat.Dense {
	rows := mat.DenseCopyOf(weights.Matrix().T())
	p.Weights, p.Biases = append(p.Weights, rows), append(p.Biases, slices.Clone(biases))
	return rows
}
