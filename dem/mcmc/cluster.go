package mcmc

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// A trail is the last few places of one chain of the search, in whitened coordinates.
type trail struct {
	chain    int
	points   [][]float64
	energies []float64
	middle   []float64 // their median
	radius   float64   // their median distance from it
	logMass  float64   // of the region that it covers, roughly: −F + Σ log(width)
	trusted  bool      // it began where the user said that the target has mass
}

// trailsOf leaves out the chains that did not move.
func trailsOf(records []points[array.Array], f frame) (trails []trail) {
	var positions []*mat.Dense
	for _, r := range records {
		positions = append(positions, f.whiten(r.position.Matrix()))
	}
	chains, dim := positions[0].Dims()
	over := func(value func(record int) float64) float64 {
		values := make([]float64, len(records))
		for r := range values {
			values[r] = value(r)
		}
		return median(values)
	}
	for i := range chains {
		t := trail{chain: i, middle: make([]float64, dim)}
		for r, u := range positions {
			t.points, t.energies = append(t.points, u.RawRowView(i)), append(t.energies, records[r].energy.Values[i])
		}
		t.logMass = -median(slices.Clone(t.energies))
		for d := range t.middle {
			t.middle[d] = over(func(r int) float64 { return t.points[r][d] })
			t.logMass += math.Log(over(func(r int) float64 { return math.Abs(t.points[r][d] - t.points[(r+2)%len(records)][d]) }))
		}
		t.radius = over(func(r int) float64 { return floats.Distance(t.points[r], t.middle, 2) })
		if t.radius > 0 {
			trails = append(trails, t)
		}
	}
	return trails
}

const (
	maxComponents   = 64
	maxMixtureSize  = 2048 // components times dimensions, which sets the cost of the base's gradient
	maxUnseen       = 0.25 // the share of chains alone in their modes, past which the modes are too many to list
	maxFitChains    = 128  // of one mode
	minDivideChains = 24
)

func componentLimit(dim int) int { return max(4, min(maxComponents, maxMixtureSize/dim)) }

// fitBase gives each mode a component of a mixture, or several. If the modes are too many to list,
// it covers them with a product or with one component, whichever fits better.
func fitBase(trails []trail, f frame) searched {
	dim := len(trails[0].middle)
	trails = withMass(trails)
	clusters, limit := clustersOf(trails), componentLimit(dim)
	var alone float64
	for _, cluster := range clusters {
		if len(cluster) == 1 {
			alone++
		}
	}
	if alone > maxUnseen*float64(len(trails)) { // So it is, too, where the chains hardly mix.
		whole := mixtureOver([][]trail{trails}, trails, 1, f)
		points := mat.NewDense(len(trails), dim, nil)
		for i, t := range trails {
			points.SetRow(i, t.points[0])
		}
		points = f.move(points)
		if p := fitProduct(trails, f); p != nil && floats.Sum(p.energies(points)) < floats.Sum(whole.energies(points)) {
			return p
		}
		return whole
	}
	if len(clusters) >= limit {
		clusters = [][]trail{trails}
	}
	return mixtureOver(clusters, trails, limit, f)
}

// mixtureOver covers the clusters of the trails with up to limit components.
func mixtureOver(clusters [][]trail, trails []trail, limit int, f frame) *mixture {
	base := &mixture{frame: f}
	var masses []float64
	spare := max(0, limit-1-len(clusters))
	for _, cluster := range clusters {
		lone := isLone(cluster, trails)
		for _, part := range divide(cluster, spare*len(cluster)/len(trails)) {
			part.lone = lone
			base.components, masses = append(base.components, part), append(masses, part.weight*float64(len(cluster)))
		}
	}
	if len(clusters) > 1 {
		base.components, masses = append(base.components, component{student: spanning(base.components), wide: true}), append(masses, 0)
	}
	base.reweigh(masses)
	base.recentre()
	return base
}

// withMass drops the chains that are caught in modes of no account, or still on their way down.
func withMass(trails []trail) []trail {
	best := slices.MaxFunc(trails, func(a, b trail) int { return cmp.Compare(a.logMass, b.logMass) }).logMass
	margin := 12 + 4*math.Sqrt(float64(len(trails[0].middle))) // The noise in logMass grows as √D.
	return slices.DeleteFunc(slices.Clone(trails), func(t trail) bool { return !t.trusted && t.logMass < best-margin })
}

