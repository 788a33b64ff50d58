package exercise

import (
	"cmp"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/nb/fig"
)

func checkAcceptOrStay(f func(current, proposed, gain, uniform *Node) *Node) {
	type test = func(_, _, _, _ *Node) *Node
	call := func(f test, in []*Node) *Node { return f(in[0], in[1], in[2], in[3]) }
	current, proposed := normal(1, 7, 2), normal(2, 7, 2)
	proposed.Values[10], proposed.Values[11], proposed.Values[12] = math.NaN(), math.NaN(), math.Inf(1)
	got, want := compare(f, acceptOrStay, call, current, proposed,
		filled([]float64{-2, 5, 1, 1, math.NaN(), math.NaN(), math.Inf(1)}, 7), filled([]float64{0.9, 0.5, 0.3, 0.4, 0.5, 0.5, 0.5}, 7))
	at := func(points array.Array, chain int) bool { return same(got[2*chain:][:2], points.Values[2*chain:][:2]) }
	require(at(proposed, 0), "A chain whose total energy falls must always move to its proposal, and yours does not.")
	require(at(current, 1), "A chain does not stay, although its total energy rises by 5 and its uniform number is 0.5.")
	require(at(proposed, 2) && at(current, 3), "With a gain of 1, a chain should move just when its uniform number is below 1/e = 0.37.")
	require(at(current, 4), "A trajectory that blows up has a gain of NaN, and yours is accepted. Any comparison with NaN is false, so test for acceptance.")
	require(same(got, want), "A rejected proposal that is NaN spoils its chain, since 0 times NaN is NaN. Choose the rows with Where.")

	uniform, rng := array.Zeros(200), newRand(3)
	for i := range uniform.Values {
		uniform.Values[i] = rng.Float64()
	}
	requireSame(f, acceptOrStay, call, [][]array.Array{{normal(4, 200, 2), normal(5, 200, 2), normal(6, 200), uniform}})
}

func checkContrastiveLoss(f func(energy unary, batch, samples *Node) *Node) {
	type loss = func(unary, *Node, *Node) *Node
	call := func(f loss, in []*Node) *Node {
		return f(func(v *Node) *Node { return ReduceSum(Exp(Sin(Add(v, in[0]))), 1) }, in[1], in[2])
	}
	sets := [][]array.Array{{normal(1, 1, 2), normal(2, 4, 2), normal(3, 6, 2)}, {normal(4, 1, 2), normal(5, 7, 2), normal(6, 3, 2)}}
	gradient := func(f loss, input int) []float64 {
		return gradientOf(func(in []*Node) *Node { return call(f, in) }, input, sets[0]...)
	}
	got, want := compare(f, contrastiveLoss, call, sets[0]...)
	require(!same(got, mapped(want, -1, 0)), "The sign is wrong: descent on this loss would raise the energy of the data.")
	require(same(got, want), "Your loss is %.4g, and the data's mean energy less the samples' is %.4g. The two may have different numbers of rows.", got[0], want[0])
	require(same(gradient(f, 0), gradient(contrastiveLoss, 0)), "The value is right, but its gradient for θ is not. It must flow through both energies.")
	require(zero(gradient(f, 2)), "The value is right, but a gradient flows into the samples. They must be constants.")
	requireSame(f, contrastiveLoss, call, sets, "θ")
}

func checkStudentLayer(f ternary) {
	sets := probes("ni", "ie", "1e")
	below, w, c := sets[0][0], sets[0][1], sets[0][2]
	got, want := compare(f, studentLayer, callTernary, below, w, array.Zeros(c.Dims...))
	require(finite(got) && slices.Min(got) >= 0, "Some of your features are negative or not finite, and log(1 + z²) is neither.")
	requireEqual(got, want)
	got, want = compare(f, studentLayer, callTernary, below, w, c)
	require(same(got, want), "This is right only when c is zero. Add c to z before you square it.")
	requireSame(f, studentLayer, callTernary, sets, "the layer's input", "w", "c")
}

func checkTopEnergy(f binary) {
	got, want := compare(f, topEnergy, callBinary, array.Full(1, 4, 3), array.Full(-1, 1, 3))
	require(got[0] > 0, "With positive features your energy is not positive. You are given log α, and the weights are α.")
	require(!same(got, mapped(want, 1.0/3, 0)), "You average over the experts. Their densities multiply, so their energies add up.")
	call := func(f binary, in []*Node) *Node { return f(Square(in[0]), in[1]) } // No feature is negative.
	requireSame(f, topEnergy, call, probes("ne", "1e"), "the features", "log α")
}

func checkFrozenLayer(f func(layer ternary, below, w, c *Node) *Node) {
	layer := func(below, w, c *Node) *Node { return Sin(Add(MatMul(below, w), c)) } // not the lesson's
	frozen := func(below, w, c *Node) *Node { return f(layer, below, w, c) }
	sets := probes("ni", "ie", "1e")
	got, want := compare(frozen, layer, callTernary, sets[0]...)
	require(same(got, want), "Freezing must not change a layer's output, and yours differs. Call the layer that you are given.")
	gradient := func(input int) []float64 {
		return gradientOf(func(in []*Node) *Node { return callTernary(frozen, in) }, input, sets[0]...)
	}
	require(!zero(gradient(0)), "No gradient reaches the layer's input, so HMC could not feel the slope of the energy.")
	require(zero(gradient(1)), "A gradient still reaches w, so training would change it.")
	require(zero(gradient(2)), "A gradient still reaches c, so training would change it.")
	requireSame(frozen, layer, callTernary, sets, "the layer's input")
}

