package regress

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/learn"
)

const (
	fewCases     = 20   // Under this, neither an outlier nor a tie says much.
	outlierGap   = 1e3  // median absolute deviations from the median
	outlierShare = 0.75 // of the variance, in the furthest hundredth of the cases
	tieShare     = 0.1  // of the cases, at one value
	fewValues    = 100  // distinct, in a column that is taken to lie on a grid
	maxLinear    = 64   // columns, in a search for an exact linear relation
	floorWords   = "variance floor"
)

// Doubts returns warnings about the training data: the first of each kind. Unless the model has a
// density for y with a floor, they are about x alone.
func (s Scaler) Doubts(p learn.Pairs, standard Cases, shared, density bool) (warnings []string) {
	first := func(columns int, doubt func(j int) string) {
		for j := range columns {
			if text := doubt(j); text != "" {
				warnings = append(warnings, text)
				return
			}
		}
	}
	y := s.target(p)
	if shared { // Pixels are often constant or tied, so only whole cases are judged.
		if warnings = wildCase("x", p.X, s.XMean); density {
			warnings = slices.Concat(warnings, wildCase("y", y, s.YMean), allBinary(y))
		}
		return warnings
	}
	first(s.Inputs(), func(j int) string {
		return wild(s.inputName(j), seen(p.X, j), "the other cases look alike to the model")
	})
	if !density {
		return warnings
	}
	ofReal := func(doubt func(j int, sorted []float64) string) func(int) string {
		return func(j int) string {
			if !s.isReal(j) {
				return ""
			}
			return doubt(j, slices.Sorted(slices.Values(seen(y, j))))
		}
	}
	first(s.Outputs(), ofReal(func(j int, values []float64) string {
		return wild(s.outputName(j), values, "it sets the scale and the "+floorWords)
	}))
	first(s.Outputs(), ofReal(func(j int, values []float64) string {
		own := slices.Sorted(slices.Values(seen(p.Y, j))) // With Skip, a net can still learn y's own ties.
		least, less := rounding*floats.Norm(own, math.Inf(1)), ""
		if stat.PopStdDev(own, nil) > least {
			less = ", less x,"
		}
		if less == "" || stat.PopStdDev(values, nil) <= least {
			return s.outputName(j) + less + " is constant, so its density is set by the " + floorWords
		}
		return s.ties(j, own)
	}))
	return append(warnings, s.linearDoubt(standard)...)
}

// dominated reports whether the largest hundredth of some squared distances holds most of their sum.
func dominated(squares []float64) bool {
	slices.Sort(squares)
	top := squares[len(squares)-max(1, len(squares)/100):]
	return len(squares) >= fewCases && floats.Sum(top) > outlierShare*floats.Sum(squares)
}

// wild speaks of a few values that lie so far out that they set a column's scale.
func wild(name string, values []float64, harm string) string {
	if len(values) == 0 {
		return ""
	}
	slices.Sort(values)
	median, distances := values[len(values)/2], make([]float64, len(values))
	for i, v := range values {
		distances[i] = math.Abs(v - median)
	}
	slices.Sort(distances)
	typical, furthest := distances[len(values)/2], distances[len(values)-1]
	// Where most values are equal, as in an indicator, the nearest of the others is typical.
	if i := slices.IndexFunc(distances, func(d float64) bool { return d > rounding*math.Abs(median) }); i > len(values)/2 {
		typical = distances[i]
	} else if i < 0 {
		return ""
	}
	floats.Mul(distances, distances)
	if furthest > outlierGap*typical || (furthest > 10*typical && dominated(distances)) {
		return fmt.Sprintf("%s has a value %.3g from its median, where %.3g is typical; %s, so drop it or take logarithms", name, furthest, typical, harm)
	}
	return ""
}

func wildCase(side string, m *mat.Dense, mean []float64) []string {
	squares := make([]float64, m.RawMatrix().Rows)
	for i := range squares {
		for j, v := range m.RawRowView(i) {
			if !math.IsNaN(v) {
				squares[i] += (v - mean[j]) * (v - mean[j])
			}
		}
	}
	if furthest := floats.MaxIdx(squares); dominated(squares) {
		return []string{fmt.Sprintf("a few cases, such as row %d, hold most of the variance of %s and so set its scale: check them", furthest, side)}
	}
	return nil
}

const spikes = "so a density can gain without limit from spikes: "

func allBinary(y *mat.Dense) []string {
	for i := range y.RawMatrix().Rows {
		if slices.ContainsFunc(y.RawRowView(i), func(v float64) bool { return v != 0 && v != 1 }) {
			return nil
		}
	}
	return []string{"y holds only 0 and 1, " + spikes + "use an SFNN with the Output sfnn.Bernoulli"}
}

