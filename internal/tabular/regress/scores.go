package regress

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// This file is the frame of a lone Gaussian output on the host, for the linear model.

// ExtraVariance returns the doubt about case i that does not come from the model's own noise.
func (c Cases) ExtraVariance(i int) float64 { return *c.frameAt(i, extraVariance, 0) }

// Widen is Frame.Widen for case i.
func (c Cases) Widen(i int, variance float64) float64 {
	return (variance + c.ExtraVariance(i)) * *c.frameAt(i, inflation, 0)
}

// Information returns XᵀWX, where W is one over each case's variance. gram is XᵀX. It bounds the curvature of the
// log-likelihood, however the output is cut off or rounded.
func (c Cases) Information(x *mat.Dense, gram *mat.SymDense, variance float64) *mat.SymDense {
	var information mat.SymDense
	weighted := x
	for i := range c.Len() {
		if extra := c.ExtraVariance(i); extra > 0 {
			if weighted == x {
				weighted = mat.DenseCopyOf(x)
			}
			floats.Scale(math.Sqrt(variance/(variance+extra)), weighted.RawRowView(i))
		}
	}
	if weighted == x {
		information.ScaleSym(1/variance, gram)
	} else {
		information.SymOuterK(1/variance, weighted.T())
	}
	return &information
}

// GaussianScores returns the slopes of case i's log-likelihood: in the mean, and twice that in the logarithm of its whole variance.
// Each is a moment of the standard variable z over y's cell, less the same over the window.
func (c Cases) GaussianScores(s Coding, i int, mean, variance float64) (ofMean, ofVariance float64) {
	deviation := math.Sqrt(variance + c.ExtraVariance(i))
	z := func(block int) float64 { return (*c.frameAt(i, block, 0) - mean) / deviation }
	lower, upper, low, high := z(cellLower), z(cellUpper), z(windowLow), z(windowHigh)
	if turn := high - low; s.warp(0).Support.Circular {
		shift := turn * math.Round((lower+upper)/2/turn)
		lower, upper, low, high = lower-shift, upper-shift, -turn/2, turn/2
	}
	first, second := normalMoments(lower, upper)
	firstOfAll, secondOfAll := normalMoments(low, high)
	return (first - firstOfAll) / deviation, second - secondOfAll
}

// normalMoments returns E[z] and E[z²] for a standard normal between a and b.
func normalMoments(a, b float64) (first, second float64) {
	if a < -9 && b > 9 {
		return 0, 1
	} else if a+b > 0 {
		first, second = normalMoments(-b, -a)
		return -first, second
	}
	mass := (math.Erfc(-b/math.Sqrt2) - math.Erfc(-a/math.Sqrt2)) * math.Sqrt(math.Pi/2)
	if b-a < 1e-6 || mass < 1e-290 {
		return b, b * b
	}
	atA, atB := math.Exp(-a*a/2)/mass, math.Exp(-b*b/2)/mass
	return atA - atB, 1 + a*atA - b*atB
}
