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

type builder = func(in []*graph.Node) *graph.Node

// evaluate runs a graph with one result.
func evaluate(build builder, inputs ...array.Array) array.Array {
	ctx := device.With(context.Background(), nb.Must(interpreter()))
	out, err := device.Eval(ctx, func(in []*graph.Node) []*graph.Node {
		return []*graph.Node{graph.Neg(graph.Neg(build(in)))} // This backend fails if a result is itself an input.
	}, inputs...)
	if err != nil {
		panic(stopped(err))
	}
	return out[0]
}

// gradientOf evaluates the gradient of a weighted sum of a graph's result, for one of its inputs. The
// weights differ, so that errors in two places do not cancel.
func gradientOf(build builder, input int, inputs ...array.Array) []float64 {
	return evaluate(func(in []*graph.Node) *graph.Node {
		result := build(in)
		weights := graph.ZerosLike(result)
		if result.Rank() > 0 {
			weights = graph.Sin(graph.IotaFull(result.Graph(), result.Shape()))
		}
		sum := graph.ReduceAllSum(graph.Mul(result, graph.AddScalar(graph.MulScalar(weights, 0.5), 1)))
		path := graph.MulScalar(graph.ReduceAllSum(in[input]), 0) // Gradient wants one from the input to the sum.
		return graph.Gradient(graph.Add(sum, path), in[input])[0]
	}, inputs...).Values
}

// compare evaluates a call of the answer and of the solution, whose results must have one shape.
func compare[F any](answer, solution F, call func(f F, in []*graph.Node) *graph.Node, inputs ...array.Array) (got, want []float64) {
	yours := evaluate(func(in []*graph.Node) *graph.Node { return call(answer, in) }, inputs...)
	right := evaluate(func(in []*graph.Node) *graph.Node { return call(solution, in) }, inputs...)
	requireShape(yours, right.Dims...)
	return yours.Values, right.Values
}

// probes returns sets of random inputs, whose axes are named by letters: "nD" and "kD" give two matrices
// of one width. In the first two sets no two axes are equally long, and none but a "1" has one entry, so
// that no axis can stand in for another. In the last each has one entry.
func probes(axes ...string) (sets [][]array.Array) {
	for set, lengths := range [][]int{{4, 3, 2}, {5, 7, 6}, {1, 1, 1}} {
		length := map[rune]int{'1': 1}
		inputs := make([]array.Array, len(axes))
		for i, letters := range axes {
			var dims []int
			for _, letter := range letters {
				if length[letter] == 0 {
					length[letter] = lengths[len(length)-1]
				}
				dims = append(dims, length[letter])
			}
			inputs[i] = normal(uint64(10*set+i+1), dims...)
		}
		sets = append(sets, inputs)
	}
	return sets
}

// requireSame is the last resort for a graph: on each set of inputs the answer must have the solution's
// values, and its gradient for each input that has a name.
func requireSame[F any](answer, solution F, call func(f F, in []*graph.Node) *graph.Node, sets [][]array.Array, names ...string) {
	for _, inputs := range sets {
		requireEqual(compare(answer, solution, call, inputs...))
		for i, name := range names {
			gradient := func(f F) []float64 {
				return gradientOf(func(in []*graph.Node) *graph.Node { return call(f, in) }, i, inputs...)
			}
			require(name == "" || same(gradient(answer), gradient(solution)),
				"The value is right, but its gradient for %s is not, so training would go astray.", name)
		}
	}
}

// farApart moves the rows of a matrix of logarithms so far apart that exp overflows or underflows in
// some of them, whatever one number is subtracted from all.
func farApart(a array.Array) array.Array {
	a = a.Clone()
	for i := range a.Values {
		a.Values[i] += []float64{-200, 0, 200}[i/a.Dims[1]%3]
	}
	return a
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
