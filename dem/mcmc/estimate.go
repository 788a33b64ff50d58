package mcmc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/learn"
)

// Precision says how well [EstimateLogZ] should know log Z, and how long it may take.
type Precision struct {
	Error float64 // the standard error wanted, in nats; 0.05 if zero
	// Budget is the time after which no more work is begun; a minute if zero. The search and one
	// run each way are made whatever it is.
	Budget time.Duration
	// Pace, if set, is the time that one transition of one run counts as. The Budget is then spent by that count, so
	// the result does not depend on the machine or its load. A DEM sets it from its size.
	Pace time.Duration

	Near   *mat.Dense // points in the modes that you know of, such as data; optional
	Kernel Kernel     // if nil, HMC whose length follows its step size
	Seed   uint64

	// Temperatures is the least number of temperatures; 1 if zero, or 128 with a Radial kernel. The runs choose as
	// many more as their weights call for, which cannot show a mode that only slower annealing finds.
	Temperatures int
}

// A Bracket is an estimate of log Z from both sides.
type Bracket struct {
	learn.Estimate // the forward estimate, with the warnings of the whole

	// Forward tends to be too low, and Reverse too high. The reverse runs start from the forward
	// runs' own samples, so they show hurried annealing, but not a mode that was never found.
	Forward, Reverse *LogZ

	Temperatures int
	Samples      *mat.Dense // of the target, drawn from the runs by their weights; 8,192 of them, or fewer past 32 dimensions
	Divergences  int        // proposals at the target itself that were rejected as not finite, or 1,000 nats off
}

// String gives both estimates and the warnings.
func (b *Bracket) String() string {
	if b.Reverse == nil {
		return "no estimate"
	}
	return withWarnings(fmt.Sprintf("log Z = %v (in reverse %v), from %d runs of %d temperatures",
		b.Estimate, b.Reverse.Estimate, len(b.Forward.LogWeights), b.Temperatures), b.Warnings)
}

const (
	defaultError = 0.05
	roughError   = 0.2 // for which AIS searches
	maxRuns      = 1 << 24
	maxBracket   = 0.15 // nats beyond their errors: the base's spare weight accounts for some
)

// EstimateLogZ runs SMC until log Z is known as well as asked, or the budget is spent, and draws samples
// on the way. It searches for the target's modes, fits the base and the schedule to trial runs, repeats
// the last run on independent islands, and checks the result in reverse.
//
// With a [Radial] kernel it runs AIS instead, stratified by the distance from the kernel's Axis, and
// each run keeps its distance. Use that for a model of patches, which has modes at several contrasts.
//
// The result depends on the seed alone, unless a budget with no Pace cuts the work short.
func EstimateLogZ(ctx context.Context, target Target, cfg Precision) (*Bracket, error) {
	ctx, done := device.SharePrograms(ctx)
	defer done()
	radial, stratified := cfg.Kernel.(Radial)
	temperatures := 1
	if stratified {
		cfg.Kernel, temperatures = spherical{radial}, stratifiedTemperatures
	}
	clock, err := cfg.fill(temperatures)
	if err != nil {
		return nil, err
	}
	m, err := shortTransition(target, cfg.Kernel)
	if err != nil {
		return nil, err
	}
	if stratified {
		return stratifiedLogZ(ctx, m, cfg, radial.Axis, clock)
	}
	b, _, err := temperedLogZ(ctx, m, cfg, clock)
	return b, err
}

// temperedLogZ also returns the path that it has fitted.
func temperedLogZ(ctx context.Context, m transition, cfg Precision, clock *clock) (*Bracket, path, error) {
	p, err := newPath(ctx, m, origin{near: cfg.Near, seed: cfg.Seed, error: cfg.Error})
	if err != nil {
		return nil, p, err
	}
	e := newEstimator(ctx, p, cfg, clock, rand.New(rand.NewPCG(cfg.Seed, 4)))
	defer e.close()
	last, err := e.tune(ctx)
	if err != nil {
		return nil, p, err
	}
	b, err := e.measure(ctx, last)
	e.logStep = last.stages[len(last.stages)-1].logStep
	return b, e.path, err
}

// fill starts the clock.
func (cfg *Precision) fill(temperatures int) (*clock, error) {
	seconds, pace := cfg.Budget.Seconds(), cfg.Pace.Seconds()
	err := errors.Join(check.Setting("Error", &cfg.Error, defaultError), check.Setting("Budget", &seconds, 60),
		check.Setting("Pace", &pace, 0), check.Setting("Temperatures", &cfg.Temperatures, temperatures))
	return &clock{budget: time.Duration(seconds * float64(time.Second)), pace: cfg.Pace, began: time.Now()}, err
}

// withinSupport leaves out the runs that began where the target has no density.
func withinSupport(logWeights []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(logWeights), func(w float64) bool { return w < -1e15 })
}

func (p prepared) newBracket(seed uint64, temperatures int) (*Bracket, error) {
	forward, err := p.newLogZ(seed)
	reverse := *forward
	reverse.Reverse = true
	return &Bracket{Forward: forward, Reverse: &reverse, Temperatures: temperatures}, err
}

// close adds the reverse runs. They end at a density whose log Z is known: for the base, that of its part inside the target's support.
func (b *Bracket) close(logWeights []float64, acceptance, endLogZ, wanted float64) {
	floats.AddConst(-max(endLogZ, -outside), logWeights)
	b.Reverse.add(logWeights, acceptance)
	b.summarise(wanted)
}

// NewBracket joins runs that you have made yourself, in both directions, and warns as [EstimateLogZ] does.
// Each LogZ needs its LogWeights, of which there must be some, and its Acceptance.
func NewBracket(forward, reverse *LogZ, wantedError float64) *Bracket {
	b := &Bracket{Forward: forward, Reverse: reverse}
	b.summarise(wantedError)
	return b
}

func (b *Bracket) summarise(wanted float64) {
	b.Reverse.summarise()
	b.Forward.summarise()
	b.Estimate = b.Forward.Estimate
	b.Warnings = slices.Clone(b.Warnings)
	if gap := b.Reverse.Minus(b.Estimate); math.Abs(gap.Value) > maxBracket+3*gap.StdErr {
		b.Warnings = append(b.Warnings, fmt.Sprintf("the reverse estimate differs from the forward one by %v, so log Z may be off by as much: give it a larger Budget", gap))
	}
	if b.StdErr > 1.01*wanted {
		b.Warnings = append(b.Warnings, fmt.Sprintf("the budget ran out with an error of %.2g, where %.2g was wanted", b.StdErr, wanted))
	}
}
