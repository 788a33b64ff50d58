package predict

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/learn"
)

// A Model is any model of p(y|x): an SFNN, one of its baselines, or an ensemble.
type Model interface {
	learn.Conditional
	// Predict returns the distribution of y for each row of x.
	Predict(ctx context.Context, x *mat.Dense) (Prediction, error)
}

// A Prediction has a distribution for each case, in the data's own units.
type Prediction struct {
	Cases    []*Mixture
	Warnings []string // diagnostics of the model and of these inputs
	// Beyond names, for each case, the inputs that lie outside all that training saw, for which its distribution was
	// widened. It is nil unless the model was trained with Scaling.Robust.
	Beyond [][]string
}

// String gives the number of cases, and any warnings.
func (p Prediction) String() string {
	return strings.Join(append([]string{fmt.Sprintf("the distributions of y for %d cases", len(p.Cases))}, p.Warnings...), "\nWarning: ")
}

// Means returns E[y|x] with a row for each case, or nil if there are none.
func (p Prediction) Means() *mat.Dense {
	if len(p.Cases) == 0 {
		return nil
	}
	means := mat.NewDense(len(p.Cases), p.Cases[0].Outputs(), nil)
	for i, m := range p.Cases {
		means.SetRow(i, m.Mean())
	}
	return means
}

func (p Prediction) check(output int, levels ...float64) error {
	if len(p.Cases) == 0 {
		return errors.New("the prediction is empty: get one from a model's Predict")
	}
	if outputs := p.Cases[0].Outputs(); output < 0 || output >= outputs {
		return fmt.Errorf("there is no output %d: give a column of y, from 0 to %d", output, outputs-1)
	}
	for _, m := range p.Cases {
		if output == 0 {
			break // It needs no paths through a chain.
		} else if err := m.ready(); err != nil {
			return err
		}
	}
	for _, level := range levels {
		if !(level > 0 && level < 1) {
			return fmt.Errorf("the level is %v: give a probability between 0 and 1, such as 0.9", level)
		}
	}
	return nil
}

// Quantiles returns those of one output, with a row for each case and a column for each level.
func (p Prediction) Quantiles(output int, levels ...float64) (*mat.Dense, error) {
	if err := p.check(output, levels...); err != nil {
		return nil, err
	}
	if len(levels) == 0 {
		return nil, errors.New("there is no level: give some, such as 0.05, 0.5 and 0.95")
	}
	quantiles := mat.NewDense(len(p.Cases), len(levels), nil)
	for i, m := range p.Cases {
		marginal := m.Marginal(output)
		for k, level := range levels {
			quantiles.Set(i, k, marginal.Quantile(level))
		}
	}
	return quantiles, nil
}

// against scores one output of each case whose true value in y is not missing.
func (p Prediction) against(output int, y *mat.Dense, score func(m Marginal, y float64) float64) (learn.Estimate, error) {
	if err := p.check(output); err != nil {
		return learn.Estimate{}, err
	}
	if err := check.Shape("Y", y, p.Cases[0].Outputs()); err != nil {
		return learn.Estimate{}, err
	}
	if rows, _ := y.Dims(); rows != len(p.Cases) {
		return learn.Estimate{}, fmt.Errorf("the prediction is of %d cases and Y has %d rows: pass the Y of the same cases", len(p.Cases), rows)
	}
	var scores []float64
	for i, m := range p.Cases {
		if v := y.At(i, output); math.IsInf(v, 0) {
			return learn.Estimate{}, fmt.Errorf("the value of Y at row %d, column %d is %v: mend it, or make it missing", i, output, v)
		} else if !math.IsNaN(v) {
			scores = append(scores, score(m.Marginal(output), v))
		}
	}
	estimate := learn.Mean(scores)
	estimate.Warnings = slices.Concat(estimate.Warnings, p.Warnings)
	if missing := len(p.Cases) - len(scores); missing > 0 {
		estimate.Warnings = append(estimate.Warnings, fmt.Sprintf("%d of the %d cases lack this output, and are left out", missing, len(p.Cases)))
	}
	return estimate, nil
}

// PIT returns the probability integral transform of one output: the CDF at each true value in y
// that is not missing. They are uniform on (0, 1) if the model is calibrated. For a discrete output
// each is drawn, by the seed, from the CDF's step at that value.
func (p Prediction) PIT(output int, y *mat.Dense, seed uint64) ([]float64, error) {
	rng := rand.New(rand.NewPCG(seed, 0))
	pit, err := p.against(output, y, func(m Marginal, y float64) float64 {
		from, to := m.step(y)
		return from + rng.Float64()*(to-from)
	})
	return pit.Cases, err
}

// Coverage returns the share of one output's true values that lie in the central interval of the
// given probability. A discrete value at an end counts for the part of its probability that lies
// within, so a calibrated model covers the level itself.
func (p Prediction) Coverage(output int, y *mat.Dense, level float64) (learn.Estimate, error) {
	if err := p.check(output, level); err != nil {
		return learn.Estimate{}, err
	}
	low, high := (1-level)/2, (1+level)/2
	return p.against(output, y, func(m Marginal, y float64) float64 {
		switch from, to := m.step(y); {
		case from >= low && to <= high:
			return 1
		case to <= low || from >= high:
			return 0
		default:
			return (min(to, high) - max(from, low)) / (to - from)
		}
	})
}

// CRPS returns the mean of [Marginal.CRPS] over one output's true values.
func (p Prediction) CRPS(output int, y *mat.Dense) (learn.Estimate, error) {
	return p.against(output, y, Marginal.CRPS)
}
