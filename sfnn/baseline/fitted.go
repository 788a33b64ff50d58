package baseline

import (
	"context"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/regress"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

// rowBlock is the most cases in one evaluation of a graph.
const rowBlock = 256

// fitted is what every rival consists of. Its exported fields are its file's header.
type fitted struct {
	Scaler  regress.Scaler `json:"scaler"`
	History train.History  `json:"history"`

	params   []array.Array
	programs *device.Programs
}

// start measures the training data, and returns it with the validation cases in standard units.
func (f *fitted) start(data, validation learn.Pairs, scaling learn.Scaling, skip bool) (_ []array.Array, err error) {
	f.programs = &device.Programs{}
	if f.Scaler, f.History.Warnings, err = regress.NewScaler(data, scaling, skip); err != nil {
		return nil, err
	}
	return f.Scaler.Datasets(data, validation)
}

func (f *fitted) train(ctx context.Context, job train.Job) error {
	result, err := train.Run(ctx, job)
	if err == nil {
		f.params, f.History = result.Params.Arrays, train.NewHistory(result, f.History.Warnings)
	}
	return err
}

func (f *fitted) standardPairs(data learn.Pairs) (x, y array.Array, err error) {
	if f.params == nil {
		return x, y, errEmpty
	}
	return f.Scaler.Pairs(data)
}

func (f *fitted) standardX(x *mat.Dense) (array.Array, error) {
	if f.params == nil {
		return array.Array{}, errEmpty
	}
	return f.Scaler.X(x)
}

// mapRows runs build over blocks of cases. Its inputs are extra, the cases and the block's number.
func (f *fitted) mapRows(ctx context.Context, name string, build func(params, in []*graph.Node) []*graph.Node,
	extra []array.Array, cases ...array.Array) (out []array.Array, err error) {
	defer device.Catch(&err)
	n := len(f.params)
	program := f.programs.Get(ctx, name, func(in []*graph.Node) []*graph.Node { return build(in[:n], in[n:]) })
	return device.Must(device.MapRows(ctx, program, rowBlock, slices.Concat(f.params, extra), cases...)), nil
}

// drawRows runs a sampler over the rows of x, and returns its draws in the data's units. draw gets
// noise as 1 for samples and 0 for their means.
func (f *fitted) drawRows(ctx context.Context, x *mat.Dense, seed uint64, noise float64,
	draw func(params []*graph.Node, x, noise *graph.Node, rng *ops.Rand) *graph.Node) (*mat.Dense, error) {
	standard, err := f.standardX(x)
	if err != nil {
		return nil, err
	}
	out, err := f.mapRows(ctx, "sample", func(params, in []*graph.Node) []*graph.Node {
		return []*graph.Node{draw(params, in[2], in[1], ops.NewRand(in[0], in[3]))}
	}, []array.Array{ops.Seed(seed), array.Full(noise)}, standard)
	if err != nil {
		return nil, err
	}
	return f.Scaler.Restore(out[0], x), nil
}
