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

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/check"
)

// Stratified AIS is how EstimateLogZ works with a Radial kernel. A density of patches has modes at several
// contrasts, and ordinary runs all fall into the one that is lowest early on the path, whatever its
// mass in the end. Here each run keeps its radius, so each radius is weighed by runs of its own.

const (
	stratifiedTemperatures = 128
	stratifiedLoss         = 0.25 // half the variance of the log weights at one radius that is aimed at
	neighbours             = 11   // runs, in the order of their radii, through which a parabola is fitted
	maxCorrection          = 3    // nats, by which that parabola may move a run's own estimate

	// The estimated density of the radius is noisy, so the base follows this power of it, and gives a
	// share to all radii alike.
	flattening, uniformShare = 0.5, 0.04

	edgeBins, maxEdgeMass = shellBins / 32, 0.005
)

const (
	goodEfficiency = 0.3  // the share of effective runs at which more temperatures stop paying
	fairEfficiency = 0.15 // enough, if one block reaches the wanted error
	maxExcess      = 3    // nats, by which an unbiased estimate of Z is too high one time in 20 at the most
)

type stratifier struct {
	Precision
	path
	betas  []float64
	rows   int // of a block, the pilots among them
	rng    *rand.Rand
	clock  *clock
	pace   time.Duration // of a block, for each temperature
	trials []float64     // estimates of log Z
	futile bool          // the mass lies beyond the strata, so more runs would not help
}

func stratifiedLogZ(ctx context.Context, m transition, cfg Precision, axis []float64, clock *clock) (b *Bracket, err error) {
	e := stratifier{Precision: cfg, clock: clock, rng: rand.New(rand.NewPCG(cfg.Seed, 4))}
	e.rows = min(rowsFor(32768, m.Dim, 128, 2048), 32*int(math.Ceil(max(3, min(0.1/(cfg.Error*cfg.Error), 64))))) // A coarse error needs few.
	if e.path, err = newShellPath(ctx, m, axis, cfg.Near, e.rows); err != nil {
		return nil, err
	}
	enough, err := e.stratify(ctx)
	if err != nil {
		return nil, err
	}
	return e.measure(ctx, enough)
}

// affords reports whether the budget allows so many temperatures, over all blocks.
func (e *stratifier) affords(temperatures int) bool {
	return e.clock.affords(time.Duration(temperatures) * e.pace)
}

func (e *stratifier) block(ctx context.Context, task string, betas []float64, start *mat.Dense) (annealed, error) {
	before := e.clock.spent()
	runs, err := e.anneal(ctx, batch{task: task, betas: betas, start: start, seed: e.rng.Uint64()})
	e.clock.count(e.rows * (len(betas) - 1))
	e.pace = (e.clock.spent() - before) / time.Duration(len(betas)-1)
	return runs, err
}

// measure makes the forward runs that count, unless it is given enough, and then the reverse ones.
func (e *stratifier) measure(ctx context.Context, enough *annealed) (*Bracket, error) {
	b, err := e.newBracket(e.Seed, len(e.betas)-1)
	if err != nil {
		return nil, err
	}
	var runs annealed
	for {
		if enough != nil {
			runs, enough = *enough, nil
		} else if runs, err = e.block(ctx, "AIS on "+e.Name, e.betas, e.base.draw(e.rows, e.rng)); err != nil {
			return nil, err
		}
		b.Forward.add(runs.logWeights, runs.acceptance)
		s := anneal.Summarise(b.Forward.LogWeights)
		if (s.StdErr <= e.Error && !s.TooFew()) || s.Runs >= maxRuns || e.futile || !e.affords(2*b.Temperatures) {
			break
		}
	}
	b.Forward.diagnostics = e.warningsAfter(runs.sample())
	b.Samples, e.logStep = runs.sample().draw(e.rows, e.rng), runs.logStep
	if runs, err = e.block(ctx, "Reverse AIS on "+e.Name, reversed(e.betas), b.Samples); err != nil {
		return nil, err
	}
	if e.futile {
		e.Error = math.Inf(1)
	}
	b.close(runs.logWeights, runs.acceptance, math.Log(float64(len(withinSupport(b.Forward.LogWeights)))/float64(len(b.Forward.LogWeights))), e.Error)
	if excess := slices.Max(append(e.trials, b.Value)) - b.Value; excess > maxExcess {
		b.Warnings = append(b.Warnings, fmt.Sprintf("a trial run gave a log Z that is %.1f nats higher, so the last runs have probably missed a mode: raise Temperatures", excess))
	}
	return b, nil
}

// newShellPath starts from every radius alike.
func newShellPath(ctx context.Context, m transition, axis []float64, near *mat.Dense, rows int) (p path, err error) {
	if near != nil {
		if err := check.Matrix("Near", near, m.Dim); err != nil {
			return p, err
		}
	}
	base := newShells(m.Dim, axis, near)
	if base.free < 2 {
		return p, errors.New("a Radial kernel needs two or more dimensions besides its Axis to estimate log Z: leave the Kernel nil")
	}
	p = path{transition: m, base: base, logStep: whitenedLogStep(m.Dim)}
	p.diagnostics, err = m.tailWarnings(ctx, make([]float64, m.Dim), rows)
	return p, err
}