// clustersOf joins the chains whose trails overlap, directly or through others.
func clustersOf(trails []trail) (clusters [][]trail) {
	left := slices.Clone(trails)
	for len(left) > 0 {
		cluster := []trail{left[0]}
		left = left[1:]
		for i := 0; i < len(cluster); i++ {
			left = slices.DeleteFunc(left, func(t trail) bool {
				overlaps := floats.Distance(t.middle, cluster[i].middle, 2) < 2*min(t.radius, cluster[i].radius)
				if overlaps {
					cluster = append(cluster, t)
				}
				return overlaps
			})
		}
		slices.SortStableFunc(cluster, func(a, b trail) int { return a.chain - b.chain })
		clusters = append(clusters, cluster)
	}
	return clusters
}

// isLone reports whether no chain of one of the two searches came near the cluster.
func isLone(cluster, all []trail) bool {
	var reached [2]bool
	for _, a := range cluster {
		reached[a.chain%2] = true
	}
	for _, a := range cluster {
		for _, b := range all {
			if !reached[b.chain%2] && floats.Distance(a.middle, b.middle, 2) < 2*(a.radius+b.radius) {
				reached[b.chain%2] = true
			}
		}
	}
	return !reached[0] || !reached[1]
}

// spanning returns a Student-t over all the components, each counting alike.
func spanning(components []component) student {
	components = slices.DeleteFunc(slices.Clone(components), func(c component) bool { return c.wide })
	dim, count := len(components[0].mean), float64(len(components))
	span := student{mean: make([]float64, dim), variance: make([]float64, dim), freedom: 4}
	for _, c := range components {
		floats.AddScaled(span.mean, 1/count, c.mean)
	}
	for _, c := range components {
		for d := range dim {
			offset := c.mean[d] - span.mean[d]
			span.variance[d] += (c.variance[d] + offset*offset) / count
		}
	}
	return span
}

// divide fits a mode that may be curved or funnel-shaped with up to 1 + spare components, whose
// weights add up to 1. It halves the chains, by place or by width, as long as that fits better the
// chains that it was not fitted to.
func divide(trails []trail, spare int) []component {
	whole := []component{{student: fitStudent(pointsOfTrails(trails, 0, 1)), weight: 1}}
	if spare == 0 || len(trails) < minDivideChains {
		return whole
	}
	held := pointsOfTrails(trails, 1, 2)
	score := func(parts ...[]trail) float64 {
		var components []component
		for _, part := range parts {
			components = append(components, component{student: fitStudent(pointsOfTrails(part, 0, 2)), weight: float64(len(part)) / float64(len(trails))})
		}
		_, logDensities := responsibilities(components, held)
		return floats.Sum(logDensities) / float64(len(held))
	}
	const minGain = 0.1 // nats
	var best [][]trail
	bestScore := score(trails) + minGain
	for _, key := range []func(trail) float64{alongLongestAxis(trails), func(t trail) float64 { return t.radius }} {
		if halves := halve(trails, key); halves != nil {
			if s := score(halves...); s > bestScore {
				best, bestScore = halves, s
			}
		}
	}
	if best == nil {
		return whole
	}
	var parts []component
	for _, half := range best {
		for _, c := range divide(half, (spare-1)*len(half)/len(trails)) {
			c.weight *= float64(len(half)) / float64(len(trails))
			parts = append(parts, c)
		}
	}
	return parts
}

// pointsOfTrails returns the points of the chains whose number has this remainder, and of no more
// than maxFitChains of them.
func pointsOfTrails(trails []trail, remainder, modulus int) (points [][]float64) {
	chosen := slices.DeleteFunc(slices.Clone(trails), func(t trail) bool { return t.chain%modulus != remainder })
	if len(chosen) == 0 {
		chosen = trails
	}
	count := min(len(chosen), maxFitChains)
	for i := range count {
		points = append(points, chosen[i*len(chosen)/count].points...)
	}
	return points
}

// halve parts the chains at the mean of a key. It returns nil if one side has too few to fit.
func halve(trails []trail, key func(trail) float64) [][]trail {
	var mean float64
	for _, t := range trails {
		mean += key(t) / float64(len(trails))
	}
	halves := make([][]trail, 2)
	for _, t := range trails {
		if key(t) < mean {
			halves[0] = append(halves[0], t)
		} else {
			halves[1] = append(halves[1], t)
		}
	}
	if min(len(halves[0]), len(halves[1])) < 4 {
		return nil
	}
	return halves
}

// alongLongestAxis returns a trail's place along the first principal axis of all their middles.
func alongLongestAxis(trails []trail) func(trail) float64 {
	middles := mat.NewDense(len(trails), len(trails[0].middle), nil)
	for i, t := range trails {
		middles.SetRow(i, t.middle)
	}
	var principal stat.PC
	if !principal.PrincipalComponents(middles, nil) {
		return func(trail) float64 { return 0 }
	}
	var axes mat.Dense
	principal.VectorsTo(&axes)
	axis := mat.Col(nil, 0, &axes)
	return func(t trail) float64 { return floats.Dot(t.middle, axis) }
}
