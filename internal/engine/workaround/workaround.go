// Package workaround holds all that reaches into the unexported parts of GoMLX v0.27.2 and go-xla
// v0.2.2. Each file mends one thing, and has a test that fails once GoMLX no longer needs it.
package workaround

import (
	"fmt"
	"reflect"

	"github.com/gomlx/go-xla/pkg/pjrt"
	"github.com/gomlx/go-xla/pkg/stablehlo"
	"github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/backends/xla"
	"github.com/gomlx/gomlx/pkg/core/graph"
)

// field returns an unexported field of the struct that owner points to, ready to read or set.
func field(owner any, name string) reflect.Value {
	f := reflect.ValueOf(owner).Elem().FieldByName(name)
	if !f.IsValid() {
		panic(fmt.Errorf("%T has no field %s: manymodes needs GoMLX v0.27.2 and go-xla v0.2.2, see docs/install.md", owner, name))
	}
	return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
}

// swap sets an unexported field, and returns the function that puts its value back.
func swap(owner any, name string, value any) (restore func()) {
	f := field(owner, name)
	old := reflect.ValueOf(f.Interface())
	f.Set(reflect.ValueOf(value))
	return func() { f.Set(old) }
}

// setting reads an argument with which a node was made, such as a product's axes.
func setting[T any](node *graph.Node, name string) T {
	return field(field(node, "inputs").Interface(), name).Interface().(T)
}

// emitted returns the values that stand for a node in the StableHLO program: none on another backend.
func emitted(node *graph.Node) (values []*stablehlo.Value) {
	for _, op := range field(node, "outputOps").Interface().([]backends.Value) {
		if op, ok := op.(*xla.Node); ok {
			values = append(values, field(op, "value").Interface().(*stablehlo.Value))
		}
	}
	return values
}

// Client returns the PJRT client of an XLA backend.
func Client(backend *xla.Backend) *pjrt.Client {
	return field(backend, "client").Interface().(*pjrt.Client)
}

// OnCompile shows a graph's program as it is compiled. It is called last, once the graph has been built.
func OnCompile(g *graph.Graph, show func(program []byte)) {
	swap(g, "builder", shown{field(g, "builder").Interface().(backends.Builder), show})
}

type shown struct {
	backends.Builder
	show func(program []byte)
}

func (s shown) Compile() (backends.Executable, error) {
	executable, err := s.Builder.Compile()
	if err == nil {
		program, _ := StableHLO(s.Builder) // It has just been built once.
		s.show(program)
	}
	return executable, err
}

// StableHLO returns the program that a builder has been given, or nil on another backend than XLA.
func StableHLO(builder backends.Builder) ([]byte, error) {
	if _, ok := builder.(*xla.Builder); !ok {
		return nil, nil
	}
	return field(builder, "builder").Interface().(*stablehlo.Builder).Build()
}
