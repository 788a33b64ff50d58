package baseline

import (
	"context"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// start measures the training data of a model whose outputs are all real, and returns it in standard units.
func (f *header) start(name string, data learn.Pairs, scaling *learn.Scaling, o regress.Options) (standard regress.Data, err error) {
	if f.Coding, err = regress.NewCoding(data, scaling, o); err != nil {
		return standard, err
	}
	if c := f.Coding.Columns; c != nil {
		if i := slices.IndexFunc(c.Y, func(c learn.Column) bool { return c.Kind == learn.CategoryColumn }); i >= 0 {
			return standard, fmt.Errorf("the output %q is a category, and a %s has only real ones: use an SFNN or an MDN", c.Y[i].Name, name)
		}
	}
	data = f.Coding.Kept(data)
	if standard, err = regress.NewData(f.Coding, data, learn.Pairs{}); err == nil {
		f.Warn(regress.DataWarnings(f.Coding, data, standard.Training, *scaling, true)...)
	}
	return standard, err
}

// A density builds log p(y|x) for each case, in standard units, and can build the shape of that distribution. The MDN and the flow have an exact one.
type density func(params []*graph.Node, cases regress.Batch) (*graph.Node, func() regress.Shape)

// climb trains by gradient ascent on the density, and keeps the result with its warnings.
func (f *header) climb(ctx context.Context, plan regress.Plan, name string, scaling learn.Scaling, t regress.Trainer, logDensity density) error {
	t.Run = func(ctx context.Context, plan regress.Plan, start []array.Array) (*train.Result, error) {
		mean := func(params []*graph.Node, cases regress.Batch, _ []*graph.Node, _ *ops.Rand) (_, _ *graph.Node) {
			each, shape := logDensity(params, cases)
			objective := graph.ReduceAllMean(each)
			return plan.WithShapePrior(objective, shape), objective
		}
		return train.Run(ctx, plan.Job(name, start, mean, mean))
	}
	result, err := plan.Train(ctx, &f.Fitted, t)
	if err == nil {
		f.Warn(plan.Review(result, scaling, true, true)...)
	}
	return err
}

// score returns the mean of the density over the cases, in the data's units.
func (f *header) score(ctx context.Context, cases regress.Cases, logDensity density) (learn.Estimate, error) {
	densities, err := f.Run.RunOne(ctx, regress.Query{Name: "density", Block: rowBlock, Cases: cases}, func(in regress.Feed) *graph.Node {
		each, _ := logDensity(in.Params, in.Batch)
		return each
	})
	if err != nil {
		return learn.Estimate{}, err
	}
	estimate, err := f.LogLikelihood(densities.Values, cases)
	f.WarnOfOverfitting(&estimate, cases)
	return estimate, err
}

// completeCases is Cases for a model that cannot integrate an output out.
func (f *header) completeCases(name string, data learn.Pairs) (regress.Cases, error) {
	cases, err := f.Cases(data, nil)
	if err != nil {
		return cases, err
	}
	return cases, cases.RequireComplete(name)
}

// drawRows runs a sampler over the rows of x. The feed's Number is noise: 1 for samples, and 0 for their means.
func (f *header) drawRows(ctx context.Context, x *mat.Dense, seed uint64, noise float64, draw func(regress.Feed) *graph.Node) (*mat.Dense, error) {
	return f.Generate(ctx, x, regress.Query{Name: "sample", Block: rowBlock, Seed: seed, Number: noise}, draw)
}
