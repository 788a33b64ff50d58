// Package doubt finds what in a table would make a continuous density of its rows mislead. It does
// not link GoMLX.
package doubt

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/tabular/moments"
	"github.com/manymodes/manymodes/learn"
)

const (
	rounding   = 1e-10 // a deviation this small beside the mean is rounding, as of 0.1 + 0.2 beside 0.3
	minRows    = 20    // with fewer, ties and gaps say nothing
	sampleRows = 2000  // enough to show ties and the usual spread
	wildRatio  = 10    // of a column's deviation to that of its central values
	tiedShare  = 0.2   // of a column at one value
	maxLevels  = 50    // of a column that is taken for counts or categories
	flatness   = 1e-6  // the share of a column's variance that the others leave unexplained
	maxColumns = 512   // past which the search for dependent columns would be slow
)

// A Table is data with its columns measured.
type Table struct {
	Mean, Deviation []float64
	sample          *mat.Dense
}

// Measure reads finite data, one case a row.
func Measure(data *mat.Dense) Table {
	mean, variance := moments.Columns(data)
	t := Table{Mean: mean, sample: data}
	for _, v := range variance {
		t.Deviation = append(t.Deviation, math.Sqrt(v))
	}
	if rows, _ := data.Dims(); rows > sampleRows {
		t.sample = learn.Rows(data, rand.New(rand.NewPCG(0, 0)).Perm(rows)[:sampleRows]...)
	}
	return t
}

// Constant reports whether a column varies by no more than rounding.
func (t Table) Constant(column int) bool {
	return t.Deviation[column] <= rounding*math.Abs(t.Mean[column])
}

// HasDensity refuses a table with a column that no density can describe.
func (t Table) HasDensity() error {
	for j, deviation := range t.Deviation {
		switch {
		case math.IsInf(deviation, 0) || math.IsNaN(deviation):
			return fmt.Errorf("the variance of column %d of the data (counted from 0) overflows: divide it by a constant", j)
		case t.Constant(j):
			return fmt.Errorf("column %d of the data (counted from 0) never varies but by rounding, so it has no density: drop it, or whiten the data", j)
		}
	}
	return nil
}

// Wild warns of the columns whose scale is set by a few values.
func (t Table) Wild() []string {
	return t.each(func(j int, sorted []float64) string {
		trim := max(1, len(sorted)/100)
		usual := stat.StdDev(sorted[trim:len(sorted)-trim], nil)
		if !(usual > rounding*t.Deviation[j] && t.Deviation[j] > wildRatio*usual) || t.Constant(j) {
			return ""
		}
		return fmt.Sprintf("has a few wild values, which raise its deviation from %.3g to %.3g and so blur all the others: "+
			"drop those rows, or take logarithms", usual, t.Deviation[j])
	})
}

// Discrete warns of the columns on which a density can gain without limit, by narrow spikes.
func (t Table) Discrete() []string {
	const harm = ", so spikes can raise its density without limit: add noise as wide as its steps, or predict it with an SFNN's "
	return t.each(func(_ int, sorted []float64) string {
		levels, commonest, count := runs(sorted)
		switch share := float64(count) / float64(len(sorted)); {
		case levels == 2:
			return "has only two values" + harm + "binary output"
		case levels <= min(maxLevels, len(sorted)/4):
			return fmt.Sprintf("has only %d values%scount or categorical output", levels, harm)
		case share >= tiedShare:
			return fmt.Sprintf("is %.4g in %.0f%% of the rows, so a spike can raise its density without limit: "+
				"predict whether it is %.4[1]g with an SFNN's binary output, and fit the other rows", commonest, 100*share)
		}
		return ""
	})
}

// runs counts the distinct values of a sorted list, and finds the commonest.
func runs(sorted []float64) (levels int, commonest float64, count int) {
	for start, end := 0, 0; start < len(sorted); start, levels = end, levels+1 {
		for end < len(sorted) && sorted[end]-sorted[start] <= 1e-14*math.Abs(sorted[start]) {
			end++
		}
		if end-start > count {
			commonest, count = sorted[start]+0, end-start // Adding 0 turns −0 into 0.
		}
	}
	return levels, commonest, count
}

// each words the first column's fault in full, and lists the other columns that have one.
func (t Table) each(fault func(column int, sorted []float64) string) (warnings []string) {
	if rows, _ := t.sample.Dims(); rows < minRows {
		return nil
	}
	var others []int
	for j := range t.Mean {
		switch text := fault(j, slices.Sorted(slices.Values(mat.Col(nil, j, t.sample)))); {
		case text == "":
		case warnings == nil:
			warnings = []string{fmt.Sprintf("column %d of the data (counted from 0) %s", j, text)}
		default:
			others = append(others, j)
		}
	}
	if len(others) > 10 {
		warnings[0] += fmt.Sprintf("; %d more columns are like it", len(others))
	} else if len(others) > 0 {
		warnings[0] += fmt.Sprintf("; see also columns %v", others)
	}
	return warnings
}

// Dependent warns of the first column that is a linear function of those before it.
func (t Table) Dependent() []string {
	rows, columns := t.sample.Dims()
	if columns > maxColumns || rows <= columns+1 {
		return nil
	}
	var standard mat.Dense
	standard.Apply(func(_, j int, v float64) float64 { return (v - t.Mean[j]) / t.Deviation[j] }, t.sample)
	means, variances := moments.Columns(&standard)
	standard.Apply(func(_, j int, v float64) float64 { return v - means[j] }, &standard)
	var qr mat.QR
	var r mat.Dense
	qr.Factorize(&standard)
	qr.RTo(&r)
	for j, variance := range variances {
		if unexplained := r.At(j, j) * r.At(j, j) / float64(rows); unexplained < flatness*variance {
			return []string{fmt.Sprintf("column %d of the data (counted from 0) is a linear function of those before it, or nearly so, "+
				"and a density can then rise without limit: drop it, or whiten to fewer components", j)}
		}
	}
	return nil
}
