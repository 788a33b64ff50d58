package mcmc

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// The search for a target's modes starts chains near and far, and lets each run down into a mode
// with a step size of its own. The even and the odd chains are two independent searches.

const (
	searchLeapfrogs = 20
	searchWindow    = 12 // transitions, after which the metric is fitted again
	searchRecords   = 6  // of each window
	minWindows      = 3
	maxWindows      = 16

	nearestStart, farthestStart = 0.3, 100 // times the spread of Near, or of N(0, I)
)

// rowsFor returns a power of two of chains that hold about so many values, within the limits.
func rowsFor(values, dim, least, most int) int {
	return max(least, min(most, 1<<bits.Len(uint(values/dim))/2))
}

type searcher struct {
	transition
	mass   Mass
	chains int
	rng    *rand.Rand

	metric   frame
	logStep  float64 // a typical chain's
	warnings []string
}

func newSearcher(m transition, mass Mass, seed uint64) *searcher {
	kernel := Hamiltonian{Leapfrogs: searchLeapfrogs}
	if k, ok := m.kernel.(interface{ rescalings() int }); ok {
		kernel.Rescalings = k.rescalings()
	}
	return &searcher{transition: transition{prepared: m.prepared, kernel: kernel, rejection: 0.25, adapts: true}, mass: mass,
		chains: rowsFor(8192, m.Dim, 128, 512), rng: rand.New(rand.NewPCG(seed, 3)), metric: unitFrame(m.Dim)}
}

// search returns a base that covers the modes found.
func (s *searcher) search(ctx context.Context, near *mat.Dense) (base, error) {
	trails, err := s.descend(ctx, s.wideStarts(near), true)
	if err != nil {
		return nil, err
	}
	for i := range trails {
		trails[i].trusted = near != nil && trails[i].chain < s.chains/2
	}
	found := fitBase(trails, s.metric)
	if m, listed := found.(*mixture); listed && m.components[len(m.components)-1].wide { // More modes may lie between these.
		more, err := s.descend(ctx, s.startsBetween(m), false)
		if err != nil {
			return nil, err
		}
		trails = append(trails, more...)
		found = fitBase(trails, s.metric)
	}
	if m, listed := found.(*mixture); listed {
		return m, s.extend(ctx, m, withMass(trails))
	}
	return found, nil
}

// wideStarts puts chains at every scale about the centre. Half begin on the rows of near, if there are any.
func (s *searcher) wideStarts(near *mat.Dense) *mat.Dense {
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
	starts := mat.NewDense(s.chains, s.Dim, nil)
	for i, row := range rowsOf(starts) {
		if near != nil && i < s.chains/2 {
			copy(row, near.RawRowView(s.rng.IntN(near.RawMatrix().Rows)))
			continue
		}
		scale := nearestStart * math.Pow(farthestStart/nearestStart, s.rng.Float64())
		for d := range row {
			row[d] = centre[d] + scale*spread[d]*s.rng.NormFloat64()
		}
	}
	return starts
}

// startsBetween draws from a Gaussian that spans the modes found so far.
func (s *searcher) startsBetween(found *mixture) *mat.Dense {
	span := spanning(found.components)
	span.freedom = maxFreedom
	return (&mixture{found.centre, found.frame, []component{{student: span, weight: 1}}}).draw(s.chains, s.rng)
}

// descend runs windows of transitions until the energies have stopped falling, and returns the last.
// The first descent also fits the metric.
func (s *searcher) descend(ctx context.Context, starts *mat.Dense, first bool) ([]trail, error) {
	firstSteps := array.Full(whitenedLogStep(s.Dim), s.chains, 1)
	c, err := s.start(ctx, array.FromMatrix(starts), firstSteps)
	if err != nil {
		return nil, err
	}
	if c.points, err = s.withinSupport(c.points); err != nil {
		return nil, err
	}
	for window := 1; ; window++ {
		end, err := s.walk(ctx, c, walk{task: "Searching " + s.Name + " for modes", steps: searchWindow, seed: s.rng.Uint64(),
			metric: s.metric, records: searchRecords, adapt: s.adaptEach})
		if err != nil {
			return nil, err
		}
		c = end.chains
		settled := !stillFalling(end.records)
		if first && s.mass != UnitMass {
			next := s.metric.refit(end.records, s.mass)
			if next.differsFrom(s.metric) {
				c.logStep, settled = firstSteps, false
			}
			s.metric = next
		}
		if (first && window < minWindows) || window < 2 || (!settled && window < maxWindows) {
			continue
		}
		if stillFalling(end.records) {
			s.warnings = []string{"the search for modes had not come to rest when it ended, so the base may miss some of the target: set Near to points in its modes"}
		}
		if first {
			s.logStep = median(slices.Clone(c.logStep.Values))
		}
		if trails := trailsOf(end.records, s.metric); len(trails) > 0 {
			return trails, nil
		}
		return nil, fmt.Errorf("no chain could move on %s: check that its gradient is right and its energy smooth", s.Name)
	}
}

// adaptEach tunes each chain's own step size, quickly at first.
func (s *searcher) adaptEach(logStep, acceptance, progress *Node) *Node {
	return nudge(logStep, InsertAxes(acceptance, -1), AddScalar(MulScalar(OneMinus(progress), 1.2), 0.3), s.rejection)
}

// withinSupport restarts each chain that has no finite energy on another chain of its own search.
func (s *searcher) withinSupport(p points[array.Array]) (points[array.Array], error) {
	var inside [2][]int
	for i, energy := range p.energy.Values {
		if energy < outside/2 {
			inside[i%2] = append(inside[i%2], i)
		}
	}
	if len(inside[0]) == 0 || len(inside[1]) == 0 {
		return p, fmt.Errorf("the energy of %s, or its gradient, is not finite wherever the search began: set Near to points of its support", s.Name)
	}
	rows := make([]int, s.chains)
	for i := range rows {
		if rows[i] = i; p.energy.Values[i] >= outside/2 {
			rows[i] = inside[i%2][s.rng.IntN(len(inside[i%2]))]
		}
	}
	return pick(p, rows), nil
}

// stillFalling reports whether most chains lost more energy than the noise of sampling explains.
func stillFalling(records []points[array.Array]) bool {
	first, last := records[0], records[len(records)-1]
	drops := floats.SubTo(make([]float64, len(first.energy.Values)), first.energy.Values, last.energy.Values)
	return median(drops) > math.Sqrt(float64(first.position.Dims[1]))/2
}
