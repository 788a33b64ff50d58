package regress

import (
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// This file judges a finished run, for the warnings that its model will carry.

const (
	maxAdamRate     = 0.5 // Adam moves each weight by about this much a step, and weights are near 1.
	fairTrial       = 100 // steps, after which a model should be better than none
	manyPasses      = 300 // over the cases
	weightsPerValue = 3   // of y, beyond which a net can learn them by heart
	remedy          = "leave Steps zero, or give Validation cases"
)

// RateWarning speaks of a rate at which training keeps its numbers finite but learns nothing.
func RateWarning(o train.Optimizer) []string {
	if o.Method == learn.Adam && o.Rate >= maxAdamRate {
		return []string{fmt.Sprintf("Adam's rate of %v throws the weights about, so the model is probably useless: lower the learning rate to about 0.01", o.Rate)}
	}
	return nil
}

// trainingScore returns the training log-likelihood at the step whose parameters were kept.
func trainingScore(h train.History) (score float64, ok bool) {
	if len(h.Curves) == 0 || len(h.Curves[0].Values) == 0 {
		return 0, false
	}
	i, _ := slices.BinarySearch(h.Curves[0].Steps, float64(h.Step))
	return h.Curves[0].Values[min(i, len(h.Curves[0].Values)-1)], true
}

// FailureWarning speaks of a run that climbed the log-likelihood, and ended well below one Gaussian
// that ignores x.
func (s Scaler) FailureWarning(r *train.Result) []string {
	outputs := float64(s.Outputs())
	blind := -outputs*(ops.Log2Pi+1)/2 - s.LogVolume()
	for _, d := range s.Discrete {
		blind -= math.Log(max(1, d.Spread))
	}
	if score, ok := trainingScore(train.NewHistory(r, nil)); ok && r.Steps >= fairTrial && score < blind-outputs/2 {
		return []string{fmt.Sprintf("training ended at %.3g nats, below the %.3g of a Gaussian that ignores x: lower the learning rate, or train for longer", score, blind)}
	}
	return nil
}

// MemoryWarning speaks of a run with no validation cases that could have learned the others by heart.
func (d Data) MemoryWarning(params []array.Array, steps, batch int) []string {
	weights, cases := 0, d.Training.Len()
	for _, p := range params {
		weights += len(p.Values)
	}
	if passes := steps * batch / cases; d.Validation.Len() == 0 && passes >= manyPasses && weights > weightsPerValue*len(d.Training.Y.Values) {
		return []string{fmt.Sprintf("%d weights were trained for %d passes over %d cases with none held out, so the model may have overfitted: %s", weights, passes, cases, remedy)}
	}
	return nil
}

// WarnOfGap adds a warning to the log-likelihood of whole cases if it lies far below that of
// training, and no validation cases chose the step.
func (s Scaler) WarnOfGap(e *learn.Estimate, cases Cases, h train.History) {
	score, ok := trainingScore(h)
	if !ok || len(h.Curves) > 1 || h.Step < fairTrial || len(e.Cases) < fewCases || present(cases.Known) {
		return
	}
	if gap := score - e.Value; gap > math.Sqrt(float64(s.Outputs()))/2+2*e.StdErr {
		e.Warnings = append(e.Warnings, fmt.Sprintf("these cases score %.3g nats below the training cases; if they are of the same kind, the model has overfitted: %s", gap, remedy))
	}
}
