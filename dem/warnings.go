package dem

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/tabular/moments"
	"github.com/manymodes/manymodes/learn"
)

// Warnings returns the reasons to doubt the model that training found, in the data or in the result.
// Its likelihoods, conditional samples and anomaly scores carry them too.
func (m *Model) Warnings() []string { return slices.Clone(m.history.Warnings) }

// review gives a finished model its warnings.
func (f *fitter) review(ctx context.Context, m *Model) error {
	overfit, err := f.overfitting(ctx, m)
	if err != nil {
		return err
	}
	m.warn(ctx, slices.Concat(f.warnings, overfit, f.unsettled(m)))
	return nil
}

// warn sets the warnings of a model that is still being made, and reports each.
func (m *Model) warn(ctx context.Context, warnings []string) {
	m.history.Warnings = warnings
	for _, warning := range warnings {
		learn.Report(ctx, learn.Progress{Task: m.String(), Note: fmt.Sprintf("%v: %s.", m, warning)})
	}
}

// A model that was not stopped early is taken to overfit past one of these.
const (
	maxValidationGap = 0.1 // nats a dimension by which training cases lead held-out ones, beyond chance
	maxLoad          = 0.5 // parameters for each number in the data
	maxPasses        = 100 // over the data, at that load
)

// overfitting compares energies on training and held-out cases, in which log Z cancels. With none
// held out, it can only count parameters.
func (f *fitter) overfitting(ctx context.Context, m *Model) ([]string, error) {
	const remedy = "leave Steps zero, so that training stops early, or use fewer units"
	n, dim := f.data.Matrix().Dims()
	if len(f.heldOut.Values) == 0 {
		var parameters int
		for _, p := range m.params.own {
			parameters += len(p.Values)
		}
		if float64(parameters) <= maxLoad*float64(n*dim) || m.Step()*f.Batch <= maxPasses*n {
			return nil, nil
		}
		if n < minToHoldOut {
			return []string{fmt.Sprintf("%d cases are too few to hold any out, and the model has %d parameters, so it has probably overfitted", n, parameters)}, nil
		}
		return []string{fmt.Sprintf("the model has %d parameters for %d cases of %d numbers, so it may have overfitted: "+
			"give Validation to find out, or %s", parameters, n, dim, remedy)}, nil
	}
	if f.plan[len(f.plan)-1].automatic {
		return nil, nil
	}
	meanEnergy := func(cases array.Array) (learn.Estimate, error) {
		energies, err := m.FreeEnergy(ctx, m.units.toData(cases.Matrix()))
		e := learn.Mean(energies)
		e.Cases = nil // The two sets are not paired.
		return e, err
	}
	seen, err := meanEnergy(f.data)
	if err != nil {
		return nil, err
	}
	unseen, err := meanEnergy(f.heldOut)
	if gap := unseen.Minus(seen); err == nil && gap.Value > max(3*gap.StdErr, maxValidationGap*float64(dim)) {
		return []string{fmt.Sprintf("the model has overfitted, since its training cases score %v nats more than the held-out ones: %s", gap, remedy)}, nil
	}
	return nil, err
}

// Signs of a rate that is too high, though the run has not diverged.
const (
	maxAdamRate         = 0.5     // Adam moves every weight by about its rate at each update.
	maxMismatch         = 4       // the factor between the spread of the chains and that of the data
	minChains, minSteps = 20, 200 // with fewer, that factor says little
)

// unsettled warns of training that has ended far from the data.
func (f *fitter) unsettled(m *Model) []string {
	last := f.plan[len(f.plan)-1]
	if rate := f.rate(last); f.Optimizer.Method == learn.Adam && rate > maxAdamRate {
		return []string{fmt.Sprintf("Adam's rate of %g is too high for the weights to settle: try %g", rate, adamRate)}
	}
	if f.Objective != Likelihood || f.Chains < minChains || m.Step() < minSteps {
		return nil
	}
	if ratio := typicalDistance(m.chains.Matrix(), f.mean) / typicalDistance(f.data.Matrix(), f.mean); ratio > maxMismatch {
		return []string{fmt.Sprintf("the model's own samples spread %.0f times as widely as the data: lower the learning rate, or train for longer", ratio)}
	}
	return nil
}

// typicalDistance is the root mean square of the rows' distances from a point.
func typicalDistance(rows *mat.Dense, from []float64) float64 {
	return math.Sqrt(floats.Sum(moments.About(rows, from)))
}
