package regress

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/internal/tabular"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

const (
	calibratedComponents = 1 << 14 // over all the held-out cases that are used
	mostCalibrated       = 1000    // cases
	benefitOfDoubt       = 0.25    // nats that a wider variance may lose in all, and still be preferred
	netFreedom           = 30      // A net's variances are at least 1 + netFreedom/n times its own, as if it had fitted half so many numbers.
	plainLoss            = 3       // nats by which the held-out cases can refute that
	mostGainOfACase      = 4       // nats, so that one stray case does not set the width

	// A valley of the density must gain on all n cases more than training could by chance. It must also gain on the
	// held-out ones or, if they are few, not lose plainly. Both costs are in nats.
	costPerRoot                                = 0.6 // times √n
	leastHeldCost, heldCostACase, mostHeldCost = -2.5, 0.02, 1

	refitRate, leastRefitSteps = 0.3, 50 // a share of the first run's rate
)

// Marginals returns each output's distribution for each of some cases, whose values in the data's units are given too.
type Marginals func(ctx context.Context, cases Cases, values learn.Pairs) ([][]predict.Marginal, error)

// A Trainer is a model that a Plan can train.
type Trainer struct {
	Start      []array.Array
	Run        func(ctx context.Context, p Plan, start []array.Array) (*train.Result, error)
	Marginals  Marginals // under the parameters of the Fitted; nil if the model has none
	Components int       // in each of those
}

// Train fills in f, whose coding is the plan's: it runs the trainer, calibrates on the held-out cases, and refits if the settings say so.
// It returns the first run.
func (p Plan) Train(ctx context.Context, f *Fitted, t Trainer) (*train.Result, error) {
	result, err := t.Run(ctx, p, t.Start)
	if err != nil {
		return nil, err
	}
	if f.Keep(result); *p.settings.Stopping == learn.AllSteps || p.Validation.Len() == 0 {
		return result, nil
	}
	if rows := min(mostCalibrated, calibratedComponents/t.Components); t.Marginals != nil && rows >= tabular.FewCases && f.Coding.Outputs() <= mostScreened {
		if err := f.Calibrate(ctx, p.Sides, rows, 1+netFreedom/p.evidence(), t.Marginals); err != nil {
			return nil, err
		}
	}
	if *p.settings.Stopping != learn.Refit {
		return result, nil
	}
	p.Training, p.Validation = p.all, Cases{}
	p.Optimizer.Steps, p.Optimizer.Rate, p.Optimizer.Warmup = max(result.Params.Step/2, min(leastRefitSteps, result.Steps)), refitRate*p.Optimizer.Rate, 0
	last, err := t.Run(ctx, p, result.Params.Arrays)
	if err != nil {
		return nil, err
	}
	f.Run, f.History.Step, f.History.Seconds = f.Run.With(last.Params.Arrays), f.History.Step+last.Steps, f.History.Seconds+last.Seconds
	return result, nil
}

// Calibrate sets the coding's Inflation, if it is robust, and its Ripples, by up to so many cases from each side of a split.
func (f *Fitted) Calibrate(ctx context.Context, split Sides, most int, leastInflation float64, marginals Marginals) (err error) {
	type at = func(factors []float64) ([][]predict.Marginal, error)
	side := func(cases Cases, values learn.Pairs) (at, *mat.Dense) {
		rows := make([]int, min(most, cases.Len()))
		for i := range rows {
			rows[i] = i * cases.Len() / len(rows)
		}
		cases, values = cases.Rows(rows), values.Rows(rows...)
		return func(factors []float64) ([][]predict.Marginal, error) {
			for j, factor := range factors {
				for i := range cases.Len() {
					*cases.frameAt(i, inflation, j) = factor
				}
			}
			return marginals(ctx, cases, values)
		}, values.Y
	}
	s, repeated := &f.Coding, copies(split.TrainingValues)
	heldAt, heldY := side(split.Validation, split.HeldValues)
	trainingAt, trainingY := side(split.Training, split.TrainingValues)
	if s.Range != nil {
		if s.Inflation, err = inflationOf(heldAt, heldY, benefitOfDoubt*repeated); err == nil {
			err = raise(s.Inflation, leastInflation, heldAt, heldY, plainLoss*repeated)
		}
		if err != nil {
			return err
		}
	}
	held, errHeld := heldAt(s.Inflation)
	training, errTraining := trainingAt(s.Inflation)
	if err := cmp.Or(errHeld, errTraining); err != nil {
		return err
	}
	for j := range held {
		y := mat.Col(nil, j, heldY)
		both, n := slices.Concat(held[j], training[j]), float64(split.Training.Len()+split.Validation.Len())
		s.Ripples = append(s.Ripples, max(predict.Ripple(held[j], y, min(leastHeldCost+heldCostACase*float64(len(y)), mostHeldCost)),
			predict.Ripple(both, slices.Concat(y, mat.Col(nil, j, trainingY)), costPerRoot*float64(len(both))*math.Sqrt(repeated/n))))
	}
	return nil
}

