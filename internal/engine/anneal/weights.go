package anneal

import (
	"math"
	"math/rand/v2"
	"slices"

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
	weights := Weights(logWeights, 1)
	s := Summary{LogMean: floats.LogSumExp(logWeights) - math.Log(n), StdErr: 1, Effective: floats.Sum(weights), Runs: len(logWeights)}
	if n > 1 {
		s.StdErr = stat.StdDev(weights, nil) / s.Effective * math.Sqrt(n)
	}
	return s
}

// TooFew reports whether so few runs carry the weight that LogMean may be far too low.
func (s Summary) TooFew() bool {
	return !(s.Effective >= max(minEffectiveRuns, minEffectiveShare*float64(s.Runs)))
}

// Bennett joins runs in both directions by Bennett's acceptance ratio (1976). The forward weights estimate Z, and the
// reverse ones 1/Z. Its log Z has the least variance, and far less bias than either direction has alone.
func Bennett(forward, reverse []float64) float64 {
	logRatio := math.Log(float64(len(forward)) / float64(len(reverse)))
	low, high := min(floats.Min(forward), -floats.Max(reverse))-20, max(floats.Max(forward), -floats.Min(reverse))+20
	for range 100 {
		logZ, balance := (low+high)/2, 0.0
		for _, w := range forward {
			balance += 1 / (1 + math.Exp(logZ-w+logRatio))
		}
		for _, w := range reverse {
			balance -= 1 / (1 + math.Exp(-logZ-w-logRatio))
		}
		if balance > 0 {
			low = logZ
		} else {
			high = logZ
		}
	}
	return (low + high) / 2
}

// Weights returns weights in proportion to exp(power · logWeights) that add up to their effective number.
func Weights(logWeights []float64, power float64) []float64 {
	weights, peak := make([]float64, len(logWeights)), floats.Max(logWeights)
	for i, w := range logWeights {
		weights[i] = math.Exp(power * (w - peak))
	}
	floats.Scale(floats.Sum(weights)/floats.Dot(weights, weights), weights)
	return weights
}

// Resample returns n runs in a random order, each as often as its weight deserves to within one
// (systematic resampling).
func Resample(logWeights []float64, n int, rng *rand.Rand) []int {
	cumulative := Weights(logWeights, 1)
	floats.CumSum(cumulative, cumulative)
	runs, offset := make([]int, n), rng.Float64()
	for i := range runs {
		run, _ := slices.BinarySearch(cumulative, (float64(i)+offset)/float64(n)*cumulative[len(cumulative)-1])
		runs[i] = min(run, len(cumulative)-1)
	}
	rng.Shuffle(n, func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
	return runs
}
