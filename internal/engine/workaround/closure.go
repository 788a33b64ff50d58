package workaround

import (
	"reflect"
	"slices"

	"github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/backends/xla"
	"github.com/gomlx/gomlx/pkg/core/graph"
)

// Closure is graph.NewClosure for a body that may hold reductions and other closures, and may
// use the nodes of the functions around it. GoMLX's own fails in each case:
//
//   - It caches scalars, and on XLA the bodies of reductions, for the whole graph, though each is
//     valid only in the function that made it. The body gets empty caches.
//   - It makes every closure a child of the main function. Here the parent is the current one.
//   - On XLA, arithmetic refuses a value of another function. The body borrows them while it is built.
func Closure(g *graph.Graph, body func() []*graph.Node) *graph.Function {
	var undo []func()
	defer func() {
		for _, restore := range slices.Backward(undo) {
			restore()
		}
	}()
	empty := func(owner any, caches ...string) {
		for _, name := range caches {
			undo = append(undo, swap(owner, name, reflect.MakeMap(field(owner, name).Type()).Interface()))
		}
	}
	builder := field(g, "builder").Interface().(backends.Builder)
	empty(g, "scalars", "tensorConstants")
	if _, ok := builder.(*xla.Builder); ok {
		empty(builder, "cacheReductions", "cacheArgMinMax", "cacheSelections")
	}

	restoreBuilder := swap(g, "builder", rerooted{builder, currentFunction(g)})
	undo = append(undo, restoreBuilder)
	return graph.NewClosure(g, func(*graph.Graph) []*graph.Node {
		restoreBuilder()
		if closure, ok := currentFunction(g).(*xla.Function); ok {
			borrower := field(closure, "fn").Interface()
			for _, node := range g.Nodes() {
				for _, value := range emitted(node) {
					undo = append(undo, swap(value, "fn", borrower))
				}
			}
		}
		return body()
	})
}

func currentFunction(g *graph.Graph) backends.Function {
	return field(g.CurrentFunc(), "backendFunc").Interface().(backends.Function)
}

// rerooted is a builder that gives another function as its main one.
type rerooted struct {
	backends.Builder
	root backends.Function
}

func (r rerooted) Main() backends.Function { return r.root }

// DependOnCaptured adds to a While's inputs the nodes that its closures, built since first, took
// from outside. GoMLX leaves them out, so a gradient would take the loop for a constant in silence.
func DependOnCaptured(while, first *graph.Node) {
	inputs := slices.Clone(while.Inputs())
	for _, node := range while.Graph().Nodes()[first.Id():while.Id()] {
		for _, input := range node.Inputs() {
			if input.Id() < first.Id() && !node.StopGradient() && !slices.Contains(inputs, input) {
				inputs = append(inputs, input)
			}
		}
	}
	swap(while, "inputNodes", inputs)
}
