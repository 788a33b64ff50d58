package sfnn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// Config holds a net's shape and how to train it. The zero value is safe on a table of any size, and
// setting a field changes only that: a field left zero follows from the data, or from what the net can do.
// [Paper] gives the paper's recipe. A table is data with up to 16 columns of y.
type Config struct {
	// Hidden is the width of each hidden layer, from the input up: by default 64, 64, 64, 32 for a table,
	// and otherwise 32 each. Stochastic is how many of each layer's units are binary and random: none in a
	// deterministic layer, all in a stochastic one, some in a hybrid. By default a table has 4 in the last
	// layer but one, and other data has 8 in each inner layer.
	Hidden, Stochastic []int
	// Activation is the function of the deterministic units: by default learn.Swish for a table, and otherwise
	// the paper's learn.Sigmoid.
	Activation learn.Activation

	// Chain gives each output a net of its own, of that shape, which also sees the outputs before it. It is on by
	// default for a table of several outputs. In the paper they depend on one another through the states alone.
	Chain learn.Switch

	Output  Output
	Degrees float64 // of freedom of StudentT outputs; default 4
	// VaryingNoise lets each output's variance depend on x and h. It is on by default for a table. In the
	// paper the variance is one number.
	VaryingNoise learn.Switch

	// SigmoidMean squashes the output's mean into (0, 1), as line 7 of Algorithm 1 does. Section 2
	// of the paper leaves it linear, which is the default.
	SigmoidMean bool
	// Skip adds x to the output's mean, so that the net models y − x. It is not in the paper.
	Skip    bool
	Scaling learn.Scaling

	Estimator   Estimator // by default Exact for up to 8 stochastic units, and otherwise EM
	Samples     int       // M, the hidden states drawn for each case; default 30, or 1 for Variational
	Temperature float64   // of the Gumbel estimator; default 0.5
	Recognition int       // width of the recognition network of WakeSleep and Variational; default 64
	// Masks, for Variational, are examples of what may be missing later: rows like those of
	// [Inference.Known]. The recognition network then learns to work from such parts of y too.
	Masks *mat.Dense `json:"-"`
	// Centred trains the weights out of each stochastic unit as if it were −1 or 1. The net is the same,
	// but one with many such units learns faster.
	Centred bool
	// Binarise takes X and Y as probabilities, such as grey levels, and draws each value afresh as 0 or 1
	// whenever its case is used. It needs the Bernoulli output. Give the trained model binary cases.
	Binarise bool

	Steps          int             // the most updates; by default from 2,000 to 40,000, to suit the number of cases
	Batch          int             // cases in an update; by default from 64 to 256, likewise
	Optimizer      learn.Optimizer // the default rate is 0.01
	Stopping       learn.Stopping
	Regularization learn.Regularization
	Seed           uint64

	// ShapePrior is the strength of the prior that the noise has one shape at every x: the same modes, weights and widths. For a
	// table it is 6, or less with over 400 cases, and learn.Off turns it off. It acts on a net of up to 8 stochastic units whose noise is built in.
	ShapePrior float64

	// InitialDeviation, if set, draws every weight from N(0, InitialDeviation²) as the paper does.
	// By default each layer's weights are scaled to its number of inputs.
	InitialDeviation float64

	// Validation, if given, is scored during training in place of held-out cases, and the best parameters are kept.
	Validation learn.Pairs `json:"-"`
	// Snapshots is how many times to keep the model during training, for [Model.Snapshots].
	Snapshots int

	// Custom replaces parts of the net with code of your own.
	Custom Custom `json:"-"`
}

// Paper returns the settings with Tang and Salakhutdinov's recipe in each field that is left zero: Algorithm 1 on sigmoid
// units with one variance for each output and no chain, in batches of 100, for all its steps, with no whitening,
// robustness, clipping or regularisation. The paper gives no learning rate, so the optimiser is left as it is.
func Paper(c Config) Config {
	if c.Hidden == nil && c.Stochastic == nil {
		c.Hidden, c.Stochastic = []int{32, 32, 32, 32}, []int{0, 8, 8, 0}
	}
	if c.Custom.Activation == nil {
		c.Activation = cmp.Or(c.Activation, learn.Sigmoid)
	}
	c.Estimator, c.VaryingNoise = cmp.Or(c.Estimator, EM), cmp.Or(c.VaryingNoise, learn.Switch(false))
	c.Chain = cmp.Or(c.Chain, learn.Switch(false))
	c.settings().Plain()
	return c
}

func (c *Config) settings() regress.Settings {
	return regress.Settings{Steps: &c.Steps, Batch: &c.Batch, Optimizer: &c.Optimizer, Stopping: &c.Stopping,
		Regularization: &c.Regularization, ShapePrior: &c.ShapePrior, Scaling: &c.Scaling, Validation: c.Validation, Seed: c.Seed}
}

const (
	tableOutputs = 16 // the most columns of y for which a few stochastic units are enough
	summedUnits  = 8  // the most whose every state an update visits by default
)

