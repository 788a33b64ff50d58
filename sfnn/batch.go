package sfnn

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
)

// A GradientEstimator gets a gradient through the binary units. Each [Estimator] is one, and
// [Custom] takes another.
type GradientEstimator interface {
	// Objective returns two scalars, each a mean over the cases. Training climbs the gradient of
	// surrogate, and its curve shows estimate, which should be near log p(y|x).
	Objective(b Batch) (surrogate, estimate *Node)
}

// A Batch is the cases of one update, with the net that is to learn from them.
type Batch struct {
	Samples int // M, from Config.Samples
	Rand    *compute.Rand

	net   network
	cases regress.Batch
	masks *Node // a row of Config.Masks for each case; nil if there are none
}

// A Pass is one forward pass of a [Batch].
type Pass struct {
	// LogLikelihood is log p(y|h, x), as [cases, samples].
	LogLikelihood *Node
	// For each layer that has stochastic units, from the lowest: their values and their logits.
	States, Logits []*Node
}

// LogPrior returns log p(h|x), as [cases, samples].
func (p Pass) LogPrior() *Node { return logBernoulli(p.States, p.Logits) }

// Forward runs the net, and may be called any number of times. For each layer with stochastic
// units it passes choose the layer's number and those units' logits, [cases, samples, units].
// choose returns their values, likewise. The lowest such layer's logits have one sample, and choose
// sets the number for the rest of the pass.
func (b Batch) Forward(choose func(layer int, logits *Node) *Node) Pass {
	samples := 0
	p := b.net.forward(b.cases.X, func(l int, logits *Node) *Node {
		h := choose(l, logits)
		if samples == 0 && h != nil && h.Rank() == logits.Rank() {
			samples = ops.Dim(h, 1)
		}
		return shaped("the function given to Batch.Forward", h, logits, ops.Dim(logits, 0), max(samples, 1), ops.Dim(logits, 2))
	})
	return Pass{LogLikelihood: b.net.logLikelihood(b.net.target(b.cases), p), States: p.states, Logits: p.logits}
}

// Draw is the usual argument of Forward. It draws M samples of h ~ p(h|x), through which no
// gradient flows.
func (b Batch) Draw(layer int, logits *Node) *Node {
	return fromPrior(b.Rand, b.Samples)(layer, logits)
}

// objective is the estimator's, unless the net has no stochastic unit and needs none.
func (n network) objective(e GradientEstimator, cases regress.Batch, masks *Node, samples int, rng *ops.Rand) (surrogate, estimate *Node) {
	if n.allUnits() == 0 {
		exact := ReduceAllMean(n.logLikelihood(n.target(cases), n.forward(cases.X, nil)))
		return exact, exact
	}
	surrogate, estimate = e.Objective(Batch{Samples: samples, Rand: rng, net: n, cases: cases, masks: masks})
	return shaped("the estimator's Objective", surrogate, cases.X), shaped("the estimator's Objective", estimate, cases.X)
}

// chooseEstimator returns the custom estimator if there is one, and otherwise the built-in one.
func chooseEstimator(builtIn Estimator, custom GradientEstimator) GradientEstimator {
	if custom != nil {
		return custom
	}
	return builtIn
}
