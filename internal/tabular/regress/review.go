package regress

import (
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// This file judges a finished run, for the warnings that its model will carry.

const (
	fairTrial       = 100 // steps, after which a model should be better than none
	manyPasses      = 300 // over the cases
	weightsPerValue = 3   // of y, beyond which a net can learn them by heart
	remedy          = "set Stopping to learn.StopEarly, or give Validation cases"
)

// Review returns the warnings about a plan's data and its finished run. Unless y is standardised, a
// log-likelihood says nothing by itself, and unless it has a density with a floor, its values are not judged.
func (p Plan) Review(r *train.Result, scaling learn.Scaling, standardised, density bool) []string {
	warnings := train.RateWarning(p.Optimizer.Optimizer)
	if *p.settings.Stopping != learn.AllSteps && p.Validation.Len() == 0 {
		warnings = append(warnings, fmt.Sprintf("%d cases are too few to hold any out, so nothing checked the fit: prefer the linear Gaussian", p.Training.Len()))
	} else if p.Validation.Len() == 0 {
		warnings = append(warnings, p.memorised(r)...)
	}
	if len(warnings) == 0 && standardised && !present(p.Training.Known) && p.coding.Warps == nil {
		warnings = p.failed(r)
	}
	return append(DataWarnings(p.coding, p.cases, p.Training, scaling, density), warnings...)
}

// trainingScore returns the training log-likelihood at the step whose parameters were kept.
func trainingScore(h train.History) (score float64, ok bool) {
	if len(h.Curves) == 0 || len(h.Curves[0].Values) == 0 {
		return 0, false
	}
	i, _ := slices.BinarySearch(h.Curves[0].Steps, float64(h.Step))
	return h.Curves[0].Values[min(i, len(h.Curves[0].Values)-1)], true
}

// failed speaks of a run that climbed the log-likelihood, and ended well below one Gaussian
// that ignores x.
func (p Plan) failed(r *train.Result) []string {
	s, outputs := p.coding, float64(p.coding.Outputs())
	blind := -outputs*(ops.Log2Pi+1)/2 - s.LogVolume()
	for _, d := range s.Discrete {
		blind -= math.Log(max(1, d.Spread))
	}
	if score, ok := trainingScore(train.NewHistory(r, nil)); ok && r.Steps >= fairTrial && score < blind-outputs/2 {
		return []string{fmt.Sprintf("training ended at %.3g nats, below the %.3g of a Gaussian that ignores x: lower the learning rate, or train for longer", score, blind)}
	}
	return nil
}

// memorised speaks of a run with no validation cases that could have learned the others by heart.
func (p Plan) memorised(r *train.Result) []string {
	weights, cases := 0, p.Training.Len()
	for _, a := range r.Params.Arrays {
		weights += len(a.Values)
	}
	if passes := r.Steps * *p.settings.Batch / cases; passes >= manyPasses && weights > weightsPerValue*len(p.Training.Y.Values) {
		return []string{fmt.Sprintf("%d weights were trained for %d passes over %d cases with none held out, so the model may have overfitted: %s", weights, passes, cases, remedy)}
	}
	return nil
}

// WarnOfOverfitting adds a warning to the log-likelihood of whole cases if it lies far below that of
// training, and no validation cases chose the step.
func (f *Fitted) WarnOfOverfitting(e *learn.Estimate, cases Cases) {
	s, h := f.Coding, f.History
	score, ok := trainingScore(h)
	if !ok || len(h.Curves) > 1 || h.Step < fairTrial || len(e.Cases) < tabular.FewCases || present(cases.Known) {
		return
	}
	if gap := score - e.Value; gap > math.Sqrt(float64(s.Outputs()))/2+2*e.StdErr {
		e.Warnings = append(e.Warnings, fmt.Sprintf("these cases score %.3g nats below the training cases; if they are of the same kind, the model has overfitted: %s", gap, remedy))
	}
}
