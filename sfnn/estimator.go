package sfnn

import (
	"errors"
	"fmt"
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/ops"
)

// An Estimator is a way to get a gradient through the binary units. All train the same net, and
// all aim at L_M = E log (1/M) Σₘ wₘ, which rises to log p(y|x) as M grows.
type Estimator int

const (
	// EM is the paper's Algorithm 1. Its bias falls as 1/M.
	EM Estimator = iota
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
)

// String returns the estimator's usual name.
func (e Estimator) String() string {
	if e < EM || e > WakeSleep {
		return fmt.Sprintf("Estimator(%d)", int(e))
	}
	return [...]string{"EM", "VIMCO", "straight-through", "Gumbel-softmax", "wake-sleep"}[e]
}

func (e Estimator) check(samples int) error {
	if e < EM || e > WakeSleep {
		return fmt.Errorf("unknown %v: use sfnn.EM, VIMCO, StraightThrough, Gumbel or WakeSleep", e)
	}
	if e == VIMCO && samples < 2 {
		return errors.New("VIMCO judges each sample against the others: set Samples to 2 or more")
	}
	return nil
}

// objective returns a scalar whose gradient is the estimator's, and the estimate of log p(y|x) from
// the same samples. Both are means over the cases.
func (n network) objective(e Estimator, x, y *Node, samples int, rng *ops.Rand) (surrogate, estimate *Node) {
	if n.allUnits() == 0 {
		exact := ReduceAllMean(n.logLikelihood(n.target(y, nil), n.forward(x, nil)))
		return exact, exact
	}
	if e == WakeSleep {
		return n.wakeSleep(x, y, samples, rng)
	}
	choose := fromPrior(rng, samples)
	switch e {
	case StraightThrough:
		choose = straightThrough(choose)
	case Gumbel:
		choose = relaxed(rng, samples, n.Temperature)
	}
	p := n.forward(x, choose)
	likelihood := n.logLikelihood(n.target(y, nil), p) // log p(y|h⁽ᵐ⁾), [cases, M]
	bound := logMeanExp(likelihood)                    // eq. 3
	switch e {
	case EM:
		// Eq. 7, over M: w⁽ᵐ⁾/M = p(y|h⁽ᵐ⁾) / Σ p(y|h⁽ᵐ⁾). The weights are at θ_old, so constant.
		weights := StopGradient(ops.Normalize(likelihood, -1))
		// Eq. 8 and 9: Q = Σₘ w⁽ᵐ⁾/M · [log p(y|h⁽ᵐ⁾) + log p(h⁽ᵐ⁾|x)].
		surrogate = ReduceSum(Mul(weights, Add(likelihood, p.logPrior())), -1)
	case VIMCO:
		credit := StopGradient(Sub(InsertAxes(bound, -1), leaveOneOut(likelihood)))
		surrogate = Add(bound, ReduceSum(Mul(credit, p.logPrior()), -1))
	default: // The gradient flows through the units themselves.
		surrogate = bound
	}
	return ReduceAllMean(surrogate), ReduceAllMean(bound)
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

// straightThrough gives the draws of choose the gradient of their probabilities.
func straightThrough(choose chooser) chooser {
	return func(l int, logits *Node) *Node {
		p := Sigmoid(logits)
		return Add(choose(l, logits), Sub(p, StopGradient(p)))
	}
}

// relaxed draws σ((a + logistic noise)/τ), the two-class Gumbel-softmax. At τ = 0 it is Bernoulli.
func relaxed(rng *ops.Rand, samples int, temperature float64) chooser {
	return func(_ int, logits *Node) *Node {
		u := rng.Uniform(perSample(logits, samples).Shape())
		return Sigmoid(DivScalar(Add(logits, Log(Div(OneMinus(u), u))), temperature))
	}
}
