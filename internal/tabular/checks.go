package tabular

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/learn"
)

const (
	sampleRows   = 2000 // enough to show ties, relations and the usual spread
	outlierRatio = 2    // of a standard deviation to that without the furthest hundredth of the values
	tieShare     = 0.1  // of the cases, at one value
	fewValues    = 100  // distinct, in a column that is taken to lie on a grid
	flatness     = 1e-3 // the share of a column's standard deviation that the others leave unexplained
	mostRelated  = 512  // columns, past which the search for a linear relation would be slow

	// Spikes is in each warning of values on which a density has no maximum.
	Spikes = "so a density can gain without limit from spikes: "
)

// A Table is some columns to check. NaN is a missing value. Each check returns at most one warning.
type Table struct {
	values, sample *mat.Dense
	name           func(column int) string
}

// NewTable takes the columns' names for messages. One whose name is "" is not judged. If name is nil, they are numbered.
func NewTable(values *mat.Dense, name func(column int) string) Table {
	if name == nil {
		name = func(j int) string { return fmt.Sprintf("column %d of the data (counted from 0)", j) }
	}
	t := Table{values, values, name}
	if rows, _ := values.Dims(); rows > sampleRows {
		t.sample = learn.Rows(values, rand.New(rand.NewPCG(0, 0)).Perm(rows)[:sampleRows]...)
	}
	return t
}

// each words the first column's fault in full, and counts the other columns that have one.
func (t Table) each(fault func(column int) string) (warnings []string) {
	others := 0
	for j := range t.values.RawMatrix().Cols {
		if t.name(j) == "" {
			continue
		}
		if text := fault(j); text != "" && warnings == nil {
			warnings = []string{t.name(j) + " " + text}
		} else if text != "" {
			others++
		}
	}
	if others > 0 {
		warnings[0] += fmt.Sprintf("; %d more of the columns are like it", others)
	}
	return warnings
}

// Constant speaks of columns that vary by no more than the rounding of source, as in [NewScaler].
func (t Table) Constant(source *mat.Dense, consequence string) []string {
	size := sizes(source)
	return t.each(func(j int) string {
		if stat.PopStdDev(Seen(t.values, j), nil) <= rounding*size[j] {
			return "is constant but for rounding, " + consequence
		}
		return ""
	})
}

// Outliers speaks of columns whose scale is set by a few values.
func (t Table) Outliers() []string {
	return t.each(func(j int) string {
		all, sample := Seen(t.values, j), slices.Sorted(slices.Values(Seen(t.sample, j)))
		if len(sample) < FewCases {
			return ""
		}
		median := sample[len(sample)/2]
		floats.AddConst(-median, all)
		floats.AddConst(-median, sample)
		// Where most values are equal, as in an indicator, the others say what is usual.
		if others := slices.DeleteFunc(slices.Clone(sample), func(d float64) bool { return math.Abs(d) <= rounding*math.Abs(median) }); len(others) < len(sample)/2 {
			sample = others
		}
		floats.Mul(sample, sample)
		if usual := usualSquare(sample); floats.Dot(all, all)/float64(len(all)) > outlierRatio*outlierRatio*usual {
			return fmt.Sprintf("has a value %.3g from its median, where %.3g is usual; such outliers set its scale and blur all the other values, "+
				"so drop them or take logarithms", floats.Norm(all, math.Inf(1)), math.Sqrt(usual))
		}
		return ""
	})
}

// usualSquare returns the mean of some squares without their largest hundredth. Of one or none it is NaN.
func usualSquare(squares []float64) float64 {
	slices.Sort(squares)
	return stat.Mean(squares[:max(0, len(squares)-max(1, len(squares)/100))], nil)
}

