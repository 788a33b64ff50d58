package mcmc

import (
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/engine/parallel"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	minDraws      = 4
	maxRHat       = 1.01 // Vehtari et al. (2021)
	minAcceptance = 0.2
)

// diagnose measures the chains, and adds their warnings.
func (c *Chains) diagnose(proposals int, jumping bool) {
	warn := func(format string, args ...any) { c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...)) }
	if c.Acceptance < minAcceptance {
		warn("only %.0f%% of proposals were accepted: lower the step size, or warm up for longer", 100*c.Acceptance)
	}
	c.Warnings = append(c.Warnings, divergenceWarnings(c.Divergences, proposals, jumping)...)
	if c.measure(); c.RHat != nil && c.worstRHat() > maxRHat {
		warn("split R-hat reaches %.3f, so the chains disagree: draw for longer, or suspect separate modes", c.worstRHat())
	}
}

// measure fills in the R-hats and the effective sample sizes.
func (c *Chains) measure() {
	rows, dim := c.Samples.Dims()
	if rows/c.Count < minDraws {
		return
	}
	length := rows / c.Count / 2
	scores := normalScores(2 * c.Count * length)
	for _, field := range []*[]float64{&c.RHat, &c.ESS, &c.RankRHat, &c.BulkESS, &c.TailESS} {
		*field = make([]float64, dim)
	}
	parallel.For(dim, func(d int) { c.diagnoseDimension(d, length, scores) })
}

// divergenceWarnings lets chains that jump between components have one divergence in a hundred, since a chain that is
// now and then in an ill-fitting one soon moves in another.
func divergenceWarnings(divergences, proposals int, jumping bool) []string {
	if divergences == 0 || (jumping && 100*divergences < proposals) {
		return nil
	}
	return []string{fmt.Sprintf("%d of %d proposals diverged and were rejected: part of the density may be out of reach at this step size", divergences, proposals)}
}

// diagnoseDimension splits each chain into two halves of the given length.
func (c *Chains) diagnoseDimension(d, length int, scores []float64) {
	values, trace := make([]float64, 0, len(scores)), mat.Col(nil, d, c.Samples)
	for half := range 2 * c.Count {
		for t := range length {
			values = append(values, trace[(half%2*length+t)*c.Count+half/2])
		}
	}
	mixingOf := func(values []float64) (rHat, ess float64) {
		return mixing(slices.Collect(slices.Chunk(values, length)))
	}
	ranked, sorted := normalRanks(values, scores)
	mapped := func(f func(float64) float64) []float64 {
		out := make([]float64, len(values))
		for i, v := range values {
			out[i] = f(v)
		}
		return out
	}
	middle := sorted[len(sorted)/2]
	folded, _ := normalRanks(mapped(func(v float64) float64 { return math.Abs(v - middle) }), scores)
	foldedRHat, _ := mixingOf(folded)
	c.RankRHat[d], c.BulkESS[d] = mixingOf(ranked)
	if !math.IsInf(foldedRHat, 0) { // Two values, as in a binary unit, may fold into one.
		c.RankRHat[d] = max(c.RankRHat[d], foldedRHat)
	}
	c.TailESS[d] = math.Inf(1)
	for _, p := range []float64{0.05, 0.95} {
		quantile := sorted[int(p*float64(len(sorted)))]
		_, ess := mixingOf(mapped(func(v float64) float64 {
			if v <= quantile == (p < 0.5) {
				return 1
			}
			return 0
		}))
		c.TailESS[d] = min(c.TailESS[d], ess)
	}
	c.RHat[d], c.ESS[d] = mixingOf(values)
}

// normalScores returns Φ⁻¹((r − ⅜)/(n + ¼)) for the ranks r = 1, …, n.
func normalScores(n int) []float64 {
	scores := make([]float64, n)
	for r := range scores {
		scores[r] = distuv.UnitNormal.Quantile((float64(r) + 0.625) / (float64(n) + 0.25))
	}
	return scores
}

// normalRanks replaces each value by the score of its rank. Ties share the middle one.
func normalRanks(values, scores []float64) (ranked, sorted []float64) {
	// Samples come from float32, so a value and its place fit in one integer, which sorts far faster.
	keys := make([]int64, len(values))
	for i, v := range values {
		bits := int32(math.Float32bits(float32(v)))
		keys[i] = int64(bits^(bits>>31&math.MaxInt32))<<32 | int64(i)
	}
	slices.Sort(keys)
	ranked, sorted = make([]float64, len(values)), make([]float64, len(values))
	for r, key := range keys {
		sorted[r] = values[uint32(key)]
	}
	for from, to := 0, 0; from < len(sorted); from = to {
		for to < len(sorted) && keys[to]>>32 == keys[from]>>32 {
			to++
		}
		for _, key := range keys[from:to] {
			ranked[uint32(key)] = (scores[(from+to-1)/2] + scores[(from+to)/2]) / 2
		}
	}
	return ranked, sorted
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
