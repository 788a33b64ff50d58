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
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/learn"
)

// A stage is one temperature of SMC, with the step size that suits it.
type stage struct{ beta, logStep float64 }

// A plan says how to run SMC. The particles form islands that never resample from one another, so
// each island's estimate of Z is independent of the others'.
type plan struct {
	task           string
	blocks, island int         // the blocks, and the particles of an island
	from           [][]float64 // draws at the first β; of the base if nil
	moves          int         // at each temperature
	records        int         // moves at the last temperature, after each of which the particles are kept
	frames         bool

	// stages is a fixed schedule, with which the estimate of Z is unbiased. If it is nil, the run chooses its own:
	// each stage keeps this share of the particles effective, and goes no further than longest.
	stages        []stage
	keep, longest float64
	lost          float64 // the share of the particles, those with the least weight, that do not hold up a stage
}

// An outcome is what a run of SMC leaves.
type outcome struct {
	logWeights  []float64 // of each island: an estimate of log Z, or in reverse of log Z at the end less that
	stages      []stage
	logZs       []float64 // at each stage, over all islands; at the first, of the base within the target's support
	sample      sample
	frames      []Frame
	acceptance  float64
	divergences int // of the recorded moves
}

const (
	maxStages     = 5000
	resampleBelow = 0.6 // the share of an island's particles that are effective
)

// smc is sequential Monte Carlo (Del Moral, Doucet and Jasra, 2006): at each temperature it weighs the
// particles, resamples the islands whose weights have grown uneven, and moves them.
func (m *mover) smc(ctx context.Context, p plan, rng *rand.Rand) (out outcome, err error) {
	blocks, err := m.place(ctx, p.blocks, p.from, rng)
	defer free(blocks)
	if err != nil {
		return out, err
	}
	now, end, adapt := stage{0, m.logStep}, 1.0, p.stages == nil
	if !adapt {
		now, end = p.stages[0], p.stages[len(p.stages)-1].beta
	}
	logWeights := slices.Repeat([]float64{m.base.logZ() * (1 - now.beta)}, p.blocks*m.rows)
	out.logZs = []float64{logWeights[0] + math.Log(float64(len(withinSupport(joined(blocks, func(b *block) []float64 { return b.gaps }))))/float64(len(logWeights)))}
	moves, least := 0.0, 1/p.longest
	move := func(below float64) error {
		err := m.step(ctx, blocks, now.beta, func(i int, b *block) ([]int, []float64) {
			return resample(logWeights[i*m.rows:(i+1)*m.rows], p.island, below, b.rng), []float64{now.logStep}
		})
		acceptance := meanAcceptance(blocks)
		moves++
		if out.acceptance += (acceptance - out.acceptance) / moves; adapt && m.adapts {
			now.logStep += 1.5 * (acceptance - 1 + m.rejection) // So many particles measure the acceptance well, which allows a high gain.
			now.logStep = min(now.logStep, m.maxLogStep())
		}
		return err
	}
	frame := func() error {
		at, err := fetch(blocks)
		out.frames = append(out.frames, islandFrame(now.beta, at.position, logWeights))
		return err
	}
	for stride, reported := 1.0, (time.Time{}); ; {
		if out.stages = append(out.stages, now); p.frames {
			err = frame()
		}
		if time.Since(reported) > 200*time.Millisecond || now.beta == end {
			reported = time.Now()
			learn.Report(ctx, learn.Progress{Task: p.task, Done: int(1000 * (1 - math.Abs(end-now.beta))), Total: 1000})
		}
		if err != nil || now.beta == end {
			break
		}
		gaps, before := joined(blocks, func(b *block) []float64 { return b.gaps }), now.beta
		switch {
		case !adapt:
			now = p.stages[len(out.stages)]
		case float64(len(out.stages)) > maxStages+least:
			return out, errors.New(withWarnings(fmt.Sprintf("SMC on %s is only at β = %.3g after %d temperatures: check that its density has a finite integral",
				m.Name, now.beta, len(out.stages)), m.diagnostics))
		default:
			if !m.clock.affords(0) { // The stages grow long.
				p.keep, p.longest = min(p.keep, 0.5), 1
			}
			stride = min(longestStride(gaps, logWeights, stride, p.keep, p.lost), p.longest)
			if now.beta += stride; now.beta > 1-stride/4 {
				now.beta = 1
			}
		}
		floats.AddScaled(logWeights, now.beta-before, gaps)
		out.logZs = append(out.logZs, floats.LogSumExp(logWeights)-math.Log(float64(len(logWeights))))
		for i := 0; i < p.moves && now.beta != end && err == nil; i++ {
			err = move(resampleBelow)
		}
	}
	for island := range slices.Chunk(logWeights, p.island) {
		out.logWeights = append(out.logWeights, floats.LogSumExp(island)-math.Log(float64(p.island)))
	}
	for i := 0; i < p.records && err == nil; i++ {
		if err = move(1); err == nil {
			err = m.record(&out.sample, blocks, logWeights, p.island)
		}
		out.divergences += int(floats.Sum(joined(blocks, func(b *block) []float64 { return b.divergent })))
	}
	if moves == 0 {
		out.acceptance = 1
	}
	return out, err
}

