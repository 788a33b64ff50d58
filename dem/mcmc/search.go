package mcmc

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/tabular"
	"github.com/manymodes/manymodes/learn"
)

// The search for a target's modes starts chains near and far, and lets each run down into a mode
// with a step size of its own. It gives the first mixture.

const (
	searchWindow = 8 // transitions, after which the metric is fitted again
	maxWindows   = 16
	scoutMoves   = 5 // after which a scout is judged
	maxScouting  = 4 // rounds, each of which has found a new mode

	nearestStart, farthestStart = 0.3, 100 // times the spread of Near, or of N(0, I)
)

// rowsFor returns a power of two of chains that hold about so many values, within the limits.
func rowsFor(values, dim, least, most int) int {
	return max(least, min(most, 1<<bits.Len(uint(values/dim))/2))
}

type searcher struct {
	*mover
	mass   Mass
	blocks int // of a descent
	scouts int // blocks
	rng    *rand.Rand

	frame    frame   // the shape of the modes
	logStep  float64 // a typical chain's
	warnings []string
}

func newSearcher(ctx context.Context, m transition, o origin) *searcher {
	m = transition{prepared: m.prepared, kernel: crossing{}, rejection: crossing{}.Rejection(), adapts: true}
	s := &searcher{mass: o.mass, blocks: max(2, min(1024, 32768/m.Dim)/blockRows(m.Dim)), rng: rand.New(rand.NewPCG(o.seed, 3))}
	s.scouts = int(math.Ceil(float64(s.blocks) * min(0.3/o.error, 16))) // A smaller error must not miss a smaller mode.
	s.mover = newMover(ctx, path{transition: m, charted: true}, blockRows(m.Dim))
	s.setFrame(unitFrame(m.Dim))
	return s
}

// A walker is where a chain of the search has come to.
type walker struct {
	point   []float64
	white   []float64 // the point under the metric
	energy  float64
	logStep float64
	logMass float64 // of the region that it covers, roughly: −F + D log(width)
	trusted bool    // it began where the user said that the target has mass
}

// search returns a mixture that covers the modes found.
func (s *searcher) search(ctx context.Context, near *mat.Dense) (*mixture, error) {
	starts, err := s.withinSupport(ctx, s.wideStarts(near))
	if err != nil {
		return nil, err
	}
	walkers, err := s.descend(ctx, starts, true)
	if err != nil {
		return nil, err
	}
	if walkers = withMass(walkers); len(walkers) == 0 {
		return nil, fmt.Errorf("no chain could move on %s: check that its gradient is right and its energy smooth", s.Name)
	}
	var modes [][]walker
	for round, known := 0, 0; ; round++ {
		found, err := s.modesOf(ctx, walkers)
		if err != nil {
			return nil, err
		}
		listed, err := s.listable(ctx, found)
		if err != nil {
			return nil, err
		}
		if listed {
			modes = found
		} else if modes == nil {
			modes = clusters(walkers)
		}
		if !listed || len(modes) <= known || round == maxScouting {
			return s.cover(ctx, modes)
		}
		landed, err := s.scout(ctx, modes)
		if err != nil {
			return nil, err
		}
		known, walkers = len(modes), withMass(append(walkers, landed...))
	}
}

// wideStarts puts chains at every scale about the centre. Half begin on the rows of near, if there are any.
func (s *searcher) wideStarts(near *mat.Dense) []walker {
	centre, spread := make([]float64, s.Dim), slices.Repeat([]float64{1}, s.Dim)
	if near != nil {
		var variance []float64
		centre, variance = tabular.Moments(near)
		for d := range spread {
			if variance[d] > 0 {
				spread[d] = math.Sqrt(variance[d])
			}
		}
	}
	starts := make([]walker, s.blocks*s.rows)
	for i := range starts {
		w := walker{point: make([]float64, s.Dim), logStep: whitenedLogStep(s.Dim), trusted: near != nil && i%2 == 0}
		scale := nearestStart * math.Pow(farthestStart/nearestStart, s.rng.Float64())
		for d := range w.point {
			w.point[d] = centre[d] + scale*spread[d]*s.rng.NormFloat64()
		}
		if w.trusted {
			copy(w.point, near.RawRowView(s.rng.IntN(near.RawMatrix().Rows)))
		}
		starts[i] = w
	}
	return starts
}

// withinSupport leaves out the starts that have no finite energy.
func (s *searcher) withinSupport(ctx context.Context, starts []walker) (inside []walker, err error) {
	energies, err := s.energies(ctx, stacked(pointsOfWalkers(starts)), s.rows)
	if err != nil {
		return nil, err
	}
	for i, energy := range energies {
		if math.Abs(energy) < outside/2 {
			inside = append(inside, starts[i])
		}
	}
	if inside == nil {
		return nil, fmt.Errorf("the energy of %s is not finite wherever the search began: set Near to points of its support", s.Name)
	}
	return inside, nil
}

func pointsOfWalkers(walkers []walker) [][]float64 {
	points := make([][]float64, len(walkers))
	for i, w := range walkers {
		points[i] = w.point
	}
	return points
}

// moveUnder makes the chains move in the whitened coordinates of a Student-t.
func (s *searcher) moveUnder(shape student) {
	s.setBase(&mixture{metric: shape.frame, full: s.full(), components: []component{{student: shape, weight: 1}}})
}

func (s *searcher) setFrame(f frame) {
	s.frame = f
	s.moveUnder(student{make([]float64, s.Dim), f, 4})
}

