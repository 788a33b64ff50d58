package sfnn

import (
	"errors"
	"math"

	"github.com/manymodes/manymodes/internal/tabular"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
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

// additive is the paper's output, y = μ(h, x) + σ·noise, or the same with Student-t noise. The
// readout is μ or its logit, and the shared parameters are the logarithm of each σ² above its floor.
type additive struct {
	coding   regress.Coding
	degrees  float64 // zero for Gaussian noise
	squashed bool
}

func (d additive) Standardized() bool { return !d.squashed }

func (d additive) Start(y *mat.Dense) OutputStart {
	start := OutputStart{Shared: regress.StartingNoise(array.FromMatrix(y)).Values}
	floats.AddConst(-headStart/float64(len(start.Shared)), start.Shared)
	start.Readout = make([]float64, len(start.Shared))
	if d.squashed { // Start each output at its mean.
		means, _ := tabular.Moments(y)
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

// LogProb is line 7 of Algorithm 1: for Gaussian noise, −½ [(y − μ)²/σ² + log 2πσ²].
func (d additive) LogProb(y *Node, given Given) *Node {
	variance := ops.Row(regress.NoiseVariance(d.coding.Floor, given.Shared()), y)
	return regress.LogDensity(Mul(Square(Sub(y, d.Mean(given))), Reciprocal(variance)), variance, d.degrees)
}

func (d additive) Rand(given Given, rng *compute.Rand) *Node {
	mean := d.Mean(given)
	return Add(mean, Mul(regress.Noise(mean, d.degrees, rng), ops.Row(Sqrt(regress.NoiseVariance(d.coding.Floor, given.Shared())), mean)))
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