// meanAcceptance leaves out the particles outside the target's support, which say nothing of the step size.
func meanAcceptance(blocks []*block) float64 {
	sum, count := 1e-9, 1e-9
	for _, b := range blocks {
		for i, gap := range b.gaps {
			if gap > -outside/2 {
				sum, count = sum+b.acceptance[i], count+1
			}
		}
	}
	return sum / count
}

// resample returns each particle's ancestor. It resamples the islands in which less than the given share
// is effective, and gives their particles the island's mean weight.
func resample(logWeights []float64, island int, below float64, rng *rand.Rand) []int {
	ancestors := span(0, len(logWeights))
	for first := 0; first < len(logWeights); first += island {
		own := logWeights[first : first+island]
		if floats.Sum(anneal.Weights(own, 1)) >= (below-1e-9)*float64(island) {
			continue
		}
		mean := floats.LogSumExp(own) - math.Log(float64(island))
		for i, row := range anneal.Resample(own, island, rng) {
			ancestors[first+i], own[i] = first+row, mean
		}
	}
	return ancestors
}

// longestStride finds, from a guess, how far β can go with the given share of the particles still
// effective (the conditional ESS of Zhou, Johansen and Aston, 2016).
func longestStride(gaps, logWeights []float64, guess, keep, lost float64) float64 {
	var some []float64
	for _, i := range anneal.Resample(logWeights, min(len(gaps), 512), rand.New(rand.NewPCG(0, 0))) {
		some = append(some, gaps[i])
	}
	some = withinSupport(some)
	slices.Sort(some)
	if some = some[int(lost*float64(len(some))):]; len(some) < 2 {
		return 1
	}
	stride := min(guess, 1/(stat.StdDev(some, nil)+1e-9))
	for range 6 { // The loss grows about as the square of the stride.
		loss := math.Log(float64(len(some)) / floats.Sum(anneal.Weights(some, stride)))
		stride = min(1, stride*min(30, math.Sqrt(-math.Log(keep)/max(loss, 1e-12))))
	}
	return stride
}

// record adds the particles to a sample.
func (m *mover) record(s *sample, blocks []*block, logWeights []float64, island int) error {
	at, err := fetch(blocks)
	if err != nil {
		return err
	}
	s.points, s.energies = append(s.points, rowsOf(at.position.Matrix())...), append(s.energies, at.energy.Values...)
	s.gaps, s.logWeights = append(s.gaps, joined(blocks, func(b *block) []float64 { return b.gaps })...), append(s.logWeights, logWeights...)
	for i, k := range joined(blocks, func(b *block) []float64 { return b.components }) {
		s.components, s.held = append(s.components, int(k)), append(s.held, i/island%2 == 1)
	}
	return nil
}
