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

// Students see these functions as they stand here, so each may use only what a cell can.

func squaredDistances(a, b *Node) *Node {
	differences := Sub(InsertAxes(a, 1), InsertAxes(b, 0)) // [n, k, D]
	return ReduceSum(Square(differences), -1)
}

func lossGradient(w, x, y *Node) *Node {
	loss := ReduceAllMean(Square(Sub(MatMul(x, w), y)))
	return Gradient(loss, w)[0]
}

func descend(w []float64, gradient func([]float64) []float64, rate float64, steps int) [][]float64 {
	var path [][]float64
	for range steps {
		w = slices.Clone(w) // Each entry of the path needs its own memory.
		floats.AddScaled(w, -rate, gradient(w))
		path = append(path, w)
	}
	return path
}

func logNormal(y, mean, logSigma *Node) *Node {
	z := Div(Sub(y, mean), Exp(logSigma))
	return Sub(MulScalar(AddScalar(Square(z), math.Log(2*math.Pi)), -0.5), logSigma)
}

func logMixture(logits, logDensities *Node) *Node {
	return compute.LogSumExp(Add(LogSoftmax(logits), logDensities), -1)
}

func logBernoulli(h, logits *Node) *Node {
	return ReduceSum(Sub(Mul(h, logits), Softplus(logits)), -1)
}

func importanceWeights(logLikelihood *Node) *Node {
	return Softmax(logLikelihood, -1)
}

func emObjective(weights, logLikelihood, logPrior *Node) *Node {
	logJoint := Add(logLikelihood, logPrior)
	return ReduceAllMean(ReduceSum(Mul(StopGradient(weights), logJoint), -1))
}

func climb(θ []float64, gradient func([]float64) []float64, rates []float64) [][]float64 {
	var path [][]float64
	m, s := make([]float64, len(θ)), make([]float64, len(θ))
	for t, rate := range rates {
		θ = slices.Clone(θ)
		mSeen, sSeen := 1-math.Pow(0.9, float64(t+1)), 1-math.Pow(0.999, float64(t+1))
		for i, g := range gradient(θ) {
			m[i], s[i] = 0.9*m[i]+0.1*g, 0.999*s[i]+0.001*g*g
			θ[i] += rate * (m[i] / mSeen) / (math.Sqrt(s[i]/sSeen) + 1e-8)
		}
		path = append(path, θ)
	}
	return path
}

func logWeights(logLikelihood, logPrior, logProposal *Node) *Node {
	return Sub(Add(logLikelihood, logPrior), logProposal)
}

func wakeObjective(logW, logJoint, logProposal *Node) *Node {
	weights := StopGradient(Softmax(logW, -1))
	return ReduceAllMean(ReduceSum(Mul(weights, Add(logJoint, logProposal)), -1))
}

func acceptance(current, proposed float64) float64 {
	return min(1, math.Exp(current-proposed))
}

func metropolisStep(energy func([]float64) float64, v []float64, ε float64, rng *rand.Rand) []float64 {
	proposal := slices.Clone(v)
	for i := range proposal {
		proposal[i] += ε * rng.NormFloat64()
	}
	if rng.Float64() < math.Exp(energy(v)-energy(proposal)) {
		return proposal
	}
	return v
}

func leapfrog(slope func([]float64) []float64, v, p []float64, ε float64) ([]float64, []float64) {
	v, p = slices.Clone(v), slices.Clone(p)
	floats.AddScaled(p, -ε/2, slope(v))
	floats.AddScaled(v, ε, p)
	floats.AddScaled(p, -ε/2, slope(v))
	return v, p
}

func hmcStep(energy func([]float64) float64, roll func(v, p []float64) ([]float64, []float64),
	v []float64, rng *rand.Rand) []float64 {
	p := make([]float64, len(v))
	for i := range p {
		p[i] = rng.NormFloat64()
	}
	endV, endP := roll(v, p)
	before, after := energy(v)+floats.Dot(p, p)/2, energy(endV)+floats.Dot(endP, endP)/2
	if rng.Float64() < math.Exp(before-after) {
		return endV
	}
	return v
}

func acceptOrStay(current, proposed, gain, uniform *Node) *Node {
	return Where(LessThan(uniform, Exp(Neg(gain))), proposed, current)
}

func contrastiveLoss(energy func(v *Node) *Node, batch, samples *Node) *Node {
	return Sub(ReduceAllMean(energy(batch)), ReduceAllMean(energy(StopGradient(samples))))
}

func studentLayer(below, w, c *Node) *Node {
	return Log1p(Square(Add(MatMul(below, w), c)))
}

func topEnergy(features, logAlpha *Node) *Node {
	return ReduceSum(Mul(Exp(logAlpha), features), -1)
}

func frozenLayer(layer func(below, w, c *Node) *Node, below, w, c *Node) *Node {
	return layer(below, StopGradient(w), StopGradient(c))
}

func logMeanExp(logW []float64) float64 {
	peak, sum := slices.Max(logW), 0.0
	for _, l := range logW {
		sum += math.Exp(l - peak)
	}
	return peak + math.Log(sum/float64(len(logW)))
}

func anneal(base, target func([]float64) float64, move func(v []float64, β float64) []float64,
	v, βs []float64) float64 {
	logW := 0.0
	for k := 1; k < len(βs); k++ {
		logW += (βs[k] - βs[k-1]) * (base(v) - target(v))
		v = move(v, βs[k])
	}
	return logW
}

func meanGain(ours, theirs []float64) (float64, float64) {
	gains := floats.SubTo(make([]float64, len(ours)), ours, theirs)
	mean, deviation := stat.MeanStdDev(gains, nil)
	return mean, deviation / math.Sqrt(float64(len(gains)))
}

func myEnergy(v *Node, p []*Node) *Node {
	// One idea of many: K Gaussian pits, each with its own centre, depth and width.
	centres, depths, logWidths := p[0], p[1], p[2]
	distances := ReduceSum(Square(Sub(InsertAxes(v, -1), InsertAxes(centres, 0))), 1)
	return Neg(ReduceSum(Mul(depths, Exp(Neg(Div(distances, Exp(logWidths))))), 1))
}

func myJump(shape shapes.Shape, rng *compute.Rand) *Node {
	// One idea of many: each chain draws its scale, evenly in the logarithm from 0.1 to 3.
	u := rng.Uniform(shapes.Make(shape.DType, shape.Dim(0), 1))
	scale := MulScalar(Exp(MulScalar(u, math.Log(30))), 0.1)
	return Mul(scale, rng.Normal(shape))
}

func hand(lengths, angles []float64) []float64 {
	var x, y, heading float64
	for i, length := range lengths {
		heading += angles[i]
		x, y = x+length*math.Cos(heading), y+length*math.Sin(heading)
	}
	return []float64{x, y}
}

func keepNear(poses, hands *mat.Dense, target []float64, tolerance float64) [][]float64 {
	var kept [][]float64
	rows, _ := poses.Dims()
	for i := range rows {
		if floats.Distance(hands.RawRowView(i), target, 2) < tolerance {
			kept = append(kept, poses.RawRowView(i))
		}
	}
	return kept
}

func meanMiss(reach func([]float64) []float64, poses [][]float64, target []float64) float64 {
	sum := 0.0
	for _, pose := range poses {
		sum += floats.Distance(reach(pose), target, 2)
	}
	return sum / float64(len(poses))
}
