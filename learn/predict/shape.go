package predict

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Peak is a mode of one output.
type Peak struct {
	Value float64
	// Weight is the probability between the valleys on either side.
	Weight float64
}

// An Interval includes both of its ends.
type Interval struct{ Low, High float64 }

// A hill is the stretch of a density from one valley to the next.
type hill struct {
	Interval
	Peak
	height, valley float64 // the log density at the peak, and at High
}

// rises reports whether a real output's density slopes upwards at y.
func (m Marginal) rises(y float64) bool {
	terms, slope := m.logTerms(y), 0.0
	largest := floats.Max(terms) // Between distant modes the density itself underflows.
	for k, p := range m.parts {
		slope += math.Exp(terms[k]-largest) * p.logSlope(y)
	}
	return slope > 0
}

// hills lists a real output's, from the lowest values up.
func (m Marginal) hills() (hills []hill) {
	knots := m.knots()
	here, rising := hill{Interval: Interval{Low: math.Inf(-1)}}, true
	finish := func(high float64) {
		here.High, here.valley, here.Weight = high, m.LogProb(high), m.CDF(high)-m.CDF(here.Low)
		hills, here = append(hills, here), hill{Interval: Interval{Low: high}}
	}
	for i := 1; i < len(knots); i++ {
		if now := m.rises(knots[i]) && i < len(knots)-1; now != rising {
			turn := bisect(knots[i-1], knots[i], func(y float64) bool { return m.rises(y) == now })
			if rising = now; rising {
				finish(turn)
			} else {
				here.Value, here.height = turn, m.LogProb(turn)
			}
		}
	}
	finish(math.Inf(1))
	return hills
}

// discreteHills is hills for a count. Each value of a binary output is a hill of its own.
func (m Marginal) discreteHills() (hills []hill) {
	const noise = 1e-12 // of a difference of CDFs
	previous, fallen := 0.0, false
	for i, b := range m.bins() {
		if i == 0 || m.family.isBinary() || (fallen && b.mass > previous+noise) {
			hills, fallen = append(hills, hill{Interval: b.Interval, height: math.Inf(-1)}), false
		} else if b.mass < previous-noise {
			fallen = true
		}
		h := &hills[len(hills)-1]
		if h.High, h.valley, h.Weight, previous = b.High, math.Log(b.mass), h.Weight+b.mass, b.mass; h.valley > h.height {
			h.Value, h.height = math.Floor((b.Low+b.High)/2), h.valley
		}
	}
	return hills
}

// Modes returns the local maxima of the density or probability, the heaviest first. One whose
// weight is under least joins its neighbour across the shallower valley, so the weights always sum
// to 1. So does one beside which a density dips by less than that share. A least of 0.05 hides the
// ripples of a fitted model.
func (m Marginal) Modes(least float64) []Peak {
	var hills []hill
	if m.family.isReal() {
		hills = withoutRipples(m.hills(), least)
	} else {
		hills = m.discreteHills()
	}
	byWeight := func(a, b hill) int { return cmp.Compare(a.Weight, b.Weight) }
	for len(hills) > 1 {
		lightest := slices.MinFunc(hills, byWeight)
		if lightest.Weight >= least {
			break
		}
		left := slices.IndexFunc(hills, func(h hill) bool { return h.Low == lightest.Low })
		if left == len(hills)-1 || (left > 0 && hills[left-1].valley > lightest.valley) {
			left--
		}
		hills = slices.Replace(hills, left, left+2, join(hills[left], hills[left+1], least))
	}
	slices.SortStableFunc(hills, func(a, b hill) int { return byWeight(b, a) })
	peaks := make([]Peak, len(hills))
	for i, h := range hills {
		peaks[i] = h.Peak
	}
	return peaks
}

// withoutRipples joins hills whose valley lies less than the share dip below the lower of their peaks.
func withoutRipples(hills []hill, dip float64) []hill {
	for i := 0; i+1 < len(hills); i++ {
		if left, right := hills[i], hills[i+1]; math.Exp(left.valley-min(left.height, right.height)) > 1-dip {
			hills, i = slices.Replace(hills, i, i+2, join(left, right, math.Inf(1))), i-1
		}
	}
	return hills
}

// join keeps the peak of a hill that is heavy enough to stand alone or, if neither is, the higher.
func join(left, right hill, least float64) hill {
	joined := right
	if left.Weight >= least || (right.Weight < least && left.height > right.height) {
		joined.Value, joined.height = left.Value, left.height
	}
	joined.Low, joined.Weight = left.Low, left.Weight+right.Weight
	return joined
}

// Region returns the highest-density region: the shortest set of intervals that holds the given
// probability, in ascending order. For a discrete output it holds that much or more. It is nil
// unless the level is between 0 and 1.
func (m Marginal) Region(level float64) []Interval {
	if !(level > 0 && level < 1) {
		return nil
	}
	if !m.family.isReal() {
		return m.discreteRegion(level)
	}
	hills, ends := m.hills(), Interval{m.Quantile(1e-12), m.Quantile(1 - 1e-12)}
	high := slices.MaxFunc(hills, func(a, b hill) int { return cmp.Compare(a.height, b.height) }).height
	threshold := bisect(high, min(m.LogProb(ends.Low), m.LogProb(ends.High)), func(threshold float64) bool {
		mass := 0.0
		for _, in := range m.above(threshold, hills, ends) {
			mass += m.CDF(in.High) - m.CDF(in.Low)
		}
		return mass >= level
	})
	return m.above(threshold, hills, ends)
}

// above returns where the log density exceeds the threshold, between the ends.
func (m Marginal) above(threshold float64, hills []hill, ends Interval) (region []Interval) {
	exceeds := func(y float64) bool { return m.LogProb(y) > threshold }
	edge := func(valley, peak float64) float64 {
		if valley = min(max(valley, ends.Low), ends.High); exceeds(valley) {
			return valley
		}
		return bisect(valley, peak, exceeds)
	}
	for _, h := range hills {
		if h.height > threshold {
			region = extend(region, Interval{edge(h.Low, h.Value), edge(h.High, h.Value)}, 0)
		}
	}
	return region
}

// extend adds an interval to a region, as part of the last if no more than gap lies between them.
func extend(region []Interval, next Interval, gap float64) []Interval {
	if last := len(region) - 1; last >= 0 && next.Low-region[last].High <= gap {
		region[last].High = next.High
		return region
	}
	return append(region, next)
}

func (m Marginal) discreteRegion(level float64) (region []Interval) {
	bins := m.bins()
	slices.SortStableFunc(bins, func(a, b bin) int { return cmp.Compare(b.mass, a.mass) })
	count := 0
	for mass := 0.0; count < len(bins) && mass < level; count++ {
		mass += bins[count].mass
	}
	bins = bins[:count]
	slices.SortFunc(bins, func(a, b bin) int { return cmp.Compare(a.Low, b.Low) })
	for _, b := range bins {
		region = extend(region, b.Interval, 1)
	}
	return region
}
