package mcmc

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/flat"
)

// Fitting a mixture to weighted samples of the target.

// Shares of the base's weight that do not follow the target's estimated mass, which may be wrong.
const evenShare, wideShare = 0.04, 0.02

// reweigh gives the components weights near these masses.
func (m *mixture) reweigh(masses []float64) {
	for k := range m.components {
		c := &m.components[k]
		if c.weight = masses[k]/floats.Sum(masses) + evenShare/float64(len(masses)); c.wide {
			c.weight += wideShare
		}
	}
	m.normalise()
}

func (m *mixture) normalise() {
	var total float64
	for _, c := range m.components {
		total += c.weight
	}
	for k := range m.components {
		m.components[k].weight /= total
	}
}

// masses returns the share of weighted points that falls to each component.
func (m *mixture) masses(points *mat.Dense, weights []float64) []float64 {
	shares, _ := responsibilities(m.components, m.whiten(points))
	masses := make([]float64, len(shares))
	for k, row := range shares {
		masses[k] = floats.Dot(row, weights) / floats.Sum(weights)
	}
	return masses
}

func (m *mixture) adapted(points *mat.Dense, weights []float64) base { return m.refit(points, weights) }

// refit returns the mixture after EM on weighted points. A component that few reach keeps its shape.
func (m *mixture) refit(points *mat.Dense, weights []float64) *mixture {
	next := &mixture{centre: m.centre, frame: m.frame, components: slices.Clone(m.components)}
	u, memory := m.whiten(points), float64(2*len(m.centre)+10)
	for range 2 {
		shares, _ := responsibilities(next.components, u)
		masses := make([]float64, len(shares))
		for k, row := range shares {
			floats.Mul(row, weights)
			masses[k] = floats.Sum(row) + 4*m.components[k].weight
			if c := &next.components[k]; !c.wide {
				c.student = c.refit(u, row).towards(m.components[k].student, memory/(memory+floats.Sum(row)))
			}
		}
		next.reweigh(masses)
	}
	return next
}

const (
	thinRatio     = 8 // of the target's density to the base's, past which the base is too thin
	maxExtensions = 5
	maxNewParts   = 3 // of one extension
)

// extend carries the base into tails that the search only touched, such as the neck of a funnel. New
// chains start wherever the base is thin, and those that stay where it is thin give it new
// components. It needs importance sampling to work, which in many dimensions it does not.
func (s *searcher) extend(ctx context.Context, m *mixture, trails []trail) error {
	for extension := 0; ; extension++ {
		logZ, ok, err := s.weigh(ctx, m)
		spare := min(maxNewParts, componentLimit(s.Dim)-len(m.components))
		if err != nil || !ok || extension == maxExtensions || spare < 1 {
			return err
		}
		thin, _ := m.thinAt(trails, logZ)
		if len(thin) == 0 {
			return nil
		}
		starts := mat.NewDense(s.chains, s.Dim, nil)
		for _, row := range rowsOf(starts) {
			copy(row, thin[s.rng.IntN(len(thin))])
		}
		if trails, err = s.descend(ctx, m.frame.move(starts), false); err != nil {
			return err
		}
		_, beyond := m.thinAt(trails, logZ)
		if len(beyond) == 0 {
			return nil
		}
		origin := m.frame.whiten(mat.NewDense(1, s.Dim, m.centre)).RawRowView(0)
		for _, part := range divide(beyond, spare-1) {
			part.mean, part.weight = floats.SubTo(make([]float64, s.Dim), part.mean, origin), evenShare/float64(len(m.components))
			m.components = append(m.components, part)
		}
		m.normalise()
	}
}

// thinAt returns the points at which the base is thin, and the trails of which that is mostly true.
func (m *mixture) thinAt(trails []trail, logZ float64) (points [][]float64, mostly []trail) {
	var all []float64
	for _, t := range trails {
		all = append(all, slices.Concat(t.points...)...)
	}
	baseEnergies := flat.List[float64](m.energies(m.frame.move(mat.NewDense(len(all)/len(m.centre), len(m.centre), all))))
	for _, t := range trails {
		before := len(points)
		for i, energy := range t.energies {
			if baseEnergies.Next()-energy-logZ > math.Log(thinRatio) {
				points = append(points, t.points[i])
			}
		}
		if 2*(len(points)-before) > len(t.points) {
			mostly = append(mostly, t)
		}
	}
	return points, mostly
}

// weigh estimates each component's mass, and log Z, by importance sampling. Where that fails, it
// is not ok, and the weights stay as they are.
func (s *searcher) weigh(ctx context.Context, m *mixture) (logZ float64, ok bool, err error) {
	even := &mixture{m.centre, m.frame, slices.Clone(m.components)}
	even.reweigh(slices.Repeat([]float64{1}, len(even.components)))
	draws := even.draw(4*s.chains, s.rng)
	energies, err := s.energies(ctx, draws, s.chains)
	if err != nil {
		return 0, false, err
	}
	logWeights := even.energies(draws)
	for i, energy := range energies {
		if logWeights[i] -= energy; !(math.Abs(energy) < outside) {
			logWeights[i] = -outside
		}
	}
	summary := anneal.Summarise(logWeights)
	if ok = summary.Effective >= 16; ok {
		m.reweigh(even.masses(draws, anneal.Weights(logWeights, 1)))
	}
	return summary.LogMean, ok, nil
}
