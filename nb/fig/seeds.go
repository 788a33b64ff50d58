package fig

import (
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/learn"
)

// Seeds adds the mean of several runs' curves, within a band of one standard error each way. Curves
// that were measured at different steps are interpolated. The mean ends where the shortest run does,
// since the runs that last longer are not a fair sample.
func (p *Plot) Seeds(label string, runs ...learn.Curve) *Plot {
	steps, means, err := meanCurve(runs)
	if err != nil {
		return p.fail(fmt.Errorf("series %q: %w", label, err))
	}
	var values, low, high []float64
	for _, e := range means {
		values, low, high = append(values, e.Value), append(low, e.Value-e.StdErr), append(high, e.Value+e.StdErr)
	}
	return p.Band("", steps, low, high).Line(label, steps, values)
}

func meanCurve(runs []learn.Curve) (steps []float64, means []learn.Estimate, err error) {
	first, last := math.Inf(-1), math.Inf(1)
	for i, run := range runs {
		if len(run.Steps) == 0 || len(run.Steps) != len(run.Values) || !slices.Equal(run.Steps, sortedFinite(run.Steps)) {
			return nil, nil, fmt.Errorf("run %d has %d steps and %d values: give a value for each step, with the steps rising", i+1, len(run.Steps), len(run.Values))
		}
		steps, first, last = append(steps, run.Steps...), max(first, run.Steps[0]), min(last, run.Steps[len(run.Steps)-1])
	}
	steps = slices.Compact(slices.DeleteFunc(sortedFinite(steps), func(step float64) bool { return step < first || step > last }))
	if len(steps) == 0 {
		return nil, nil, fmt.Errorf("the %d runs have no range of steps in common: give curves that overlap", len(runs))
	}
	for _, step := range steps {
		values := make([]float64, len(runs))
		for k, run := range runs {
			i, exact := slices.BinarySearch(run.Steps, step)
			if values[k] = run.Values[i]; !exact {
				t := (step - run.Steps[i-1]) / (run.Steps[i] - run.Steps[i-1])
				values[k] = (1-t)*run.Values[i-1] + t*run.Values[i]
			}
		}
		means = append(means, learn.Mean(values))
	}
	return steps, means, nil
}
