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
	"gonum.org/v1/gonum/interp"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/learn"
)

// Precision says how well [EstimateLogZ] should know log Z, and how long it may take.
type Precision struct {
	Error float64 // the standard error wanted, in nats; 0.05 if zero
	// Budget is the time after which no more work is begun; a minute if zero. The search and one
	// block of runs each way are made whatever it is.
	Budget time.Duration

	Near   *mat.Dense // points in the modes that you know of, such as data; optional
	Kernel Kernel     // if nil, five leapfrog steps of widely varied size
	Seed   uint64

	// Temperatures is the length of the first trial runs; 4 if zero, or 128 with a Radial kernel. The base is
	// refitted to them, so it can lose a mode that only slower annealing shows. A trained net needs hundreds.
	Temperatures int
}

// A Bracket is an estimate of log Z from both sides.
type Bracket struct {
	learn.Estimate // the forward estimate, with the warnings of the whole

	// Forward tends to be too low, and Reverse too high. The reverse runs start from the forward
	// runs' own samples, so they show hurried annealing, but not a mode that was never found.
	Forward, Reverse *LogZ

	Temperatures int
	Samples      *mat.Dense // of the target, drawn from the last runs by their weights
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
	firstTemperatures    = 4
	scheduleKnots        = 16
	minRounds, maxRounds = 3, 16 // of tuning, once the runs are good enough
	tuningShare          = 0.4
	goodEfficiency       = 0.3  // the share of effective runs at which more temperatures stop paying
	fairEfficiency       = 0.15 // enough, if one block reaches the wanted error
	maxRuns              = 1 << 24
	maxBracket           = 0.15 // nats beyond their errors: the base's spare weight accounts for some
	maxExcess            = 3    // nats, by which an unbiased estimate of Z is too high one time in 20 at the most
)

// EstimateLogZ runs AIS until log Z is known as well as asked, or the budget is spent. It searches
// for the target's modes, tunes the base, the schedule and its length on trial runs,
// anneals forwards, and checks the result in reverse.
//
// With a [Radial] kernel it stratifies the runs by their distance from the kernel's Axis in place of that search, and
// each run keeps its distance. Use that for a model of patches, which has modes at several contrasts.
//
// The result depends on the seed alone, unless the budget cuts the work short.
func EstimateLogZ(ctx context.Context, target Target, cfg Precision) (*Bracket, error) {
	ctx, done := device.SharePrograms(ctx)
	defer done()
	radial, stratified := cfg.Kernel.(Radial)
	seconds, temperatures := cfg.Budget.Seconds(), firstTemperatures
	if stratified {
		cfg.Kernel, temperatures = spherical{radial}, stratifiedTemperatures
	}
	if err := errors.Join(check.Setting("Error", &cfg.Error, 0.05), check.Setting("Budget", &seconds, 60),
		check.Setting("Temperatures", &cfg.Temperatures, temperatures)); err != nil {
		return nil, err
	}
	e := estimator{Precision: cfg, deadline: time.Now().Add(time.Duration(seconds * float64(time.Second))),
		rng: rand.New(rand.NewPCG(cfg.Seed, 4)), betas: floats.Span(make([]float64, cfg.Temperatures+1), 0, 1)}
	m, err := shortTransition(target, cfg.Kernel)
	if err != nil {
		return nil, err
	}
	e.rows = min(rowsFor(32768, m.Dim, 128, 2048), 32*int(math.Ceil(max(3, min(0.1/(cfg.Error*cfg.Error), 64))))) // A coarse error needs few.
	tune := e.tune
	if stratified {
		tune = e.stratify
		e.path, err = newShellPath(ctx, m, radial.Axis, cfg.Near, e.rows)
	} else {
		e.path, err = newPath(ctx, m, nil, cfg.Near, AutoMass, cfg.Seed)
	}
	if err != nil {
		return nil, err
	}
	enough, err := tune(ctx)
	if err != nil {
		return nil, err
	}
	return e.measure(ctx, enough)
}