// OutlyingRows is Outliers for columns that share a scale. Pixels are often constant or tied, so it judges whole cases.
func OutlyingRows(name string, m *mat.Dense, mean []float64) []string {
	squares := make([]float64, m.RawMatrix().Rows)
	for i := range squares {
		for j, v := range m.RawRowView(i) {
			if !math.IsNaN(v) {
				squares[i] += (v - mean[j]) * (v - mean[j])
			}
		}
	}
	if furthest := floats.MaxIdx(squares); len(squares) >= FewCases && stat.Mean(squares, nil) > outlierRatio*outlierRatio*usualSquare(squares) {
		return []string{fmt.Sprintf("a few cases, such as row %d, hold most of the variance of %s and so set its scale: check them", furthest, name)}
	}
	return nil
}

// Ties speaks of columns whose values repeat, and names the output to use. It spares a grid whose steps
// a model cannot resolve, since its noise has at least the standard deviation floor.
func (t Table) Ties(floor float64) []string {
	return t.each(func(j int) string {
		sorted := slices.Sorted(slices.Values(Seen(t.sample, j)))
		n, distinct, whole, step := len(sorted), 0, true, math.Inf(1)
		commonest, most := 0.0, 0
		for from, to := 0, 0; from < n; from = to {
			for to < n && sorted[to]-sorted[from] <= rounding*math.Abs(sorted[from]) {
				to++
			}
			if distinct++; to-from > most {
				commonest, most = sorted[from]+0, to-from // Adding 0 turns −0 into 0.
			}
			if to < n {
				step = min(step, sorted[to]-sorted[from])
			}
			whole = whole && sorted[from] >= 0 && sorted[from] == math.Floor(sorted[from])
		}
		onGrid, heaped := distinct <= min(fewValues, n/4), float64(most) >= max(tieShare*float64(n), FewCases/2)
		switch {
		case n < FewCases || distinct == 1 || (!onGrid && !heaped) || (onGrid && floor >= step/4):
			return ""
		case distinct == 2:
			return "has only two values, " + Spikes + "code it as 0 and 1, and give an SFNN or MDN its kind learn.BinaryColumn in Pairs.Columns, or use sfnn.Bernoulli"
		case onGrid || whole:
			return fmt.Sprintf("has values that repeat on a grid, %sadd noise as wide as its steps, or give a model of p(y|x) a learn.Support with that Step in Pairs.Columns", Spikes)
		}
		return fmt.Sprintf("is %v in %.0f%% of the cases, %sgive a model of p(y|x) a learn.Support with that value among its Atoms in Pairs.Columns",
			commonest, 100*float64(most)/float64(n), Spikes)
	})
}

// Dependent speaks of columns that are a linear function of those before them. No value may be missing.
func (t Table) Dependent(consequence string) []string {
	rows, columns := t.sample.Dims()
	if columns > mostRelated || rows < columns+FewCases/2 {
		return nil
	}
	scaler, err := NewScaler(t.sample, t.sample, false)
	if err != nil {
		return nil
	}
	standard, _ := scaler.Standardize("", t.sample) // No value is further than √rows.
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, standard.Matrix(), nil)
	for j := range columns {
		covariance.SetSym(j, j, covariance.At(j, j)+1e-10)
	}
	var root mat.Cholesky
	if !root.Factorize(&covariance) {
		return nil
	}
	return t.each(func(j int) string { // The factor's diagonal is each column's standard deviation given those before it.
		if root.RawU().At(j, j) < flatness*math.Sqrt(covariance.At(j, j)) {
			return "is a linear function of the columns before it, or nearly so, " + consequence
		}
		return ""
	})
}

// ForDensity checks a table whose whole rows a continuous density is to describe. The outliers come
// apart from the other warnings, since they do not harm a model with heavy tails.
func ForDensity(data *mat.Dense) (s Scaler, outliers, warnings []string, err error) {
	t := NewTable(data, nil)
	if s, err = NewScaler(data, data, false); err != nil {
		return s, nil, nil, err
	}
	if constant := t.Constant(data, "so it has no density: drop it, or whiten the data"); constant != nil {
		return s, nil, nil, errors.New(constant[0])
	}
	return s, t.Outliers(), append(t.Ties(0), t.Dependent("so a density can rise without limit: drop it, or whiten to fewer components")...), nil
}
