package tabular

import "math"

// Effects are what each level of a factor adds to an output, under a one-way random-effects model: the levels' effects
// have the variance Between, and a case's noise has the variance Within.
type Effects struct {
	Between float64   `json:"between"`
	Within  float64   `json:"within"`
	Counts  []float64 `json:"counts"` // of each level's cases
	Sums    []float64 `json:"sums"`   // of their residuals
}

// NewEffects estimates both variances by the moments of an analysis of variance. A level or a residual may be NaN.
func NewEffects(levels int, level, residuals []float64) Effects {
	e := Effects{Counts: make([]float64, levels), Sums: make([]float64, levels)}
	var n, total float64
	for i, r := range residuals {
		if e.Add(level[i], r) {
			n, total = n+1, total+r*r
		}
	}
	var seen, between, squares float64
	for k, count := range e.Counts {
		if count > 0 {
			seen, between, squares = seen+1, between+e.Sums[k]*e.Sums[k]/count, squares+count*count
		}
	}
	if e.Within = 1; seen >= 2 && n-seen >= 2 {
		e.Within = max((total-between)/(n-seen), 1e-9)
		e.Between = max(0, (between-(seen-1)*e.Within)/(n-squares/n))
	}
	return e
}

// Emptied returns the same model before it has seen any case.
func (e Effects) Emptied() Effects {
	return Effects{e.Between, e.Within, make([]float64, len(e.Counts)), make([]float64, len(e.Sums))}
}

// Add counts one more case, unless it lacks its level or its residual.
func (e Effects) Add(level, residual float64) bool {
	if math.IsNaN(level + residual) {
		return false
	}
	e.Counts[int(level)]++
	e.Sums[int(level)] += residual
	return true
}

// Posterior returns the mean and variance of a level's effect. The mean is shrunk towards zero, the more so the fewer cases the level
// has. For NaN, or a level with none, they are the prior's.
func (e Effects) Posterior(level float64) (mean, variance float64) {
	if math.IsNaN(level) {
		return 0, e.Between
	}
	variance = e.Between * e.Within / (e.Within + e.Counts[int(level)]*e.Between)
	return variance * e.Sums[int(level)] / e.Within, variance
}
