// Package tabular prepares a table for any model: it scales the columns, holds cases out, checks the
// values and checks class labels. It does not link GoMLX.
package tabular

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
)

const (
	rounding = 1e-14 // A column whose standard deviation is this share of its size varies only by float64's rounding.
	farthest = 1e15  // in standard units; its square is still a float32
)

// A Scaler maps a case to standard units, (v − Mean)/Scale, and back. The zero value changes nothing.
type Scaler struct {
	Mean, Scale []float64 `json:",omitempty"`
}

// NewScaler measures the values of m that are not missing. If shared is set, the columns get one scale.
// A column is constant, with the scale 1, if it varies by no more than the rounding of the same column of
// source, which is m or what m was computed from.
func NewScaler(m, source *mat.Dense, shared bool) (Scaler, error) {
	mean, variances := Moments(m)
	for j, size := range sizes(source) {
		if math.IsNaN(mean[j]) {
			mean[j], variances[j] = 0, 0
			if values := Seen(m, j); len(values) > 0 {
				mean[j], variances[j] = stat.PopMeanVariance(values, nil)
			}
		}
		if variances[j] > 0 && math.Sqrt(variances[j]) <= rounding*size {
			if variances[j] = 0; size > 1e8 { // The rounding of so large a number would show at the scale 1.
				variances[j] = 1e-16 * size * size
			}
		}
	}
	s, pooled := Scaler{Mean: mean}, stat.Mean(variances, nil)
	for j, variance := range variances {
		if math.IsInf(variance, 0) || math.IsNaN(variance) {
			return s, fmt.Errorf("the variance of column %d (counted from 0) overflows: divide it by a constant", j)
		}
		if shared {
			variance = pooled
		}
		if variance == 0 {
			variance = 1
		}
		s.Scale = append(s.Scale, math.Sqrt(variance))
	}
	return s, nil
}

// Fits reports whether a scaler from a file is one for so many columns.
func (s Scaler) Fits(columns int) bool {
	return columns > 0 && len(s.Mean) == columns && len(s.Scale) == columns && slices.Min(s.Scale) > 0
}

// Standardize returns m in standard units, with NaN where m has it. Only the zero Scaler shares m's memory.
func (s Scaler) Standardize(name string, m *mat.Dense) (array.Array, error) {
	out := array.FromMatrix(m)
	if s.Scale != nil {
		out = out.Clone()
	}
	for i := range out.Dims[0] {
		row := out.Values[i*out.Dims[1]:][:out.Dims[1]]
		if s.Scale != nil {
			floats.Div(floats.SubTo(row, row, s.Mean), s.Scale)
		}
		if j := slices.IndexFunc(row, func(v float64) bool { return math.Abs(v) > farthest }); j >= 0 {
			return out, fmt.Errorf("%s has %v at row %d, column %d (counted from 0), which lies too far out to compute with: drop that case, or check its units",
				name, m.At(i, j), i, j)
		}
	}
	return out, nil
}

// Restore turns standard cases into the data's units in place, and returns them.
func (s Scaler) Restore(m *mat.Dense) *mat.Dense {
	for i := 0; s.Scale != nil && i < m.RawMatrix().Rows; i++ {
		floats.Mul(m.RawRowView(i), s.Scale)
		floats.Add(m.RawRowView(i), s.Mean)
	}
	return m
}

// LogScales returns what each column takes from a log density in going from standard units to the data's.
func (s Scaler) LogScales() []float64 {
	logs := make([]float64, len(s.Scale))
	for j, scale := range s.Scale {
		logs[j] = math.Log(scale)
	}
	return logs
}

// LogVolume is the sum of LogScales, and so the logarithm of Restore's Jacobian.
func (s Scaler) LogVolume() float64 { return floats.Sum(s.LogScales()) }

// Moments returns each column's mean, and its variance with the divisor n. It reads whole rows,
// which is far faster on a tall matrix than gonum's stat.MeanVariance on each column.
func Moments(m *mat.Dense) (mean, variance []float64) {
	rows, columns := m.Dims()
	first := m.RawRowView(0) // Summing differences from it keeps a constant column's mean exact.
	mean, variance = make([]float64, columns), make([]float64, columns)
	for i := range rows {
		for j, v := range m.RawRowView(i) {
			mean[j] += (v - first[j]) / float64(rows)
		}
	}
	floats.Add(mean, first)
	for i := range rows {
		for j, v := range m.RawRowView(i) {
			variance[j] += (v - mean[j]) * (v - mean[j]) / float64(rows)
		}
	}
	return mean, variance
}

// sizes returns each column's largest magnitude.
func sizes(m *mat.Dense) []float64 {
	largest := make([]float64, m.RawMatrix().Cols)
	for i := range m.RawMatrix().Rows {
		for j, v := range m.RawRowView(i) {
			if math.Abs(v) > largest[j] {
				largest[j] = math.Abs(v)
			}
		}
	}
	return largest
}

// Seen returns the values of column j that are not missing.
func Seen(m *mat.Dense, j int) []float64 { return slices.DeleteFunc(mat.Col(nil, j, m), math.IsNaN) }