// defaultLayers fills in whichever of Hidden and Stochastic is nil, to suit the other.
func (c *Config) defaultLayers(outputs int) {
	depth, table := cmp.Or(len(c.Hidden), len(c.Stochastic), 4), outputs <= tableOutputs
	hidden, stochastic := slices.Repeat([]int{32}, depth), make([]int, depth)
	for l := range depth {
		switch {
		case table && l == max(0, depth-2):
			stochastic[l] = 4
		case !table && (l == max(0, depth-2) || (l > 0 && l < depth-1)):
			stochastic[l] = 8
		}
		if table && l < depth-1 {
			hidden[l] = regress.TableWidth
		}
		if l < len(c.Stochastic) {
			hidden[l] = max(hidden[l], c.Stochastic[l])
		}
		if l < len(c.Hidden) {
			stochastic[l] = min(stochastic[l], c.Hidden[l])
		}
	}
	if c.Hidden = slices.Clone(c.Hidden); c.Hidden == nil {
		c.Hidden = hidden
	}
	if c.Stochastic = slices.Clone(c.Stochastic); c.Stochastic == nil {
		c.Stochastic = stochastic
	}
}

// hasLinearNoise reports whether the output is a linear mean with built-in noise added.
func (c Config) hasLinearNoise() bool {
	return c.Output != Bernoulli && !c.SigmoidMean && c.Custom.Output == nil
}

// canChain reports whether each output can have a net of its own.
func (c Config) canChain() bool {
	return c.hasLinearNoise() && !c.Skip && !c.Scaling.Shared && c.Masks == nil && c.Custom.Layers == nil
}

// withDefaults checks the settings of the net and its estimator, and fills in those left zero.
func (c Config) withDefaults(outputs int) (Config, error) {
	c.defaultLayers(outputs)
	activation, estimator, units := learn.Sigmoid, EM, 0
	if c.Custom.Activation != nil {
		activation = learn.ReLU
	} else if outputs <= tableOutputs {
		activation = learn.Swish
	}
	for _, count := range c.Stochastic {
		units += count
	}
	if units <= summedUnits && c.Custom.Estimator == nil {
		estimator = Exact
	}
	c.Activation, c.Estimator = cmp.Or(c.Activation, activation), cmp.Or(c.Estimator, estimator)
	samples := 30
	if c.Estimator == Variational {
		samples = 1
	}
	err := errors.Join(
		check.Setting("Degrees", &c.Degrees, 4), check.Setting("Samples", &c.Samples, samples),
		check.Setting("Temperature", &c.Temperature, 0.5), check.Setting("Recognition", &c.Recognition, 64),
		check.Setting("InitialDeviation", &c.InitialDeviation, 0), check.Setting("Snapshots", &c.Snapshots, 0),
		checkLayers(c.Hidden, c.Stochastic), regress.CheckActivation(c.Activation),
		check.Switch("VaryingNoise", &c.VaryingNoise, outputs <= tableOutputs && c.hasLinearNoise()))
	switch {
	case err != nil:
	case c.Output < Gaussian || c.Output > Bernoulli:
		err = fmt.Errorf("unknown Output %d: use sfnn.Gaussian, sfnn.StudentT or sfnn.Bernoulli", c.Output)
	case c.Custom.Output != nil && (c.Output != Gaussian || c.SigmoidMean):
		err = errors.New("the net has a Custom.Output: leave Output and SigmoidMean zero")
	case c.VaryingNoise == true && !c.hasLinearNoise():
		err = errors.New("VaryingNoise is for Gaussian and StudentT outputs with a linear mean: turn it off")
	case c.Chain == true && !c.canChain():
		err = errors.New("a Chain needs Gaussian or StudentT outputs with a linear mean, and no Skip, shared scale, Masks or custom layer: turn it off")
	case c.Custom.Estimator != nil && c.Estimator != EM && !c.Estimator.recognises():
		err = errors.New("the net has a Custom.Estimator: leave Estimator zero, or set it to WakeSleep or Variational if yours calls that one")
	case c.Skip && (c.SigmoidMean || c.Output == Bernoulli):
		err = errors.New("a mean that is a probability cannot have x added to it: turn Skip off")
	case c.Skip && c.Custom.Output != nil && !c.Custom.Output.Standardized():
		err = errors.New("an output that is not standardised cannot have x added to it: turn Skip off")
	case c.Estimator.recognises() && slices.Max(c.Stochastic) == 0:
		err = errors.New("WakeSleep or Variational has no stochastic unit to recognise: add some, or use another Estimator")
	case c.Masks != nil && c.Estimator != Variational:
		err = errors.New("only the Variational estimator learns from Masks: use it, or leave them nil")
	case c.Binarise && c.Scaling.Whiten == true:
		err = errors.New("an x that is binarised cannot be whitened: turn Scaling.Whiten or Binarise off")
	case c.Binarise && c.Output != Bernoulli:
		err = errors.New("a y that is binarised needs binary outputs: set Output to sfnn.Bernoulli, or turn Binarise off")
	}
	return c, err
}

func checkLayers(hidden, stochastic []int) error {
	if len(hidden) == 0 {
		return errors.New("the net has no hidden layer: give Hidden at least one width")
	}
	if len(stochastic) != len(hidden) {
		return fmt.Errorf("there are %d layers in Hidden and %d in Stochastic: give each layer its number of stochastic units, 0 for none", len(hidden), len(stochastic))
	}
	for l, width := range hidden {
		if width < 1 || stochastic[l] < 0 || stochastic[l] > width {
			return fmt.Errorf("layer %d has %d stochastic units of %d: make Hidden[%[1]d] positive, and Stochastic[%[1]d] from 0 to that", l, stochastic[l], width)
		}
	}
	return nil
}
