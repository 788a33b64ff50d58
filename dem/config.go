package dem

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/energy"
	"github.com/manymodes/manymodes/internal/hmc"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

// Family is the form of H in the free energy of eq. 4, F(v) = vᵀv/σ² + H(v) − bᵀv.
type Family int

const (
	// SPoT is the stacked product of Student-t: each layer computes a = log(1 + z²) of its inputs
	// z, and H = Σ αᵢ aᵢ over the top one. One layer is a PoT.
	SPoT Family = iota
	// Sigmoid is the sigmoid DEM of eq. 2: sigmoid layers, and H = −Σ log(1 + exp zᵢ) over the top
	// one. One layer is a Gaussian RBM.
	Sigmoid
	// CRBM is the covariance RBM: H = −Σᵢ log(1 + exp(Σ_f P_if (C_fᵀv)² + cᵢ)), with P ≤ 0.
	CRBM
	// MCRBM is the mean-covariance RBM: the sum of a CRBM's H and a Gaussian RBM's.
	MCRBM
)

var families = []energy.Family{SPoT: energy.SPoT, Sigmoid: energy.SigmoidDEM, CRBM: energy.CRBM, MCRBM: energy.MCRBM}

var familyNames = map[energy.Family]string{energy.SPoT: "SPoT", energy.SigmoidDEM: "Sigmoid-DEM",
	energy.CRBM: "cRBM", energy.MCRBM: "mcRBM", energy.Custom: "custom DEM"}

// String returns the paper's name for the family.
func (f Family) String() string {
	if f < 0 || int(f) >= len(families) {
		return fmt.Sprintf("Family(%d)", int(f))
	}
	return familyNames[families[f]]
}

// Objective is what training climbs.
type Objective int

const (
	// Likelihood is the paper's contrastive backpropagation: eq. 3, with samples from persistent
	// HMC chains.
	Likelihood Objective = iota
	// ScoreMatching fits the slope of the energy, and needs no samples. It has a closed form for a
	// one-layer SPoT only.
	ScoreMatching
	// DenoisingScoreMatching fits the slope of any energy to the data blurred by Config.Noise.
	DenoisingScoreMatching
)

// Custom is an H of your own. It must grow more slowly than vᵀv wherever it is negative.
type Custom struct {
	// H builds one value a case, [n], for v of shape [n, D]. Each parameter arrives as a float32
	// node of shape [Rows, Columns].
	H      func(v *graph.Node, params []*graph.Node) *graph.Node
	Params []Param
}

// A Param is a matrix to learn. Its entries start as draws from N(Mean, Deviation²).
type Param struct {
	Rows, Columns   int
	Mean, Deviation float64
}

// Config describes a model and its training. The zero value is a one-layer PoT, trained by Adam.
type Config struct {
	Family Family
	Custom *Custom // in place of Family and Hidden

	// Hidden is the number of units in each layer; one layer of max(D, 32) if nil. A CRBM has one
	// layer and reads Hidden as {factors, covariance units}, and an MCRBM adds mean units; where
	// the list is short, its last number is repeated.
	Hidden []int

	// Plan lists the stages in the paper's notation. Each names the layers that it trains, adding
	// those that are new and freezing the rest: "M1-M2-M12" trains a layer, stacks a second, then
	// trains both. It may stop short of the last of Hidden. If it is empty, each new layer is
	// trained alone and then with all below it.
	Plan      string
	Steps     int // updates in each stage; 1,000 if zero
	Batch     int // 200 if zero
	Optimizer learn.Optimizer
	Stages    map[string]Stage // exceptions to Steps and the rate, such as {"M12": {Steps: 4000}}

	Objective Objective
	Noise     float64 // the deviation for DenoisingScoreMatching; a tenth of the data's if zero

	// Start is a model to go on from, in place of Family, Custom and random weights. Hidden, if
	// set, must begin with its layers. An empty Plan trains its layers jointly, then any new ones.
	Start *Model

	Chains     int     // persistent chains; Batch if zero
	Leapfrogs  int     // 20 if zero
	Rescalings int     // moves that change only ‖v‖, before each trajectory: see mcmc.HMC
	Rejection  float64 // what HMC's step size adapts to; 0.1 if zero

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
	err = errors.Join(err, check.Setting("Steps", &c.Steps, 1000), check.Setting("Batch", &c.Batch, 200),
		check.Setting("Noise", &c.Noise, deviation/10), check.Setting("Snapshots", &c.Snapshots, 0),
		check.Setting("FastRate", &c.FastRate, 0), hmc.Settings(&c.Leapfrogs, &c.Rescalings, &c.Rejection))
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

func (c Config) kernel() hmc.Kernel {
	return hmc.Kernel{Leapfrogs: c.Leapfrogs, Rescalings: c.Rescalings, Rejection: c.Rejection}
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

// architecture returns the net with all of Hidden, whether or not the plan reaches them.
func (c Config) architecture(dim int) (energy.Net, error) {
	net := energy.Net{Dim: dim, Hidden: slices.Clone(c.Hidden)}
	if slices.ContainsFunc(c.Hidden, func(units int) bool { return units < 1 }) {
		return net, fmt.Errorf("the layers have %v units: give each of Hidden at least one", c.Hidden)
	}
	switch {
	case c.Start != nil:
		return c.continuation(dim)
	case c.Custom != nil:
		return c.Custom.net(dim)
	case c.Family < 0 || int(c.Family) >= len(families):
		return net, fmt.Errorf("unknown %v: use dem.SPoT, dem.Sigmoid, dem.CRBM or dem.MCRBM", c.Family)
	}
	if net.Family = families[c.Family]; len(net.Hidden) == 0 {
		net.Hidden = []int{max(dim, 32)}
	}
	if sizes := net.Sizes(); sizes > 0 {
		if len(net.Hidden) > sizes {
			return net, fmt.Errorf("a %v has one layer, described by at most %d numbers, but Hidden is %v", c.Family, sizes, c.Hidden)
		}
		for len(net.Hidden) < sizes {
			net.Hidden = append(net.Hidden, net.Hidden[len(net.Hidden)-1])
		}
	}
	return net, nil
}

func (c Config) continuation(dim int) (energy.Net, error) {
	net := c.Start.net
	switch have := len(net.Hidden); {
	case net.Dim != dim:
		return net, fmt.Errorf("the Start model is of %d dimensions, and the data has %d", net.Dim, dim)
	case net.Classes > 0:
		return net, errors.New("the Start model is part of a classifier: start from one that Fit returned")
	case !net.Layered() || len(c.Hidden) == 0:
	case len(c.Hidden) < have || !slices.Equal(c.Hidden[:have], net.Hidden):
		return net, fmt.Errorf("the Start model has layers %v, so Hidden must begin with them, or be nil", net.Hidden)
	default:
		net.Hidden = slices.Clone(c.Hidden)
	}
	return net, nil
}

func (c *Custom) net(dim int) (energy.Net, error) {
	net := energy.Net{Family: energy.Custom, Dim: dim, H: c.H}
	if c.H == nil {
		return net, errors.New("the custom energy has no function H")
	}
	for i, p := range c.Params {
		if sum := p.Mean + p.Deviation; p.Rows < 1 || p.Columns < 1 || p.Deviation < 0 || math.IsNaN(sum) || math.IsInf(sum, 0) {
			return net, fmt.Errorf("custom parameter %d is %+v: give it at least one row and column, and a finite mean and deviation", i, p)
		}
		net.Shapes = append(net.Shapes, []int{p.Rows, p.Columns})
	}
	_, err := fingerprint(net)
	return net, err
}
