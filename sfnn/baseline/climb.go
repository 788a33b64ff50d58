package baseline

import (
	"context"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// A density builds log p(y|x) for each case, in standard units. The MDN and the flow have an exact one.
type density func(params []*graph.Node, cases regress.Batch) *graph.Node

// climb trains by gradient ascent on the density, and keeps the result with its warnings.
func (f *fitted) climb(ctx context.Context, plan regress.Plan, data learn.Pairs, name string, scaling learn.Scaling, start []array.Array, logDensity density) error {
	mean := func(params, data []*graph.Node, cases regress.Batch) *graph.Node {
		return plan.InDataUnits(graph.ReduceAllMean(logDensity(params, cases)), data, cases)
	}
	job := plan.Job(regress.Task(name, data))
	job.Optimize(plan.Optimizer, start, func(params, data []*graph.Node, _ *graph.Node, rng *ops.Rand) ([]*graph.Node, *graph.Node) {
		objective := mean(params, data, plan.Draw(data, rng))
		return plan.Gradient(objective, params), objective
	})
	if plan.Validation.Len() > 0 {
		job.Score = func(params, data []*graph.Node, _ *ops.Rand) *graph.Node {
			return mean(params, data, plan.Unflatten(data).Validation)
		}
	}
	result, err := f.train(ctx, job)
	if err == nil {
		f.warn(slices.Concat(f.Scaler.Doubts(data, plan.Training, scaling.Shared, true), plan.Review(result, true))...)
	}
	return err
}

// score returns the mean of the density over the cases, in the data's units.
func (f *fitted) score(ctx context.Context, cases regress.Cases, logDensity density) (learn.Estimate, error) {
	densities, err := f.run.RunOne(ctx, regress.Query{Name: "density", Block: rowBlock, Cases: cases}, func(in regress.Feed) *graph.Node {
		return logDensity(in.Params, in.Batch)
	})
	if err != nil {
		return learn.Estimate{}, err
	}
	estimate, err := f.Scaler.LogLikelihood(densities.Values, cases, f.History.Warnings...)
	f.Scaler.WarnOfGap(&estimate, cases, f.History)
	return estimate, err
}
