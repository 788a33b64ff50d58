// Package check words the errors for bad input, so that every model says the same thing.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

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

// Optional is Setting for a number that may also be learn.Off.
func Optional(name string, value *float64, fallback float64) error {
	if *value == learn.Off {
		return nil
	}
	return Setting(name, value, fallback)
}

// Regularization puts the defaults in place of zeros.
func Regularization(r *learn.Regularization, fallback learn.Regularization) error {
	return errors.Join(Optional("Regularization.WeightPrior", &r.WeightPrior, fallback.WeightPrior),
		Optional("Regularization.InputNoise", &r.InputNoise, fallback.InputNoise))
}

// Switch requires true, false or nil, and puts the default in place of nil.
func Switch(name string, value *learn.Switch, fallback bool) error {
	if *value == nil {
		*value = fallback
	}
	if _, ok := (*value).(bool); !ok {
		return fmt.Errorf("%s is %#v: make it true or false, or leave it nil", name, *value)
	}
	return nil
}

// Stopping requires StopEarly, AllSteps or one of a model's further ways to stop, and puts the default in place of zero.
func Stopping(value *learn.Stopping, fallback learn.Stopping, further ...learn.Stopping) error {
	if *value = cmp.Or(*value, fallback); *value != learn.StopEarly && *value != learn.AllSteps && !slices.Contains(further, *value) {
		return fmt.Errorf("unknown Stopping %d: use learn.StopEarly or learn.AllSteps", *value)
	}
	return nil
}
