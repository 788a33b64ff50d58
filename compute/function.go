package compute

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
)

// Eval compiles the graph that build makes, runs it once and returns its results. Compiling takes far
// longer than running, so in a loop use [Compile].
//
// Each input arrives as a float32 node of shape [rows, columns]. Each result comes back with a row
// for each index of its first axis: a vector as a column, a scalar as 1×1.
func Eval(ctx context.Context, build func(inputs []*graph.Node) []*graph.Node, inputs ...*mat.Dense) (results []*mat.Dense, err error) {
	f := Compile(build)
	defer f.Close()
	return f.Call(ctx, inputs...)
}

// A Function is a graph that is compiled at its first call, and again only for inputs of new shapes.
// Several goroutines may call it at once.
type Function struct {
	plain      func(inputs []*graph.Node) []*graph.Node
	withValues func(values Nodes, inputs []*graph.Node) []*graph.Node
	values     table
	err        error // what is wrong with the values

	programs device.Programs
	resident device.Resident
}

// Compile returns the graph that build makes as a function. A Go variable that build reads becomes a
// constant of the graph, so whatever changes between calls must be an input.
func Compile(build func(inputs []*graph.Node) []*graph.Node) *Function {
	return &Function{plain: build}
}

// Compile is [Compile] for a graph that also uses v, such as a trained model's parameters. The function
// has its own copy of them, which stays on the device.
func (v Values) Compile(build func(values Nodes, inputs []*graph.Node) []*graph.Node) *Function {
	f := &Function{withValues: build}
	f.values, f.err = v.table("value")
	for i, a := range f.values.arrays {
		f.values.arrays[i] = a.Clone()
	}
	return f
}

// Call runs the function. Its inputs and results are as for [Eval].
func (f *Function) Call(ctx context.Context, inputs ...*mat.Dense) ([]*mat.Dense, error) {
	switch {
	case f.err != nil || ctx.Err() != nil:
		return nil, errors.Join(f.err, ctx.Err())
	case f.plain == nil && f.withValues == nil:
		return nil, errors.New("there is no graph to run: pass a function that builds one")
	case len(inputs)+len(f.values.names) == 0:
		return nil, errors.New("a graph needs at least one input")
	}
	arrays := make([]array.Array, len(inputs))
	for i, m := range inputs {
		if err := check.Shape(fmt.Sprint("input ", i), m, check.AnyWidth); err != nil {
			return nil, err
		}
		arrays[i] = array.FromMatrix(m)
	}
	sent := device.Put(arrays...)
	defer device.Free(sent...)
	outputs, err := f.programs.Get(ctx, "", f.build).Fetch(slices.Concat(f.resident.Tensors(ctx, f.values.arrays), sent)...)
	if err != nil {
		return nil, err
	}
	results := make([]*mat.Dense, len(outputs))
	for i, a := range outputs {
		if len(a.Values) == 0 {
			return nil, fmt.Errorf("result %d has the shape %v, and a matrix cannot be empty", i, a.Dims)
		}
		results[i] = a.Matrix()
	}
	return results, nil
}

func (f *Function) build(in []*graph.Node) []*graph.Node {
	if f.plain != nil {
		return f.plain(in)
	}
	values, inputs := in[:len(f.values.names)], in[len(f.values.names):]
	return f.withValues(f.values.nodes(values), inputs)
}

// Close frees the compiled graphs now, where the collector would later. Another Call compiles again.
func (f *Function) Close() { f.programs.Close() }

// String says what the function is, for a notebook to show.
func (f *Function) String() string {
	if len(f.values.names) == 0 {
		return "compiled function"
	}
	return "compiled function with " + f.values.String()
}
