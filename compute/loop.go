package compute

import (
	"errors"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/ops"
)

// Loop builds `for i := range count { state = body(i, state) }` as one loop in the graph, and returns
// the last state. Go's own for would put count copies of the body there, and be slow to compile.
//
// count is a number or a node with one value, and i is an int32 scalar. The body returns a node of the
// same shape for each that it is given. It may use nodes from outside, graph.Gradient, other loops and
// a [Rand], which draws fresh numbers in each pass.
//
// No gradient flows through a loop, and asking for one is an error. Wrap a result in graph.StopGradient
// to use it in a loss, as contrastive divergence does with its samples.
func Loop[Count int | *graph.Node](count Count, state []*graph.Node, body func(i *graph.Node, state []*graph.Node) []*graph.Node) []*graph.Node {
	if len(state) == 0 {
		panic(errors.New("a loop needs at least one node of state"))
	}
	limit, ok := any(count).(*graph.Node)
	if !ok {
		limit = graph.Const(state[0].Graph(), count)
	}
	return ops.Loop(graph.Reshape(limit), state, body)
}
