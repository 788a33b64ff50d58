package logp

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// BernoulliLogit is that of a y of 0 or 1, which is 1 with the probability Sigmoid(logit).
func BernoulliLogit(y, logit any) *Node { return BinomialLogit(y, 1, logit) }

// BinomialLogit is that of y successes, each with the probability Sigmoid(logit).
func BinomialLogit(y, trials, logit any) *Node {
	k, n, l := three(y, trials, logit)
	return within(Sub(logChoose(k, n), Add(Mul(k, ops.Log1pExp(Neg(l))), Mul(Sub(n, k), ops.Log1pExp(l)))), k, Sub(n, k))
}

// Binomial is that of y successes, each with the probability p.
func Binomial(y, trials, p any) *Node {
	k, n, q := three(y, trials, p)
	return within(Add(logChoose(k, n), Add(timesLog(k, q), timesLog(Sub(n, k), OneMinus(q)))), k, Sub(n, k))
}

func logChoose(k, n *Node) *Node {
	return Sub(logGammaRatio(OnePlus(Sub(n, k)), k), compute.LogGamma(OnePlus(k)))
}

// Poisson is that of a count y.
func Poisson(y, mean any) *Node {
	k, m := two(y, mean)
	return within(Sub(Sub(timesLog(k, m), m), compute.LogGamma(OnePlus(k))), k)
}

// NegativeBinomial is that of a count y with the variance mean + mean²/dispersion.
func NegativeBinomial(y, mean, dispersion any) *Node {
	k, m, r := three(y, mean, dispersion)
	ways := Sub(logGammaRatio(r, k), compute.LogGamma(OnePlus(k)))
	return within(Add(ways, Sub(timesLog(k, Div(m, Add(m, r))), Mul(r, Log1p(Div(m, r))))), k)
}

// Categorical is that of classes y, counted from 0, whose probabilities lie along the last axis of p.
func Categorical(y, p any) *Node {
	all := nodes(y, p)
	class, q := two(InsertAxes(all[0], -1), all[1])
	q = Add(q, ZerosLike(class))
	chosen := Equal(Iota(q.Graph(), q.Shape(), q.Rank()-1), BroadcastToShape(class, q.Shape()))
	return total(Log(ReduceSum(Mul(q, ops.Indicator(chosen, q)), -1)))
}
