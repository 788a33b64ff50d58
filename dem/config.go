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

// Config describes a model and its training. The zero value is a one-layer PoT on a mixture of Gaussians, trained by Adam.
// Setting a field changes only that, but for what a custom energy cannot have. [Paper] gives the paper's recipe.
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

	Base Base
	// Components is the size of the data's mixture. If it is zero, held-out cases choose up to half as many as there
	// are chains. A Quadratic model with 1 has no guide: its chains move by the Kernel alone, and it is never balanced.
	Components int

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
	// nil, it is HMC: with a Mixture, of 5 steps in a component's whitened coordinates, and otherwise the paper's. Leapfrogs and Rescalings, if set, are its own: see [mcmc.KernelWith].
	Kernel                mcmc.Kernel `json:"-"`
	Leapfrogs, Rescalings int
	Chains                int     // persistent chains; Batch if zero
	Rejection             float64 // what the step size adapts to; if zero, the kernel's own rate, which for HMC is 0.1, or 0.25 with a Mixture

	// Restarts is the chance, in each update, that a chain starts again on a case of the data. Without them chains can
	// stay out of a small mode, which training then makes ever heavier. If it is zero, it is 0.01 for a model that has
	// a mixture as its base or its guide, and otherwise learn.Off.
	Restarts float64

	// The chains see the weights plus fast weights, which learn at the constant rate FastRate and
	// lose 5% an update. That drives the chains from where they have been.
	FastRate      float64 // if zero, SGD's rate or a tenth of Adam's; with a Mixture, whose chains need not leave their modes, none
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
// the cases as they are, with no regularisation and no mixture. The optimiser is left as it is, since [PaperOptimizer] needs tens
// of thousands of updates.
func Paper(c Config) Config {
	c.Stopping, c.Regularization.InputNoise = cmp.Or(c.Stopping, learn.AllSteps), cmp.Or(c.Regularization.InputNoise, learn.Off)
	if c.Start == nil {
		c.Scaling, c.Base = cmp.Or(c.Scaling, Unscaled), cmp.Or(c.Base, Quadratic)
	}
	if c.Base == Quadratic || c.Base == AutoBase && !c.Start.arch.mixed() {
		c.Components = cmp.Or(c.Components, 1)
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
	switch settings.Method {
	case learn.SGD:
		return train.NewOptimizer(settings, sgdRate, steps)
	case learn.Muon: // A longer run can afford to let the chains follow more closely.
		return train.NewOptimizer(settings, 0.12/math.Pow(float64(max(steps, 2000)), 0.25), steps)
	}
	return train.NewOptimizer(settings, adamRate, steps)
}

// fill checks the settings of training on so many cases, and puts in their defaults.
func (c *Config) fill(a architecture, cases int) error {
	noise := 1 / math.Sqrt(float64(cases-tabular.HeldOut(cases))) // the standard error of their mean
	if a.isCustom() {
		noise = learn.Off
	}
	if err := c.fillBase(a); err != nil {
		return err
	}
	o, err := optimizer(c.Optimizer, c.Steps)
	kernel, kernelErr := mcmc.KernelWith(c.Kernel, c.Leapfrogs, c.Rescalings)
	c.Optimizer, c.Kernel, c.Leapfrogs, c.Rescalings = o.Optimizer, kernel, 0, 0
	err = errors.Join(err, kernelErr, check.Setting("Steps", &c.Steps, 2000), check.Setting("Batch", &c.Batch, 200), check.Setting("Chains", &c.Chains, 0),
		check.Setting("Noise", &c.Noise, 0), check.Setting("Snapshots", &c.Snapshots, 0), check.Setting("FastRate", &c.FastRate, 0),
		check.Stopping(&c.Stopping, learn.StopEarly), check.Setting("Components", &c.Components, 0), check.Regularization(&c.Regularization, learn.Regularization{WeightPrior: learn.Off, InputNoise: noise}))
	switch {
	case err != nil:
		return err
	case c.Objective < Likelihood || c.Objective > DenoisingScoreMatching:
		return fmt.Errorf("unknown Objective %d: use dem.Likelihood, dem.ScoreMatching or dem.DenoisingScoreMatching", c.Objective)
	case c.Base.mixed() && c.Components > min(c.Batch, c.chains()):
		return fmt.Errorf("each of the %d Components needs a chain and a case of the batch: raise Batch and Chains to that, or more", c.Components)
	case !(c.Rejection >= 0 && c.Rejection < 1):
		return fmt.Errorf("the rate of rejection is %v: give Rejection as a fraction below 1, such as 0.1", c.Rejection)
	case !(c.Restarts >= 0 && c.Restarts <= 1 || c.Restarts == learn.Off):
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

// fillBase settles Base.
func (c *Config) fillBase(a architecture) error {
	auto := cmp.Or(a.kind().base, Mixture)
	if c.Start != nil && a.Components == 0 || c.Start == nil && (a.isCustom() || c.Objective != Likelihood) {
		auto = Quadratic
	}
	switch c.Base = cmp.Or(c.Base, auto); {
	case c.Base < AutoBase || c.Base > Spherical:
		return fmt.Errorf("unknown Base %d: use dem.AutoBase, dem.Mixture, dem.Quadratic or dem.Spherical", c.Base)
	case c.Start != nil && (c.Base.mixed() != auto.mixed() || auto.mixed() && c.Components != 0 && c.Components < a.Components):
		return errors.New("training goes on from the Start model's base, which is another: leave Base and Components zero")
	case c.Base.mixed() && c.Objective != Likelihood:
		return errors.New("a Mixture is weighed by its chains, so it needs the Objective dem.Likelihood: for score matching, use the Base dem.Quadratic")
	case c.Start != nil && auto.mixed():
		c.Components = a.Components
	}
	return nil
}

func (c Config) chains() int { return cmp.Or(c.Chains, c.Batch) }

// trainer returns a stage that trains those layers.
func (f *fitter) trainer(a architecture, layers []int, o objective, settings learn.Optimizer, steps int) (trainer, error) {
	checked, err := optimizer(settings, steps)
	kernel, rejection, restarts := f.Kernel, f.Rejection, f.Restarts
	if f.mixture != nil {
		restarts = cmp.Or(restarts, 0.01)
	}
	if hmc, ok := kernel.(mcmc.Hamiltonian); ok && f.Base.mixed() { // Whitened, a component is crossed in a few long steps.
		hmc.Leapfrogs = cmp.Or(hmc.Leapfrogs, 5)
		kernel, rejection = hmc, cmp.Or(rejection, 0.25)
	}
	return trainer{arch: a, free: a.trains(layers), objective: o, optimizer: checked,
		prior:  f.Regularization.WeightPrior / float64(f.data.Dims[0]),
		kernel: kernel, rejection: rejection, restarts: restarts, fastRate: f.fastRate(checked.Optimizer)}, err
}

func (c Config) fastRate(o learn.Optimizer) float64 {
	switch {
	case c.NoFastWeights:
		return 0
	case c.FastRate > 0:
		return c.FastRate
	case c.Base.mixed():
		return 0
	case o.Method != learn.SGD:
		return o.Rate / 10
	}
	return o.Rate
}
