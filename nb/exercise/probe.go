package exercise

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/nb"
)

// GoMLX's own backend compiles nothing, so a check answers at once.
var interpreter = sync.OnceValues(func() (*device.Device, error) { return device.Open("go") })

// evaluate runs a graph with one result.
func evaluate(build func(in []*graph.Node) *graph.Node, inputs ...array.Array) array.Array {
	ctx := device.With(context.Background(), nb.Must(interpreter()))
	out, err := device.Eval(ctx, func(in []*graph.Node) []*graph.Node {
		return []*graph.Node{graph.Neg(graph.Neg(build(in)))} // This backend fails if a result is itself an input.
	}, inputs...)
	if err != nil {
		panic(stopped(err))
	}
	return out[0]
}

// gradientOf evaluates the gradient of the sum of a graph's result, for one of its inputs.
func gradientOf(build func(in []*graph.Node) *graph.Node, input int, inputs ...array.Array) array.Array {
	return evaluate(func(in []*graph.Node) *graph.Node {
		return graph.Gradient(graph.ReduceAllSum(build(in)), in[input])[0]
	}, inputs...)
}

// compare evaluates a call of the answer and of the solution, whose results must have one shape.
func compare[F any](answer, solution F, call func(f F, in []*graph.Node) *graph.Node, inputs ...array.Array) (got, want []float64) {
	yours := evaluate(func(in []*graph.Node) *graph.Node { return call(answer, in) }, inputs...)
	right := evaluate(func(in []*graph.Node) *graph.Node { return call(solution, in) }, inputs...)
	requireShape(yours, right.Dims...)
	return yours.Values, right.Values
}

func requireShape(got array.Array, dims ...int) {
	require(slices.Equal(got.Dims, dims), "Your result has the shape %v, and for the inputs that were tried it should have %v.", got.Dims, dims)
}

// requireEqual is the last resort, after the complaints that can name a cause.
func requireEqual(got, want []float64) {
	require(len(got) == len(want), "You return %d values, and there should be %d.", len(got), len(want))
	for i := range want {
		require(near(got[i], want[i]), "For one of the inputs that were tried you return %.4g, and it should be %.4g.", got[i], want[i])
	}
}

func near(a, b float64) bool { return math.Abs(a-b) <= 2e-4*(1+math.Abs(b)) }

func same(a, b []float64) bool { return slices.EqualFunc(a, b, near) }

func every(values []float64, holds func(float64) bool) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return !holds(v) })
}

func finite(values []float64) bool {
	return every(values, func(v float64) bool { return math.Abs(v) <= math.MaxFloat64 })
}

func zero(values []float64) bool { return every(values, func(v float64) bool { return near(v, 0) }) }

// mapped returns scale·v + shift for each value.
func mapped(values []float64, scale, shift float64) []float64 {
	out := make([]float64, len(values))
	for i, v := range values {
		out[i] = scale*v + shift
	}
	return out
}

func newRand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func normal(seed uint64, dims ...int) array.Array { return array.Normal(newRand(seed), 1, dims...) }

func filled(values []float64, dims ...int) array.Array {
	return array.Array{Dims: dims, Values: values}
}
