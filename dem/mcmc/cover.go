package mcmc

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// cover shares the chains equally among the modes, and fits the first mixture to where they go.
func (s *searcher) cover(ctx context.Context, modes [][]walker) (*mixture, error) {
	starts := make([]walker, s.blocks*s.rows)
	for i := range starts {
		mode := modes[i%len(modes)]
		starts[i] = mode[i/len(modes)%len(mode)]
	}
	_, trail, err := s.walk(ctx, starts, searchWindow, searchWindow/2)
	if err != nil {
		return nil, err
	}
	clouds := sampleOf(trail, func(i int) (int, bool) { return i % len(modes), i/len(modes)%len(modes[i%len(modes)])%2 == 1 }).clouds(len(modes), s.full())
	m, logMasses := &mixture{metric: s.frame, full: s.full(), explored: cloud{full: s.full()}}, []float64(nil)
	wholes := make([]student, len(modes))
	for number, c := range clouds {
		for i := range c.points {
			m.explored.add(c, i)
		}
		wholes[number] = fitStudent(c, s.frame)
		parts := piece{wholes[number], c}.divide(s.frame, math.Inf(-1), max(1, 8/len(modes)))
		logMass := roughLogMass(parts, c)
		for _, part := range parts {
			part.lone = len(modes[number]) == 1
			m.components, logMasses = append(m.components, part), append(logMasses, math.Log(part.weight)+logMass)
		}
	}
	for number := 0; number < len(modes) && len(modes) <= maxFollowedModes; number++ {
		for _, direction := range []float64{-1, 1} {
			parts, masses, err := s.follow(ctx, clouds[number], wholes[number], direction, slices.Max(logMasses))
			if err != nil {
				return nil, err
			}
			m.components, logMasses = append(m.components, parts...), append(logMasses, masses...)
		}
	}
	for k, logMass := range logMasses { // These masses are rough, so every component keeps a fair share.
		m.components[k].weight = 2*math.Exp(logMass-floats.LogSumExp(logMasses)) + 1/float64(len(logMasses))
	}
	if len(modes) > 1 {
		m.components = append(m.components, m.spanning())
	}
	return m.withReserves(), nil
}

// sampleOf gives each chain's records equal weight. of tells a chain's component, and whether it is held out.
func sampleOf(trail []points[array.Array], of func(chain int) (component int, held bool)) (s sample) {
	for _, record := range trail {
		s.points, s.energies = append(s.points, rowsOf(record.position.Matrix())...), append(s.energies, record.energy.Values...)
		for chain := range record.energy.Values {
			k, held := of(chain)
			s.logWeights, s.components, s.held = append(s.logWeights, 0), append(s.components, k), append(s.held, held)
		}
	}
	return s
}

// roughLogMass is the mean of log f/q over the cloud, which is too high by the divergence from the cloud to q.
func roughLogMass(parts []component, c cloud) float64 {
	c = c.thinned(256)
	_, logDensities := responsibilities(parts, c.points)
	return -c.mean(c.energies) - c.mean(logDensities)
}

const (
	maxFollowed      = 12 // components in one direction
	maxFollowedModes = 4
	followMoves      = 6
	leastShare       = 0.003 // of the heaviest component's mass
)

// follow adds components down a funnel's neck, or for a direction of 1 out of its mouth. Chains restart from the lowest
// quarter of the energies, and move under the shape that fits those. In a plain mode their energies rise again, and that ends it.
func (s *searcher) follow(ctx context.Context, c cloud, shape student, direction, logMass float64) (parts []component, logMasses []float64, err error) {
	for len(parts) < maxFollowed {
		level, before := slices.Sorted(slices.Values(c.energies))[int((0.5+direction/4)*float64(len(c.energies)))], c.mean(c.energies)
		edge := c.where(func(i int) bool { return direction*(c.energies[i]-level) >= 0 })
		part := component{student: shape.refit(edge), weight: 1}
		shape = part.student
		s.moveUnder(shape)
		var starts []walker
		for _, point := range edge.thinned(s.rows).points {
			starts = append(starts, walker{point: point, logStep: whitenedLogStep(s.Dim)})
		}
		moved, trail, err := s.walk(ctx, starts, followMoves, 3)
		if err != nil {
			return nil, nil, err
		}
		c = sampleOf(trail, func(int) (int, bool) { return 0, false }).clouds(1, s.full())[0]
		relaxed := direction*(c.mean(c.energies)-before) < math.Sqrt(float64(s.Dim)/2) // the spread of a Gaussian's energies
		if misfit := typicalLogStep(moved) < whitenedLogStep(s.Dim)-0.5; relaxed || misfit {
			break
		}
		own := roughLogMass([]component{part}, edge)
		if parts, logMasses, logMass = append(parts, part), append(logMasses, own), max(logMass, own); own < logMass+math.Log(leastShare) {
			break
		}
	}
	return parts, logMasses, nil
}
