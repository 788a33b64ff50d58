package exercise

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/compute"
)

// alternatives are right, and unlike the solutions.
var alternatives = map[string][]any{
	"squaredDistances": {
		func(a, b *Node) *Node {
			norms := Add(InsertAxes(ReduceSum(Square(a), 1), 1), InsertAxes(ReduceSum(Square(b), 1), 0))
			return Sub(norms, MulScalar(MatMul(a, Transpose(b, 0, 1)), 2))
		},
		func(a, b *Node) *Node {
			d := Sub(Reshape(a, a.Shape().Dim(0), 1, -1), Reshape(b, 1, b.Shape().Dim(0), -1))
			return ReduceSum(Mul(d, d), 2)
		},
	},
	"lossGradient": {func(w, x, y *Node) *Node {
		return MulScalar(MatMul(Transpose(x, 0, 1), Sub(MatMul(x, w), y)), 2/float64(x.Shape().Dim(0)))
	}},
	"descend": {func(w []float64, gradient field, rate float64, steps int) [][]float64 {
		path := [][]float64{w}
		for t := range steps {
			path = append(path, floats.SubTo(make([]float64, len(w)), path[t], mapped(gradient(path[t]), rate, 0)))
		}
		return path[1:]
	}},
	"logNormal": {
		func(y, mean, logSigma *Node) *Node {
			variance := Exp(MulScalar(logSigma, 2))
			return MulScalar(Add(Div(Square(Sub(y, mean)), variance), Log(MulScalar(variance, 2*math.Pi))), -0.5)
		},
		func(y, mean, logSigma *Node) *Node {
			return AddScalar(Neg(Add(DivScalar(PowScalar(Mul(Sub(y, mean), Exp(Neg(logSigma))), 2), 2), logSigma)), -0.9189385)
		},
	},
	"logMixture": {
		func(logits, logP *Node) *Node {
			return Sub(compute.LogSumExp(Add(logits, logP), 1), compute.LogSumExp(logits, 1))
		},
		func(logits, logP *Node) *Node {
			peak := ReduceMax(logP, -1)
			return Add(peak, Log(ReduceSum(Mul(Softmax(logits, -1), Exp(Sub(logP, InsertAxes(peak, 1)))), -1)))
		},
	},
	"logBernoulli": {
		func(h, a *Node) *Node { return Sub(ReduceSum(Mul(h, a), -1), ReduceSum(Softplus(a), -1)) },
		func(h, a *Node) *Node {
			return Neg(ReduceSum(Add(Mul(h, Softplus(Neg(a))), Mul(OneMinus(h), Softplus(a))), 2))
		},
		func(h, a *Node) *Node {
			return ReduceSum(Sub(Mul(h, a), Add(MaxScalar(a, 0), Log1p(Exp(Neg(Abs(a)))))), 2)
		},
	},
	"importanceWeights": {
		func(logL *Node) *Node { return Exp(Sub(logL, InsertAxes(compute.LogSumExp(logL, -1), 1))) },
		func(logL *Node) *Node {
			return StopGradient(normalised(Exp(Sub(logL, ReduceAndKeep(logL, ReduceMax, -1)))))
		},
	},
	"emObjective": {func(w, logL, logP *Node) *Node {
		w = StopGradient(w)
		return DivScalar(ReduceAllSum(Add(Mul(w, logL), Mul(w, logP))), float64(w.Shape().Dim(0)))
	}},
	"climb": {func(θ []float64, gradient field, rates []float64) (path [][]float64) {
		m, s, mLeft, sLeft := make([]float64, len(θ)), make([]float64, len(θ)), 1.0, 1.0
		for _, rate := range rates {
			g, next := gradient(θ), make([]float64, len(θ))
			mLeft, sLeft = 0.9*mLeft, 0.999*sLeft
			for i := range θ {
				m[i] += 0.1 * (g[i] - m[i])
				s[i] += 0.001 * (g[i]*g[i] - s[i])
				next[i] = θ[i] + rate/(1-mLeft)*m[i]/(1e-8+math.Sqrt(s[i])/math.Sqrt(1-sLeft))
			}
			θ, path = next, append(path, next)
		}
		return path
	}},
	"logWeights": {func(logL, logP, logQ *Node) *Node { return StopGradient(Add(logL, Sub(logP, logQ))) }},
	"wakeObjective": {func(logW, joint, logQ *Node) *Node {
		weights := Exp(LogSoftmax(StopGradient(logW), -1))
		return ReduceAllMean(Add(ReduceSum(Mul(weights, joint), 1), ReduceSum(Mul(weights, logQ), 1)))
	}},
	"acceptance": {func(current, proposed float64) float64 { return math.Exp(-max(0, proposed-current)) }},
	"metropolisStep": {func(energy landscape, v []float64, ε float64, rng *rand.Rand) []float64 {
		threshold := rng.ExpFloat64()
		if next := floats.AddScaledTo(make([]float64, len(v)), v, -ε, drawn(len(v), rng.NormFloat64)); energy(next)-energy(v) < threshold {
			return next
		}
		return slices.Clone(v)
	}},
	"leapfrog": {func(slope field, v, p []float64, ε float64) ([]float64, []float64) { // velocity Verlet
		endV, endP := make([]float64, len(v)), make([]float64, len(v))
		for i := range v {
			endV[i] = v[i] + ε*p[i] - ε*ε/2*slope(v)[i]
		}
		for i := range v {
			endP[i] = p[i] - ε*(slope(v)[i]+slope(endV)[i])/2
		}
		return endV, endP
	}},
	"hmcStep": {hmcWith(func(dim int, rng *rand.Rand) []float64 { return drawn(dim, rng.NormFloat64) }, kineticEnergy)},
	"acceptOrStay": {
		func(current, proposed, gain, u *Node) *Node {
			return Where(LessThan(gain, Neg(Log(u))), proposed, current)
		},
		func(current, proposed, gain, u *Node) *Node {
			return Where(LogicalAnd(IsFinite(gain), LessOrEqual(u, MinScalar(Exp(Neg(gain)), 1))), proposed, current)
		},
	},
	"contrastiveLoss": {func(energy unary, batch, samples *Node) *Node {
		return ReduceMean(Sub(energy(StopGradient(batch)), ReduceMean(energy(StopGradient(samples)), 0)), 0)
	}},
	"studentLayer": {func(below, w, c *Node) *Node {
		z := Add(c, Einsum("ni,ie->ne", below, w))
		return Log(AddScalar(Mul(z, z), 1))
	}},
	"topEnergy": {func(features, logAlpha *Node) *Node {
		return Reshape(MatMul(features, Reshape(Exp(logAlpha), -1, 1)), -1)
	}},
	"frozenLayer": {func(layer ternary, below, w, c *Node) *Node {
		return Add(layer(below, w, c), Sub(StopGradient(layer(below, w, c)), layer(StopGradient(below), w, c)))
	}},
	"logMeanExp": {func(logW []float64) float64 { return floats.LogSumExp(logW) - math.Log(float64(len(logW))) }},
	"anneal": {func(base, target landscape, move func([]float64, float64) []float64, v, βs []float64) (logW float64) {
		tempered := func(β float64) float64 { return (1-β)*base(v) + β*target(v) }
		for k, β := range βs[1:] {
			if logW += tempered(βs[k]) - tempered(β); β < 1 {
				v = move(v, β)
			}
		}
		return logW
	}},
	"meanGain": {func(ours, theirs []float64) (float64, float64) {
		variance := stat.Variance(ours, nil) + stat.Variance(theirs, nil) - 2*stat.Covariance(ours, theirs, nil)
		return stat.Mean(ours, nil) - stat.Mean(theirs, nil), math.Sqrt(variance / float64(len(ours)))
	}},
	"myEnergy": {
		func(v *Node, p []*Node) *Node { return ReduceSum(Mul(p[1], Cos(Add(MatMul(v, p[0]), p[2]))), 1) },
		func(v *Node, p []*Node) *Node { // rings
			return ReduceSum(Mul(p[1], Exp(Neg(Square(Add(L2Norm(v, 1), p[2]))))), 1)
		},
		func(v *Node, p []*Node) *Node { // polar, by the angle
			xy := Split(v, 1, 2)
			return ReduceSum(Mul(p[1], Cos(Add(MulScalar(Atan2(xy[1], xy[0]), 2), Mul(p[2], L2Norm(v, 1))))), 1)
		},
		func(v *Node, p []*Node) *Node { // polar, by the direction
			radius := L2Norm(v, 1)
			return ReduceSum(Mul(p[1], Sin(Add(MatMul(Div(v, radius), p[0]), Mul(p[2], Log(radius))))), 1)
		},
	},
	"myJump": {
		func(shape shapes.Shape, rng *compute.Rand) *Node { return Sign(rng.Normal(shape)) },
		func(shape shapes.Shape, rng *compute.Rand) *Node { return Div(rng.Normal(shape), rng.Normal(shape)) },
		func(shape shapes.Shape, rng *compute.Rand) *Node { return AddScalar(rng.Uniform(shape), -0.5) },
		func(shape shapes.Shape, rng *compute.Rand) *Node { // one axis at a time
			u, jump := rng.Uniform(shape), rng.Normal(shape)
			return Where(LessThan(u, ReduceAndKeep(u, ReduceMean, 1)), jump, ZerosLike(jump))
		},
	},
	"hand": {func(lengths, angles []float64) []float64 {
		var z complex128
		for i, length := range slices.Backward(lengths) {
			z = (z + complex(length, 0)) * cmplx.Rect(1, angles[i])
		}
		return []float64{real(z), imag(z)}
	}},
	"keepNear": {func(poses, hands *mat.Dense, target []float64, tolerance float64) (kept [][]float64) {
		for i := hands.RawMatrix().Rows - 1; i >= 0; i-- {
			if math.Hypot(hands.At(i, 0)-target[0], hands.At(i, 1)-target[1]) <= tolerance {
				kept = append(kept, mat.Row(nil, i, poses))
			}
		}
		return kept
	}},
	"meanMiss": {func(reach field, poses [][]float64, target []float64) float64 {
		var misses []float64
		for _, pose := range poses {
			misses = append(misses, math.Hypot(reach(pose)[0]-target[0], reach(pose)[1]-target[1]))
		}
		return stat.Mean(misses, nil)
	}},
}