// inflationOf returns, for each output, the largest factor on its variances that the held-out cases like about as well as the best.
// A net's own variances are those of its training cases, and leave out the doubt about its weights. The fewer the cases that can
// measure that doubt, the more of it is assumed.
func inflationOf(at func(factors []float64) ([][]predict.Marginal, error), y *mat.Dense, doubt float64) ([]float64, error) {
	outputs := y.RawMatrix().Cols
	chosen, best := slices.Repeat([]float64{1}, outputs), make([]float64, outputs)
	var plain [][]float64
	for factor, gaining := 1.0, true; gaining && factor < 1e4; factor *= 1.05 + 0.1*min(factor-1, 5) {
		all, err := at(slices.Repeat([]float64{factor}, outputs))
		if err != nil {
			return nil, err
		}
		gaining = factor == 1
		for j, cases := range all {
			if factor == 1 {
				plain = append(plain, make([]float64, len(cases)))
			}
			gain := 0.0
			for i, m := range cases {
				if v := y.At(i, j); factor == 1 {
					plain[j][i] = m.LogProb(v)
				} else if change := m.LogProb(v) - plain[j][i]; !math.IsNaN(change) {
					gain += min(change, mostGainOfACase+math.Log(factor))
				}
			}
			if best[j] = max(best[j], gain); gain != 0 && gain >= best[j]-doubt {
				chosen[j], gaining = factor, true
			}
		}
	}
	return chosen, nil
}

// raise lifts each factor to the least, unless the held-out cases lose over so many nats by that. They do under a flow with narrow
// modes, since a greater scale moves those apart.
func raise(factors []float64, least float64, at func(factors []float64) ([][]predict.Marginal, error), y *mat.Dense, mostLoss float64) error {
	if slices.Min(factors) >= least {
		return nil
	}
	before, errBefore := at(factors)
	after, errAfter := at(slices.Repeat([]float64{least}, len(factors)))
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return err
	}
	for j := range factors {
		loss := 0.0
		for i, m := range before[j] {
			if change := m.LogProb(y.At(i, j)) - after[j][i].LogProb(y.At(i, j)); !math.IsNaN(change) {
				loss += change
			}
		}
		if loss <= mostLoss {
			factors[j] = max(factors[j], least)
		}
	}
	return nil
}

// MarginalsOf returns Marginals for a model that has a Predictor.
func (f *Fitted) MarginalsOf(p Predictor) Marginals {
	return func(ctx context.Context, cases Cases, values learn.Pairs) ([][]predict.Marginal, error) {
		mixtures, err := f.Mixtures(ctx, cases, values.X, p)
		return EachOutput(mixtures), err
	}
}

// EachOutput returns the marginals of some mixtures, by output and then by case.
func EachOutput(mixtures []*predict.Mixture) (all [][]predict.Marginal) {
	for i, m := range mixtures {
		for j := range m.Outputs() {
			if i == 0 {
				all = append(all, nil)
			}
			all[j] = append(all[j], m.Marginal(j))
		}
	}
	return all
}
