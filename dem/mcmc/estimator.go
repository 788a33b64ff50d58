package mcmc

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/anneal"
)

const (
	islands      = 32 // of a run
	trialRecords = 4
	maxRounds    = 16 // of tuning
	maxKept      = 16 // runs whose particles are kept for the samples

	closeFit, poorFit = 0.15, 3 // divergences from the target to the base, in nats

	thinGap             = 4 // nats above the mean of F₀ − F, past which the base is thin
	exposedTemperatures = 32
	maxIslandVariance   = 0.3
)

// An estimator tunes SMC on trial runs, and then repeats it.
type estimator struct {
	Precision
	*mover
	blocks  int // of a run
	rng     *rand.Rand
	lastRun time.Duration
}

func newEstimator(ctx context.Context, p path, cfg Precision, clock *clock, rng *rand.Rand) *estimator {
	rows := blockRows(p.Dim)
	e := &estimator{Precision: cfg, mover: newMover(ctx, p, rows), blocks: max(1, rowsFor(65536, p.Dim, 512, 2048)/rows), rng: rng}
	e.clock = clock
	return e
}

// affords reports whether the budget allows so many runs like the last.
func (e *estimator) affords(runs float64) bool {
	return e.clock.affords(time.Duration(runs * float64(e.lastRun)))
}

func (e *estimator) run(ctx context.Context, p plan) (outcome, error) {
	before := e.clock.spent()
	defer func() { e.lastRun = e.clock.spent() - before }()
	p.moves = 1
	return e.smc(ctx, p, e.rng)
}

// tune refits the base to trial runs for as long as that pays, and returns the last.
func (e *estimator) tune(ctx context.Context) (outcome, error) {
	p := plan{blocks: e.blocks, island: e.blocks * e.rows / islands, records: trialRecords, keep: keepFor(1), lost: 1.6 * evenShare,
		longest: 1 / float64(e.Temperatures)}
	before, leastThin, idle := math.Inf(1), 1.0, 0
	for round := 1; ; round++ {
		p.task = fmt.Sprintf("Trial run %d of SMC on %s", round, e.Name)
		last, err := e.run(ctx, p)
		if err != nil {
			return last, err
		}
		s := anneal.Summarise(last.logWeights)
		divergence, needed := last.sample.meanGap()-s.LogMean, s.StdErr*s.StdErr/(e.Error*e.Error) // runs like this one
		// Where a close fit is thin, the target runs on beyond it, and only slow annealing carries particles there.
		thin := last.sample.thinShare()
		exposed := divergence < poorFit && thin > e.Error/5
		if idle++; exposed && thin < 0.7*leastThin {
			leastThin, idle = thin, 0
		}
		improving := divergence > closeFit && divergence < 0.8*before && (round == 1 || needed > 2)
		pays := improving || (exposed && idle < 3) || needed > 8*math.Exp2(float64(round))
		if !pays || round == maxRounds || s.LogMean < -1e15 || !e.affords(4) {
			return last, nil
		}
		e.setBase(e.base.(*mixture).refit(last.sample, s.LogMean))
		if p.keep, p.longest, before = keepFor(divergence), 1/float64(e.Temperatures), divergence; exposed && round > 1 {
			p.longest = min(p.longest, 1.0/exposedTemperatures)
		}
	}
}

// keepFor chooses the share of particles that stay effective at each temperature, by the divergence from the target
// to the base. A close fit needs no annealing, and a poor one is safer with more temperatures than with more runs.
func keepFor(divergence float64) float64 {
	switch {
	case divergence < closeFit:
		return 0.8
	case divergence < poorFit:
		return 0.97
	}
	return 0.99
}

