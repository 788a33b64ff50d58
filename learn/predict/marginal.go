package predict

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
)

// A Marginal is the distribution of one output for one x, from [Mixture.Marginal].
type Marginal struct {
	family Output
	parts  []part
}

// Mean returns E[y], or NaN for tails so heavy that there is none.
func (m Marginal) Mean() (mean float64) {
	for _, p := range m.parts {
		mean += p.weight * p.mean()
	}
	return mean
}

// logTerms returns the logarithm of each component's share of p(y).
func (m Marginal) logTerms(y float64) []float64 {
	terms := make([]float64, len(m.parts))
	for k, p := range m.parts {
		terms[k] = math.Log(p.weight) + p.logProb(y)
	}
	return terms
}

// LogProb returns the logarithm of the density at y or, for a discrete output, of y's probability.
func (m Marginal) LogProb(y float64) float64 { return floats.LogSumExp(m.logTerms(y)) }

// CDF returns the probability of a value no greater than y.
func (m Marginal) CDF(y float64) (total float64) {
	for _, p := range m.parts {
		total += p.weight * p.cdf(y)
	}
	return min(total, 1)
}

// below returns the probability of a value less than y.
func (m Marginal) below(y float64) float64 {
	if m.family.isReal() {
		return m.CDF(y)
	}
	return m.CDF(math.Ceil(y) - 1)
}

// Quantile returns the least y whose CDF is p or more. It is NaN unless p is between 0 and 1.
func (m Marginal) Quantile(p float64) float64 {
	if !(p > 0 && p < 1) {
		return math.NaN()
	}
	low, high := m.parts[0].location, m.parts[0].location
	first := max(m.parts[0].scale, math.SmallestNonzeroFloat32)
	if !m.family.isReal() {
		first = 1
	}
	for step := first; m.CDF(low) >= p; step *= 2 {
		low -= step
	}
	for step := first; m.CDF(high) < p && !math.IsInf(high, 0); step *= 2 {
		high += step
	}
	y := bisect(low, high, func(y float64) bool { return m.CDF(y) >= p })
	if !m.family.isReal() {
		return max(0, math.Round(y))
	}
	return y
}

// bisect returns the place between no and yes where a condition starts to hold.
func bisect(no, yes float64, holds func(float64) bool) float64 {
	for range 48 {
		if middle := (no + yes) / 2; holds(middle) {
			yes = middle
		} else {
			no = middle
		}
	}
	return yes
}

// knots returns ascending values of a real output that cover its mass, and lie so close together
// that the density is simple between any two. There are about five to each scale of the narrowest
// component near by, however many components there are.
func (m Marginal) knots() []float64 {
	type knot struct{ y, spacing float64 }
	reach := 8.0 // scales
	if m.family.Degrees > 0 {
		reach = 1e8
	}
	var all []knot
	for _, p := range m.parts {
		if p.flow != nil {
			for _, u := range p.flow.knots() {
				all = append(all, knot{p.location + u*p.scale, 1e-6 * p.scale})
			}
			continue
		}
		for z, step := 0.0, 0.25; z < reach && p.weight > 1e-12; z, step = z+step, max(0.25, z/4) {
			spacing := 0.7 * step * p.scale
			all = append(all, knot{p.location - z*p.scale, spacing}, knot{p.location + z*p.scale, spacing})
		}
	}
	slices.SortFunc(all, func(a, b knot) int { return cmp.Compare(a.y, b.y) })
	var kept []float64
	for i, k := range all {
		if i == 0 || i == len(all)-1 || k.y-kept[len(kept)-1] >= k.spacing {
			kept = append(kept, k.y)
		}
	}
	return kept
}

// A bin is a run of a discrete output's values, with their probability.
type bin struct {
	Interval
	mass float64
}

// maxBins is how many values of a count are told apart. A wider count is taken in runs of equal length.
const maxBins = 4096

// bins covers a discrete output's mass, in ascending order.
func (m Marginal) bins() (bins []bin) {
	low, high := m.Quantile(1e-9), m.Quantile(1-1e-9)
	width, before := math.Ceil((high-low+1)/maxBins), m.below(low)
	for i := 0.0; low+i*width <= high && i < maxBins; i++ {
		run := Interval{low + i*width, low + (i+1)*width - 1}
		after := m.CDF(run.High)
		bins, before = append(bins, bin{run, after - before}), after
	}
	return bins
}

// CRPS returns the continuous ranked probability score of an outcome y: the integral over t of
// (CDF(t) − [t ≥ y])². It is in y's units, and lower is better.
func (m Marginal) CRPS(y float64) (score float64) {
	var knots []float64
	nodes := 4
	if m.family.isReal() {
		knots = m.knots()
	} else { // The CDF is flat from each value to the next.
		for _, b := range m.bins() {
			knots = append(knots, b.Low, b.High+1)
		}
		nodes = 1
	}
	knots = slices.Compact(slices.Sorted(slices.Values(append(knots, y))))
	miss := func(t float64) float64 {
		if t >= y {
			return math.Pow(1-m.CDF(t), 2)
		}
		return math.Pow(m.CDF(t), 2)
	}
	for i := 1; i < len(knots); i++ {
		score += quad.Fixed(miss, knots[i-1], knots[i], nodes, quad.Legendre{}, 0)
	}
	return score
}