// equivalent lists the mutants that are right answers, each by the line that was changed.
var equivalent = map[string][]string{
	"squaredDistances":  {"differences := Sub(InsertAxes(b, 0), InsertAxes(a, 1))"},
	"lossGradient":      {"loss := ReduceAllMean(Square(Sub(y, MatMul(x, w))))"},
	"logNormal":         {"z := Div(Sub(mean, y), Exp(logSigma))"},
	"logMixture":        {"return compute.LogSumExp(Add(LogSoftmax(logits), logDensities), 1)"},
	"importanceWeights": {"return Softmax(logLikelihood)", "return Softmax(logLikelihood, 1)"},
	"emObjective":       {"return ReduceAllMean(ReduceSum(Mul(StopGradient(weights), logJoint), 1))"},
	"wakeObjective": {"weights := StopGradient(Softmax(logW))", "weights := StopGradient(Softmax(logW, 1))",
		"return ReduceAllMean(ReduceSum(Mul(weights, Add(logJoint, logProposal)), 1))"},
	"metropolisStep": {"for i := range v {", "proposal[i] -= ε * rng.NormFloat64()"},
	"hmcStep":        {"for i := range v {"},
	"topEnergy":      {"return ReduceSum(Mul(Exp(logAlpha), features), 1)"},
	"meanGain": {"gains := floats.SubTo(make([]float64, len(theirs)), ours, theirs)",
		"return mean, deviation / math.Sqrt(float64(len(ours)))", "return mean, deviation / math.Sqrt(float64(len(theirs)))"},
	"keepNear": {"rows, _ := hands.Dims()"},
}
