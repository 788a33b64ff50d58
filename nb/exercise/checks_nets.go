package exercise

import (
	"math"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
)

type (
	unary   = func(a *Node) *Node
	binary  = func(a, b *Node) *Node
	ternary = func(a, b, c *Node) *Node
	field   = func([]float64) []float64
)

func callUnary(f unary, in []*Node) *Node     { return f(in[0]) }
func callBinary(f binary, in []*Node) *Node   { return f(in[0], in[1]) }
func callTernary(f ternary, in []*Node) *Node { return f(in[0], in[1], in[2]) }

func checkSquaredDistances(f binary) {
	got, want := compare(f, squaredDistances, callBinary, normal(1, 4, 2), normal(2, 3, 2))
	require(!near(got[0]*got[0], want[0]), "These are the distances themselves. Leave out the square root.")
	require(floats.Min(got) >= 0, "Some of your squared distances are negative. Square the differences before you add them up.")
	requireEqual(got, want)
}

func checkLossGradient(f ternary) {
	const cases = 5
	got, want := compare(f, lossGradient, callTernary, normal(1, 3, 1), normal(2, cases, 3), normal(3, cases, 1))
	require(!same(got, mapped(want, cases, 0)), "This is the gradient of the sum of the squared errors. The loss is their mean.")
	require(!same(got, mapped(want, -1, 0)), "The sign is wrong: a gradient points uphill.")
	requireEqual(got, want)
}

// requirePath checks what both optimisers owe their caller, on a path that began at (1, −2).
func requirePath(path [][]float64, start []float64, steps int) {
	require(len(path) == steps, "After %d steps your path has %d entries. It should have one for each step, and none for the start.", steps, len(path))
	require(slices.Equal(start, []float64{1, -2}), "You changed the caller's slice. Work on a copy.")
	require(!slices.Equal(path[0], path[steps-1]), "All the entries of your path are equal. Do they share one slice? Copy it in each pass.")
}

func checkDescend(f func([]float64, field, float64, int) [][]float64) {
	start := []float64{1, -2}
	path := f(start, slices.Clone, 0.1, 3) // The gradient of ½‖w‖² is w.
	requirePath(path, start, 3)
	require(path[0][0] < 1, "Your steps go uphill. Subtract the gradient.")
	require(!near(path[1][0], 0.8), "Every step uses the gradient at the start. Compute it afresh at each new point.")
	requireEqual(slices.Concat(path...), []float64{0.9, -1.8, 0.81, -1.62, 0.729, -1.458})
}

func checkLogNormal(f ternary) {
	logSigma := normal(3, 4, 3)
	got, want := compare(f, logNormal, callTernary, normal(1, 4, 1), normal(2, 4, 3), logSigma)
	require(!same(got, mapped(want, 1, math.Log(2*math.Pi)/2)), "Your density does not integrate to 1: the constant −½ log 2π is missing.")
	require(!same(got, floats.AddTo(make([]float64, len(want)), want, logSigma.Values)),
		"The term −log σ is missing. Without it a component could widen at no cost.")
	require(!same(got, mapped(want, -1, 0)), "This is the negative of the log density.")
	requireEqual(got, want)
}

func checkLogMixture(f binary) {
	got, _ := compare(f, logMixture, callBinary, normal(1, 4, 3), array.Zeros(4, 3))
	require(zero(got), "Your mixing weights do not sum to 1: where every component has the density 1, your mixture has %.3g.", math.Exp(got[0]))
	got, want := compare(f, logMixture, callBinary, normal(1, 4, 3), normal(2, 4, 3))
	require(!(got[0] < want[0]-0.01), "Your result is too low. Did you average the log densities? A mixture averages the densities.")
	requireEqual(got, want)
	got, want = compare(f, logMixture, callBinary, normal(1, 1, 2), filled([]float64{-500, -501}, 1, 2))
	require(same(got, want), "The formula is right, but far from every component the densities underflow to 0. Stay in logarithms.")
}

