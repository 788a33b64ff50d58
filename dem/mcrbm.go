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
	covariance crbm
	meanUnits  int
}

var mcrbmKind = kind{key: "mcrbm", name: "mcRBM", sizes: 3,
	energy: func(a architecture) energy { return mcrbm{covariance: newCRBM(a), meanUnits: a.Hidden[2]} }}

type meanCovarianceParams[T any] struct {
	covariance covarianceParams[T]
	wells      T // M, [D, mean units]
	meanBiases T // c′, [mean units]
}

func (p meanCovarianceParams[T]) flatten() []T {
	return append(p.covariance.flatten(), p.wells, p.meanBiases)
}

func unflattenMeanCovariance[T any](flat list[T]) meanCovarianceParams[T] {
	covariance := unflattenCovariance(flat)
	flat.Take(len(covariance.flatten()))
	return meanCovarianceParams[T]{covariance: covariance, wells: flat.Next(), meanBiases: flat.Next()}
}

func (m mcrbm) layout() []spec {
	return meanCovarianceParams[spec]{unflattenCovariance(m.covariance.layout()),
		inLayer(1, m.covariance.dim, m.meanUnits), inLayer(1, m.meanUnits)}.flatten()
}

func (m mcrbm) widths() []int { return []int{m.covariance.units + m.meanUnits} }

// gain is the k in W = kM/σ².
func (m mcrbm) gain() float64 { return 2 / math.Sqrt(float64(m.covariance.dim)) }

func (m mcrbm) meanWeights(p nodes) *g.Node {
	return g.Mul(unflattenMeanCovariance(p.own).wells, g.MulScalar(precision(p), m.gain()))
}

func (m mcrbm) meanInputs(v *g.Node, p nodes) *g.Node {
	return ops.Affine(v, m.meanWeights(p), unflattenMeanCovariance(p.own).meanBiases) // Wᵀv + c′
}

// forwardPass returns the covariance units, then the mean units.
func (m mcrbm) forwardPass(v *g.Node, p nodes) (z, a *g.Node) {
	_, z = covarianceInputs(v, unflattenMeanCovariance(p.own).covariance)
	z = g.Concatenate([]*g.Node{z, m.meanInputs(v, p)}, 1)
	return z, g.Logistic(z)
}

func (m mcrbm) h(v *g.Node, p nodes) *g.Node {
	z, _ := m.forwardPass(v, p)
	return binaryUnits(z)
}

// posterior is p(hᵢ = 1 | v).
func (m mcrbm) posterior(v *g.Node, p nodes) *g.Node {
	_, a := m.forwardPass(v, p)
	return a
}

func (m mcrbm) features(v *g.Node, p nodes) []*g.Node { return []*g.Node{m.posterior(v, p)} }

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
	return meanCovarianceParams[array.Array]{unflattenCovariance(m.covariance.start(deviation, rng)),
		filters(rng, 0.1*toWells, deviation, m.covariance.dim, m.meanUnits), array.Full(-2, m.meanUnits)}.flatten()
}

func (m mcrbm) export(p arrays, to *Parameters) {
	m.covariance.export(p, to)
	own := unflattenMeanCovariance(p.own)
	weights := to.addLayer(own.wells, own.meanBiases.Values)
	weights.Scale(m.gain()/(to.Sigma*to.Sigma), weights)
}
