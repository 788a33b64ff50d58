package dem

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/internal/tabular"

	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/learn"
)

// Warnings returns the reasons to doubt the model that training found, in the data or in the result.
// Its likelihoods, conditional samples and anomaly scores carry them too.
func (m *Model) Warnings() []string { return slices.Clone(m.history.Warnings) }

// warn sets the warnings of a model that is still being made, and reports each.
func (m *Model) warn(ctx context.Context, warnings []string) {
	m.history.Warnings = warnings
	for _, warning := range warnings {
		learn.Report(ctx, learn.Progress{Task: m.String(), Note: fmt.Sprintf("%v: %s.", m, warning)})
	}
}

// A model that no held-out case has checked is taken to overfit past both of these.
const (
	maxLoad   = 0.5 // parameters for each number in the data
	maxPasses = 100 // over the data
)

func (f *fitter) overfitting(m *Model) []string {
	n, dim := f.data.Matrix().Dims()
	var parameters int
	for _, p := range m.params.own {
		parameters += len(p.Values)
	}
	switch {
	case f.heldOut != nil || float64(parameters) <= maxLoad*float64(n*dim) || m.Step()*f.Batch <= maxPasses*n:
		return nil
	case n < tabular.FewCases:
		return []string{fmt.Sprintf("%d cases are too few to hold any out, and the model has %d parameters, so it has probably overfitted", n, parameters)}
	}
	return []string{fmt.Sprintf("the model has %d parameters for %d cases of %d numbers, so it may have overfitted: "+
		"set Stopping to learn.StopEarly, or use fewer units", parameters, n, dim)}
}

// Signs of a rate that is too high, though the run has not diverged.
const (
	maxMismatch         = 4       // the factor between the spread of the chains and that of the data
	minChains, minSteps = 20, 200 // with fewer, that factor says little
)

// unsettled warns of training that has ended far from the data.
func (f *fitter) unsettled(m *Model) []string {
	if warning := train.RateWarning(learn.Optimizer{Method: f.Optimizer.Method, Rate: f.rate(f.plan[len(f.plan)-1])}); warning != nil ||
		f.Objective != Likelihood || f.chains() < minChains || m.Step() < minSteps {
		return warning
	}
	mean, variances := tabular.Moments(m.chains.Matrix())
	distance := math.Hypot(floats.Distance(mean, f.mean, 2), math.Sqrt(floats.Sum(variances))) // of a typical chain from the data's mean
	if ratio := distance / (f.deviation * math.Sqrt(float64(len(mean)))); ratio > maxMismatch {
		return []string{fmt.Sprintf("the model's own samples spread %.0f times as widely as the data: lower the learning rate, or train for longer", ratio)}
	}
	return nil
}
