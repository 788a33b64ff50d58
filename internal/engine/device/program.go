package device

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/workaround"
)

// A Func builds a graph from its inputs to its outputs.
type Func = func(inputs []*graph.Node) []*graph.Node

// A Program is a Func, compiled once for each set of input shapes.
type Program struct {
	device  *Device
	build   Func
	donated int // how many of the first inputs a run uses up

	exec     *graph.Exec
	pool     pool  // nil unless programs are shared
	borrowed table // the pool's *graph.Exec for each set of input shapes
	err      error // why the program cannot run
}

var compilations atomic.Int64

// Compilations counts the graphs compiled so far, so that tests can show that loops add none.
func Compilations() int64 { return compilations.Load() }

// Compile prepares build for the context's device. A failure shows when the program is run.
func Compile(ctx context.Context, build Func) *Program { return CompileUpdate(ctx, build, 0) }

// CompileUpdate is Compile for a graph whose first outputs are the next values of its first carried
// inputs. Run donates those inputs, so that the device updates them in place: afterwards the caller
// may only free them.
func CompileUpdate(ctx context.Context, build Func, carried int) *Program {
	p := &Program{build: build, donated: carried, pool: poolOf(ctx)}
	if p.device, p.err = find(ctx); p.err == nil {
		p.exec, p.err = p.newExec()
	}
	return p
}

func (p *Program) newExec() (*graph.Exec, error) {
	exec, err := graph.NewExec(p.device.Backend, func(inputs []*graph.Node) []*graph.Node {
		compilations.Add(1)
		g := inputs[0].Graph()
		if recorder != nil {
			defer recorder.watch(g)()
		}
		carried := slices.Clone(inputs[:p.donated]) // build may write to its argument.
		outputs, err := buildGraph(p.build, inputs)
		if err != nil {
			panic(buildError{err})
		}
		for i, input := range carried {
			if input.Shape().Equal(outputs[i].Shape()) {
				workaround.Alias(input, i)
			}
		}
		if p.device.isGPU() {
			workaround.KeepFullPrecision(g)
		}
		return outputs
	})
	if err != nil {
		return nil, err
	}
	return exec.SetMaxCache(-1), nil
}

// Run leaves its results on the device. The caller frees both them and the inputs.
func (p *Program) Run(inputs ...Tensor) (outputs []Tensor, err error) {
	if p.err != nil {
		return nil, p.err
	}
	exec, err := p.execFor(inputs)
	if err != nil {
		return nil, err
	}
	defer catch(&err)
	args := make([]any, len(inputs))
	for i, t := range inputs {
		if i >= p.donated {
			args[i] = t
		} else if args[i], err = graph.DonateTensorBuffer(t, p.device.Backend, 0); err != nil {
			return nil, err
		}
	}
	outputs, err = execute(exec, args)
	return outputs, plainest(err)
}

// abandoned holds the error of each executor that has panicked. GoMLX then never marks its compilation
// as ended, and would wait for it for ever in the next call, and in Finalize.
var abandoned sync.Map

func execute(exec *graph.Exec, args []any) (outputs []Tensor, err error) {
	if cause, ok := abandoned.Load(exec); ok {
		return nil, cause.(error)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = asError(cause)
			abandoned.Store(exec, err)
		}
	}()
	return exec.Exec(args...)
}

// Call is Run from host to host.
func (p *Program) Call(inputs ...array.Array) ([]array.Array, error) {
	sent := Put(inputs...)
	defer Free(sent...)
	return p.Fetch(sent...)
}

// Fetch is Run with the results brought to the host.
func (p *Program) Fetch(inputs ...Tensor) ([]array.Array, error) {
	outputs, err := p.Run(inputs...)
	if err != nil {
		return nil, err
	}
	defer Free(outputs...)
	return Get(outputs...)
}

// Close frees the compiled graphs, but for those that are shared.
func (p *Program) Close() {
	if _, failed := abandoned.Load(p.exec); p.exec != nil && !failed {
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
type Programs struct{ byName table }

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
	return ps.byName.get(key{d, name}, func() any { return Compile(ctx, build) }).(*Program)
}

// Close frees the programs. A later Get compiles again.
func (ps *Programs) Close() {
	for _, p := range ps.byName.empty() {
		p.(*Program).Close()
	}
}
