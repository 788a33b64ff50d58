package regress

import (
	"context"
	"fmt"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// An Evaluator runs a trained model's graphs. It compiles each once, and keeps the parameters on
// the device between calls.
type Evaluator struct {
	Params []array.Array

	programs *device.Programs
	resident device.Resident
}

// NewEvaluator takes parameters that will not change.
func NewEvaluator(params []array.Array) *Evaluator {
	return &Evaluator{Params: params, programs: &device.Programs{}}
}

// With returns an evaluator for other values of the parameters, which shares the compiled graphs.
func (e *Evaluator) With(params []array.Array) *Evaluator {
	return &Evaluator{Params: params, programs: e.programs}
}

// A Query is one evaluation. Its graph gives a row of results for each case.
type Query struct {
	// Name must tell apart all that the graph depends on, other than which arrays are present and
	// their shapes. A graph with no name is compiled for this call alone.
	Name  string
	Block int // the most cases in one run of the graph

	Seed   uint64
	Number float64 // a setting that may change with no new compilation, such as a count of samples
	Cases
	Units array.Array // more about each case, such as its hidden units; may be absent

	// With Repeats, the graph sees all the cases at once and gives one row. It is run that many
	// times, each with fresh random numbers.
	Repeats int
}

// A Feed is a Query in its graph, with one block of the cases.
type Feed struct {
	Params []*graph.Node
	Rand   *ops.Rand
	Number *graph.Node
	Batch
	Units *graph.Node
}

// flatten returns the inputs that every block shares, and those that are cut into blocks.
func (q Query) flatten() (fixed, rows []array.Array) {
	fixed, rows = []array.Array{ops.Seed(q.Seed), array.Full(q.Number)}, q.Cases.flatten()
	if present(q.Units) {
		rows = append(rows, q.Units)
	}
	if q.Repeats > 0 {
		return append(fixed, rows...), []array.Array{array.Zeros(q.Repeats)}
	}
	return fixed, rows
}

// unflattener returns what names a graph's inputs. It outlives the query, so it keeps none of its cases.
func (q Query) unflattener(params int) func(nodes []*graph.Node) Feed {
	x, y, known, frame, units, repeats := present(q.X), present(q.Y), present(q.Known), present(q.Frame), present(q.Units), q.Repeats > 0
	return func(nodes []*graph.Node) Feed {
		in := flat.List[*graph.Node](nodes)
		f := Feed{Params: in.Take(params)}
		seed := in.Next()
		f.Number, f.X, f.Y, f.Known, f.Frame, f.Units = in.Next(), in.NextIf(x), in.NextIf(y), in.NextIf(known), in.NextIf(frame), in.NextIf(units)
		in.NextIf(repeats)
		block := in.Next()
		f.Rand = ops.NewRand(seed, block)
		return f
	}
}

// Run evaluates the graph that build makes, a block of cases at a time.
func (e *Evaluator) Run(ctx context.Context, q Query, build func(Feed) []*graph.Node) ([]array.Array, error) {
	unflatten := q.unflattener(len(e.Params))
	whole := func(in []*graph.Node) []*graph.Node { return build(unflatten(in)) }
	var program *device.Program
	if q.Name == "" {
		program = device.Compile(ctx, whole)
		defer program.Close()
	} else {
		program = e.programs.Get(ctx, fmt.Sprint(q.Name, present(q.Y), present(q.Known), present(q.Units)), whole)
	}
	fixed, rows := q.flatten()
	return device.MapRowsAfter(ctx, program, max(1, q.Block), e.resident.Tensors(ctx, e.Params), fixed, rows...)
}

// RunOne is Run for a graph with one result.
func (e *Evaluator) RunOne(ctx context.Context, q Query, build func(Feed) *graph.Node) (array.Array, error) {
	results, err := e.Run(ctx, q, func(f Feed) []*graph.Node { return []*graph.Node{build(f)} })
	if err != nil {
		return array.Array{}, err
	}
	return results[0], nil
}

// RunTwo is Run for a graph with two results.
func (e *Evaluator) RunTwo(ctx context.Context, q Query, build func(Feed) (first, second *graph.Node)) (first, second array.Array, err error) {
	results, err := e.Run(ctx, q, func(f Feed) []*graph.Node {
		first, second := build(f)
		return []*graph.Node{first, second}
	})
	if err != nil {
		return first, second, err
	}
	return results[0], results[1], nil
}
