package device

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"github.com/gomlx/gomlx/pkg/core/tensors"

	"github.com/manymodes/manymodes/internal/array"
)

// A Func builds a graph from its inputs to its outputs.
type Func = func(inputs []*graph.Node) []*graph.Node

// A Tensor stays on the device from its first use until Free.
type Tensor = *tensors.Tensor

// A Program is a Func, compiled once for each set of input shapes.
type Program struct {
	exec *graph.Exec
	err  error // why there is no exec
}

var compilations atomic.Int64

// Compilations counts the graphs compiled so far, so that tests can show that loops add none.
func Compilations() int64 { return compilations.Load() }

// Compile prepares build for the context's device. A failure shows when the program is run.
func Compile(ctx context.Context, build Func) (p *Program) {
	p = new(Program)
	defer Catch(&p.err)
	p.exec = Must(graph.NewExec(From(ctx).Backend, func(inputs []*graph.Node) []*graph.Node {
		compilations.Add(1)
		return build(inputs)
	})).SetMaxCache(-1)
	return p
}

// Run leaves its results on the device. The caller frees both them and the inputs.
func (p *Program) Run(inputs ...Tensor) (outputs []Tensor, err error) {
	if p.err != nil {
		return nil, p.err
	}
	defer Catch(&err)
	args := make([]any, len(inputs))
	for i, t := range inputs {
		args[i] = t
	}
	return p.exec.Exec(args...)
}

// Call is Run from host to host.
func (p *Program) Call(inputs ...array.Array) ([]array.Array, error) {
	sent := Put(inputs...)
	defer Free(sent...)
	outputs, err := p.Run(sent...)
	if err != nil {
		return nil, err
	}
	defer Free(outputs...)
	return Get(outputs...)
}

// Close frees the compiled graphs.
func (p *Program) Close() {
	if p.exec != nil {
		p.exec.Finalize()
	}
}

// Eval compiles build, calls it once and frees it.
func Eval(ctx context.Context, build Func, inputs ...array.Array) ([]array.Array, error) {
	p := Compile(ctx, build)
	defer p.Close()
	return p.Call(inputs...)
}

// Programs keeps a model's compiled graphs, so that its methods compile once. The zero value works.
type Programs struct{ byName sync.Map }

// Get returns the program of that name, compiling build if it is new. The name must tell apart
// all that build depends on, other than the shapes of its inputs.
func (ps *Programs) Get(ctx context.Context, name string, build Func) *Program {
	type key struct {
		device *Device
		name   string
	}
	d, err := find(ctx)
	if err != nil {
		return &Program{err: err}
	}
	k := key{d, name}
	p, ok := ps.byName.Load(k)
	if !ok {
		p, _ = ps.byName.LoadOrStore(k, Compile(ctx, build))
	}
	return p.(*Program)
}

// Resident keeps a model's parameters on each device between calls. They are freed with the
// model, by the collector. The zero value works.
type Resident struct{ byDevice sync.Map }

// Tensors returns the arrays on the context's device. They must be the same at every call.
func (r *Resident) Tensors(ctx context.Context, arrays []array.Array) []Tensor {
	d, _ := find(ctx) // With no device, the program that takes the tensors reports why.
	held, ok := r.byDevice.Load(d)
	if !ok {
		held, _ = r.byDevice.LoadOrStore(d, Put(arrays...))
	}
	return held.([]Tensor)
}

// ShapeOf returns the shape that a has on the device.
func ShapeOf(a array.Array) shapes.Shape {
	if a.Double {
		return shapes.Make(dtypes.Float64, a.Dims...)
	}
	return shapes.Make(dtypes.Float32, a.Dims...)
}

// Put makes a tensor of each array.
func Put(arrays ...array.Array) []Tensor {
	out := make([]Tensor, len(arrays))
	for i, a := range arrays {
		if a.Double {
			out[i] = tensors.FromFlatDataAndDimensions(a.Values, a.Dims...)
			continue
		}
		out[i] = tensors.FromShape(ShapeOf(a))
		tensors.MustMutableFlatData(out[i], func(flat []float32) {
			for j, v := range a.Values {
				flat[j] = float32(v)
			}
		})
	}
	return out
}

// Get copies float tensors to the host.
func Get(ts ...Tensor) (out []array.Array, err error) {
	defer Catch(&err)
	out = make([]array.Array, len(ts))
	for i, t := range ts {
		a := array.Zeros(t.Shape().Dimensions...)
		t.MustConstFlatData(func(flat any) {
			switch flat := flat.(type) {
			case []float64:
				a.Double = true
				copy(a.Values, flat)
			case []float32:
				for j, v := range flat {
					a.Values[j] = float64(v)
				}
			default:
				panic(fmt.Errorf("result %d is %s: convert it to a float with ConvertDType", i, t.Shape()))
			}
		})
		out[i] = a
	}
	return out, nil
}

// Free releases device memory now. The collector cannot see how large it is, and would wait.
func Free(ts ...Tensor) {
	for _, t := range ts {
		_ = t.FinalizeAll()
	}
}
