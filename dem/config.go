package dem

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/manymodes/manymodes/internal/tabular"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// Config describes a model and its training. The zero value is a one-layer PoT, trained by Adam.
// Setting a field changes only that, but for what a Contrast or a custom energy cannot have. [Paper] gives the paper's recipe.
type Config struct {
	Family Family
	Custom *Custom `json:"-"` // in place of Family and Hidden or, if it has Features, below their layers

	// Hidden is the number of units in each layer; one layer of max(D, 32) if nil. A CRBM has one
	// layer and reads Hidden as {factors, covariance units}, and an MCRBM adds mean units; where
	// the list is short, its last number is repeated. An MLP has {64, 64} if it is nil. A Conv reads
	// it as channels, and has {16, 32}. A Normalized has four numbers, {128, 64, 64, 64} if it is nil,
	// which train as one layer.
	Hidden []int
	Shape  learn.Shape // of the picture in each row, for a Conv

	// Contrast adds a term for whitened patches to any family. Each chain then keeps to one contrast, by
	// plain HMC, and there is one for each case of the Batch. Such a net cannot be scored until its term is
	// fitted, so it takes all its Steps, on the data as it is.
	Contrast *Contrast

	// Plan lists the stages in the paper's notation. Each names the layers that it trains, adding
	// those that are new and freezing the rest: "M1-M2-M12" trains a layer, stacks a second, then
	// trains both. It may stop short of the last of Hidden. If it is empty, each new layer is
	// trained alone and then with all below it, but an MLP or a Conv trains all at once.
	Plan string

	Steps    int // the most updates in each stage; 2,000 if zero
	Stopping learn.Stopping
	// Validation, if given, is scored during training in place of held-out cases, and each stage keeps its best step.
	Validation *mat.Dense `json:"-"`
	Scaling    Scaling
	// Regularization has by default no WeightPrior, which blurs sharp modes. Its InputNoise has the data's own
	// correlations, and is by default 1/√n for n cases. A custom energy gets none, since noise could leave its support.
	Regularization learn.Regularization

	Batch     int // 200 if zero
	Optimizer learn.Optimizer
	Stages    map[string]Stage // exceptions to Steps and the rate, such as {"M12": {Steps: 4000}}

	Objective Objective
	Noise     float64 // the standard deviation for DenoisingScoreMatching, in the data's units; a tenth of the data's if zero

	// Start is a model to go on from, in place of Family, Custom and random weights. Hidden, if
	// set, must begin with its layers. An empty Plan trains its layers jointly, then any new ones.
	Start *Model `json:"-"`

	// Kernel moves the persistent chains once an update, and its Init is called at the start of each stage. If it is
	// nil, it is the paper's HMC. Leapfrogs and Rescalings, if set, are its own: see [mcmc.KernelWith].
	Kernel                mcmc.Kernel `json:"-"`
	Leapfrogs, Rescalings int
	Chains                int     // persistent chains; Batch if zero
	Rejection             float64 // what the step size adapts to; if zero, the kernel's own rate, which is 0.1 for HMC

	// Restarts is the chance, in each update, that a chain starts again on a case of the data. Chains that
	// never restart can stay out of a mode for good, and training then makes that mode ever heavier.
	Restarts float64

	// The chains see the weights plus fast weights, which learn at the constant rate FastRate and
	// lose 5% an update. That drives the chains from where they have been.
	FastRate      float64 // if zero, SGD's rate or a tenth of Adam's
	NoFastWeights bool

	Snapshots int // how many times to keep the model in each stage, besides its start
	Seed      uint64
}

// A Stage holds one stage's own settings. Those that are zero come from the Config.
type Stage struct {
	Steps int
	Rate  float64
}

// Paper returns the settings with Ngiam et al.'s recipe in each field that is left zero: every step is taken, on all
// the cases as they are, with no regularisation. The optimiser is left as it is, since [PaperOptimizer] needs tens
// of thousands of updates.
func Paper(c Config) Config {
	c.Stopping, c.Regularization.InputNoise = cmp.Or(c.Stopping, learn.AllSteps), cmp.Or(c.Regularization.InputNoise, learn.Off)
	if c.Start == nil {
		c.Scaling = cmp.Or(c.Scaling, Unscaled)
	}
	return c
}

