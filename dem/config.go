package dem

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// Config describes a model and its training. The zero value is a one-layer PoT, trained by Adam.
type Config struct {
	Family Family
	Custom *Custom // in place of Family and Hidden or, if it has Features, below their layers

	// Hidden is the number of units in each layer; one layer of max(D, 32) if nil. A CRBM has one
	// layer and reads Hidden as {factors, covariance units}, and an MCRBM adds mean units; where
	// the list is short, its last number is repeated. An MLP has {64, 64} if it is nil. A Conv reads
	// it as channels, and has {16, 32}. A Normalized has four numbers, {128, 64, 64, 64} if it is nil,
	// which train as one layer.
	Hidden []int
	Shape  learn.Shape // of the picture in each row, for a Conv

	// Contrast adds a term for whitened patches to any family. Each chain then keeps to one contrast, so
	// it needs Steps, takes no Kernel, and has one chain for each case of the Batch.
	Contrast *Contrast

	// Plan lists the stages in the paper's notation. Each names the layers that it trains, adding
	// those that are new and freezing the rest: "M1-M2-M12" trains a layer, stacks a second, then
	// trains both. It may stop short of the last of Hidden. If it is empty, each new layer is
	// trained alone and then with all below it, but an MLP or a Conv trains all at once.
	Plan string

	// Steps is the number of updates in each stage. If it is zero, a stage holds out cases, stops
	// when they no longer gain, and is regularised to suit the number of cases.
	Steps int
	// Validation takes the place of those cases. With Steps set, it only serves to warn of overfitting.
	Validation *mat.Dense
	Scaling    Scaling

	Batch     int // 200 if zero
	Optimizer learn.Optimizer
	Stages    map[string]Stage // exceptions to Steps and the rate, such as {"M12": {Steps: 4000}}

	Objective Objective
	Noise     float64 // the deviation for DenoisingScoreMatching; a tenth of the data's if zero

	// Start is a model to go on from, in place of Family, Custom and random weights. Hidden, if
	// set, must begin with its layers. An empty Plan trains its layers jointly, then any new ones.
	Start *Model

	// Kernel moves the persistent chains once an update. If it is nil, it is the paper's HMC with
	// Leapfrogs and Rescalings. Its Init is called at the start of each stage.
	Kernel     mcmc.Kernel
	Chains     int     // persistent chains; Batch if zero
	Leapfrogs  int     // 20 if zero
	Rescalings int     // moves that change only ‖v‖, before each trajectory: see mcmc.HMC
	Rejection  float64 // what the step size adapts to; if zero, the kernel's own rate, which is 0.1 for HMC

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

// fill checks the numbers, and puts in their defaults.
func (c *Config) fill(deviation float64) error {
	o, err := optimizer(c.Optimizer, 1)
	err = errors.Join(err, check.Setting("Steps", &c.Steps, automaticSteps), check.Setting("Batch", &c.Batch, 200),
		check.Setting("Noise", &c.Noise, deviation/10), check.Setting("Snapshots", &c.Snapshots, 0),
		check.Setting("FastRate", &c.FastRate, 0), c.fillKernel())
	if err != nil {
		return err
	}
	c.Optimizer = o.Optimizer
	if c.Objective < Likelihood || c.Objective > DenoisingScoreMatching {
		return fmt.Errorf("unknown Objective %d: use dem.Likelihood, dem.ScoreMatching or dem.DenoisingScoreMatching", c.Objective)
	}
	for name, s := range c.Stages {
		_, err := parseStage(name)
		if err = errors.Join(err, check.Setting("Steps", &s.Steps, c.Steps), check.Setting("Rate", &s.Rate, o.Rate)); err != nil {
			return fmt.Errorf("in Stages[%q], %w", name, err)
		}
	}
	return check.Setting("Chains", &c.Chains, c.Batch)
}

func (c *Config) fillKernel() error {
	switch {
	case !(c.Rejection >= 0 && c.Rejection < 1):
		return fmt.Errorf("the rate of rejection is %v: give Rejection as a fraction below 1, such as 0.1", c.Rejection)
	case !(c.Restarts >= 0 && c.Restarts <= 1):
		return fmt.Errorf("the chance of a restart is %v: give Restarts as a fraction, such as 0.01", c.Restarts)
	case c.Kernel != nil && (c.Leapfrogs != 0 || c.Rescalings != 0):
		return errors.New("a Kernel takes the place of Leapfrogs and Rescalings: leave them zero, and set the kernel's own fields")
	case c.Kernel != nil:
		return nil
	}
	err := errors.Join(check.Setting("Rescalings", &c.Rescalings, 0), check.Setting("Leapfrogs", &c.Leapfrogs, 20))
	c.Kernel = mcmc.Hamiltonian{Leapfrogs: c.Leapfrogs, Rescalings: c.Rescalings}
	return err
}

// trainer returns a stage that trains those layers.
func (c Config) trainer(a architecture, layers []int, o objective, settings learn.Optimizer, steps int) (trainer, error) {
	checked, err := optimizer(settings, steps)
	return trainer{arch: a, free: a.trains(layers), objective: o, optimizer: checked,
		kernel: c.Kernel, rejection: c.Rejection, restarts: c.Restarts, fastRate: c.fastRate(checked.Optimizer)}, err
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
