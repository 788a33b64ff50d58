package moments

import "gonum.org/v1/gonum/mat"

// About returns each column's mean square about the given centres.
func About(m *mat.Dense, centres []float64) []float64 {
	rows, columns := m.Dims()
	squares := make([]float64, columns)
	for i := range rows {
		for j, v := range m.RawRowView(i) {
			squares[j] += (v - centres[j]) * (v - centres[j]) / float64(rows)
		}
	}
	return squares
}
