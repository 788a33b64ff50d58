package sfnn

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// Config holds a net's shape and how to train it. The zero value is safe on a table of any size.
type Config struct {
	// Hidden is the width of each hidden layer, from the input up. Stochastic is how many of each
	// layer's units are binary and random: none in a deterministic layer, all in a stochastic one,
	// some in a hybrid. With both nil they are 32, 32, 32, 32 and 0, 8, 8, 0, unless Steps is zero too.
	Hidden, Stochastic []int
	// Activation is the function of the deterministic units; by default the paper's learn.Sigmoid.
	Activation learn.Activation

	Output  Output
	Degrees float64 // of freedom of StudentT outputs; default 4
	// VaryingNoise lets each output's variance depend on x and h. In the paper it is one number.
	VaryingNoise bool

	// SigmoidMean squashes the output's mean into (0, 1), as line 7 of Algorithm 1 does. Section 2
	// of the paper leaves it linear, which is the default.
	SigmoidMean bool
	// Skip adds x to the output's mean, so that the net models y − x. It is not in the paper.
	Skip    bool
	Scaling learn.Scaling

	Estimator   Estimator
	Samples     int     // M, the hidden states drawn for each case; default 30, or 1 for Variational
	Temperature float64 // of the Gumbel estimator; default 0.5
	Recognition int     // width of the recognition network of WakeSleep and Variational; default 64
	// Masks, for Variational, are examples of what may be missing later: rows like those of
	// [Inference.Known]. The recognition network then learns to work from such parts of y too.
	Masks *mat.Dense
	// Centred trains the weights out of each stochastic unit as if it were −1 or 1. The net is the same,
	// but one with many such units learns faster.
	Centred bool
	// Binarise takes X and Y as probabilities, such as grey levels, and draws each value afresh as 0 or 1
	// whenever its case is used. It needs the Bernoulli output. Give the trained model binary cases.
	Binarise bool

	// Steps is the number of updates. If it is zero, Fit holds some cases out unless it is given
	// Validation, stops when those no longer gain, and regularises to suit the number of cases. If
	// the layers are nil too, a table gets a net of swish units with VaryingNoise, whose few
	// stochastic units are summed over by the Exact estimator.
	Steps     int
	Batch     int             // cases in an update; default 100
	Optimizer learn.Optimizer // the default rate is 0.01
	Seed      uint64

	// InitialDeviation, if set, draws every weight from N(0, InitialDeviation²) as the paper does.
	// By default each layer's weights are scaled to its number of inputs.
	InitialDeviation float64

	// Validation, if given, is scored during training, and the best parameters are kept.
	Validation learn.Pairs
	// Snapshots is how many times to keep the model during training, for [Model.Snapshots].
	Snapshots int

	// Custom replaces parts of the net with code of your own.
	Custom Custom
}

// tableOutputs is the most columns of y for which a few stochastic units are enough.
const tableOutputs = 16

// forTable chooses the net for a table, where the settings leave that open.
func (c Config) forTable(data learn.Pairs) Config {
	if c.Steps != 0 || c.Hidden != nil || c.Stochastic != nil || c.Custom.Layers != nil || c.Scaling.Shared ||
		data.Y == nil || data.Y.RawMatrix().Cols > tableOutputs {
		return c
	}
	width, units := regress.TableWidth, 4
	if data.Y.RawMatrix().Cols > 1 {
		units++ // The states alone make outputs depend on one another.
	}
	c.Hidden, c.Stochastic = []int{width, width, width, 32}, []int{0, 0, units, 0}
	if c.Activation == 0 && c.Custom.Activation == nil {
		c.Activation = learn.Swish
	}
	if c.Estimator == EM && c.Samples == 0 && c.Custom.Estimator == nil {
		c.Estimator = Exact
	}
	c.VaryingNoise = c.VaryingNoise || c.hasLinearNoise()
	return c
}

// hasLinearNoise reports whether the output is a linear mean with built-in noise added.
func (c Config) hasLinearNoise() bool {
	return c.Output != Bernoulli && !c.SigmoidMean && c.Custom.Output == nil
}

// withDefaults checks the settings and fills in those left zero.
func (c Config) withDefaults() (Config, error) {
	if c.Hidden == nil {
		c.Hidden = []int{32, 32, 32, 32}
		if c.Stochastic == nil {
			c.Stochastic = []int{0, 8, 8, 0}
		}
	}
	c.Hidden, c.Stochastic = slices.Clone(c.Hidden), slices.Clone(c.Stochastic)
	samples := 30
	if c.Estimator == Variational {
		samples = 1
	}
	err := errors.Join(
		check.Setting("Degrees", &c.Degrees, 4), check.Setting("Samples", &c.Samples, samples),
		check.Setting("Temperature", &c.Temperature, 0.5), check.Setting("Recognition", &c.Recognition, 64),
		check.Setting("InitialDeviation", &c.InitialDeviation, 0), check.Setting("Snapshots", &c.Snapshots, 0),
		checkLayers(c.Hidden, c.Stochastic), regress.CheckActivation(c.Activation))
	if c.Custom.Activation != nil && c.Activation == 0 {
		c.Activation = learn.ReLU
	}
	switch {
	case err != nil:
	case c.Output < Gaussian || c.Output > Bernoulli:
		err = fmt.Errorf("unknown Output %d: use sfnn.Gaussian, sfnn.StudentT or sfnn.Bernoulli", c.Output)
	case c.Custom.Output != nil && (c.Output != Gaussian || c.SigmoidMean):
		err = errors.New("the net has a Custom.Output: leave Output and SigmoidMean zero")
	case c.VaryingNoise && !c.hasLinearNoise():
		err = errors.New("VaryingNoise is for Gaussian and StudentT outputs with a linear mean: turn it off")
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
