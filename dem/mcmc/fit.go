package mcmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/parallel"
)

// A cloud is weighted samples of a target.
type cloud struct {
	points            [][]float64
	weights, energies []float64
	held              []bool // whether a point is of the half, independent of the other, that judges a fit

	full bool // whether to fit whole covariances, or only diagonals
}

func (c cloud) dim() int { return len(c.points[0]) }

// count is the number of independent points that the cloud is worth. Successive records of a chain count for half.
func (c cloud) count() float64 {
	return 0.5 * math.Pow(floats.Sum(c.weights), 2) / (floats.Dot(c.weights, c.weights) + 1e-300)
}

// where keeps some of the points.
func (c cloud) where(keep func(i int) bool) cloud {
	out := cloud{full: c.full}
	for i := range c.points {
		if keep(i) {
			out.add(c, i)
		}
	}
	return out
}

func (c *cloud) add(from cloud, i int) {
	c.points, c.weights = append(c.points, from.points[i]), append(c.weights, from.weights[i])
	c.energies, c.held = append(c.energies, from.energies[i]), append(c.held, from.held[i])
}

// thinned keeps up to n points, evenly spread.
func (c cloud) thinned(n int) cloud {
	if len(c.points) <= n {
		return c
	}
	return c.where(func(i int) bool { return i*n%len(c.points) < n })
}

func (c cloud) mean(values []float64) float64 {
	return floats.Dot(values, c.weights) / floats.Sum(c.weights)
}

const (
	// A split must gain this many nats a point, and this share of what separates the fit from the target: where
	// no mixture comes close, more components only slow the annealing. A gain of farGain always suffices.
	minGain, minGainShare, farGain = 0.02, 0.15, 2

	minCount     = 8    // of the points that change a component
	judgedPoints = 1500 // that a split is tried on

)

// A piece is a component and the points that it is fitted to.
type piece struct {
	student
	cloud cloud
}

// divide fits a piece, which may be curved or funnel-shaped, with up to limit components. Their weights add up to
// the cloud's. logZ is that of the density in which the weights add up to 1, or −Inf if it is not known.
func (p piece) divide(metric frame, logZ float64, limit int) (parts []component) {
	for queue := []piece{p}; len(queue) > 0; queue = queue[1:] {
		if len(parts)+len(queue) < limit {
			if halves := queue[0].split(metric, logZ); halves != nil {
				queue = append(queue, halves...)
				continue
			}
		}
		parts = append(parts, component{student: queue[0].student, weight: floats.Sum(queue[0].cloud.weights)})
	}
	return parts
}

// split halves a piece across its longest axis or by energy, if that fits the held-out points better.
func (p piece) split(metric frame, logZ float64) (halves []piece) {
	c := p.cloud.thinned(judgedPoints)
	fitted, held := c.where(func(i int) bool { return !c.held[i] }), c.where(func(i int) bool { return c.held[i] })
	if min(fitted.count(), held.count()) < 2*float64(c.dim()+4) {
		return nil
	}
	score := held.mean(p.refit(fitted).logDensities(held.points))
	divergence := -held.mean(held.energies) - logZ - math.Log(floats.Sum(p.cloud.weights)) - score
	score += min(minGain+minGainShare*max(divergence, 0), farGain)

	axis := p.frame.longestAxis(metric)
	var best func(c cloud, i int) bool
	for _, key := range []func(c cloud, i int) float64{
		func(c cloud, i int) float64 { return floats.Dot(c.points[i], axis) },
		func(c cloud, i int) float64 { return c.energies[i] },
	} {
		keys := make([]float64, len(fitted.points))
		for i := range keys {
			keys[i] = key(fitted, i)
		}
		cut := fitted.mean(keys)
		below := func(c cloud, i int) bool { return key(c, i) < cut }
		var parts []component
		for _, half := range p.halves(fitted, below) {
			parts = append(parts, component{student: half.student, weight: floats.Sum(half.cloud.weights) / floats.Sum(fitted.weights)})
		}
		if _, logDensities := responsibilities(parts, held.points); parts != nil && held.mean(logDensities) > score {
			best, score = below, held.mean(logDensities)
		}
	}
	if best == nil {
		return nil
	}
	return p.halves(p.cloud, best)
}

