package dem

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/mixture"
	"github.com/manymodes/manymodes/internal/store"
)

const (
	weighingError = 0.02 // of the log Z that weighing gives, which bounds that of any share

	worstGap, mostUnsure = 2, 0.05 // nats between the two directions, and the share of the data that may pass that
)

// defaultWork is as many transitions as training took, or about a minute's if that is more.
func (m *Model) defaultWork() float64 {
	return max(float64(m.Step()*m.chains.Dims[0]), float64(time.Minute/m.pace()))
}

// weighed returns the model with the offsets that give each component the data's share, and so Z = 1.
func (m *Model) weighed(ctx context.Context, seed uint64) (*Model, error) {
	began, w := time.Now(), m.newWeigher(ctx, m.defaultWork(), rand.NewPCG(seed, 7))
	dissipation, err := w.tune(legs)
	if err != nil {
		return nil, err
	}
	logShares := logarithms(m.params.base.shares.Values)
	normalised := func(s *sweep) []float64 {
		return s.pooled(floats.SubTo(make([]float64, len(logShares)), logShares, s.logMeans()))
	}
	forward, err := w.measure(false, weighingError*max(1, 2*dissipation), w.work/2, normalised)
	if err != nil {
		return nil, err
	}
	reverse, err := w.measure(true, math.Inf(1), 0, normalised)
	if err != nil {
		return nil, err
	}
	offsets, there, back := array.Zeros(1, len(logShares)), forward.logMeans(), reverse.logMeans()
	var unsure float64
	for k, share := range m.params.base.shares.Values {
		// Either direction may have found a well that the other misses, which Bennett's estimate would discount. A
		// component that is too light costs its share of the error, and one that is too heavy costs all of it.
		offsets.Values[k] = logShares[k] - max(anneal.Bennett(forward.logWeights[k], reverse.logWeights[k]), there[k], -back[k]-0.5)
		if !(math.Abs(there[k]+back[k]) < worstGap) {
			unsure += share
		}
	}
	next := m.with(m.arch, withOffsets(m.params, offsets.Rounded()))
	next.arch.Temperatures, next.history.Seconds, next.history.Warnings = legs*w.temperatures, m.Seconds()+time.Since(began).Seconds(), nil
	if unsure > mostUnsure {
		next.history.Warnings = []string{fmt.Sprintf("for components with %.0f%% of the data, forward and reverse annealing differ by over %d nats, so they may "+
			"be too light: train for longer at a lower rate, or use more Components", 100*unsure, worstGap)}
	}
	return next, nil
}

// bracket is mcmc.EstimateLogZ for a model with a base, which needs no search.
func (m *Model) bracket(ctx context.Context, cfg mcmc.Precision) (*mcmc.Bracket, error) {
	seconds, pace := cfg.Budget.Seconds(), cfg.Pace.Seconds()
	if err := cmp.Or(check.Setting("Error", &cfg.Error, 0.05), check.Setting("Budget", &seconds, 60),
		check.Setting("Pace", &pace, m.pace().Seconds()), check.Setting("Temperatures", &cfg.Temperatures, legs)); err != nil {
		return nil, err
	}
	work := seconds / pace
	if cfg.Budget == 0 {
		work = m.defaultWork()
	}
	w, offsets := m.newWeigher(ctx, work, rand.NewPCG(cfg.Seed, 8)), m.params.base.offsets.Values
	if _, err := w.tune(max(cfg.Temperatures, m.arch.Temperatures)); err != nil {
		return nil, err
	}
	there := func(s *sweep) []float64 { return s.pooled(offsets) }
	forward, err := w.measure(false, cfg.Error, w.work/2, there)
	if err != nil {
		return nil, err
	}
	// Each component's reverse runs estimate 1/W_k. Scaled by p(k) W_k / Z, the mean of their sum is 1/Z.
	back := func(s *sweep) []float64 {
		logMasses := floats.SubTo(make([]float64, len(offsets)), offsets, s.logMeans())
		scales := floats.SubTo(make([]float64, len(offsets)), logMasses, s.logMeans())
		floats.AddConst(-2*floats.LogSumExp(logMasses), scales)
		return s.pooled(scales)
	}
	reverse, err := w.measure(true, 2*cfg.Error, 0, back)
	if err != nil {
		return nil, err
	}
	digest, err := store.Key(m.params.flatten())
	if err != nil {
		return nil, err
	}
	runs := mcmc.LogZ{Target: digest, Seeds: []uint64{cfg.Seed}, Acceptance: stat.Mean(w.acceptance, nil), LogWeights: there(forward)}
	reversed := runs
	reversed.Reverse, reversed.LogWeights = true, back(reverse)
	b := mcmc.NewBracket(&runs, &reversed, cfg.Error)
	b.Temperatures, b.Samples = legs*w.temperatures, m.units.Restore(w.resample(forward))
	return b, nil
}

// pace is roughly the time of one run's transition on a core that multiplies 25 numbers a nanosecond. A unit's own
// arithmetic counts as 50 of them.
func (m *Model) pace() time.Duration {
	products := 5000 + 2*m.arch.Dim*min(m.arch.Dim, mixture.MaxFull)
	for _, p := range m.params.own {
		products += len(p.Values)
	}
	for _, width := range m.arch.energy().widths() {
		products += 50 * width
	}
	return time.Duration(2 * (annealingLeapfrogs + 1) * products / 25)
}

// resample draws from the forward runs' ends by their weights.
func (w *weigher) resample(s *sweep) *mat.Dense {
	var ends [][]float64
	var logWeights []float64
	for k, own := range s.ends {
		for j, end := range own {
			ends, logWeights = append(ends, end), append(logWeights, w.params.base.offsets.Values[k]+s.logWeights[k][j])
		}
	}
	samples := mat.NewDense(min(8192, len(ends)), w.arch.Dim, nil)
	for i, run := range anneal.Resample(logWeights, samples.RawMatrix().Rows, w.rng) {
		samples.SetRow(i, ends[run])
	}
	return samples
}
