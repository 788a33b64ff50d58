package exercise

import (
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/compute"
)

// mistakes has answers that a student might give, each under words that the check should say.
var mistakes = map[string]map[string]any{
	"squaredDistances": {
		"square root":           func(a, b *Node) *Node { return Sqrt(squaredDistances(a, b)) },
		"stopped with an error": func(a, b *Node) *Node { return ReduceSum(Square(Sub(a, b)), -1) },
		"should have [4 3]":     func(a, b *Node) *Node { return squaredDistances(b, a) },
	},
	"lossGradient": {"their mean": func(w, x, y *Node) *Node { return Gradient(ReduceAllSum(Square(Sub(MatMul(x, w), y))), w)[0] }},
	"descend": {"share one slice": func(w []float64, gradient field, rate float64, steps int) (path [][]float64) {
		w = slices.Clone(w)
		for range steps {
			floats.AddScaled(w, -rate, gradient(w))
			path = append(path, w)
		}
		return path
	}},
	"logNormal": {"−log σ is missing": func(y, mean, logSigma *Node) *Node { return Add(logNormal(y, mean, logSigma), logSigma) }},
	"logMixture": {
		"do not sum to 1":   func(logits, logP *Node) *Node { return compute.LogSumExp(Add(logits, logP), -1) },
		"underflow":         func(logits, logP *Node) *Node { return Log(ReduceSum(Mul(Softmax(logits), Exp(logP)), -1)) },
		"averages the dens": func(logits, logP *Node) *Node { return ReduceSum(Mul(Softmax(logits), logP), -1) },
	},
	"logBernoulli": {"off counts too": func(h, logits *Node) *Node { return ReduceSum(Mul(h, Log(Sigmoid(logits))), -1) }},
	"importanceWeights": {
		"do not sum to 1": func(logL *Node) *Node { return Softmax(logL, 0) },
		"0/0":             func(logL *Node) *Node { return Div(Exp(logL), ReduceAndKeep(Exp(logL), ReduceSum, -1)) },
	},
	"emObjective": {
		"through the weights": func(w, logL, logP *Node) *Node { return ReduceAllMean(ReduceSum(Mul(w, Add(logL, logP)), -1)) },
		"when to turn on":     func(w, logL, _ *Node) *Node { return ReduceAllMean(ReduceSum(Mul(StopGradient(w), logL), -1)) },
		"Add them up":         func(w, logL, logP *Node) *Node { return ReduceAllMean(Mul(StopGradient(w), Add(logL, logP))) },
	},
	"climb": {"downhill": func(θ []float64, gradient field, rates []float64) [][]float64 {
		return climb(θ, gradient, mapped(rates, -1, 0))
	}},
	"logWeights": {
		"should cancel":  func(logL, _, logQ *Node) *Node { return Sub(logL, logQ) },
		"count for less": func(logL, _, _ *Node) *Node { return logL },
	},
	"wakeObjective": {"recognition network would never": func(logW, joint, _ *Node) *Node { return wakeObjective(logW, joint, ZerosLike(joint)) }},
	"acceptance":    {"favour moves uphill": func(current, proposed float64) float64 { return min(1, math.Exp(proposed-current)) }},
	"metropolisStep": {"do not try again": func(energy landscape, v []float64, ε float64, rng *rand.Rand) []float64 {
		for {
			if next := metropolisStep(energy, v, ε, rng); !slices.Equal(next, v) {
				return next
			}
		}
	}},
	"leapfrog": {"not reversible": func(slope field, v, p []float64, ε float64) ([]float64, []float64) {
		p = floats.AddScaledTo(make([]float64, len(p)), p, -ε, slope(v))
		return floats.AddScaledTo(make([]float64, len(v)), v, ε, p), p
	}},
	"hmcStep": {"total energy": func(energy landscape, roll roller, v []float64, rng *rand.Rand) []float64 {
		if end, _ := roll(v, []float64{rng.NormFloat64(), rng.NormFloat64()}); rng.Float64() < math.Exp(energy(v)-energy(end)) {
			return end
		}
		return v
	}},
	"acceptOrStay": {
		"must always move": func(current, proposed, gain, u *Node) *Node { return acceptOrStay(current, proposed, Neg(gain), u) },
		"blows up": func(current, proposed, gain, u *Node) *Node {
			return Where(GreaterThan(u, Exp(Neg(gain))), current, proposed)
		},
	},
	"contrastiveLoss": {"both energies": func(energy unary, batch, samples *Node) *Node {
		return Sub(ReduceAllMean(energy(batch)), StopGradient(ReduceAllMean(energy(samples))))
	}},
	"studentLayer": {"only when c is zero": func(below, w, c *Node) *Node { return Add(Log1p(Square(MatMul(below, w))), c) }},
	"topEnergy":    {"given log α": func(features, logAlpha *Node) *Node { return ReduceSum(Mul(logAlpha, features), -1) }},
	"frozenLayer":  {"HMC could not": func(layer ternary, below, w, c *Node) *Node { return StopGradient(layer(below, w, c)) }},
	"logMeanExp":   {"mean of the logarithms": func(logW []float64) float64 { return stat.Mean(logW, nil) }},
	"anneal": {"after the move": func(base, target landscape, move func([]float64, float64) []float64, v, βs []float64) (logW float64) {
		for k := 1; k < len(βs); k++ {
			v = move(v, βs[k])
			logW += (βs[k] - βs[k-1]) * (base(v) - target(v))
		}
		return logW
	}},
	"meanGain": {"seed by seed": func(ours, theirs []float64) (float64, float64) {
		return stat.Mean(ours, nil) - stat.Mean(theirs, nil), math.Hypot(stat.StdDev(ours, nil), stat.StdDev(theirs, nil)) / 2
	}},
	"myEnergy": {
		"Z may be infinite": func(v *Node, p []*Node) *Node { return Neg(ReduceSum(Square(MatMul(v, p[0])), 1)) },
		"other points":      func(v *Node, p []*Node) *Node { return myEnergy(Sub(v, ReduceAndKeep(v, ReduceMean, 0)), p) },
	},
	"myJump": {"favour one direction": func(shape shapes.Shape, rng *compute.Rand) *Node { return rng.Uniform(shape) }},
}

// alternatives are right, and unlike the solutions.
var alternatives = map[string]any{
	"logMeanExp": func(logW []float64) float64 { return floats.LogSumExp(logW) - math.Log(float64(len(logW))) },
	"acceptOrStay": func(current, proposed, gain, u *Node) *Node {
		return Where(LessThan(gain, Neg(Log(u))), proposed, current)
	},
	"metropolisStep": func(energy landscape, v []float64, ε float64, rng *rand.Rand) []float64 {
		threshold := rng.ExpFloat64()
		if next := []float64{v[0] - ε*rng.NormFloat64(), v[1] - ε*rng.NormFloat64()}; energy(next)-energy(v) < threshold {
			return next
		}
		return slices.Clone(v)
	},
	"myEnergy": func(v *Node, p []*Node) *Node { return ReduceSum(Mul(p[1], Cos(Add(MatMul(v, p[0]), p[2]))), 1) },
	"myJump":   func(shape shapes.Shape, rng *compute.Rand) *Node { return Sign(rng.Normal(shape)) },
}