// circle returns points that are that far from the origin, and off the axes.
func circle(radius float64) array.Array {
	const rays = 16
	points := array.Zeros(rays, 2)
	for i := range rays {
		sin, cos := math.Sincos(2 * math.Pi * (float64(i) + 0.3) / rays)
		points.Values[2*i], points.Values[2*i+1] = radius*cos, radius*sin
	}
	return points
}

// checkMyEnergy accepts any H that a DEM can train and lesson 10 can score. That lesson's grid misses
// the origin and the axes, where an angle may have no value.
func checkMyEnergy(f func(v *Node, p []*Node) *Node) {
	const units = 24
	start := []array.Array{normal(1, 2, units), array.Zeros(1, units), array.Full(-1, 1, units)} // the lesson's
	later := []array.Array{start[0], normal(2, 1, units), normal(3, 1, units)}
	negated := []array.Array{start[0], filled(mapped(later[1].Values, -1, 0), 1, units), filled(mapped(later[2].Values, -1, 0), 1, units)}
	call := func(in []*Node) *Node { return f(in[0], in[1:]) }
	energies := func(v array.Array, params []array.Array) []float64 {
		h := evaluate(call, append([]array.Array{v}, params...)...)
		requireShape(h, v.Dims[0])
		return h.Values
	}
	points := normal(4, 5, 2)
	gradient := func(input int, params []array.Array) []float64 {
		return gradientOf(call, input, append([]array.Array{points}, params...)...)
	}

	h := energies(points, later)
	require(finite(h), "Your energy is not finite at some ordinary points. A parameter may be negative, so take its Exp where it must be positive.")
	require(same(energies(filled(points.Values[4:], 3, 2), later), h[2:]),
		"A point's energy depends on the other points in its batch. Reduce over the other axes, and never over the first.")
	require(finite(gradient(0, later)) && !zero(gradient(0, later)), "Your energy has no usable slope in v, so HMC could not sample it.")
	learning := func(params []array.Array) []float64 {
		return slices.Concat(gradient(1, params), gradient(2, params), gradient(3, params))
	}
	require(!zero(learning(later)), "Your energy does not depend on the parameters, so there is nothing to learn.")
	first := learning(start)
	require(finite(slices.Concat(energies(points, start), gradient(0, start), first)) && !zero(first),
		"Training could not begin: where p[1] is 0 and p[2] is −1, your energy is not finite or has no usable gradient.")

	axis := fig.Span(-8, 8, 24)
	grid := array.FromMatrix(fig.Mesh(axis, axis))
	for _, params := range [][]array.Array{later, negated} {
		const far, close, closest = 1e5, 1e-2, 1e-12
		require(every(energies(circle(far), params), func(h float64) bool { return h > -0.01*far*far }),
			"Far from the origin your H is NaN, or falls as fast as vᵀv rises, so Z may be infinite.")
		// A disc's area goes as r², so the density may not grow as fast as 1/r².
		require(!(floats.Min(energies(circle(closest), params))-floats.Min(energies(circle(close), params)) < 2*math.Log(closest/close)),
			"Your H has a bottomless pit at the origin, so Z may be infinite. Add a constant to the radius before you divide by it or take its Log.")
		i := slices.IndexFunc(energies(grid, params), func(h float64) bool { return !(h > math.Inf(-1)) })
		require(i < 0, "Your energy is NaN or −∞ at %.2g, so the grid could not sum Z.", grid.Values[2*max(i, 0):][:2])
	}
}

// checkMyJump accepts any random jump that is as likely as its reverse, and can lead anywhere in the plane.
func checkMyJump(f func(shape shapes.Shape, rng *compute.Rand) *Node) {
	const draws, directions = 20_000, 8
	draw := func(chains int, seed uint64) []float64 {
		jumps := evaluate(func(in []*Node) *Node { return f(in[0].Shape(), compute.NewRand(in[1])) },
			array.Zeros(chains, 2), array.FromMatrix(compute.Seed(seed)))
		requireShape(jumps, chains, 2)
		require(finite(jumps.Values), "Some of your jumps are not finite.")
		return jumps.Values
	}
	jumps, again := draw(draws, 1), draw(draws, 2)
	draw(3, 1)
	require(!zero(jumps), "All your jumps are zero, so the chains would never move.")
	require(!slices.Equal(jumps, again), "Your jumps are the same at every step. Draw them from rng.")
	require(!slices.Equal(jumps[2:], jumps[:2*draws-2]), "All your chains take the same jump. Draw one for each row.")
	var xx, xy, yy float64
	for jump := range slices.Chunk(jumps, 2) {
		if length := math.Hypot(jump[0], jump[1]); length > 0 {
			x, y := jump[0]/length, jump[1]/length
			xx, xy, yy = xx+x*x, xy+x*y, yy+y*y
		}
	}
	require(xx*yy-xy*xy > 1e-6*(xx+yy)*(xx+yy), "All your jumps lie along one line, so a chain could never leave it.")
	for d := range directions {
		sin, cos := math.Sincos(math.Pi * float64(d) / directions)
		var along []float64
		for jump := range slices.Chunk(jumps, 2) {
			along = append(along, cos*jump[0]+sin*jump[1])
		}
		slices.SortFunc(along, func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) })
		// Taken in order of length, the signs of symmetric jumps are a fair random walk.
		lead := 0.0
		for i, length := range along {
			lead += float64(cmp.Compare(length, 0))
			tied := i+1 < draws && math.Abs(along[i+1]) <= math.Abs(length)*(1+1e-6)
			require(tied || math.Abs(lead) < 5*math.Sqrt(draws), "Your jumps favour one direction over its reverse, so the Metropolis test would not be exact.")
		}
	}
}