// measure repeats the last trial run until the error is small enough, and then runs it in reverse.
func (e *estimator) measure(ctx context.Context, run outcome) (b *Bracket, err error) {
	p := plan{task: "SMC on " + e.Name, blocks: e.blocks, island: e.blocks * e.rows / islands, stages: run.stages}
	var all pool
	var unseen float64 // the error from mass beyond a close fit's reach, which the islands' spread cannot show
	if run.sample.meanGap()-anneal.Summarise(run.logWeights).LogMean < poorFit {
		unseen = min(3*run.sample.thinShare(), e.Error)
	}
	for restarts := 0; ; {
		all.add(run, e.blocks*e.rows)
		count, variance := float64(len(all.logWeights)), all.variance()
		needed := variance / (e.Error * e.Error) // islands
		if (count >= max(needed, islands) && variance < 1) || count >= maxRuns || !e.affords(2) {
			break
		}
		// Islands that differ this much have rare, huge weights, which more of them would be slow to find.
		if runs := float64(islands*p.island) / float64(e.blocks*e.rows); variance > maxIslandVariance && (needed > 3*count || variance >= 1) &&
			len(p.stages) < maxStages/2 && e.affords(4*runs+2) {
			if restarts++; restarts%2 == 0 && p.island < e.rows {
				p.island *= 2
			} else {
				p.stages = doubled(p.stages)
			}
			all = pool{}
		}
		if p.records = 0; all.runs < maxKept {
			p.records = 1
		}
		if run, err = e.run(ctx, p); err != nil {
			return nil, err
		}
	}
	if b, err = e.newBracket(e.Seed, len(p.stages)-1); err != nil {
		return nil, err
	}
	b.Forward.add(all.logWeights, run.acceptance)
	b.Forward.diagnostics = e.warningsAfter(all.sample)
	b.Samples, b.Divergences = all.sample.draw(trialRecords*e.blocks*e.rows, e.rng), all.divergences

	p.task, p.from, p.records, p.blocks = "Reverse SMC on "+e.Name, rowsOf(b.Samples), 0, max(1, e.blocks/2)
	// The reverse run stops an eighth short of the base, whose tails would give it rare, huge weights.
	turn := len(p.stages) / 8
	logZAtTurn := run.logZs[turn]
	p.stages, p.island = slices.Clone(p.stages[turn:]), p.blocks*e.rows/islands
	slices.Reverse(p.stages)
	if run, err = e.run(ctx, p); err != nil {
		return nil, err
	}
	b.close(run.logWeights, run.acceptance, logZAtTurn, e.Error)
	b.StdErr = max(b.StdErr, unseen)
	return b, nil
}

// doubled puts a stage between each two.
func doubled(stages []stage) []stage {
	out := stages[:1:1]
	for i, next := range stages[1:] {
		out = append(out, stage{(stages[i].beta + next.beta) / 2, (stages[i].logStep + next.logStep) / 2}, next)
	}
	return out
}

// A pool gathers runs of one plan.
type pool struct {
	runs, divergences int
	logWeights        []float64 // of the islands
	sample            sample

	logSum, logSquares float64 // of the weights
}

func (p *pool) add(run outcome, particles int) {
	if p.runs++; p.runs == 1 {
		p.logSum, p.logSquares = math.Inf(-1), math.Inf(-1)
	}
	p.divergences, p.logWeights = p.divergences+run.divergences, append(p.logWeights, run.logWeights...)
	squares := floats.ScaleTo(make([]float64, len(run.logWeights)), 2, run.logWeights)
	p.logSum, p.logSquares = floats.LogSumExp(append(run.logWeights, p.logSum)), floats.LogSumExp(append(squares, p.logSquares))
	floats.AddConst(math.Log(float64(particles)/float64(len(run.sample.points))), run.sample.logWeights) // Each run counts once, whatever its records.
	p.sample = sample{points: append(p.sample.points, run.sample.points...), energies: append(p.sample.energies, run.sample.energies...),
		logWeights: append(p.sample.logWeights, run.sample.logWeights...)}
}

// variance is that of one island's estimate of Z, over Z².
func (p *pool) variance() float64 {
	n := float64(len(p.logWeights))
	return n / (n - 1) * (n*math.Exp(p.logSquares-2*p.logSum) - 1)
}
