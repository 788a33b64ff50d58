package sfnn

import (
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/ops"
)

func (a *architecture) meanIsSquashed() bool { return a.SigmoidMean || a.Output == Bernoulli }

// variance returns σ² for each output; for Student-t outputs, the squared scale.
func (n network) variance() *Node { return n.Scaler.Variance(n.params[n.noiseIndex()]) }

func (n network) outputLogits(top *Node) *Node {
	w, b := n.layer(len(n.Hidden))
	return affine(top, w, b)
}

// mean returns μ(h, x), as [cases, samples, outputs].
func (n network) mean(top *Node) *Node {
	if n.meanIsSquashed() {
		return Sigmoid(n.outputLogits(top))
	}
	return n.outputLogits(top)
}

// A target is y [cases, outputs], made ready to be scored against many samples.
type target struct {
	y     *Node
	known *Node // 1 for each output that counts; nil if all do
	gram  *gram // nil where the direct sum is used
}

func (n network) target(y, known *Node) target {
	if known == nil && n.usesGram() {
		return target{y: y, gram: n.newGram(y)}
	}
	return target{y: y, known: known}
}

// logLikelihood returns log p(y|h, x), as [cases, samples]: line 7 of Algorithm 1.
func (n network) logLikelihood(t target, p pass) *Node {
	if t.gram != nil {
		return t.gram.logLikelihood(p)
	}
	each := n.logDensities(InsertAxes(t.y, 1), p.top)
	if t.known != nil { // A missing output integrates to 1.
		each = Mul(each, InsertAxes(t.known, 1))
	}
	return sumUnits(each)
}

// logDensities returns each output's term of log p(y|h, x).
func (n network) logDensities(y, top *Node) *Node {
	if n.Output == Bernoulli {
		logits := n.outputLogits(top)
		return Sub(Mul(y, logits), ops.Log1pExp(logits))
	}
	variance := ops.Row(n.variance(), y)
	squares := Mul(Square(Sub(y, n.mean(top))), Reciprocal(variance))
	if n.Output == Gaussian {
		// −½ [(y − μ)²/σ² + log 2πσ²]
		return MulScalar(Add(squares, AddScalar(Log(variance), ops.Log2Pi)), -0.5)
	}
	// log Γ((ν+1)/2) − log Γ(ν/2) − ½ log νπσ² − (ν+1)/2 · log(1 + (y − μ)²/νσ²)
	nu := n.Degrees
	upper, _ := math.Lgamma((nu + 1) / 2)
	lower, _ := math.Lgamma(nu / 2)
	normaliser := AddScalar(MulScalar(Log(variance), -0.5), upper-lower-0.5*math.Log(nu*math.Pi))
	return Sub(normaliser, MulScalar(Log1p(DivScalar(squares, nu)), (nu+1)/2))
}

// draw samples y ~ p(y|h, x).
func (n network) draw(top *Node, rng *ops.Rand) *Node {
	mean := n.mean(top)
	if n.Output == Bernoulli {
		return rng.Bernoulli(mean)
	}
	noise := rng.Normal(mean.Shape())
	if n.Output == StudentT { // Bailey's polar form: √(ν(U^(−2/ν) − 1)) · cos 2πV.
		radius := Sqrt(MulScalar(Expm1(MulScalar(Log(rng.Uniform(mean.Shape())), -2/n.Degrees)), n.Degrees))
		noise = Mul(radius, Cos(MulScalar(rng.Uniform(mean.Shape()), 2*math.Pi)))
	}
	return Add(mean, Mul(noise, ops.Row(Sqrt(n.variance()), mean)))
}
