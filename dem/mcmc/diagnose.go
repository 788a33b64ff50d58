package mcmc

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	minDraws      = 4
	maxRHat       = 1.1
	minAcceptance = 0.2
)

// diagnose fills in RHat, ESS and the warnings.
func (c *Chains) diagnose(proposals int) {
	warn := func(format string, args ...any) { c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...)) }
	if c.Acceptance < minAcceptance {
		warn("only %.0f%% of proposals were accepted: lower the step size, or warm up for longer", 100*c.Acceptance)
	}
	if c.Divergences > 0 {
		warn("%d of %d proposals diverged and were rejected: part of the density may be out of reach at this step size", c.Divergences, proposals)
	}
	rows, dim := c.Samples.Dims()
	draws := rows / c.Count
	if draws < minDraws {
		return
	}
	halves := make([][]float64, 2*c.Count)
	for i := range halves {
		halves[i] = make([]float64, draws/2)
	}
	for d := range dim {
		for i, half := range halves {
			for t := range half {
				half[t] = c.Samples.At((i%2*len(half)+t)*c.Count+i/2, d)
			}
		}
		rHat, ess := mixing(halves)
		c.RHat, c.ESS = append(c.RHat, rHat), append(c.ESS, ess)
	}
	if worst := slices.Max(c.RHat); worst > maxRHat {
		warn("split R-hat reaches %.2f, so the chains disagree: draw for longer, or suspect separate modes", worst)
	}
}

// mixing returns R-hat and the effective sample size of equally long series, which it centres.
// The sum of autocorrelations is cut by Geyer's initial monotone sequence.
func mixing(series [][]float64) (rHat, ess float64) {
	m, n := float64(len(series)), len(series[0])
	means := make([]float64, len(series))
	for i, s := range series {
		means[i] = stat.Mean(s, nil)
		floats.AddConst(-means[i], s)
	}
	autocovariance := func(lag int) (sum float64) {
		for _, s := range series {
			sum += floats.Dot(s[:n-lag], s[lag:])
		}
		return sum / (m * float64(n))
	}
	within := autocovariance(0) * float64(n) / float64(n-1)
	if within == 0 {
		return math.Inf(1), 0 // No chain has moved.
	}
	pooled := autocovariance(0) + stat.Variance(means, nil)
	correlation := func(lag int) float64 {
		if lag == 0 {
			return 1
		}
		return 1 - (within-autocovariance(lag))/pooled
	}
	time, last := -1.0, math.Inf(1)
	for lag := 0; lag+1 < n; lag += 2 {
		if last = min(last, correlation(lag)+correlation(lag+1)); last <= 0 {
			break
		}
		time += 2 * last
	}
	total := m * float64(n)
	return math.Sqrt(pooled / within), total / max(time, 1/math.Log10(max(total, 10)))
}
