package regress

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

const outlierGap = 1e3 // median absolute deviations from the median

// doubts names the first constant column of y, and the first with a wild value.
func doubts(y *mat.Dense) []string {
	var constant, wild []string
	for j := range y.RawMatrix().Cols {
		column := slices.Sorted(slices.Values(mat.Col(nil, j, y)))
		median := column[len(column)/2]
		for i, v := range column {
			column[i] = math.Abs(v - median)
		}
		slices.Sort(column)
		switch typical, furthest := column[len(column)/2], column[len(column)-1]; {
		case furthest == 0:
			constant = append(constant, fmt.Sprintf("column %d of y is constant, so its density is set by the variance floor", j))
		case typical > 0 && furthest > outlierGap*typical:
			wild = append(wild, fmt.Sprintf("column %d of y has a value %.3g from its median, where %.3g is typical; "+
				"it sets the scale and the variance floor, so drop it or take logarithms", j, furthest, typical))
		}
	}
	return slices.Concat(constant[:min(1, len(constant))], wild[:min(1, len(wild))])
}
