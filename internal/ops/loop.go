package ops

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"
)

// Loop compiles `for i := range count { state = body(i, state, fixed) }` as one While.
//
// count is a scalar of any numeric type, and i is an int32 scalar. The body must use no node from
// outside: pass those in fixed. It may use reductions and Gradient. Loops do not nest, and no
// gradient flows through one.
func Loop(count *Node, state, fixed []*Node, body func(i *Node, state, fixed []*Node) []*Node) []*Node {
	g := count.Graph()
	const counter, limit, first = 0, 1, 2
	carried := slices.Concat([]*Node{Const(g, int32(0)), ConvertDType(count, dtypes.Int32)}, state, fixed)
	last := first + len(state)
	closure := func(name string, build func(in []*Node) []*Node) *Function {
		defer isolate(g)()
		return NewClosure(g, func(g *Graph) []*Node {
			in := make([]*Node, len(carried))
			for i, node := range carried {
				in[i] = Parameter(g, fmt.Sprintf("%s%d_%d", name, carried[counter].Id(), i), node.Shape())
			}
			return build(in)
		})
	}
	condition := closure("while", func(in []*Node) []*Node { return []*Node{LessThan(in[counter], in[limit])} })
	step := closure("do", func(in []*Node) []*Node {
		next := body(in[counter], slices.Clone(in[first:last]), slices.Clone(in[last:]))
		return slices.Concat([]*Node{AddScalar(in[counter], 1), in[limit]}, next, in[last:])
	})
	return While(condition, step, carried...)[first:last]
}

// isolate gives a closure empty caches, and returns the function that puts the old ones back.
//
// GoMLX caches scalars, and on XLA the bodies of reductions, for the whole graph, though each is
// valid only in the function that made it. Without this, a sum inside a loop and one outside fail
// with "reductionFn is not a StableHLO closure". The caches are unexported, hence the reflection.
func isolate(g *Graph) (restore func()) {
	var undo []func()
	empty := func(owner reflect.Value, names ...string) {
		for _, name := range names {
			field := owner.FieldByName(name)
			if field.Kind() != reflect.Map {
				continue
			}
			cache := reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem()
			old := reflect.ValueOf(cache.Interface())
			cache.Set(reflect.MakeMap(field.Type()))
			undo = append(undo, func() { cache.Set(old) })
		}
	}
	owner := reflect.ValueOf(g).Elem()
	empty(owner, "scalars", "tensorConstants")
	empty(owner.FieldByName("builder").Elem().Elem(), "cacheReductions", "cacheArgMinMax", "cacheSelections")
	return func() {
		for _, f := range undo {
			f()
		}
	}
}
