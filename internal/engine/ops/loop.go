package ops

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/workaround"
)

// Loop compiles `for i := range count { state = body(i, state) }` as one While.
//
// count is a scalar of any numeric type, and i is an int32 scalar. The body may use reductions,
// Gradient, other loops and any node from outside. Asking for a gradient
// through the loop is an error.
//
// A GPU waits for the host after each pass unless count is a constant.
func Loop(count *Node, state []*Node, body func(i *Node, state []*Node) []*Node) []*Node {
	g := count.Graph()
	start := loopState{counter: Const(g, int32(0)), limit: ConvertDType(count, dtypes.Int32), state: state}
	closure := func(name string, build func(loopState) []*Node) *Function {
		return workaround.Closure(g, func() []*Node {
			in := start.flatten()
			for i, node := range in {
				in[i] = Parameter(g, fmt.Sprintf("%s%d_%d", name, start.counter.Id(), i), node.Shape())
			}
			return build(unflattenLoop(in))
		})
	}
	condition := closure("while", func(s loopState) []*Node { return []*Node{LessThan(s.counter, s.limit)} })
	step := closure("do", func(s loopState) []*Node {
		counters.Store(g.CurrentFunc(), s.counter)
		defer counters.Delete(g.CurrentFunc())
		s.state = body(s.counter, slices.Clone(s.state))
		requireSameShapes(state, s.state)
		device.NoteWiring(slices.Concat(start.flatten(), s.state))
		s.counter = AddScalar(s.counter, 1)
		return s.flatten()
	})
	end := While(condition, step, start.flatten()...)
	workaround.DependOnCaptured(end[0].Inputs()[0], start.counter)
	return unflattenLoop(end).state
}

// counters has the counter of each loop body, a *Function, that is being built.
var counters sync.Map

// countersSince returns the counters of the loops that enclose the present function but not outer.
func countersSince(g *Graph, outer *Function) (found []*Node) {
	for f := g.CurrentFunc(); f != outer && f != nil; f = f.Parent() {
		if counter, ok := counters.Load(f); ok {
			found = append(found, counter.(*Node))
		}
	}
	return found
}

// loopState is what a While carries.
type loopState struct {
	counter, limit *Node
	state          []*Node
}

func (s loopState) flatten() []*Node {
	return slices.Concat([]*Node{s.counter, s.limit}, s.state)
}

func unflattenLoop(nodes []*Node) loopState {
	return loopState{nodes[0], nodes[1], slices.Clip(nodes[2:])}
}

func requireSameShapes(before, after []*Node) {
	if len(after) != len(before) {
		panic(fmt.Errorf("the loop's body was given %d nodes and returned %d: return one for each", len(before), len(after)))
	}
	for i, node := range after {
		if node == nil || !node.Shape().Equal(before[i].Shape()) {
			panic(fmt.Errorf("the loop's body was given %s as node %d and returned %s: keep each node's shape and type", before[i].Shape(), i, node.Shape()))
		}
	}
}

func init() {
	VJPRegistration[NodeTypeWhile] = func(*Node, []*Node, shapes.Shape) []*Node {
		panic(errors.New("no gradient flows through a compiled loop: wrap its results in StopGradient, or unroll it with Go's for"))
	}
}
