package baseline

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// mostTied returns the size of the largest group of equal rows.
func mostTied(data *mat.Dense) (most int) {
	rows := make([][]float64, data.RawMatrix().Rows)
	for i := range rows {
		rows[i] = data.RawRowView(i)
	}
	slices.SortFunc(rows, slices.Compare)
	count := 0
	for i, row := range rows {
		if i > 0 && !slices.Equal(row, rows[i-1]) {
			count = 0
		}
		count++
		most = max(most, count)
	}
	return most
}

// unbounded reports whether tied cases leave the likelihood with no maximum. If the scale shrinks
// round them by a factor s, each gains D log s and each other case loses only ν log s.
func unbounded(tied, n, dim int, freedom float64) bool {
	return tied > 1 && float64(tied*dim) >= float64(n-tied)*freedom
}

// belowRounding reports whether a column's scale has shrunk until its mean cannot resolve it.
func (t *StudentT) belowRounding() bool {
	for j, mean := range t.Mean {
		if math.Sqrt(t.Scale.At(j, j)) <= 1e-12*math.Abs(mean) {
			return true
		}
	}
	return false
}

// ending judges where EM has stopped, on n cases of which some are tied.
func (t *StudentT) ending(converged bool, tied, n int) (*StudentT, error) {
	switch endless := unbounded(tied, n, len(t.Mean), t.Freedom); {
	case t.belowRounding() || (endless && !converged):
		return nil, collapse(tied, n, len(t.Mean), t.Freedom)
	case endless:
		t.Warnings = []string{fmt.Sprintf("%d of the %d rows are identical, so this is only a local maximum: shrinking onto them gains without limit", tied, n)}
	case !converged:
		t.Warnings = []string{fmt.Sprintf("EM was still gaining after %d iterations, as it does when many cases lie on one line or plane", maxIterations)}
	}
	return t, nil
}

// collapse explains why EM's scale shrank to nothing, though the data's covariance is sound.
func collapse(tied, n, dim int, freedom float64) error {
	if unbounded(tied, n, dim, freedom) {
		return fmt.Errorf("%d of the %d rows are identical, so a Student-t with ν = %.2g gains without limit by shrinking onto them: "+
			"drop the copies, add a little noise, or fix Freedom well above %.3g", tied, n, freedom, float64(tied*dim)/float64(n-tied))
	}
	return fmt.Errorf("too many rows share a value or lie on one line or plane, so a Student-t with ν = %.2g gains without limit by shrinking onto them: "+
		"add a little noise, or fix a higher Freedom", freedom)
}