// stratify fits the base's radii to trial runs, and lengthens them until their weights are even enough. It
// returns its last runs if they have reached the wanted error by themselves.
func (e *stratifier) stratify(ctx context.Context) (enough *annealed, err error) {
	e.betas = lingeringSchedule(e.Temperatures)
	for round := 1; ; round++ {
		temperatures, base := len(e.betas)-1, e.base.(*shells)
		runs, err := e.block(ctx, fmt.Sprintf("Stratified AIS on %s with %d temperatures", e.Name, temperatures), e.betas, base.draw(e.rows, e.rng))
		if err != nil {
			return nil, err
		}
		if e.futile = round > 1 && base.edgeWarnings(runs.end.position.Matrix(), anneal.Weights(runs.logWeights, 1)) != nil; e.futile {
			return &runs, nil
		}
		s := anneal.Summarise(runs.logWeights)
		if round > 1 && s.StdErr <= e.Error && s.Effective >= fairEfficiency*float64(s.Runs) {
			return &runs, nil
		}
		e.trials = append(e.trials, s.LogMean)
		next, loss := base.refit(runs)
		good := round > 1 && s.Effective >= goodEfficiency*float64(s.Runs)
		longer := int(float64(temperatures) * max(min(float64(round), 2), min(loss/stratifiedLoss, 3)))
		if !good && !e.affords(2*longer) {
			longer = 0
		}
		if e.base = next; good || longer == 0 || round == maxRounds {
			return nil, nil
		}
		e.betas = lingeringSchedule(longer)
	}
}

// lingeringSchedule spends two fifths of its steps above β = 0.9. An energy that grows as a logarithm
// overcomes the volume only there, and trial runs that hurry through it never show what they miss.
func lingeringSchedule(temperatures int) []float64 {
	betas := floats.Span(make([]float64, temperatures+1), 1, 0)
	for i, left := range betas {
		betas[i] = 1 - math.Pow(max(left, 0), 2.5)
	}
	return betas
}

// refit returns the base whose radii follow the runs' estimates of the target's. The loss is half the
// variance of the log weights at one radius, where the target has mass.
func (s *shells) refit(runs annealed) (next *shells, loss float64) {
	_, logRadii := s.coordinates(runs.end.position.Matrix())
	order, estimates := make([]int, len(logRadii)), make([]float64, len(logRadii))
	floats.Argsort(logRadii, order)
	for i, run := range order {
		estimates[i] = max(runs.logWeights[run], -1e6) + math.Log(s.shares[s.bin(logRadii[i])])
	}
	noise := scatter(logRadii, estimates)
	for i := range estimates {
		estimates[i] -= max(-maxCorrection, min(noise[i], maxCorrection))
	}

	least := min(slices.Max(estimates)-6, slices.Sorted(slices.Values(estimates))[len(order)-neighbours])
	var squares []float64
	for i, estimate := range estimates {
		if estimate >= least {
			squares = append(squares, noise[i]*noise[i])
		}
	}
	// The median of a standard normal's square is 0.455, and the parabola has taken three degrees of freedom.
	return s.following(logRadii, estimates), median(squares) / 0.455 / 2 * neighbours / (neighbours - 3)
}

// scatter returns each y less the parabola through its neighbours. The x rise.
func scatter(x, y []float64) []float64 {
	residuals, design := make([]float64, len(x)), mat.NewDense(neighbours, 3, nil)
	for i := range x {
		first := max(0, min(i-neighbours/2, len(x)-neighbours))
		for j, near := range x[first : first+neighbours] {
			design.SetRow(j, []float64{1, near - x[i], (near - x[i]) * (near - x[i])})
		}
		var fit mat.VecDense
		if fit.SolveVec(design, mat.NewVecDense(neighbours, y[first:first+neighbours])) == nil {
			residuals[i] = y[i] - fit.AtVec(0)
		}
	}
	return residuals
}

// following returns the base for a log density of the log radius, which is known at some rising places.
func (s *shells) following(logRadii, logDensities []float64) *shells {
	var x, y []float64
	for i, logRadius := range logRadii {
		if i == 0 || logRadius > logRadii[i-1] {
			x, y = append(x, logRadius), append(y, logDensities[i])
		}
	}
	var curve interp.PiecewiseLinear
	_ = curve.Fit(x, y) // It never fails on rising places.
	levels := make([]float64, shellBins)
	for k := range levels {
		levels[k] = curve.Predict(s.lowest + s.width*(float64(k)+0.5))
	}
	next := *s
	next.shares = slices.Repeat([]float64{uniformShare / shellBins}, shellBins)
	weights := anneal.Weights(levels, flattening)
	floats.AddScaled(next.shares, (1-uniformShare)/floats.Sum(weights), weights)
	return &next
}

// edgeWarnings warns if weighted samples of the target reach either end of the base's radii.
func (s *shells) edgeWarnings(samples *mat.Dense, weights []float64) []string {
	_, logRadii := s.coordinates(samples)
	var mass float64
	for i, logRadius := range logRadii {
		if bin := s.bin(logRadius); bin < edgeBins || bin >= shellBins-edgeBins {
			mass += weights[i] / floats.Sum(weights)
		}
	}
	if mass <= maxEdgeMass {
		return nil
	}
	return []string{fmt.Sprintf("%.0f%% of the mass lies at the ends of the distances that were covered, %.2g to %.2g, so more may lie beyond: "+
		"set Near to points of every size", 100*mass, math.Exp(s.lowest), math.Exp(s.lowest+shellBins*s.width))}
}