// PaperOptimizer returns the optimiser of the paper's footnote 3: stochastic gradient ascent at a
// rate of 0.001, with momentum rising from 0.5 to 0.9.
func PaperOptimizer() learn.Optimizer {
	return learn.Optimizer{Method: learn.SGD, Rate: sgdRate, Schedule: learn.Constant, Momentum: 0.5, FinalMomentum: 0.9}
}

const adamRate, sgdRate = 0.01, 0.001

func optimizer(settings learn.Optimizer, steps int) (train.Optimizer, error) {
	if settings.Method == learn.SGD {
		return train.NewOptimizer(settings, sgdRate, steps)
	}
	return train.NewOptimizer(settings, adamRate, steps)
}

// fill checks the settings of training on so many cases, and puts in their defaults.
func (c *Config) fill(a architecture, cases int) error {
	stopping, noise := learn.StopEarly, 1/math.Sqrt(float64(cases-tabular.HeldOut(cases))) // the standard error of their mean
	if c.Contrast != nil {
		stopping = learn.AllSteps
	}
	if c.Contrast != nil || a.isCustom() {
		noise = learn.Off
	}
	o, err := optimizer(c.Optimizer, 1)
	kernel, kernelErr := mcmc.KernelWith(c.Kernel, c.Leapfrogs, c.Rescalings)
	c.Optimizer, c.Kernel, c.Leapfrogs, c.Rescalings = o.Optimizer, kernel, 0, 0
	err = errors.Join(err, kernelErr, check.Setting("Steps", &c.Steps, 2000), check.Setting("Batch", &c.Batch, 200), check.Setting("Chains", &c.Chains, 0),
		check.Setting("Noise", &c.Noise, 0), check.Setting("Snapshots", &c.Snapshots, 0), check.Setting("FastRate", &c.FastRate, 0),
		check.Stopping(&c.Stopping, stopping), check.Regularization(&c.Regularization, learn.Regularization{WeightPrior: learn.Off, InputNoise: noise}))
	switch {
	case err != nil:
		return err
	case c.Objective < Likelihood || c.Objective > DenoisingScoreMatching:
		return fmt.Errorf("unknown Objective %d: use dem.Likelihood, dem.ScoreMatching or dem.DenoisingScoreMatching", c.Objective)
	case !(c.Rejection >= 0 && c.Rejection < 1):
		return fmt.Errorf("the rate of rejection is %v: give Rejection as a fraction below 1, such as 0.1", c.Rejection)
	case !(c.Restarts >= 0 && c.Restarts <= 1):
		return fmt.Errorf("the chance of a restart is %v: give Restarts as a fraction, such as 0.01", c.Restarts)
	}
	for name, s := range c.Stages {
		_, err := parseStage(name)
		if err = errors.Join(err, check.Setting("Steps", &s.Steps, c.Steps), check.Setting("Rate", &s.Rate, o.Rate)); err != nil {
			return fmt.Errorf("in Stages[%q], %w", name, err)
		}
	}
	return nil
}

func (c Config) chains() int { return cmp.Or(c.Chains, c.Batch) }

// trainer returns a stage that trains those layers.
func (f *fitter) trainer(a architecture, layers []int, o objective, settings learn.Optimizer, steps int) (trainer, error) {
	checked, err := optimizer(settings, steps)
	return trainer{arch: a, free: a.trains(layers), objective: o, optimizer: checked,
		prior:  f.Regularization.WeightPrior / float64(f.data.Dims[0]),
		kernel: f.Kernel, rejection: f.Rejection, restarts: f.Restarts, fastRate: f.fastRate(checked.Optimizer)}, err
}

func (c Config) fastRate(o learn.Optimizer) float64 {
	switch {
	case c.NoFastWeights:
		return 0
	case c.FastRate > 0:
		return c.FastRate
	case o.Method == learn.Adam:
		return o.Rate / 10
	}
	return o.Rate
}