func checkLogBernoulli(f binary) {
	states := filled([]float64{0, 0, 0, 1, 1, 0, 1, 1}, 1, 4, 2)
	got, want := compare(f, logBernoulli, callBinary, states, filled([]float64{0.7, -1.5}, 1, 1, 2))
	total := math.Exp(floats.LogSumExp(got))
	require(near(total, 1), "The probabilities of the four states of two units add up to %.3g, and not to 1. A unit that is off counts too.", total)
	requireEqual(got, want)
	got, want = compare(f, logBernoulli, callBinary, states, filled([]float64{120, -120}, 1, 1, 2))
	require(same(got, want), "The formula is right, but it overflows when a unit is very sure. Use Softplus.")
}

func checkImportanceWeights(f unary) {
	got, want := compare(f, importanceWeights, callUnary, normal(1, 3, 4))
	require(near(floats.Sum(got[:4]), 1), "Your weights do not sum to 1 over a case's samples, but to %.3g.", floats.Sum(got[:4]))
	require(floats.Min(got) >= 0, "Some of your weights are negative. You are given logarithms, so exponentiate them first.")
	requireEqual(got, want)
	got, want = compare(f, importanceWeights, callUnary, filled([]float64{-500, -501}, 1, 2))
	require(same(got, want), "The formula is right, but when every sample fits badly it gives 0/0. Subtract the largest logarithm first, as Softmax does.")
}

// requireWeightedMean checks an objective that is a weighted sum of its second and third inputs.
// Its first input sets the weights.
func requireWeightedMean(f, solution ternary, weights array.Array, lacksSecond, lacksThird string) {
	inputs := []array.Array{weights, normal(2, 3, 4), normal(3, 3, 4)}
	got, want := compare(f, solution, callTernary, inputs...)
	call := func(in []*Node) *Node { return callTernary(f, in) }
	require(!zero(gradientOf(call, 1, inputs...).Values), "%s", lacksSecond)
	require(!zero(gradientOf(call, 2, inputs...).Values), "%s", lacksThird)
	require(!same(got, mapped(want, 0.25, 0)), "You average over the samples, but the weights already sum to 1. Add them up.")
	require(!same(got, mapped(want, 3, 0)), "You add up the cases. Take their mean.")
	require(!same(got, mapped(want, -1, 0)), "The sign is wrong: this objective is to be maximised.")
	requireEqual(got, want)
	require(zero(gradientOf(call, 0, inputs...).Values), "The value is right, but a gradient flows through the weights. They must be constants.")
}

func checkEMObjective(f ternary) {
	requireWeightedMean(f, emObjective, filled(slices.Repeat([]float64{0.1, 0.2, 0.3, 0.4}, 3), 3, 4),
		"No gradient reaches log p(y | h, x), so the layers above the stochastic units would never learn.",
		"No gradient reaches log p(h | x), so the stochastic units would never learn when to turn on.")
}

func checkClimb(f func([]float64, field, []float64) [][]float64) {
	gradient, rates := func(θ []float64) []float64 { return mapped(θ, -3, 0) }, []float64{0.5, 0.4, 0.3, 0.1}
	start := []float64{1, -2}
	path := f(start, gradient, rates)
	requirePath(path, start, len(rates))
	require(finite(path[0]), "Your first step is not finite. Does t start at 1?")
	require(path[0][0] < 1, "Your steps go downhill. We are maximising, so add the step.")
	require(same(path[0], []float64{0.5, -1.5}), "Adam's first step should move each parameter by the rate, 0.5, and yours moves one by %.3g. "+
		"Divide m and s by 1 − 0.9ᵗ and 1 − 0.999ᵗ.", 1-path[0][0])
	requireEqual(slices.Concat(path...), slices.Concat(climb(start, gradient, rates)...))
}

func checkLogWeights(f ternary) {
	likelihood, prior := normal(1, 3, 4), normal(2, 3, 4)
	got, want := compare(f, logWeights, callTernary, likelihood, prior, prior)
	require(same(got, want), "When q is the prior, the two should cancel and leave lesson 3's weights, p(y | h, x). Yours do not.")
	got, want = compare(f, logWeights, callTernary, likelihood, prior, normal(3, 3, 4))
	require(!same(got, likelihood.Values), "These are the weights for samples of the prior. A state that q proposes too often must count for less.")
	requireEqual(got, want)
}

func checkWakeObjective(f ternary) {
	requireWeightedMean(f, wakeObjective, normal(1, 3, 4),
		"No gradient reaches log p(y, h | x), so the model would never learn.",
		"No gradient reaches log q, so the recognition network would never learn.")
}