type estimator struct {
	Precision
	path
	betas    []float64
	rows     int // of a block, the pilots among them
	rng      *rand.Rand
	deadline time.Time
	pace     time.Duration // of a block, for each temperature
	trials   []float64     // stratified AIS's estimates of log Z
	futile   bool          // the mass lies beyond the strata, so more runs would not help
}

// affords reports whether the budget allows so many temperatures, over all blocks.
func (e *estimator) affords(temperatures int) bool {
	return time.Duration(temperatures)*e.pace < time.Until(e.deadline)
}

func (e *estimator) block(ctx context.Context, task string, betas []float64, start *mat.Dense, frames int) (annealed, error) {
	began := time.Now()
	runs, err := e.anneal(ctx, batch{task: task, betas: betas, start: start, frames: frames, seed: e.rng.Uint64()})
	e.pace = time.Since(began) / time.Duration(len(betas)-1)
	return runs, err
}

// tune improves the base and the schedule, round by round, until enough of the runs are effective.
// It adds temperatures only when the base has stopped improving. It returns its last runs if they
// have reached the wanted error by themselves.
func (e *estimator) tune(ctx context.Context) (enough *annealed, err error) {
	for round, before := 1, math.Inf(1); ; round++ {
		temperatures := len(e.betas) - 1
		runs, err := e.block(ctx, fmt.Sprintf("Tuning AIS on %s with %d temperatures", e.Name, temperatures),
			e.betas, e.base.draw(e.rows, e.rng), min(scheduleKnots, temperatures))
		if err != nil {
			return nil, err
		}
		inside := withinSupport(runs.logWeights)
		if len(inside) < 2 {
			return nil, nil
		}
		e.base, e.logStep = e.base.(searched).adapted(runs.end.position.Matrix(), evenEnough(runs.logWeights, len(inside))), runs.logStep

		s := anneal.Summarise(inside)
		loss := s.LogMean - median(inside) // half the variance of log-normal weights, which falls as 1/temperatures
		good, improving := s.Effective >= goodEfficiency*float64(s.Runs), loss < 0.7*before && loss > 0.05
		if before = loss; !good && !improving {
			temperatures, before = int(float64(temperatures)*max(2, min(3*loss, 4))), 0
		}
		// The budget must hold a forward block and a reverse one, and another round's if there is one.
		// A smaller error needs more of the tails covered, so a share of the runs goes to tuning.
		blocks := s.StdErr * s.StdErr / (e.Error * e.Error) // that the wanted error needs
		tuned := good && !improving && round >= minRounds && float64(round) >= min(maxRounds, tuningShare*blocks)
		if all := anneal.Summarise(runs.logWeights); round >= minRounds && all.StdErr <= e.Error && all.Effective >= fairEfficiency*float64(s.Runs) {
			return &runs, nil
		}
		last := tuned || (round >= minRounds && !e.affords(4*temperatures)) || !e.affords(0)
		if last && !e.affords(2*temperatures) {
			temperatures = len(e.betas) - 1
		}
		if e.betas = evenSchedule(runs.frames, temperatures); last {
			return nil, nil
		}
	}
}

// withinSupport leaves out the runs that began where the target has no density.
func withinSupport(logWeights []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(logWeights), func(w float64) bool { return w < -1e15 })
}

// evenEnough flattens the weights until a third of the runs inside the support count.
func evenEnough(logWeights []float64, inside int) []float64 {
	for power := 1.0; ; power *= 0.7 {
		if weights := anneal.Weights(logWeights, power); floats.Sum(weights) >= float64(inside)/3 {
			return weights
		}
	}
}

