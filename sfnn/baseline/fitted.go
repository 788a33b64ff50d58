package baseline

import (
	"context"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// rowBlock is the most cases in one evaluation of a graph.
const rowBlock = 256

// fitted is what every baseline consists of. Its exported fields are its file's header.
type fitted struct {
	Scaler  regress.Scaler `json:"scaler"`
	History train.History  `json:"history"`
	Bins    int            `json:"bins,omitempty"` // of a flow's splines

	run *regress.Evaluator // holds the parameters; nil in an empty model
}

// start measures the training data of a model whose outputs are all real, and returns it in standard units.
func (f *fitted) start(name string, data learn.Pairs, settings regress.Settings) (standard regress.Data, err error) {
	if f.Scaler, err = regress.NewScaler(data, settings); err != nil {
		return standard, err
	}
	if c := f.Scaler.Columns; c != nil {
		if i := slices.IndexFunc(c.Y, func(c learn.Column) bool { return c.Kind == learn.CategoryColumn }); i >= 0 {
			return standard, fmt.Errorf("the output %q is a category, and a %s has only real ones: use an SFNN or an MDN", c.Y[i].Name, name)
		}
	}
	if standard, err = f.Scaler.NewData(data, learn.Pairs{}); err == nil {
		f.History.Warnings = f.Scaler.Doubts(data, standard.Training, settings.Shared, true)
	}
	return standard, err
}

func (f *fitted) warn(warnings ...string) {
	f.History.Warnings = append(f.History.Warnings, warnings...)
}

// train runs the job, and keeps its parameters and history.
func (f *fitted) train(ctx context.Context, job train.Job) (*train.Result, error) {
	result, err := train.Run(ctx, job)
	if err == nil {
		f.run, f.History = regress.NewEvaluator(result.Params.Arrays), train.NewHistory(result, f.History.Warnings)
	}
	return result, err
}

// completeCases is standardCases for a model that cannot integrate an output out.
func (f *fitted) completeCases(name string, data learn.Pairs) (regress.Cases, error) {
	cases, err := f.standardCases(data, nil)
	if err != nil {
		return cases, err
	}
	return cases, cases.RequireComplete(name)
}

func (f *fitted) standardCases(data learn.Pairs, known *mat.Dense) (regress.Cases, error) {
	if f.run == nil {
		return regress.Cases{}, errEmpty
	}
	return f.Scaler.Cases(data, known)
}

func (f *fitted) standardX(x *mat.Dense) (regress.Cases, error) {
	if f.run == nil {
		return regress.Cases{}, errEmpty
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
	y, err := f.run.RunOne(ctx, regress.Query{Name: "sample", Block: rowBlock, Seed: seed, Number: noise, Cases: standard}, draw)
	if err != nil {
		return nil, err
	}
	return f.Scaler.Restore(y, x)
}

func (f *fitted) describe(name string) string {
	if f.run == nil {
		return "an empty " + name
	}
	return f.Scaler.Describe(name, f.History)
}
