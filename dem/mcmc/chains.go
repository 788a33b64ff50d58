package mcmc

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Chains is the result of [Sample] or [ParallelTempering].
type Chains struct {
	Samples *mat.Dense // the first draw of every chain, then the second, and so on
	Count   int        // of chains

	StepSize    float64 // after adaptation; in whitened coordinates unless the mass is UnitMass
	Acceptance  float64 // the mean probability of acceptance, after warm-up
	Divergences int     // proposals after warm-up that were rejected as not finite, or 1,000 nats off

	// For each dimension; nil with fewer than four draws a chain.
	RHat []float64 // split R-hat, near 1 if the chains agree
	ESS  []float64 // the effective sample size for the mean

	Warnings []string

	// For each dimension, after Vehtari et al. (2021). They hold under heavy tails too.
	RankRHat []float64 // the larger of the R-hats of the normalised ranks and of the folded ones
	BulkESS  []float64 // the effective sample size of the normalised ranks
	TailESS  []float64 // the lesser of those for the 5% and 95% quantiles

	// Of parallel tempering only.
	Ladder     []float64 // each rung's β, from the base's 0 to the target's 1
	Swaps      []float64 // the share of swaps accepted between each rung and the next
	RoundTrips int       // from the base to the target and back, over all chains, after warm-up
}

// Chain returns one chain's draws in order. It panics unless 0 ≤ i < Count.
func (c *Chains) Chain(i int) *mat.Dense {
	if i < 0 || i >= c.Count {
		panic(fmt.Sprintf("mcmc: no chain %d among %d", i, c.Count))
	}
	rows, dim := c.Samples.Dims()
	chain := mat.NewDense(rows/c.Count, dim, nil)
	for draw := range rows / c.Count {
		chain.SetRow(draw, c.Samples.RawRowView(draw*c.Count+i))
	}
	return chain
}

// Trace returns one dimension's draws with a column for each chain, as fig.Trace and fig.Ranks
// take them. Like a slice, it panics on a dimension out of range.
func (c *Chains) Trace(dimension int) *mat.Dense {
	values := mat.Col(nil, dimension, c.Samples)
	return mat.NewDense(len(values)/c.Count, c.Count, values)
}

// String gives the size of the sample, its worst diagnostics and its warnings.
func (c *Chains) String() string {
	if c.Samples == nil {
		return "no chains"
	}
	rows, dim := c.Samples.Dims()
	text := fmt.Sprintf("%d chains of %d draws in %d dimensions, acceptance %.2f", c.Count, rows/c.Count, dim, c.Acceptance)
	if len(c.RankRHat) > 0 {
		text += fmt.Sprintf(", R-hat ≤ %.3f, bulk ESS ≥ %.0f, tail ESS ≥ %.0f", c.worstRHat(), slices.Min(c.BulkESS), slices.Min(c.TailESS))
	}
	if len(c.Ladder) > 0 {
		text += fmt.Sprintf(", %d round trips", c.RoundTrips)
	}
	return withWarnings(text+withDivergences(c.Divergences), c.Warnings)
}

func (c *Chains) worstRHat() float64 { return slices.Max(slices.Concat(c.RHat, c.RankRHat)) }

func withDivergences(count int) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(", %d divergences", count)
}

func withWarnings(text string, warnings []string) string {
	for _, warning := range warnings {
		text += "\nWarning: " + warning + "."
	}
	return text
}
