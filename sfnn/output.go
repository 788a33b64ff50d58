package sfnn

import (
	"errors"
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/moments"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/regress"
)

// Output names a built-in family of p(y|h, x). Each output is independent of the others, given h and x.
type Output int

const (
	// Gaussian outputs have a learned variance each.
	Gaussian Output = iota
	// StudentT outputs have a learned scale each, and tails that forgive outliers.
	StudentT
	// Bernoulli outputs model values of 0 and 1.
	Bernoulli
)

// headStart is how far below y's own the noise's log variance starts, over all outputs together.
// At y's own, as in the paper, one broad Gaussian explains the data and modes that lie far apart
// may never be found.
const headStart = 3

// additive is what the Gaussian and Student-t share: y = μ(h, x) + σ·noise. The readout is μ or its
// logit, and the shared parameters are the logarithm of each σ² above its floor.
type additive struct {
	scaler   regress.Scaler
	squashed bool
}

func (d additive) Standardized() bool { return !d.squashed }

func (d additive) Start(y *mat.Dense) OutputStart {
	start := OutputStart{Shared: regress.StartingNoise(array.FromMatrix(y)).Values}
	floats.AddConst(-headStart/float64(len(start.Shared)), start.Shared)
	start.Readout = make([]float64, len(start.Shared))
	if d.squashed { // Start each output at its mean.
		means, _ := moments.Columns(y)
		for j, p := range means {
			p = min(max(p, 0.01), 0.99)
			start.Readout[j] = math.Log(p / (1 - p))
		}
	}
	return start
}

func (d additive) Mean(given Given) *Node {
	if d.squashed {
		return Sigmoid(given.Readout())
	}
	return given.Readout()
}

// squares returns (y − μ)²/σ², and σ².
func (d additive) squares(y *Node, given Given) (squares, variance *Node) {
	variance = ops.Row(d.scaler.Variance(given.Shared()), y)
	return Mul(Square(Sub(y, d.Mean(given))), Reciprocal(variance)), variance
}

// shift returns μ + σ·noise.
func (d additive) shift(mean, noise *Node, given Given) *Node {
	return Add(mean, Mul(noise, ops.Row(Sqrt(d.scaler.Variance(given.Shared())), mean)))
}

type gaussian struct{ additive }

// LogProb is −½ [(y − μ)²/σ² + log 2πσ²]: line 7 of Algorithm 1.
func (d gaussian) LogProb(y *Node, given Given) *Node {
	squares, variance := d.squares(y, given)
	return MulScalar(Add(squares, AddScalar(Log(variance), ops.Log2Pi)), -0.5)
}

func (d gaussian) Rand(given Given, rng *compute.Rand) *Node {
	mean := d.Mean(given)
	return d.shift(mean, rng.Normal(mean.Shape()), given)
}

type studentT struct {
	additive
	nu float64
}

// LogProb is log Γ((ν+1)/2) − log Γ(ν/2) − ½ log νπσ² − (ν+1)/2 · log(1 + (y − μ)²/νσ²).
func (d studentT) LogProb(y *Node, given Given) *Node {
	squares, variance := d.squares(y, given)
	upper, _ := math.Lgamma((d.nu + 1) / 2)
	lower, _ := math.Lgamma(d.nu / 2)
	normaliser := AddScalar(MulScalar(Log(variance), -0.5), upper-lower-0.5*math.Log(d.nu*math.Pi))
	return Sub(normaliser, MulScalar(Log1p(DivScalar(squares, d.nu)), (d.nu+1)/2))
}

// Rand is Bailey's polar form: the noise is √(ν(U^(−2/ν) − 1)) · cos 2πV.
func (d studentT) Rand(given Given, rng *compute.Rand) *Node {
	mean := d.Mean(given)
	rng.Normal(mean.Shape()) // Skipped draws, without which a seed would give other samples than it always has.
	radius := Sqrt(MulScalar(Expm1(MulScalar(Log(rng.Uniform(mean.Shape())), -2/d.nu)), d.nu))
	return d.shift(mean, Mul(radius, Cos(MulScalar(rng.Uniform(mean.Shape()), 2*math.Pi))), given)
}

// bernoulli reads out the logit a of each y being 1.
type bernoulli struct{}

func (bernoulli) Standardized() bool { return false }

// Start has a noise that nothing reads, since the file format has a place for one.
func (bernoulli) Start(y *mat.Dense) OutputStart { return additive{squashed: true}.Start(y) }

// LogProb is y·a − log(1 + eᵃ).
func (bernoulli) LogProb(y *Node, given Given) *Node {
	return Sub(Mul(y, given.Readout()), ops.Log1pExp(given.Readout()))
}

func (bernoulli) Mean(given Given) *Node { return Sigmoid(given.Readout()) }

func (d bernoulli) Rand(given Given, rng *compute.Rand) *Node { return rng.Bernoulli(d.Mean(given)) }

func (bernoulli) Check(_ int, y float64) error {
	if y != 0 && y != 1 {
		return errors.New("a Bernoulli output is 0 or 1: binarise it, or use another Output")
	}
	return nil
}
