package learn

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// An Estimate is a measured value with its uncertainty.
type Estimate struct {
	Value    float64
	StdErr   float64   // zero for an exact value
	Cases    []float64 // where Value is a mean over cases, each case's value
	Warnings []string  // reasons to doubt the value
}

// Mean returns the mean over cases with its standard error.
func Mean(cases []float64) Estimate {
	switch len(cases) {
	case 0:
		return Estimate{Value: math.NaN(), Warnings: []string{"there are no cases to average"}}
	case 1:
		return Estimate{Value: cases[0], Cases: cases}
	}
	mean, deviation := stat.MeanStdDev(cases, nil)
	return Estimate{Value: mean, StdErr: deviation / math.Sqrt(float64(len(cases))), Cases: cases}
}

// Minus returns e − other with the warnings of both, each marked if it is of the value subtracted.
// Two estimates with equally many Cases are taken to be of the same cases, and their difference is
// paired; uncertainty that does not come from the cases, such as that of log Z, is carried along.
// Others are taken as independent.
func (e Estimate) Minus(other Estimate) Estimate {
	out := Estimate{Value: e.Value - other.Value, StdErr: math.Hypot(e.StdErr, other.StdErr)}
	if len(e.Cases) > 1 && len(e.Cases) == len(other.Cases) {
		out.Cases = make([]float64, len(e.Cases))
		for i := range out.Cases {
			out.Cases[i] = e.Cases[i] - other.Cases[i]
		}
		paired := Mean(out.Cases).StdErr
		out.StdErr = math.Sqrt(paired*paired + e.varianceBeyondCases() + other.varianceBeyondCases())
	}
	out.Warnings = warningsOfDifference(e.Warnings, other.Warnings)
	return out
}

// A warning often says which way its value errs, and a difference errs the other way from what is
// subtracted. So such a warning is marked, and one that both sides share says no direction.
const (
	ofSubtracted = "of the value subtracted, so the difference errs the other way: "
	ofBoth       = "of both values, so the difference may err either way: "
)

func warningsOfDifference(kept, subtracted []string) (warnings []string) {
	add := func(warning string) {
		if !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	negated := make([]string, len(subtracted))
	for i, warning := range subtracted {
		if plain, twice := strings.CutPrefix(warning, ofSubtracted); twice || strings.HasPrefix(warning, ofBoth) {
			negated[i] = plain
		} else {
			negated[i] = ofSubtracted + warning
		}
	}
	all := slices.Concat(kept, negated)
	for _, warning := range all {
		plain := strings.TrimPrefix(warning, ofSubtracted)
		if slices.Contains(all, plain) && slices.Contains(all, ofSubtracted+plain) {
			warning = ofBoth + plain
		}
		add(warning)
	}
	return warnings
}

func (e Estimate) varianceBeyondCases() float64 {
	fromCases := Mean(e.Cases).StdErr
	return max(0, e.StdErr*e.StdErr-fromCases*fromCases)
}

// String prints the value to the two leading digits of its standard error, as in "1.124 ± 0.013".
func (e Estimate) String() string {
	if !(e.StdErr > 0) || math.IsInf(e.StdErr, 0) {
		return strconv.FormatFloat(e.Value, 'g', 5, 64)
	}
	decimals := max(0, min(6, 1-int(math.Floor(math.Log10(e.StdErr)))))
	return strconv.FormatFloat(e.Value, 'f', decimals, 64) + " ± " + strconv.FormatFloat(e.StdErr, 'f', decimals, 64)
}
