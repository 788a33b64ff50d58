package sfnn

import (
	"errors"
	"fmt"
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/ops"
)

// An Estimator is a built-in way to get a gradient through the binary units. All train the same
// net. Those that sample aim at L_M = E log (1/M) Σₘ wₘ, which rises to log p(y|x) as M grows.
// Zero means the default.
type Estimator int

const (
	// EM is the paper's Algorithm 1. Its bias falls as 1/M.
	EM Estimator = iota + 1
	// VIMCO (Mnih and Rezende) is the score-function gradient of L_M, with each sample judged
	// against the others. It is unbiased for L_M, and needs two samples or more.
	VIMCO
	// StraightThrough draws binary units but differentiates their probabilities. It is biased.
	StraightThrough
	// Gumbel (Jang, Gu and Poole) trains on smooth stand-ins for the binary units. It is unbiased
	// for that relaxed net, which the binary one approaches as the temperature falls.
	Gumbel
	// WakeSleep is reweighted wake-sleep (Bornschein and Bengio): EM with samples from a
	// recognition network q(h|x, y), trained alongside and later used for evaluation too.
	WakeSleep
	// Exact sums over all 2ⁿ states of n stochastic units, so it has neither bias nor noise. It
	// ignores Samples, and costs what 2ⁿ of them would.
	Exact
	// Variational climbs the evidence lower bound with a recognition network, and differentiates straight
	// through that network's draws, which is biased. One sample a case then trains hundreds of units,
	// where importance weights would teach them about log M nats. It suits pictures.
	Variational
)

// String returns the estimator's usual name.
func (e Estimator) String() string {
	if e < 0 || e > Variational {
		return fmt.Sprintf("Estimator(%d)", int(e))
	}
	return [...]string{"default", "EM", "VIMCO", "straight-through", "Gumbel-softmax", "wake-sleep", "exact", "variational"}[e]
}

// recognises reports whether the estimator trains a recognition network.
func (e Estimator) recognises() bool { return e == WakeSleep || e == Variational }

// Objective makes each built-in estimator a [GradientEstimator], which one of your own may call.
func (e Estimator) Objective(b Batch) (surrogate, estimate *Node) {
	if err := b.net.checkEstimator(e, ops.Dim(b.cases.X, 0), b.Samples); err != nil {
		panic(err) // A custom estimator called this one: Fit checks its own before it builds a graph.
	}
	switch e {
	case VIMCO:
		return vimco(b)
	case StraightThrough:
		return pathwise(b, straightThrough(b))
	case Gumbel:
		return pathwise(b, relaxed(b, b.net.Temperature))
	case WakeSleep:
		return wakeSleep(b)
	case Variational:
		return variational(b)
	case Exact:
		exact := b.net.exactLogLikelihood(b.cases)
		return exact, exact
	}
	return em(b)
}

// checkEstimator requires the net to suit the estimator, and a batch of so many cases to fit in memory.
func (a *architecture) checkEstimator(e Estimator, cases, samples int) (err error) {
	width := a.widest()
	switch {
	case e < EM || e > Variational:
		return fmt.Errorf("unknown %v: use sfnn.EM, VIMCO, StraightThrough, Gumbel, WakeSleep, Exact or Variational", e)
	case e == VIMCO && samples < 2:
		return errors.New("VIMCO judges each sample against the others: set Samples to 2 or more")
	case e == VIMCO:
		width = max(width, samples)
	case e == WakeSleep && a.Recognition == 0:
		return errors.New("the model has no recognition network: fit it with the Estimator WakeSleep")
	case e == Variational && !a.Variational:
		return errors.New("the model lacks the Variational estimator's recognition network: fit it with that Estimator")
	case e == Exact:
		samples, err = a.statesToVisit(true, 0)
	}
	return errors.Join(err, checkMemory(cases, samples, width))
}

// em is the paper's generalised EM.
func em(b Batch) (surrogate, estimate *Node) {
	p := b.Forward(b.Draw)
	bound := logMeanExp(p.LogLikelihood) // eq. 3
	// Eq. 7, the importance weights, over M: w⁽ᵐ⁾/M = p(y|h⁽ᵐ⁾) / Σ p(y|h⁽ᵐ⁾). They are at θ_old, so constant.
	weights := StopGradient(ops.Normalize(p.LogLikelihood, -1))
	// Eq. 8 and 9: Q = Σₘ w⁽ᵐ⁾/M · [log p(y|h⁽ᵐ⁾) + log p(h⁽ᵐ⁾|x)].
	q := ReduceSum(Mul(weights, Add(p.LogLikelihood, p.LogPrior())), -1)
	return ReduceAllMean(q), ReduceAllMean(bound)
}

// vimco has the gradient ∇L + Σₘ (L − L₋ₘ) ∇log p(h⁽ᵐ⁾|x), where L is eq. 3's logarithm.
func vimco(b Batch) (surrogate, estimate *Node) {
	p := b.Forward(b.Draw)
	bound := logMeanExp(p.LogLikelihood)
	credit := StopGradient(Sub(InsertAxes(bound, -1), leaveOneOut(p.LogLikelihood)))
	return ReduceAllMean(Add(bound, ReduceSum(Mul(credit, p.LogPrior()), -1))), ReduceAllMean(bound)
}

// pathwise lets the gradient flow through the units themselves.
func pathwise(b Batch, choose chooser) (surrogate, estimate *Node) {
	bound := logMeanExp(b.Forward(choose).LogLikelihood)
	return ReduceAllMean(bound), ReduceAllMean(bound)
}

// logMeanExp averages weights over the last axis, from their logarithms to its own.
func logMeanExp(logWeights *Node) *Node {
	return AddScalar(ops.LogSumExp(logWeights, -1), -math.Log(float64(ops.Dim(logWeights, -1))))
}

// leaveOneOut returns, for each sample, the bound with that sample's log weight replaced by the
// mean of the others'. It does not depend on the sample, so it is a baseline that adds no bias.
func leaveOneOut(logWeights *Node) *Node {
	cases, m := ops.Dim(logWeights, 0), ops.Dim(logWeights, 1)
	others := DivScalar(Sub(ReduceAndKeep(logWeights, ReduceSum, -1), logWeights), float64(m-1))
	cube := ops.Like(logWeights, cases, m, m)
	own := Equal(Iota(logWeights.Graph(), cube, 1), Iota(logWeights.Graph(), cube, 2))
	return logMeanExp(Where(own, BroadcastToShape(InsertAxes(others, 2), cube), BroadcastToShape(InsertAxes(logWeights, 1), cube)))
}

// straightThrough gives binary draws the gradient of their probabilities.
func straightThrough(b Batch) chooser {
	return func(l int, logits *Node) *Node {
		p := Sigmoid(logits)
		return Add(b.Draw(l, logits), Sub(p, StopGradient(p)))
	}
}

// relaxed draws σ((a + logistic noise)/τ), the two-class Gumbel-softmax. At τ = 0 it is Bernoulli.
func relaxed(b Batch, temperature float64) chooser {
	return func(_ int, logits *Node) *Node {
		u := b.Rand.Uniform(perSample(logits, b.Samples).Shape())
		return Sigmoid(DivScalar(Add(logits, Log(Div(OneMinus(u), u))), temperature))
	}
}
