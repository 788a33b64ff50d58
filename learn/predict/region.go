package predict

import (
	"cmp"
	"math"
	"slices"
)

// An Interval includes both of its ends.
type Interval struct{ Low, High float64 }

// Region returns the highest-density region: the shortest set of intervals that holds the given probability, in
// ascending order. With a grid or atoms it holds that much or more. It is nil unless the level is between 0 and 1.
func (m Marginal) Region(level float64) (region []Interval) {
	if !(level > 0 && level < 1) {
		return nil
	}
	if m.onGrid() {
		region = m.gridRegion(level)
	} else {
		region = m.denseRegion(level)
	}
	for k, in := range region {
		region[k] = Interval{m.outward(in.Low), m.outward(in.High)}
	}
	return region
}

// A slope is one side of a hill, on which the density passes each height once.
type slope struct{ foot, top float64 }

func (m Marginal) denseRegion(level float64) []Interval {
	atoms := slices.Clone(m.warp().Support.Atoms) // They have no length, so all are in.
	p, ends := m.profile(), Interval{m.quantile(1e-12), m.quantile(1 - 1e-12)}
	logDensity := func(y float64) float64 {
		if m.warp().hasMass(y) {
			y += math.Copysign(1e-9*(ends.High-ends.Low), (ends.Low+ends.High)/2-y)
		}
		return m.logProb(y)
	}
	var hills [][2]slope
	high, low := math.Inf(-1), -700.0
	for _, h := range p.hills() {
		if len(p) == 0 {
			break
		}
		top, from, to := m.turn(p, h.peak, 1), ends.Low, ends.High
		if h.from > 0 {
			from = m.turn(p, h.from, -1)
		}
		if h.to < len(p)-1 {
			to = m.turn(p, h.to, -1)
		}
		hills, high = append(hills, [2]slope{{min(from, top), top}, {max(to, top), top}}), max(high, logDensity(top))
	}
	above := func(threshold float64) (region []Interval, mass float64) {
		exceeds := func(y float64) bool { return logDensity(y) > threshold }
		edge := func(s slope) float64 {
			if exceeds(s.foot) {
				return s.foot
			}
			return bisect(s.foot, s.top, exceeds)
		}
		var pieces []Interval
		for _, atom := range atoms {
			pieces = append(pieces, Interval{atom, atom})
		}
		for _, h := range hills {
			if exceeds(h[0].top) {
				pieces = append(pieces, Interval{edge(h[0]), edge(h[1])})
			}
		}
		slices.SortFunc(pieces, func(a, b Interval) int { return cmp.Compare(a.Low, b.Low) })
		for _, in := range pieces {
			region = extend(region, in, 0)
		}
		for _, in := range region {
			mass += m.cdf(in.High) - m.below(in.Low)
		}
		return region, mass
	}
	region, _ := above(bisect(high, high+low, func(threshold float64) bool { _, mass := above(threshold); return mass >= level }))
	return region
}

// extend adds an interval to a region, as part of the last if no more than gap lies between them.
func extend(region []Interval, next Interval, gap float64) []Interval {
	if last := len(region) - 1; last >= 0 && next.Low-region[last].High <= gap {
		region[last].High = max(region[last].High, next.High)
		return region
	}
	return append(region, next)
}

func (m Marginal) gridRegion(level float64) (region []Interval) {
	bins, step := m.bins(fineBins), m.warp().Support.Step
	height := func(b bin) float64 { return b.mass / (b.High - b.Low + step) }
	slices.SortStableFunc(bins, func(a, b bin) int { return cmp.Compare(height(b), height(a)) })
	count := 0
	for mass := 0.0; count < len(bins) && mass < level; count++ {
		mass += bins[count].mass
	}
	bins = bins[:count]
	slices.SortFunc(bins, func(a, b bin) int { return cmp.Compare(a.Low, b.Low) })
	for _, b := range bins {
		region = extend(region, b.Interval, 1.5*step)
	}
	return region
}
