package results

import (
	"math"
	"slices"

	"github.com/manymodes/manymodes/learn"
)

// The values of a result's Verdict.
const (
	Holds     = "holds"
	Fails     = "fails"
	Undecided = "undecided"
	CutShort  = "cut short" // Training at the smoke scale is too short to judge by.
)

// EnoughSeeds is the least number over which a claim is decided.
const EnoughSeeds = 3

// Of returns the verdict on a claim that is simply true or false.
func Of(holds bool) string {
	if holds {
		return Holds
	}
	return Fails
}

// OfMargin returns the verdict on a claim that a margin is above zero.
func OfMargin(margin, stdErr float64) string {
	if math.Abs(margin) <= 2*stdErr {
		return Undecided
	}
	return Of(margin > 0)
}

// OverSeeds combines one result's runs. The error has two parts: the spread between seeds, which more
// seeds shrink, and the runs' own error, which they share through the test set. A claim is decided only
// if there are enough seeds and all are on one side.
func OverSeeds(runs []Entry) Entry {
	r := runs[0]
	r.Seeds, r.Warnings = len(runs), []string{}
	var values []float64
	shared, inFavour := 0.0, 0
	for _, run := range runs {
		values, shared = append(values, run.Value), shared+run.StdErr*run.StdErr/float64(len(runs))
		for _, warning := range run.Warnings {
			if !slices.Contains(r.Warnings, warning) {
				r.Warnings = append(r.Warnings, warning)
			}
		}
		if run.Holds != nil && (*run.Holds || run.Margin && run.Value > 0) {
			inFavour++
		}
	}
	if len(runs) > 1 {
		mean := learn.Mean(values)
		r.Value, r.StdErr = mean.Value, math.Hypot(mean.StdErr, math.Sqrt(shared))
		r.Measured = meanOfAll(runs, func(run Entry) *float64 { return run.Measured })
		r.Threshold = meanOfAll(runs, func(run Entry) *float64 { return run.Threshold })
	}
	switch {
	case r.Holds == nil:
		return r
	case r.Verdict == CutShort:
	case len(runs) < EnoughSeeds || inFavour%len(runs) != 0:
		r.Verdict = Undecided
	case r.Margin:
		r.Verdict = OfMargin(r.Value, r.StdErr)
	default:
		r.Verdict = Of(inFavour > 0)
	}
	r.Holds = new(!slices.ContainsFunc(runs, func(run Entry) bool { return run.Holds == nil || !*run.Holds }))
	return r
}

// meanOfAll returns the mean of a field, or nil if a run lacks it.
func meanOfAll(runs []Entry, field func(Entry) *float64) *float64 {
	sum := 0.0
	for _, run := range runs {
		if field(run) == nil {
			return nil
		}
		sum += *field(run)
	}
	return new(sum / float64(len(runs)))
}
