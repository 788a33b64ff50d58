package sfnn

import (
	"sync"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/tabular/regress"
)

// A Distribution is the family of p(y|h, x), under which the outputs are independent given h and x.
// The built-in ones are in output.go, and [Custom] takes another.
//
// One that cannot produce every y should also have a method Check(output int, y float64) error,
// which is shown each value of each case, in training and later.
type Distribution interface {
	// Standardized reports whether the other methods work on y with each column centred and scaled.
	// The model then turns densities and samples back into the data's units. It must be false for a
	// discrete y.
	Standardized() bool
	// Start chooses the size and the start of what the distribution is given, from the training outputs.
	Start(y *mat.Dense) OutputStart
	// LogProb returns each output's log density or log probability, as [cases, samples, outputs],
	// for y [cases, 1, outputs].
	LogProb(y *Node, given Given) *Node
	// Mean returns E[y|h, x], as [cases, samples, outputs].
	Mean(given Given) *Node
	// Rand draws y ~ p(y|h, x), as [cases, samples, outputs].
	Rand(given Given, rng *compute.Rand) *Node
}

// OutputStart is where a [Distribution] starts. The lengths set the sizes of what it is [Given].
type OutputStart struct {
	Readout []float64 // the output layer's biases: at least one, and any number for each output
	Shared  []float64 // may be empty
}

// Given is what a [Distribution] knows of x and h.
type Given struct {
	readout func() *Node
	shared  *Node
	frame   *Node
}

// Readout returns the output layer's values, with no activation, as [cases, samples, values].
func (g Given) Readout() *Node { return g.readout() }

// Shared returns the vector of learned parameters that depend on neither x nor h, or nil if there
// are none.
func (g Given) Shared() *Node { return g.shared }

// given conditions the output on the last hidden layer.
func (n network) given(top *Node) Given {
	return Given{readout: sync.OnceValue(func() *Node { return n.layerLogits(n.outputLayer(), top) }), shared: n.shared}
}

func (a *architecture) distribution() Distribution {
	switch {
	case a.CustomOutput:
		return shapeChecked{a.custom.Output, a.Coding.Outputs()}
	case a.Output == Bernoulli:
		return bernoulli{}
	case a.hasColumnFamilies():
		return columns{a.Coding, a.degrees(), a.VaryingNoise}
	}
	return additive{a.Coding, a.degrees(), a.SigmoidMean}
}

// degrees returns ν for Student-t outputs, and otherwise zero.
func (a *architecture) degrees() float64 {
	if a.Output == StudentT {
		return a.Degrees
	}
	return 0
}

// checkOutputs requires each y that is seen to be one that the output can produce.
func (a *architecture) checkOutputs(cases regress.Cases) error {
	if d, ok := a.distribution().(outputChecker); ok {
		return cases.CheckY(d.Check)
	}
	return nil
}

type outputChecker interface {
	Check(output int, y float64) error
}

// meanIsLinear reports whether the output's mean is Wh + b.
func (a *architecture) meanIsLinear() bool {
	return a.Head == nil && a.Output != Bernoulli && !a.SigmoidMean && !a.isCustom(a.outputLayer())
}

// mean returns μ(h, x), as [cases, samples, outputs].
func (n network) mean(top *Node) *Node { return n.distribution().Mean(n.given(top)) }

// draw samples y ~ p(y|h, x).
func (n network) draw(top *Node, rng *compute.Rand) *Node {
	return n.distribution().Rand(n.given(top), rng)
}

// A target is y [cases, outputs], made ready to be scored against many samples.
type target struct {
	y     *Node
	known *Node // 1 for each output that counts; nil if all do
	frame *Node
	gram  gram // zero where the direct sum is used
}

func (n network) target(cases regress.Batch) target {
	if cases.Known == nil && n.usesGram() {
		return target{y: cases.Y, gram: n.newGram(cases.Y)}
	}
	return target{y: cases.Y, known: cases.Known, frame: cases.Frame}
}

// logLikelihood returns log p(y|h, x), as [cases, samples].
func (n network) logLikelihood(t target, p pass) *Node {
	if t.gram != (gram{}) {
		return n.gramLogLikelihood(t.gram, p)
	}
	given := n.given(p.top)
	given.frame = t.frame
	each := n.distribution().LogProb(InsertAxes(t.y, 1), given)
	return sumUnits(regress.Seen(each, t.known)) // A missing output integrates to 1.
}
