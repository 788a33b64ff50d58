package exercise

import (
	"math"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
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

// hills is an energy in any number of dimensions. Its slope is not linear, differs from axis to axis,
// and couples them all.
func hills(v []float64) float64 {
	f := math.Sin(floats.Sum(v))
	for i, x := range v {
		f += (1.5 + float64(i)) * x * x / 2
	}
	return f
}

func slopeOfHills(v []float64) []float64 {
	slope := make([]float64, len(v))
	for i, x := range v {
		slope[i] = math.Cos(floats.Sum(v)) + (1.5+float64(i))*x
	}
	return slope
}

func checkSquaredDistances(f binary) {
	sets := probes("nD", "kD")
	got, want := compare(f, squaredDistances, callBinary, sets[0]...)
	require(!near(got[0]*got[0], want[0]), "These are the distances themselves. Leave out the square root.")
	require(floats.Min(got) >= 0, "Some of your squared distances are negative. Square the differences before you add them up.")
	requireSame(f, squaredDistances, callBinary, sets)
}

func checkLossGradient(f ternary) {
	sets := probes("k1", "nk", "n1")
	got, want := compare(f, lossGradient, callTernary, sets[0]...)
	require(!same(got, mapped(want, float64(sets[0][1].Dims[0]), 0)), "This is the gradient of the sum of the squared errors. The loss is their mean.")
	require(!same(got, mapped(want, -1, 0)), "The sign is wrong: a gradient points uphill.")
	requireSame(f, lossGradient, callTernary, sets)
}

// requirePath checks what both optimisers owe their caller.
func requirePath(path [][]float64, start []float64, steps int) {
	require(len(path) == steps, "After %d steps your path has %d entries. It should have one for each step, and none for the start.", steps, len(path))
	for _, entry := range path {
		require(len(entry) == len(start), "An entry of your path has %d values, and the start has %d.", len(entry), len(start))
	}
	require(!slices.Equal(path[0], path[steps-1]), "All the entries of your path are equal. Do they share one slice? Copy it in each pass.")
}

func checkDescend(f func([]float64, field, float64, int) [][]float64) {
	start := []float64{1, -2, 0.5}
	path := f(start, slopeOfHills, 0.1, 4)
	requirePath(path, start, 4)
	require(hills(path[0]) < hills(start), "Your steps go uphill. Subtract the gradient.")
	require(!near(path[1][1]-path[0][1], path[0][1]-start[1]), "Every step uses the gradient at the start. Compute it afresh at each new point.")
	requireEqual(slices.Concat(path...), slices.Concat(descend(start, slopeOfHills, 0.1, 4)...))
	start = normal(1, 5).Values
	requireEqual(slices.Concat(f(start, slopeOfHills, 0.23, 7)...), slices.Concat(descend(start, slopeOfHills, 0.23, 7)...))
}

func checkLogNormal(f ternary) {
	sets := probes("n1", "nK", "nK")
	y, mean, logSigma := sets[0][0], sets[0][1], sets[0][2]
	got, want := compare(f, logNormal, callTernary, y, mean, logSigma)
	require(!same(got, mapped(want, 1, math.Log(2*math.Pi)/2)), "Your density does not integrate to 1: the constant −½ log 2π is missing.")
	require(!same(got, floats.AddTo(make([]float64, len(want)), want, logSigma.Values)),
		"The term −log σ is missing. Without it a component could widen at no cost.")
	require(!same(got, mapped(want, -1, 0)), "This is the negative of the log density.")
	far, _ := compare(f, logNormal, callTernary, farApart(y), mean, logSigma)
	require(finite(far), "Far from the mean your result is not finite. Stay in logarithms, since the density itself underflows to 0.")
	requireSame(f, logNormal, callTernary, sets, "", "the mean", "log σ")
}

const oneMaximum = " Each row needs its own largest value subtracted, and not the whole array's."

func checkLogMixture(f binary) {
	sets := probes("nK", "nK")
	logits, logDensities := sets[0][0], sets[0][1]
	got, _ := compare(f, logMixture, callBinary, logits, array.Zeros(logits.Dims...))
	require(zero(got), "Your mixing weights do not sum to 1: where every component has the density 1, your mixture has %.3g.", math.Exp(got[0]))
	got, want := compare(f, logMixture, callBinary, logits, logDensities)
	require(!(got[0] < want[0]-0.01), "Your result is too low. Did you average the log densities? A mixture averages the densities.")
	requireSame(f, logMixture, callBinary, sets, "the logits", "the log densities")
	got, want = compare(f, logMixture, callBinary, logits, farApart(logDensities))
	require(same(got, want), "The formula is right, but far from every component the densities underflow to 0. Stay in logarithms."+oneMaximum)
}

func checkLogBernoulli(f binary) {
	call := func(f binary, in []*Node) *Node {
		return f(ops.Indicator(GreaterThan(in[0], ZerosLike(in[0])), in[0]), in[1])
	}
	sets := probes("nmu", "n1u")
	got, _ := compare(f, logBernoulli, call, filled([]float64{0, 0, 0, 1, 1, 0, 1, 1}, 1, 4, 2), filled([]float64{0.7, -1.5}, 1, 1, 2))
	total := math.Exp(floats.LogSumExp(got))
	require(near(total, 1), "The probabilities of the four states of two units add up to %.3g, and not to 1. A unit that is off counts too.", total)
	h, logits := sets[0][0], sets[0][1]
	got, want := compare(f, logBernoulli, call, h, logits)
	require(same(got, want), "This is right for one case, and wrong for several. Each sum must run over the units alone, which are the last axis.")
	requireSame(f, logBernoulli, call, sets, "", "the logits")
	got, want = compare(f, logBernoulli, call, h, filled(mapped(logits.Values, 200, 0), logits.Dims...))
	require(same(got, want), "The formula is right, but it overflows when a unit is very sure. Use Softplus.")
}

func checkImportanceWeights(f unary) {
	sets := probes("nm")
	logLikelihood := sets[0][0]
	got, _ := compare(f, importanceWeights, callUnary, logLikelihood)
	total := floats.Sum(got[:logLikelihood.Dims[1]])
	require(near(total, 1), "Your weights do not sum to 1 over a case's samples, but to %.3g.", total)
	require(floats.Min(got) >= 0, "Some of your weights are negative. You are given logarithms, so exponentiate them first.")
	requireSame(f, importanceWeights, callUnary, sets)
	got, want := compare(f, importanceWeights, callUnary, farApart(logLikelihood))
	require(same(got, want), "The formula is right, but when every sample of a case fits badly it gives 0/0."+oneMaximum+" Softmax does that.")
	got, want = compare(f, importanceWeights, callUnary, filled(mapped(logLikelihood.Values, 200, 0), logLikelihood.Dims...))
	require(same(got, want), "The formula is right, but it overflows when one sample fits far better than the rest. Subtract the largest, as Softmax does.")
}

// requireWeightedMean checks an objective that is a weighted sum of its second and third inputs. Its
// first input sets the weights, and is made by first from any numbers.
func requireWeightedMean(f, solution ternary, first unary, lacksSecond, lacksThird string) {
	call := func(f ternary, in []*Node) *Node { return f(first(in[0]), in[1], in[2]) }
	answer := func(in []*Node) *Node { return call(f, in) }
	sets := probes("nm", "nm", "nm")
	inputs := sets[0]
	cases, samples := float64(inputs[0].Dims[0]), float64(inputs[0].Dims[1])
	got, want := compare(f, solution, call, inputs...)
	require(!zero(gradientOf(answer, 1, inputs...)), "%s", lacksSecond)
	require(!zero(gradientOf(answer, 2, inputs...)), "%s", lacksThird)
	require(!same(got, mapped(want, 1/samples, 0)), "You average over the samples, but the weights already sum to 1. Add them up.")
	require(!same(got, mapped(want, cases, 0)), "You add up the cases. Take their mean.")
	require(!same(got, mapped(want, -1, 0)), "The sign is wrong: this objective is to be maximised.")
	requireSame(f, solution, call, sets, "", "the second argument", "the third argument")
	require(zero(gradientOf(answer, 0, inputs...)), "The value is right, but a gradient flows through the weights. They must be constants.")
	got, want = compare(f, solution, call, farApart(inputs[0]), inputs[1], inputs[2])
	require(same(got, want), "The formula is right, but when all of a case's weights are tiny it gives 0/0."+oneMaximum+" Softmax does that.")
}

func checkEMObjective(f ternary) {
	requireWeightedMean(f, emObjective, importanceWeights,
		"No gradient reaches log p(y | h, x), so the layers above the stochastic units would never learn.",
		"No gradient reaches log p(h | x), so the stochastic units would never learn when to turn on.")
}

func checkClimb(f func([]float64, field, []float64) [][]float64) {
	gradient, rates := func(θ []float64) []float64 { return mapped(slopeOfHills(θ), -1, 0) }, []float64{0.5, 0.4, 0.7, 0.1, 0.3}
	start := []float64{1, -2, 3}
	path := f(start, gradient, rates)
	requirePath(path, start, len(rates))
	require(finite(path[0]), "Your first step is not finite. Does t start at 1?")
	require(path[0][0] < 1, "Your steps go downhill. We are maximising, so add the step.")
	for i, moved := range path[0] {
		require(near(math.Abs(moved-start[i]), 0.5), "Adam's first step should move each parameter by the rate, 0.5, and yours moves one by %.3g. "+
			"Divide m and s by 1 − 0.9ᵗ and 1 − 0.999ᵗ.", math.Abs(moved-start[i]))
	}
	requireEqual(slices.Concat(path...), slices.Concat(climb(start, gradient, rates)...))
	start, rates = normal(1, 7).Values, mapped(normal(2, 40).Values, 0.02, 0.1)
	requireEqual(slices.Concat(f(start, gradient, rates)...), slices.Concat(climb(start, gradient, rates)...))
	faint := func([]float64) []float64 { return []float64{0, 1e-8, -1e-8, 1e-6, 1, -1, 2} }
	rates = rates[:4]
	require(same(slices.Concat(f(start, faint, rates)...), slices.Concat(climb(start, faint, rates)...)),
		"Your steps are wrong where the gradient is zero or tiny. Add 10⁻⁸ to the square root, after taking it.")
}

func checkLogWeights(f ternary) {
	sets := probes("nm", "nm", "nm")
	likelihood, prior, proposal := sets[0][0], sets[0][1], sets[0][2]
	got, want := compare(f, logWeights, callTernary, likelihood, prior, prior)
	require(same(got, want), "When q is the prior, the two should cancel and leave lesson 3's weights, p(y | h, x). Yours do not.")
	got, _ = compare(f, logWeights, callTernary, likelihood, prior, proposal)
	require(!same(got, likelihood.Values), "These are the weights for samples of the prior. A state that q proposes too often must count for less.")
	requireSame(f, logWeights, callTernary, sets)
	got, want = compare(f, logWeights, callTernary, farApart(likelihood), prior, proposal)
	require(same(got, want), "The formula is right, but a tiny probability underflows to 0. Stay in logarithms.")
}

func checkWakeObjective(f ternary) {
	requireWeightedMean(f, wakeObjective, Identity,
		"No gradient reaches log p(y, h | x), so the model would never learn.",
		"No gradient reaches log q, so the recognition network would never learn.")
}
