package regress

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn/predict"
)

func TestTheLeastInflationGivesWayToPlainEvidence(t *testing.T) {
	const cases = 100
	y := mat.NewDense(cases, 2, nil)
	// The first output's mode moves off the cases as its scale grows, as a flow's does.
	at := func(factors []float64) ([][]predict.Marginal, error) {
		m, err := predict.NewMixture(predict.Components{Weights: []float64{1}, Locations: mat.NewDense(1, 2, []float64{20 * (factors[0] - 1), 0}),
			Scales: mat.NewDense(1, 2, []float64{math.Sqrt(factors[0]), math.Sqrt(factors[1])})})
		return EachOutput(slices.Repeat([]*predict.Mixture{m}, cases)), err
	}
	factors := []float64{1, 1}
	if err := raise(factors, 1.04, at, y, plainLoss); err != nil || !slices.Equal(factors, []float64{1, 1.04}) {
		t.Errorf("the factors are %v: %v", factors, err)
	}
}
