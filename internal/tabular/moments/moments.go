// Package moments measures the columns of a matrix. It does not link GoMLX.
package moments

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Columns returns each column's mean, and its variance with the divisor n. It reads whole rows,
// which is far faster on a tall matrix than gonum's stat.MeanVariance on each column.
func Columns(m *mat.Dense) (mean, variance []float64) {
	rows, columns := m.Dims()
	first := m.RawRowView(0) // Summing differences from it keeps a constant column's mean exact.
	mean = make([]float64, columns)
	for i := range rows {
		for j, v := range m.RawRowView(i) {
			mean[j] += (v - first[j]) / float64(rows)
		}
	}
	floats.Add(mean, first)
	return mean, About(m, mean)
}
