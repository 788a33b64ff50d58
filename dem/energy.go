package dem

import (
	"math"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// freeEnergy is eq. 4, F(v) = vᵀv/σ² + H(v) − bᵀv, for cases v of shape [n, D]. A base takes the quadratic's place.
func (a architecture) freeEnergy(v *g.Node, p nodes) *g.Node {
	if a.mixed() {
		return g.Add(baseEnergy(p.base, v), a.net(v, p))
	}
	// vᵀv/σ² − bᵀv = vᵀ(v − 2μ)/σ²
	quadratic := g.Mul(g.ReduceSum(g.Mul(v, g.Sub(v, ops.Row(g.MulScalar(p.centre, 2), v))), 1), precision(p))
	if p.base != nil {
		quadratic = g.Add(quadratic, balanceEnergy(p.base, v))
	}
	return g.Add(quadratic, a.net(v, p))
}

// net is H. With classes it is that of eq. 6, with the label summed out.
func (a architecture) net(v *g.Node, p nodes) *g.Node {
	h := a.energy().h(v, p)
	if a.Contrast != nil {
		h = g.Add(h, a.Contrast.energy(v, p))
	}
	if a.Classes > 0 {
		h = g.Sub(h, ops.LogSumExp(a.logits(v, p), 1)) // −log Σ_y exp(−E(v, y))
	}
	return h
}

// precision is 1/σ².
func precision(p nodes) *g.Node { return g.Exp(g.Neg(p.logVariance)) }

// gradient is ∂F/∂v, the inner loop of every sampler. p must have its transposes.
func (a architecture) gradient(v *g.Node, p nodes) *g.Node {
	if a.mixed() {
		return a.netGradient(v, g.Gradient(g.ReduceAllSum(baseEnergy(p.base, v)), v)[0], p)
	}
	slope := g.Mul(g.Sub(v, ops.Row(p.centre, v)), g.MulScalar(precision(p), 2)) // 2(v − μ)/σ²
	if p.base != nil {
		slope = g.Add(slope, g.Gradient(g.ReduceAllSum(balanceEnergy(p.base, v)), v)[0])
	}
	return a.netGradient(v, slope, p)
}

// netGradient adds ∂H/∂v to the slope of the rest of F.
func (a architecture) netGradient(v, rest *g.Node, p nodes) *g.Node {
	known := rest
	if a.Contrast != nil {
		known = g.Add(rest, a.Contrast.gradient(v, p))
	}
	if closedForm := a.energy().gradient(v, known, p); closedForm != nil {
		return closedForm
	}
	return g.Add(rest, g.Gradient(g.ReduceAllSum(a.net(v, p)), v)[0])
}

// logits is d + Σ_l a_l U_l of eq. 6, [n, classes], whose softmax is p(y | v).
func (a architecture) logits(v *g.Node, p nodes) *g.Node {
	return labelInputs(a.energy().features(v, p), p)
}

func labelInputs(features []*g.Node, p nodes) *g.Node {
	sum := g.Reshape(p.labelBiases, 1, -1)
	for l, a := range features {
		sum = g.Add(sum, ops.Times(a, p.labelWeights[l]))
	}
	return sum
}

// A graphFunc is a function of the cases and the parameters, such as freeEnergy.
type graphFunc = func(v *g.Node, p nodes) *g.Node

// onList gives a graphFunc the form that package mcmc takes.
func (a architecture) onList(build graphFunc) func(v *g.Node, flat []*g.Node) *g.Node {
	return func(v *g.Node, flat []*g.Node) *g.Node { return build(v, unflattenParams(a, flat)) }
}

// gaussianStart returns σ and μ for the Gaussian with that mean and deviation. The paper's vᵀv/σ²
// is a Gaussian of variance σ²/2.
func gaussianStart(mean []float64, deviation float64) arrays {
	return arrays{logVariance: array.Full(math.Log(2 * deviation * deviation)), centre: array.Vector(mean)}
}

// withClasses returns the architecture and parameters with the label terms of eq. 6, at zero.
func (a architecture) withClasses(p arrays, classes int) (architecture, arrays) {
	a.Classes = classes
	blank := unflattenParams(a, zeros(a.layout()))
	p.labelWeights, p.labelBiases = blank.labelWeights, blank.labelBiases
	return a, p
}
