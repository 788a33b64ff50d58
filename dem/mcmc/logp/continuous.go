package logp

import (
	"fmt"
	"math"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

func normal(x, mean, stdDev *Node) *Node {
	return Sub(MulScalar(AddScalar(Square(Div(Sub(x, mean), stdDev)), ops.Log2Pi), -0.5), Log(stdDev))
}

func cauchy(x, location, scale *Node) *Node {
	return Neg(Add(Log1p(Square(Div(Sub(x, location), scale))), Log(MulScalar(scale, math.Pi))))
}

// Normal is the Gaussian.
func Normal(x, mean, stdDev any) *Node { return total(normal(three(x, mean, stdDev))) }

// HalfNormal is that of |y|, for y ~ N(0, scale²).
func HalfNormal(x, scale any) *Node {
	v, zero, s := three(x, 0, scale)
	return within(AddScalar(normal(v, zero, s), math.Ln2), v)
}

// LogNormal is that of eʸ, for y ~ N(mean, stdDev²).
func LogNormal(x, mean, stdDev any) *Node {
	v, m, s := three(x, mean, stdDev)
	return within(Sub(normal(Log(v), m, s), Log(v)), v)
}

// Cauchy is Student's t with one degree of freedom.
func Cauchy(x, location, scale any) *Node { return total(cauchy(three(x, location, scale))) }

// HalfCauchy is that of |y|, for a Cauchy y about zero.
func HalfCauchy(x, scale any) *Node {
	v, zero, s := three(x, 0, scale)
	return within(AddScalar(cauchy(v, zero, s), math.Ln2), v)
}

// StudentT is Student's t.
func StudentT(x, freedom, location, scale any) *Node {
	all := aligned(x, freedom, location, scale)
	v, ν, m, s := all[0], all[1], all[2], all[3]
	power := MulScalar(OnePlus(ν), 0.5)
	constant := Sub(logGammaRatio(MulScalar(ν, 0.5), scalar(ν, 0.5)), Add(Log(s), MulScalar(Log(MulScalar(ν, math.Pi)), 0.5)))
	return total(Sub(constant, Mul(power, Log1p(Div(Square(Div(Sub(v, m), s)), ν)))))
}

// Laplace is the double exponential.
func Laplace(x, location, scale any) *Node {
	v, m, s := three(x, location, scale)
	return total(Neg(Add(Div(Abs(Sub(v, m)), s), Log(MulScalar(s, 2)))))
}

// Uniform is flat between low and high.
func Uniform(x, low, high any) *Node {
	v, a, b := three(x, low, high)
	return within(Sub(ZerosLike(v), Log(Sub(b, a))), Sub(v, a), Sub(b, v))
}

// Exponential has the mean 1/rate.
func Exponential(x, rate any) *Node {
	v, r := two(x, rate)
	return within(Sub(Log(r), Mul(r, v)), v)
}

// Gamma has the mean shape/rate.
func Gamma(x, shape, rate any) *Node {
	v, a, r := three(x, shape, rate)
	return within(Add(Sub(Mul(a, Log(r)), compute.LogGamma(a)), Sub(timesLog(MinusOne(a), v), Mul(r, v))), v)
}

// InverseGamma is that of 1/y, for a gamma y whose rate is scale.
func InverseGamma(x, shape, scale any) *Node {
	v, a, s := three(x, shape, scale)
	return within(Sub(Sub(Mul(a, Log(s)), compute.LogGamma(a)), Add(Mul(OnePlus(a), Log(v)), Div(s, v))), v)
}

// Beta has the mean alpha/(alpha + beta).
func Beta(x, alpha, beta any) *Node {
	v, a, b := three(x, alpha, beta)
	return within(Add(Sub(logGammaRatio(a, b), compute.LogGamma(b)), Add(timesLog(MinusOne(a), v), timesLog(MinusOne(b), OneMinus(v)))), v, OneMinus(v))
}

// Dirichlet is over the last axis of x, which must add up to 1.
func Dirichlet(x, concentration any) *Node {
	v, a := two(x, concentration)
	a = Add(a, ZerosLike(v))
	return Add(within(Sub(timesLog(MinusOne(a), v), compute.LogGamma(a)), v), total(compute.LogGamma(ReduceSum(a, -1))))
}

// MultivariateNormal is over the last axis of x, and the last two of the covariance.
func MultivariateNormal(x, mean, covariance any) *Node {
	all := nodes(x, mean, covariance)
	if all[2].Rank() == 2 {
		panic(fmt.Errorf("the covariance has the shape %v: give it [n, k, k], or a *mat.Dense", all[2].Shape().Dimensions))
	}
	offset := Sub(two(all[0], all[1]))
	rank := max(offset.Rank(), all[2].Rank()-1)
	l := compute.Cholesky(raised(all[2], rank+1))
	z := compute.SolveLower(l, raised(offset, rank))
	onDiagonal := Equal(Iota(l.Graph(), l.Shape(), rank-1), Iota(l.Graph(), l.Shape(), rank))
	return total(Sub(MulScalar(AddScalar(Square(z), ops.Log2Pi), -0.5), Log(ReduceSum(Mul(l, ops.Indicator(onDiagonal, l)), -1))))
}

// logGammaRatio returns log Γ(a + b) − log Γ(a). Both can be large, so it subtracts them in float64.
func logGammaRatio(a, b *Node) *Node {
	wideA, wideB := ConvertDType(a, dtypes.Float64), ConvertDType(b, dtypes.Float64)
	return ConvertDType(Sub(compute.LogGamma(Add(wideA, wideB)), compute.LogGamma(wideA)), a.DType())
}

func scalar(like *Node, value float64) *Node { return Scalar(like.Graph(), like.DType(), value) }
