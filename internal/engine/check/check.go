// Package check words the errors for bad input, so that every model says the same thing.
package check

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
)

// AnyWidth tells Matrix to accept any number of columns.
const AnyWidth = -1

// Matrix requires m to be non-empty, finite and, unless columns is AnyWidth, that wide.
func Matrix(name string, m *mat.Dense, columns int) error {
	if err := Shape(name, m, columns); err != nil {
		return err
	}
	for i := range m.RawMatrix().Rows {
		for j, v := range m.RawRowView(i) {
			if math.IsNaN(v) || math.IsInf(v, 0) {
				return fmt.Errorf("%s has %v at row %d, column %d (counted from 0): drop that case or fill the value in", name, v, i, j)
			}
		}
	}
	return nil
}

// Shape is Matrix without the look at the values.
func Shape(name string, m *mat.Dense, columns int) error {
	if m == nil || m.IsEmpty() {
		return fmt.Errorf("%s is empty: pass a matrix with one case a row", name)
	}
	if r, c := m.Dims(); columns != AnyWidth && c != columns {
		return fmt.Errorf("%s is %d×%d, but the model needs %d columns: pass one case a row, as in training", name, r, c, columns)
	}
	return nil
}

// Pairs requires X and Y to pass Matrix and to have the same number of rows.
func Pairs(p learn.Pairs, inputs, outputs int) error {
	if err := Matrix("X", p.X, inputs); err != nil {
		return err
	}
	if err := Matrix("Y", p.Y, outputs); err != nil {
		return err
	}
	if rows, _ := p.Y.Dims(); rows != p.Len() {
		return fmt.Errorf("X has %d rows and Y has %d: give each case one row in both", p.Len(), rows) //nolint:staticcheck // X is a name.
	}
	return nil
}

// Setting requires a number to be finite and not negative, and puts the default in place of zero.
func Setting[T int | float64](name string, value *T, fallback T) error {
	if v := float64(*value); v < 0 || math.IsNaN(v) || math.IsInf(v, 0) {
		return fmt.Errorf("%s is %v: make it positive, or leave it zero for the default of %v", name, *value, fallback)
	}
	if *value == 0 {
		*value = fallback
	}
	return nil
}
