package exercise

import (
	"fmt"
	"math"

	"github.com/manymodes/manymodes/nb"
)

// Agree compares a step of a lesson with an exact answer or with the library's. It shows the
// statement with its evidence, or ends the cell if any value is further off than the tolerance.
func Agree[T float64 | []float64](statement string, ours, reference T, tolerance float64) {
	evidence, holds := agreement(listOf(ours), listOf(reference), tolerance)
	if !holds {
		nb.Check(fmt.Errorf("the check %q fails: %s", statement, evidence))
	}
	nb.Markdown("✓ %s: %s.", statement, evidence)
}

func listOf(values any) []float64 {
	if one, ok := values.(float64); ok {
		return []float64{one}
	}
	return values.([]float64)
}

func agreement(ours, reference []float64, tolerance float64) (evidence string, holds bool) {
	if len(ours) != len(reference) || len(ours) == 0 {
		return fmt.Sprintf("there are %d values to compare with %d", len(ours), len(reference)), false
	}
	gap := 0.0
	for i := range ours {
		gap = max(gap, math.Abs(ours[i]-reference[i])) // A NaN stays.
	}
	evidence = fmt.Sprintf("the largest of %d differences is %.2g", len(ours), gap)
	if len(ours) == 1 {
		evidence = fmt.Sprintf("%.4g against %.4g", ours[0], reference[0])
	}
	return fmt.Sprintf("%s, with a tolerance of %.2g", evidence, tolerance), gap <= tolerance
}