// evenSchedule spaces the temperatures so that each adds as much variance to the log weights. The
// variance between two frames falls in proportion to the steps taken there, so the best share of
// steps goes as its root. A part is spread as before, since the frames' variances are noisy.
func evenSchedule(frames []Frame, temperatures int) []float64 {
	lengths, betas := []float64{0}, []float64{0}
	for i, f := range frames[1:] {
		gains := floats.SubTo(make([]float64, len(f.LogWeights)), f.LogWeights, frames[i].LogWeights)
		gains = slices.DeleteFunc(gains, func(g float64) bool { return math.Abs(g) > 1e15 })
		slices.Sort(gains)
		var spread float64
		if len(gains) > 0 { // between quantiles, since a run far out in the base's tail loses a huge weight
			spread = stat.Quantile(0.9, stat.Empirical, gains, nil) - stat.Quantile(0.1, stat.Empirical, gains, nil)
		}
		lengths, betas = append(lengths, spread+1e-9), append(betas, f.Beta)
	}
	floats.AddConst(floats.Sum(lengths)/float64(4*len(lengths)), lengths[1:])
	return equalSteps(floats.CumSum(lengths, lengths), betas, temperatures)
}

// equalSteps returns the β at which a length, known at some β, has grown by equal steps.
func equalSteps(lengths, betas []float64, steps int) []float64 {
	var curve interp.FritschButland
	_ = curve.Fit(lengths, betas) // It never fails on rising lengths.
	even := floats.Span(make([]float64, steps+1), 0, lengths[len(lengths)-1])
	for i, length := range even {
		even[i] = max(0, min(curve.Predict(length), 1))
	}
	even[0], even[steps] = 0, 1
	return even
}

// measure makes the forward runs that count, unless it is given enough, and then the reverse ones.
func (e *estimator) measure(ctx context.Context, enough *annealed) (*Bracket, error) {
	forward, err := e.newLogZ(e.Seed)
	if err != nil {
		return nil, err
	}
	reverse := *forward
	b := &Bracket{Forward: forward, Reverse: &reverse, Temperatures: len(e.betas) - 1}
	var runs annealed
	for {
		if enough != nil {
			runs, enough = *enough, nil
		} else if runs, err = e.block(ctx, "AIS on "+e.Name, e.betas, e.base.draw(e.rows, e.rng), 0); err != nil {
			return nil, err
		}
		forward.add(runs.logWeights, runs.acceptance)
		s := anneal.Summarise(forward.LogWeights)
		if (s.StdErr <= e.Error && !s.TooFew()) || s.Runs >= maxRuns || e.futile || !e.affords(2*b.Temperatures) {
			break
		}
	}
	forward.diagnostics = e.warningsAfter(runs.end, runs.logWeights)
	forward.summarise()

	rows := anneal.Resample(runs.logWeights, e.rows, e.rng)
	b.Samples, e.logStep = learn.Rows(runs.end.position.Matrix(), rows...), runs.logStep
	if runs, err = e.block(ctx, "Reverse AIS on "+e.Name, reversed(e.betas), b.Samples, 0); err != nil {
		return nil, err
	}
	// The reverse runs reach only the part of the base that lies in the target's support.
	floats.AddConst(math.Log(float64(len(forward.LogWeights))/float64(max(1, len(withinSupport(forward.LogWeights))))), runs.logWeights)
	reverse.Reverse = true
	reverse.add(runs.logWeights, runs.acceptance)
	reverse.summarise()

	b.Estimate = forward.Estimate
	b.Warnings = slices.Clone(b.Warnings)
	if gap := reverse.Minus(forward.Estimate); math.Abs(gap.Value) > maxBracket+3*gap.StdErr {
		b.Warnings = append(b.Warnings, fmt.Sprintf("the reverse estimate differs from the forward one by %v, so log Z may be off by as much: give it a larger Budget", gap))
	}
	if excess := slices.Max(append(e.trials, forward.Value)) - forward.Value; excess > maxExcess {
		b.Warnings = append(b.Warnings, fmt.Sprintf("a trial run gave a log Z that is %.1f nats higher, so the last runs have probably missed a mode: raise Temperatures", excess))
	}
	if forward.StdErr > 1.01*e.Error && !e.futile {
		b.Warnings = append(b.Warnings, fmt.Sprintf("the budget ran out with an error of %.2g, where %.2g was wanted", forward.StdErr, e.Error))
	}
	return b, nil
}
