// Package importance summarises importance weights, such as those of AIS runs.
package importance

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// An estimate that rests on fewer effective runs than either of these is not to be trusted.
const (
	minEffectiveRuns  = 10
	minEffectiveShare = 0.05
)

// A Summary describes the mean of some weights.
type Summary struct {
	LogMean   float64
	StdErr    float64 // of LogMean: the mean's standard error over the mean
	Effective float64 // the effective number of runs, (Σw)² / Σw²
	Runs      int
}

// Summarise takes the logarithms of one or more weights.
func Summarise(logWeights []float64) Summary {
	n := float64(len(logWeights))
	s := Summary{LogMean: floats.LogSumExp(logWeights) - math.Log(n), StdErr: 1, Runs: len(logWeights)}
	weights := make([]float64, len(logWeights))
	for i, w := range logWeights {
		weights[i] = math.Exp(w - s.LogMean)
	}
	s.Effective = math.Pow(floats.Sum(weights), 2) / floats.Dot(weights, weights)
	if n > 1 {
		s.StdErr = stat.StdDev(weights, nil) / math.Sqrt(n)
	}
	return s
}

// TooFew reports whether so few runs carry the weight that LogMean may be far too low.
func (s Summary) TooFew() bool {
	return !(s.Effective >= max(minEffectiveRuns, minEffectiveShare*float64(s.Runs)))
}
