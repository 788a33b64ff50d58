package dem

import (
	"math"
	"math/rand/v2"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// mcrbm is the mean-covariance RBM: a cRBM, and beside it the mean units of a Gaussian RBM.
//
//	H(v) = H_cRBM(v) − Σⱼ log(1 + exp(Wⱼᵀv + c′ⱼ))
//
// Each mean unit digs a well at σ²Wⱼ/2, which a growing σ would carry out of the chains' reach. So W
// is kept as M = √D σ²W/2. With the √D, a step in each entry of M moves a well as far in any
// number of dimensions.
type mcrbm struct {
	binaryLayer // the covariance units, then the mean units
	covariance  crbm
	meanUnits   int
}

var mcrbmKind = kind{key: "mcrbm", name: "mcRBM", sizes: 3, energy: func(a architecture) energy {
	m := mcrbm{covariance: newCRBM(a), meanUnits: a.Hidden[2]}
	m.z = func(v *g.Node, p nodes) *g.Node {
		return g.Concatenate([]*g.Node{m.covariance.z(v, p), m.meanInputs(v, p)}, 1)
	}
	return m
}}

// meanLayer returns M, [D, mean units], and c′, which follow the cRBM's parameters.
func meanLayer[T any](own []T) layer[T] {
	return layer[T]{weights: own[len(own)-2], biases: own[len(own)-1]}
}

func (m mcrbm) layout() []spec {
	return append(m.covariance.layout(), inLayer(1, m.covariance.dim, m.meanUnits), inLayer(1, m.meanUnits))
}

func (m mcrbm) widths() []int { return []int{m.covariance.units + m.meanUnits} }

// gain is the k in W = kM/σ².
func (m mcrbm) gain() float64 { return 2 / math.Sqrt(float64(m.covariance.dim)) }

func (m mcrbm) meanWeights(p nodes) *g.Node {
	return g.Mul(meanLayer(p.own).weights, g.MulScalar(precision(p), m.gain()))
}

func (m mcrbm) meanInputs(v *g.Node, p nodes) *g.Node {
	return ops.Affine(v, m.meanWeights(p), meanLayer(p.own).biases) // Wᵀv + c′
}

func (m mcrbm) gradient(v, quadratic *g.Node, p nodes) *g.Node {
	slope := m.covariance.gradient(v, quadratic, p)
	if slope == nil {
		return nil
	}
	return g.Sub(slope, ops.TimesT(g.Logistic(m.meanInputs(v, p)), m.meanWeights(p))) // −Σⱼ p(hⱼ = 1 | v) Wⱼ
}

// start has the mean units weak and mostly off.
func (m mcrbm) start(deviation float64, rng *rand.Rand) []array.Array {
	toWells := 2 * deviation * deviation / m.gain() // at the σ of gaussianStart
	return append(m.covariance.start(deviation, rng), filters(rng, 0.1*toWells, deviation, m.covariance.dim, m.meanUnits), array.Full(-2, m.meanUnits))
}

func (m mcrbm) export(p arrays, to *Parameters) {
	m.covariance.export(p, to)
	own := meanLayer(p.own)
	weights := to.addLayer(own.weights, own.biases.Values)
	weights.Scale(m.gain()/(to.Sigma*to.Sigma), weights)
}