func (s *searcher) full() bool { return s.Dim <= maxFull && s.mass != DiagonalMass }

// walk moves the walkers, repeated to fill whole blocks, and returns them with their last records.
func (s *searcher) walk(ctx context.Context, from []walker, moves, records int) (to []walker, trail []points[array.Array], err error) {
	blocks, err := s.place(ctx, (len(from)+s.rows-1)/s.rows, pointsOfWalkers(from), s.rng)
	defer free(blocks)
	logSteps := make([]float64, len(blocks)*s.rows)
	for i := range logSteps {
		logSteps[i] = from[i%len(from)].logStep
	}
	for move := 0; move < moves && err == nil; move++ {
		err = s.step(ctx, blocks, 1, func(i int, _ *block) ([]int, []float64) { return nil, logSteps[i*s.rows : (i+1)*s.rows] })
		gain := 2 - 1.5*float64(move)/float64(moves)
		for i, acceptance := range joined(blocks, func(b *block) []float64 { return b.acceptance }) {
			logSteps[i] += gain * (acceptance - 1 + s.rejection)
		}
		if err == nil && move >= moves-records {
			trail = append(trail, points[array.Array]{})
			trail[len(trail)-1], err = fetch(blocks)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	first, last := rowsOf(s.frame.whiten(trail[0].position.Matrix())), trail[records-1]
	white := rowsOf(s.frame.whiten(last.position.Matrix()))
	for i, point := range rowsOf(last.position.Matrix()) {
		energy := last.energy.Values[i]
		logMass := float64(s.Dim)*math.Log(floats.Distance(first[i], white[i], 2)) - max(energy, trail[0].energy.Values[i])
		to = append(to, walker{point, white[i], energy, logSteps[i], logMass, from[i%len(from)].trusted})
	}
	return to, trail, nil
}

// descend runs windows of transitions until the energies have stopped falling. The first descent also fits the metric.
func (s *searcher) descend(ctx context.Context, walkers []walker, first bool) ([]walker, error) {
	for window := 1; ; window++ {
		learn.Report(ctx, learn.Progress{Task: "Searching " + s.Name + " for modes", Done: window - 1, Total: maxWindows})
		var trail []points[array.Array]
		var err error
		if walkers, trail, err = s.walk(ctx, walkers, searchWindow, searchWindow/2); err != nil {
			return nil, err
		}
		drop, changed := typicalDrop(trail), false
		if first && s.mass != UnitMass && window < maxWindows {
			next := s.fitFrame(trail)
			changed = next.differsFrom(s.frame)
			s.setFrame(next)
			for i := range walkers {
				if rowTimes(walkers[i].white, walkers[i].point, next.inverse); changed {
					walkers[i].logStep = whitenedLogStep(s.Dim)
				}
			}
		}
		if window < 2 || ((drop > 0.25 || changed) && window < maxWindows) {
			continue
		}
		if drop > 2 {
			s.warnings = []string{"the search for modes had not come to rest when it ended, so the base may miss some of the target: set Near to points in its modes"}
		}
		if first {
			s.logStep = typicalLogStep(walkers)
		}
		learn.Report(ctx, learn.Progress{Task: "Searching " + s.Name + " for modes", Done: window, Total: window})
		return walkers, nil
	}
}

func typicalLogStep(walkers []walker) float64 {
	steps := make([]float64, len(walkers))
	for i, w := range walkers {
		steps[i] = w.logStep
	}
	return median(steps)
}

// fitFrame fits the metric to the moves of as many chains as that needs.
func (s *searcher) fitFrame(trail []points[array.Array]) frame {
	some, mass := slices.Clone(trail), s.mass
	for i, record := range some {
		some[i] = pick(record, span(0, min(record.energy.Dims[0], max(128, secantsPerDim*s.Dim))))
	}
	if s.full() {
		mass = DenseMass
	}
	f := s.frame.refit(some, mass)

	// Between hard walls the gradient hardly changes, and only the chains' spread shows the width.
	white := rowsOf(f.whiten(some[len(some)-1].position.Matrix()))
	spreads := make([]float64, len(white)-1)
	for i := range spreads {
		spreads[i] = floats.Distance(white[i], white[i+1], 2) / math.Sqrt(float64(s.Dim))
	}
	if spread := median(spreads); spread > 0 && spread < 0.3 {
		return f.scaled(spread)
	}
	return f
}

// typicalDrop is the energy that a typical chain has lost, over the noise of sampling.
func typicalDrop(records []points[array.Array]) float64 {
	first, last := records[0], records[len(records)-1]
	drops := floats.SubTo(make([]float64, len(first.energy.Values)), first.energy.Values, last.energy.Values)
	return median(drops) / math.Sqrt(float64(first.position.Dims[1]))
}

// withMass drops the chains that are stuck, caught in modes of no account, or still on their way down. A chain's
// mass is so rough that its energy must be high too.
func withMass(walkers []walker) []walker {
	most, lowest, dim := math.Inf(-1), math.Inf(1), float64(len(walkers[0].point))
	for _, w := range walkers {
		most, lowest = max(most, w.logMass), min(lowest, w.energy)
	}
	margin := 12 + 4*math.Sqrt(dim) + dim
	return slices.DeleteFunc(walkers, func(w walker) bool {
		return math.IsInf(w.logMass, 0) || (!w.trusted && w.logMass < most-margin && w.energy > lowest+margin)
	})
}
