package baseline

import (
	"context"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/regress"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

// rowBlock is the most cases in one evaluation of a graph.
const rowBlock = 256

// fitted is what every baseline consists of. Its exported fields are its file's header.
type fitted struct {
	Scaler  regress.Scaler `json:"scaler"`
	History train.History  `json:"history"`

	run *regress.Evaluator // holds the parameters; nil in an empty model
}

// start measures the training data, and returns it with the validation cases in standard units.
func (f *fitted) start(data, validation learn.Pairs, scaling learn.Scaling, skip bool) (_ regress.Data, err error) {
	if f.Scaler, f.History.Warnings, err = regress.NewScaler(data, scaling, skip); err != nil {
		return regress.Data{}, err
	}
	return f.Scaler.NewData(data, validation)
}

func (f *fitted) train(ctx context.Context, job train.Job) error {
	result, err := train.Run(ctx, job)
	if err == nil {
		f.run, f.History = regress.NewEvaluator(result.Params.Arrays), train.NewHistory(result, f.History.Warnings)
	}
	return err
}

func (f *fitted) standardCases(data learn.Pairs, known *mat.Dense) (regress.Cases, error) {
	if f.run == nil {
		return regress.Cases{}, errEmpty
	}
	return f.Scaler.Cases(data, known)
}

func (f *fitted) standardX(x *mat.Dense) (array.Array, error) {
	if f.run == nil {
		return array.Array{}, errEmpty
	}
	return f.Scaler.X(x)
}

// drawRows runs a sampler over the rows of x, and returns its draws in the data's units. The feed's
// Number is noise: 1 for samples, and 0 for their means.
func (f *fitted) drawRows(ctx context.Context, x *mat.Dense, seed uint64, noise float64, draw func(regress.Feed) *graph.Node) (*mat.Dense, error) {
	standard, err := f.standardX(x)
	if err != nil {
		return nil, err
	}
	y, err := f.run.RunOne(ctx, regress.Query{Name: "sample", Block: rowBlock, Seed: seed, Number: noise, Cases: regress.Cases{X: standard}}, draw)
	if err != nil {
		return nil, err
	}
	return f.Scaler.Restore(y, x), nil
}

func (f *fitted) describe(name string) string {
	if f.run == nil {
		return "an empty " + name
	}
	return f.Scaler.Describe(name, f.History)
}