// ties speaks of a real output whose sorted values repeat, and names the output to use.
func (s Scaler) ties(j int, sorted []float64) string {
	distinct, whole, step := 0, sorted[0] >= 0, math.Inf(1)
	commonest, most := 0.0, 0
	for from, i := 0, 1; i <= len(sorted); i++ {
		if i < len(sorted) && sorted[i]-sorted[from] <= rounding*math.Abs(sorted[from]) {
			continue
		}
		if distinct++; i-from > most {
			commonest, most = sorted[from], i-from
		}
		if i < len(sorted) {
			step = min(step, sorted[i]-sorted[from])
		}
		whole, from = whole && sorted[from] == math.Floor(sorted[from]), i
	}
	n, name := len(sorted), s.outputName(j)
	onGrid, heaped := distinct <= min(fewValues, n/4), float64(most) >= max(tieShare*float64(n), fewCases/2)
	switch {
	case n < fewCases || (!onGrid && !heaped) || (s.Floor[j] != defaultFloor && s.Floor[j]*s.YScale[j] >= step/4 && onGrid):
		return ""
	case distinct == 2:
		return name + " has only two values, " + spikes + "code it as 0 and 1, and give an SFNN or MDN its kind learn.BinaryColumn in Pairs.Columns, or use sfnn.Bernoulli"
	case whole:
		return name + " holds whole numbers that repeat, " + spikes + "give an SFNN or MDN its kind learn.CountColumn in Pairs.Columns"
	case onGrid:
		return fmt.Sprintf("%s has only %d values, %sgive an SFNN or MDN their ranks as a learn.CountColumn in Pairs.Columns, or set Scaling.MinDeviation to half their spacing", name, distinct, spikes)
	}
	return fmt.Sprintf("%s is %v in %.0f%% of the cases, %sgive an SFNN or MDN a learn.BinaryColumn that says whether it is, and make it missing (NaN) where it is",
		name, commonest, 100*float64(most)/float64(n), spikes)
}

// linearDoubt warns of a real output that is a linear function of x and the other outputs, to
// within its floor, as when it repeats an input.
func (s Scaler) linearDoubt(c Cases) []string {
	rows, columns := c.Complete(), s.Features()+s.Outputs()
	if columns > maxLinear || len(rows) < max(fewCases, 3*columns) {
		return nil
	}
	c = c.Rows(rows)
	var all mat.Dense
	all.Augment(c.X.Matrix(), c.Y.Matrix())
	covariance := mat.NewSymDense(columns, nil)
	stat.CovarianceMatrix(covariance, &all, nil)
	for i := range columns {
		covariance.SetSym(i, i, covariance.At(i, i)+1e-10) // Columns of x may repeat one another.
	}
	var root mat.Cholesky
	if !root.Factorize(covariance) {
		return nil
	}
	for j, floor := range s.Floor { // The factor's diagonal is each column's deviation given those before it.
		i := s.Features() + j
		if s.isReal(j) && floor == defaultFloor && root.RawU().At(i, i) < floor && covariance.At(i, i) > floor*floor {
			return []string{s.outputName(j) + " is a linear function of the other columns, so its density is set by the " + floorWords +
				": check that it does not repeat one, or set Scaling.MinDeviation to the data's precision"}
		}
	}
	return nil
}

func mentionsFloor(warnings []string) bool {
	return slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, floorWords) || strings.Contains(w, spikes) })
}

// FloorWarning speaks up when the default floor and not the data sets an output's variance. raw is
// the logarithm of each one's excess over its floor. It adds nothing to an earlier warning of the same kind.
func (s Scaler) FloorWarning(raw []float64, earlier []string) []string {
	for j, excess := range raw {
		if s.isReal(j) && s.Floor[j] == defaultFloor && excess < 2*math.Log(defaultFloor) && !mentionsFloor(earlier) {
			return []string{fmt.Sprintf("the noise of %s fell to its %s: set Scaling.MinDeviation to the data's precision", s.outputName(j), floorWords)}
		}
	}
	return nil
}

// spikeWarning finds the floor in a model whose variances depend on x, from standard log densities
// that come near the most that it allows.
func (s Scaler) spikeWarning(logDensities []float64, earlier []string) []string {
	const slack = 2 // nats an output
	high := float64(s.Outputs()) * (-math.Log(defaultFloor) - ops.Log2Pi/2 - slack)
	near := floats.Count(func(v float64) bool { return v > high }, logDensities)
	if float64(near) < tieShare*float64(len(logDensities)) || s.Floor[0] != defaultFloor || mentionsFloor(earlier) {
		return nil
	}
	return []string{"the density of many cases is near the most that the " + floorWords + " allows: set Scaling.MinDeviation to the data's precision"}
}
