package exercise

import (
	"cmp"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/array"
)

func checkAcceptOrStay(f func(current, proposed, gain, uniform *Node) *Node) {
	got := evaluate(func(in []*Node) *Node { return f(in[0], in[1], in[2], in[3]) }, array.Zeros(5, 2), array.Full(1, 5, 2),
		filled([]float64{-2, 5, 1, 1, math.NaN()}, 5), filled([]float64{0.9, 0.5, 0.3, 0.4, 0.5}, 5))
	requireShape(got, 5, 2)
	moved := func(chain int) bool { return got.Values[2*chain] == 1 }
	require(moved(0), "A chain whose total energy falls must always move, and yours stays.")
	require(!moved(1), "A chain moves although its total energy rises by 5 and its uniform number is 0.5.")
	require(moved(2) && !moved(3), "With a gain of 1, a chain should move just when its uniform number is below 1/e = 0.37.")
	require(!moved(4), "A trajectory that blows up has a gain of NaN, and yours is accepted. Any comparison with NaN is false, so test for acceptance.")
	requireEqual(got.Values, []float64{1, 1, 0, 0, 1, 1, 0, 0, 0, 0})
}

func checkContrastiveLoss(f func(energy unary, batch, samples *Node) *Node) {
	type loss = func(unary, *Node, *Node) *Node
	call := func(f loss, in []*Node) *Node {
		return f(func(v *Node) *Node { return ReduceSum(Mul(in[0], Square(v)), 1) }, in[1], in[2])
	}
	inputs := []array.Array{normal(1, 1, 2), normal(2, 4, 2), normal(3, 6, 2)}
	gradient := func(f loss, input int) []float64 {
		return gradientOf(func(in []*Node) *Node { return call(f, in) }, input, inputs...).Values
	}
	got, want := compare(f, contrastiveLoss, call, inputs...)
	require(!same(got, mapped(want, -1, 0)), "The sign is wrong: descent on this loss would raise the energy of the data.")
	require(same(got, want), "Your loss is %.4g, and the data's mean energy less the samples' is %.4g. The two may have different numbers of rows.", got[0], want[0])
	require(same(gradient(f, 0), gradient(contrastiveLoss, 0)), "The value is right, but its gradient for θ is not. It must flow through both energies.")
	require(zero(gradient(f, 2)), "The value is right, but a gradient flows into the samples. They must be constants.")
}

func checkStudentLayer(f ternary) {
	got, want := compare(f, studentLayer, callTernary, normal(1, 4, 2), normal(2, 2, 3), array.Zeros(1, 3))
	require(finite(got) && slices.Min(got) >= 0, "Some of your features are negative or not finite, and log(1 + z²) is neither.")
	requireEqual(got, want)
	got, want = compare(f, studentLayer, callTernary, normal(1, 4, 2), normal(2, 2, 3), normal(3, 1, 3))
	require(same(got, want), "This is right only when c is zero. Add c to z before you square it.")
}

func checkTopEnergy(f binary) {
	got, want := compare(f, topEnergy, callBinary, array.Full(1, 4, 3), array.Full(-1, 1, 3))
	require(got[0] > 0, "With positive features your energy is not positive. You are given log α, and the weights are α.")
	require(!same(got, mapped(want, 1.0/3, 0)), "You average over the experts. Their densities multiply, so their energies add up.")
	requireEqual(compare(f, topEnergy, callBinary, normal(1, 4, 3), normal(2, 1, 3)))
}

func checkFrozenLayer(f func(layer ternary, below, w, c *Node) *Node) {
	inputs := []array.Array{normal(1, 4, 2), normal(2, 2, 3), normal(3, 1, 3)}
	frozen := func(below, w, c *Node) *Node { return f(studentLayer, below, w, c) }
	requireEqual(compare(frozen, studentLayer, callTernary, inputs...))
	gradient := func(layer ternary, input int) []float64 {
		// The extra term has no effect, but gives every input a path to the result.
		return gradientOf(func(in []*Node) *Node {
			return Add(ReduceAllSum(callTernary(layer, in)), MulScalar(ReduceAllSum(in[input]), 0))
		}, input, inputs...).Values
	}
	require(same(gradient(frozen, 0), gradient(studentLayer, 0)), "No gradient reaches the layer's input, so HMC could not feel the slope of the energy.")
	require(zero(gradient(frozen, 1)), "A gradient still reaches w, so training would change it.")
	require(zero(gradient(frozen, 2)), "A gradient still reaches c, so training would change it.")
}

// checkMyEnergy accepts any H that a DEM can train.
func checkMyEnergy(f func(v *Node, p []*Node) *Node) {
	const units = 24
	params := []array.Array{normal(1, 2, units), normal(2, 1, units), normal(3, 1, units)}
	call := func(in []*Node) *Node { return f(in[0], in[1:]) }
	with := func(v array.Array) []array.Array { return append([]array.Array{v}, params...) }
	points := normal(4, 5, 2)
	h := evaluate(call, with(points)...)
	requireShape(h, 5)
	require(finite(h.Values), "Your energy is not finite at some ordinary points. A parameter may be negative, so take its Exp where it must be positive.")
	require(same(evaluate(call, with(filled(points.Values[:6], 3, 2))...).Values, h.Values[:3]),
		"A point's energy depends on the other points in its batch. Reduce over the other axes, and never over the first.")
	slope := gradientOf(call, 0, with(points)...).Values
	require(finite(slope) && !zero(slope), "Your energy has no usable slope in v, so HMC could not sample it.")
	learns := func(i int) bool { return !zero(gradientOf(call, i, with(points)...).Values) }
	require(learns(1) || learns(2) || learns(3), "Your energy does not depend on the parameters, so there is nothing to learn.")

	const radius, rays = 1e5, 16
	far := array.Zeros(rays, 2)
	for i := range rays {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / rays)
		far.Values[2*i], far.Values[2*i+1] = radius*cos, radius*sin
	}
	require(every(evaluate(call, with(far)...).Values, func(h float64) bool { return h > -0.01*radius*radius }),
		"Far from the origin your H is NaN, or falls as fast as vᵀv rises, so Z may be infinite.")
}

// checkMyJump accepts any jump that is as likely as its reverse.
func checkMyJump(f func(shape shapes.Shape, rng *compute.Rand) *Node) {
	const draws = 20_000
	jumps := evaluate(func(in []*Node) *Node { return f(in[0].Shape(), compute.NewRand(in[1])) },
		array.Zeros(draws, 2), array.FromMatrix(compute.Seed(1)))
	requireShape(jumps, draws, 2)
	require(finite(jumps.Values), "Some of your jumps are not finite.")
	require(!zero(jumps.Values), "All your jumps are zero, so the chains would never move.")
	for _, direction := range [][2]float64{{1, 0}, {0, 1}, {1, 1}, {1, -1}} {
		var along []float64
		for jump := range slices.Chunk(jumps.Values, 2) {
			along = append(along, direction[0]*jump[0]+direction[1]*jump[1])
		}
		slices.SortFunc(along, func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) })
		// Taken in order of length, the signs of symmetric jumps are a fair random walk.
		lead := 0.0
		for i, length := range along {
			lead += float64(cmp.Compare(length, 0))
			tied := i+1 < draws && math.Abs(along[i+1]) == math.Abs(length)
			require(tied || math.Abs(lead) < 5*math.Sqrt(draws), "Your jumps favour one direction over its reverse, so the Metropolis test would not be exact.")
		}
	}
}
