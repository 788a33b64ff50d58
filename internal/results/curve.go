package results

import (
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/learn"
)

// A Curve is a learn.Curve as JSON can hold it: a value that is not finite is null.
type Curve struct {
	Name   string     `json:"name"`
	Steps  []float64  `json:"steps"`
	Values []*float64 `json:"values"`
}

func notFinite(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }

// NewCurve checks a curve, and converts it.
func NewCurve(c learn.Curve) (Curve, error) {
	if len(c.Steps) != len(c.Values) || slices.ContainsFunc(c.Steps, notFinite) || !slices.IsSorted(c.Steps) {
		return Curve{}, fmt.Errorf("the curve %q has %d steps and %d values: give a value for each step, with the steps rising", c.Name, len(c.Steps), len(c.Values))
	}
	out := Curve{Name: c.Name, Steps: c.Steps, Values: make([]*float64, len(c.Values))}
	for i, v := range c.Values {
		if !notFinite(v) {
			out.Values[i] = &v
		}
	}
	return out, nil
}

// Plain returns the curve with NaN for null.
func (c Curve) Plain() learn.Curve {
	out := learn.Curve{Name: c.Name, Steps: c.Steps, Values: slices.Repeat([]float64{math.NaN()}, len(c.Values))}
	for i, v := range c.Values {
		if v != nil {
			out.Values[i] = *v
		}
	}
	return out
}
