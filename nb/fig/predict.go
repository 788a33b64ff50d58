package fig

import (
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

// Fan adds one output's central 90% and 50% intervals and its median. x has a place for each of the
// prediction's cases, in any order.
func (p *Plot) Fan(x []float64, prediction predict.Prediction, output int) *Plot {
	quantiles, err := prediction.Quantiles(output, 0.05, 0.95, 0.25, 0.75, 0.5)
	if err != nil {
		return p.fail(err)
	}
	if len(x) != len(prediction.Cases) {
		return p.fail(fmt.Errorf("the fan has %d values of x for %d cases: give each case one", len(x), len(prediction.Cases)))
	}
	sorted, order := append([]float64{}, x...), make([]int, len(x))
	floats.Argsort(sorted, order)
	quantiles = learn.Rows(quantiles, order...)
	level := func(k int) []float64 { return mat.Col(nil, k, quantiles) }
	return p.Band("90%", sorted, level(0), level(1)).Band("50%", sorted, level(2), level(3)).Line("median", sorted, level(4))
}

// Calibration plots the share of one output's true values, in y, that each central interval covers.
// A model whose intervals are too narrow lies below the diagonal.
func Calibration(title string, prediction predict.Prediction, output int, y *mat.Dense) *Plot {
	p := New(title, "probability of the central interval", "share of cases within it").XRange(0, 1).YRange(0, 1)
	levels := []float64{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95}
	covered := make([]learn.Estimate, len(levels))
	for i, level := range levels {
		var err error
		if covered[i], err = prediction.Coverage(output, y, level); err != nil {
			return p.fail(err)
		}
	}
	return p.Reference("calibrated", []float64{0, 1}, []float64{0, 1}).Estimates("model", levels, covered)
}