// halves returns nil if one side has too few points to fit.
func (p piece) halves(c cloud, below func(c cloud, i int) bool) (halves []piece) {
	for _, side := range []bool{true, false} {
		half := c.where(func(i int) bool { return below(c, i) == side })
		if half.count() < 4 {
			return nil
		}
		halves = append(halves, piece{p.refit(half), half})
	}
	return halves
}

// responsibilities returns p(k | u) with a row for each component, and log p(u).
func responsibilities(components []component, points [][]float64) (shares [][]float64, logDensities []float64) {
	shares, logDensities = make([][]float64, len(components)), make([]float64, len(points))
	for k, c := range components {
		shares[k] = c.logDensities(points)
		floats.AddConst(math.Log(c.weight), shares[k])
	}
	for i := range points {
		peak, sum := math.Inf(-1), 0.0
		for _, row := range shares {
			peak = max(peak, row[i])
		}
		for _, row := range shares {
			if row[i] -= peak; row[i] > -12 {
				row[i] = math.Exp(row[i])
			} else {
				row[i] = 0
			}
			sum += row[i]
		}
		for _, row := range shares {
			row[i] /= sum
		}
		logDensities[i] = peak + math.Log(sum)
	}
	return shares, logDensities
}

// refit returns the mixture after a step of stochastic EM on a sample of the target, with its components split where
// that pays. One that few points reach keeps its shape, so no mode and no tail is lost.
func (m *mixture) refit(s sample, logZ float64) *mixture {
	next, spare := &mixture{metric: m.metric, full: m.full, explored: m.explored}, float64(componentLimit(len(s.points[0]))/2-len(m.components))
	clouds, fits := s.clouds(len(m.components), m.full), make([][]component, len(m.components))
	divergences := make([]float64, len(clouds))
	parallel.For(len(clouds), func(k int) {
		c, old := clouds[k], m.components[k]
		if old.weight = floats.Sum(c.weights); c.count() < minCount || old.wide {
			fits[k] = []component{old}
		}
		if c.count() < minCount {
			return
		}
		if old.wide { // It has found something new.
			fits[k][0].weight, old.student = 0, fitStudent(c, m.metric)
		}
		parts := piece{old.refit(c), c}.divide(m.metric, logZ, 1+int(math.Ceil(old.weight*spare)))
		fits[k] = append(fits[k], parts...)
		for i := range fits[k] {
			fits[k][i].lone = old.lone
		}
		some := c.thinned(256)
		_, logDensities := responsibilities(parts, some.points)
		divergences[k] = old.weight * (-c.mean(c.energies) - logZ - some.mean(logDensities))
	})
	next.components = slices.Concat(fits...)
	divergence := floats.Sum(divergences)
	if next.widened(divergence).withReserves(); divergence < poorFit && spare > 0 {
		next.components = append(next.components, next.overlooked(s, logZ)...)
	}
	return next.normalised()
}

// overlooked returns components for the places of low energy that the search reached, but where the mixture is thin.
// A close fit needs few temperatures, so its particles would never get there.
func (m *mixture) overlooked(s sample, logZ float64) []component {
	mean, deviation := stat.MeanStdDev(s.energies, anneal.Weights(s.logWeights, 1))
	c := m.explored.thinned(2048)
	_, logDensities := responsibilities(m.components, c.points)
	c = c.where(func(i int) bool {
		return -logDensities[i]-c.energies[i]-logZ > 2*thinGap && c.energies[i] < mean+4*deviation
	})
	if c.count() < minCount {
		return nil
	}
	parts := piece{fitStudent(c, m.metric), c}.divide(m.metric, math.Inf(-1), 4)
	for k := range parts {
		parts[k].weight = 0.02
	}
	return parts
}

// widened stretches the components that have heavy tails, in proportion to the mixture's divergence from the target.
// Annealing is safe where it narrows a density, and has rare, huge weights where it must widen one, as along a curved ridge.
func (m *mixture) widened(divergence float64) *mixture {
	for k, c := range m.components {
		if !c.wide {
			m.components[k].frame = c.frame.scaled(math.Exp(max(0, min(1.2*divergence/float64(len(c.mean)), 16/c.freedom, 0.9))))
		}
	}
	return m
}
