package exercise

import (
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/compute"
)

// mistakes has answers that a student might give, each under words that the check should say.
var mistakes = map[string]map[string]any{
	"squaredDistances": {
		"square root":           func(a, b *Node) *Node { return Sqrt(squaredDistances(a, b)) },
		"stopped with an error": func(a, b *Node) *Node { return ReduceSum(Square(Sub(a, b)), -1) },
		"should have [4 2]":     func(a, b *Node) *Node { return squaredDistances(b, a) },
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
	"logNormal": {
		"−log σ is missing":     func(y, mean, logSigma *Node) *Node { return Add(logNormal(y, mean, logSigma), logSigma) },
		"Stay in logarithms":    func(y, mean, logSigma *Node) *Node { return Log(Exp(logNormal(y, mean, logSigma))) },
		"gradient for the mean": func(y, mean, logSigma *Node) *Node { return logNormal(y, StopGradient(mean), logSigma) },
	},
	"logMixture": {
		"its own largest": func(logits, logP *Node) *Node {
			return Add(Log(ReduceSum(Mul(Softmax(logits), Exp(Sub(logP, ReduceAllMax(logP)))), -1)), ReduceAllMax(logP))
		},
		"do not sum to 1":   func(logits, logP *Node) *Node { return compute.LogSumExp(Add(logits, logP), -1) },
		"underflow":         func(logits, logP *Node) *Node { return Log(ReduceSum(Mul(Softmax(logits), Exp(logP)), -1)) },
		"averages the dens": func(logits, logP *Node) *Node { return ReduceSum(Mul(Softmax(logits), logP), -1) },
	},
	"logBernoulli": {
		"off counts too":    func(h, logits *Node) *Node { return ReduceSum(Mul(h, Log(Sigmoid(logits))), -1) },
		"wrong for several": func(h, logits *Node) *Node { return Sub(ReduceSum(Mul(h, logits), -1), ReduceSum(Softplus(logits))) },
		"Use Softplus":      func(h, logits *Node) *Node { return ReduceSum(Sub(Mul(h, logits), Log1p(Exp(logits))), -1) },
	},
	"importanceWeights": {
		"its own largest": func(logL *Node) *Node { return normalised(Exp(Sub(logL, ReduceAllMax(logL)))) },
		"far better":      func(logL *Node) *Node { return normalised(Exp(Sub(logL, ReduceAndKeep(logL, ReduceMean, -1)))) },
		"do not sum to 1": func(logL *Node) *Node { return Softmax(logL, 0) },
		"0/0":             func(logL *Node) *Node { return normalised(Exp(logL)) },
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
	"wakeObjective": {
		"recognition network would never": func(logW, joint, _ *Node) *Node { return wakeObjective(logW, joint, ZerosLike(joint)) },
		"0/0":                             func(logW, joint, logQ *Node) *Node { return emObjective(normalised(Exp(logW)), joint, logQ) },
	},
	"acceptance": {"favour moves uphill": func(current, proposed float64) float64 { return min(1, math.Exp(proposed-current)) }},
	"metropolisStep": {
		"do not try again": func(energy landscape, v []float64, ε float64, rng *rand.Rand) []float64 {
			for {
				if next := metropolisStep(energy, v, ε, rng); !slices.Equal(next, v) {
					return next
				}
			}
		},
		"its own random number": func(_ landscape, v []float64, ε float64, rng *rand.Rand) []float64 {
			return mapped(v, 1, ε*rng.NormFloat64())
		},
		"not normal": func(_ landscape, v []float64, ε float64, rng *rand.Rand) []float64 {
			return floats.AddScaledTo(make([]float64, len(v)), v, ε, drawn(len(v), func() float64 { return math.Sqrt(12) * (rng.Float64() - 0.5) }))
		},
		"the very point": func(energy landscape, v []float64, ε float64, rng *rand.Rand) []float64 {
			if slices.Equal(metropolisStep(energy, v, ε, rng), v) {
				return v
			}
			return metropolisStep(func([]float64) float64 { return 0 }, v, ε, rng)
		},
		"from rng": func(energy landscape, v []float64, ε float64, _ *rand.Rand) []float64 {
			return metropolisStep(energy, v, ε, otherRand)
		},
	},
	"leapfrog": {
		"not reversible": func(slope field, v, p []float64, ε float64) ([]float64, []float64) {
			p = floats.AddScaledTo(make([]float64, len(p)), p, -ε, slope(v))
			return floats.AddScaledTo(make([]float64, len(v)), v, ε, p), p
		},
		"never call slope": func(_ field, v, p []float64, ε float64) ([]float64, []float64) {
			return leapfrog(slices.Clone, v, p, ε)
		},
		"for all the coordinates": func(slope field, v, p []float64, ε float64) ([]float64, []float64) {
			v, p = slices.Clone(v), slices.Clone(p)
			for i := range v {
				p[i] -= ε / 2 * slope(v)[i]
				v[i] += ε * p[i]
				p[i] -= ε / 2 * slope(v)[i]
			}
			return v, p
		},
	},
	"hmcStep": {
		"total energy":  hmcWith(func(dim int, rng *rand.Rand) []float64 { return drawn(dim, rng.NormFloat64) }, func([]float64) float64 { return 0 }),
		"the rule says": hmcWith(func(dim int, rng *rand.Rand) []float64 { return drawn(dim, rng.NormFloat64) }, func(p []float64) float64 { return p[0] * p[0] / 2 }),
		"in coordinate 2": hmcWith(func(dim int, rng *rand.Rand) []float64 {
			return append(drawn(1, rng.NormFloat64), make([]float64, dim-1)...)
		}, kineticEnergy),
		"correlated": hmcWith(func(dim int, rng *rand.Rand) []float64 { return slices.Repeat(drawn(1, rng.NormFloat64), dim) }, kineticEnergy),
	},
	"acceptOrStay": {
		"0 times NaN": func(current, proposed, gain, u *Node) *Node {
			moves := InsertAxes(ConvertDType(LessThan(u, Exp(Neg(gain))), u.DType()), 1)
			return Add(Mul(moves, proposed), Mul(OneMinus(moves), current))
		},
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
	"frozenLayer": {
		"HMC could not":      func(layer ternary, below, w, c *Node) *Node { return StopGradient(layer(below, w, c)) },
		"that you are given": func(_ ternary, below, w, c *Node) *Node { return frozenLayer(studentLayer, below, w, c) },
	},
	"logMeanExp": {"mean of the logarithms": func(logW []float64) float64 { return stat.Mean(logW, nil) }},
	"anneal": {"after the move": func(base, target landscape, move func([]float64, float64) []float64, v, βs []float64) (logW float64) {
		for k := 1; k < len(βs); k++ {
			v = move(v, βs[k])
			logW += (βs[k] - βs[k-1]) * (base(v) - target(v))
		}
		return logW
	}},
	"meanGain": {
		"seed by seed": func(ours, theirs []float64) (float64, float64) {
			return stat.Mean(ours, nil) - stat.Mean(theirs, nil), math.Hypot(stat.StdDev(ours, nil), stat.StdDev(theirs, nil)) / 2
		},
		"changed one of your arguments": func(ours, theirs []float64) (float64, float64) {
			floats.Sub(ours, theirs)
			return meanGain(ours, make([]float64, len(ours)))
		},
	},
	"myEnergy": {
		"Z may be infinite": func(v *Node, p []*Node) *Node { return Neg(ReduceSum(Square(MatMul(v, p[0])), 1)) },
		"other points":      func(v *Node, p []*Node) *Node { return myEnergy(Sub(v, ReduceAndKeep(v, ReduceMean, 0)), p) },
		"could not begin":   func(v *Node, p []*Node) *Node { return ReduceSum(Tanh(Div(MatMul(v, p[0]), p[1])), 1) },
		"bottomless":        func(v *Node, p []*Node) *Node { return ReduceSum(Div(p[2], L2Norm(v, 1)), 1) },
		"could not sum Z": func(v *Node, p []*Node) *Node {
			gap := Sub(Split(v, 1, 2)[0], Split(v, 1, 2)[1])
			return ReduceSum(Mul(p[1], Div(Sin(gap), gap)), 1)
		},
	},
	"myJump": {
		"favour one direction": func(shape shapes.Shape, rng *compute.Rand) *Node { return rng.Uniform(shape) },
		"along one line": func(shape shapes.Shape, rng *compute.Rand) *Node {
			return BroadcastToShape(rng.Normal(shapes.Make(shape.DType, shape.Dim(0), 1)), shape)
		},
		"same jump": func(shape shapes.Shape, rng *compute.Rand) *Node {
			return BroadcastToShape(rng.Normal(shapes.Make(shape.DType, 1, 2)), shape)
		},
		"same at every step": func(shape shapes.Shape, rng *compute.Rand) *Node {
			return Sin(IotaFull(rng.Normal(shape).Graph(), shape))
		},
	},
	"hand": {
		"swapped": func(lengths, angles []float64) []float64 {
			return []float64{hand(lengths, angles)[1], hand(lengths, angles)[0]}
		},
		"angles add up": func(lengths, angles []float64) []float64 {
			sum := make([]float64, 2)
			for i := range lengths {
				floats.Add(sum, hand(lengths[i:i+1], angles[i:]))
			}
			return sum
		},
	},
	"keepNear": {
		"not the hands": func(_, hands *mat.Dense, target []float64, tolerance float64) [][]float64 {
			return keepNear(hands, hands, target, tolerance)
		},
		"the square": func(poses, hands *mat.Dense, target []float64, tolerance float64) [][]float64 {
			return keepNear(poses, hands, target, math.Sqrt(tolerance))
		},
	},
	"meanMiss": {"sum of the misses": func(reach field, poses [][]float64, target []float64) float64 {
		return float64(len(poses)) * meanMiss(reach, poses, target)
	}},
}

var otherRand = newRand(7)

func normalised(w *Node) *Node { return Div(w, ReduceAndKeep(w, ReduceSum, -1)) }

func kineticEnergy(p []float64) float64 { return floats.Dot(p, p) / 2 }

func drawn(count int, draw func() float64) (values []float64) {
	for range count {
		values = append(values, draw())
	}
	return values
}

// hmcWith returns a transition with its own momentum and kinetic energy.
func hmcWith(momentum func(dim int, rng *rand.Rand) []float64, kinetic landscape) func(landscape, roller, []float64, *rand.Rand) []float64 {
	return func(energy landscape, roll roller, v []float64, rng *rand.Rand) []float64 {
		threshold, p := rng.ExpFloat64(), momentum(len(v), rng)
		if end, endP := roll(v, p); energy(end)+kinetic(endP)-energy(v)-kinetic(p) < threshold {
			return end
		}
		return slices.Clone(v)
	}
}
