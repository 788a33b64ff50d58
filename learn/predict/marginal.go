package predict

import (
	"math"
	"slices"
	"sync"
)

// A Marginal is the distribution of one output for one x, from [Mixture.Marginal].
//
// A circle is cut open where its density is least, and CDF and Quantile count from there. So an interval
// that crosses the circle's own ends runs from a greater value to a lesser, such as from 350 to 10.
type Marginal struct {
	family Output
	parts  []part
	mixed  bool // the parts differ in their warps
	known  *knots

	circle *Warp // nil on a line; otherwise the parts lie on the turn that starts at cut
	cut    float64
}

func newMarginal(family Output, parts []part) Marginal {
	m := Marginal{family: family, parts: parts, known: new(knots)}
	for k := range parts {
		if parts[k].warp.same(parts[0].warp) {
			parts[k].warp = parts[0].warp
		} else {
			m.mixed = true
		}
	}
	if m.warp().Support.Circular {
		return m.unrolled()
	}
	return m
}

func (m Marginal) warp() *Warp { return m.parts[0].warp }

// unrolled lays a circle's parts on one turn, each in two pieces if it crosses the cut.
func (m Marginal) unrolled() Marginal {
	const tries = 24
	w := m.warp()
	out, least := Marginal{family: m.family, circle: w, known: m.known}, math.Inf(1)
	for k := range tries {
		y := w.nearest(w.Support.Low + w.period()*float64(k)/tries)
		var density logSum
		for i := range m.parts {
			density.add(m.parts[i].logProb(y))
		}
		if density.value() < least {
			least, out.cut = density.value(), y-w.Support.Step/2
		}
	}
	line := &Warp{}
	line.Support.Step, line.Support.Origin = w.Support.Step, w.Support.Origin
	for _, p := range m.parts {
		for turn := range 2 {
			piece, shift := p, wrap(p.low, out.cut, w.period())-p.low-float64(turn)*w.period()
			piece.warp, piece.location = line, p.location+shift
			low, high := max(p.low+shift, out.cut), min(p.high+shift, out.cut+w.period())
			if piece.weight *= math.Exp(piece.logBetween(low, high) - p.logMass); piece.weight > 0 && high-low > 1e-9*w.period() {
				out.parts = append(out.parts, piece.cut(low, high))
			}
		}
	}
	return out
}

// inward takes y to the line on which the parts lie, and outward takes it back.
func (m Marginal) inward(y float64) float64 {
	if m.circle == nil || math.IsInf(y, 0) {
		return y
	}
	return wrap(y, m.cut, m.circle.period())
}

func (m Marginal) outward(y float64) float64 {
	if m.circle == nil {
		return y
	}
	return m.circle.Value(y)
}

// A logSum is log Σ exp of the terms added so far.
type logSum struct{ largest, sum float64 }

func (s *logSum) add(term float64) {
	switch {
	case math.IsInf(term, -1):
	case s.sum == 0:
		s.largest, s.sum = term, 1
	case term > s.largest:
		s.largest, s.sum = term, s.sum*math.Exp(s.largest-term)+1
	case !(term < s.largest-37):
		s.sum += math.Exp(term - s.largest)
	}
}

func (s *logSum) value() float64 { return s.largest + math.Log(s.sum) }

// LogProb returns the logarithm of the density at y or, where y has one, of its probability. On a grid
// that is the nearest value's.
func (m Marginal) LogProb(y float64) float64 {
	if !m.family.isReal() && y != math.Floor(y) {
		return math.Inf(-1)
	}
	return m.logProb(m.inward(y))
}

func (m Marginal) logProb(y float64) float64 {
	var sum logSum
	lower, upper, logSlope := m.warp().logCell(y)
	for k := range m.parts {
		if p := &m.parts[k]; m.mixed {
			sum.add(p.logProb(y) - logSlope)
		} else {
			sum.add(p.logShare(lower, upper))
		}
	}
	return sum.value() + logSlope
}

// CDF returns the probability of a value no greater than y.
func (m Marginal) CDF(y float64) float64 { return m.cdf(m.inward(y)) }

func (m Marginal) cdf(y float64) float64 {
	return m.massUnder(func(w *Warp) float64 { _, upper := w.Cell(w.floor(y)); return upper })
}

// below returns the probability of a value less than y, or than the grid's nearest.
func (m Marginal) below(y float64) float64 {
	return m.massUnder(func(w *Warp) float64 { lower, _ := w.Cell(y); return lower })
}

// step returns the CDF just before y and at y.
func (m Marginal) step(y float64) (from, to float64) {
	y = m.inward(m.warp().nearest(y))
	return m.below(y), m.cdf(y)
}

func (m Marginal) massUnder(edge func(*Warp) float64) (total float64) {
	u := edge(m.warp())
	for k := range m.parts {
		p := &m.parts[k]
		if m.mixed {
			u = edge(p.warp)
		}
		total += p.weight * p.cdf(u)
	}
	return min(total, 1)
}

// Quantile returns the least y whose CDF is p or more. It is NaN unless p is between 0 and 1.
func (m Marginal) Quantile(p float64) float64 {
	if !(p > 0 && p < 1) {
		return math.NaN()
	}
	return m.outward(m.quantile(p))
}

func (m Marginal) quantile(p float64) float64 {
	if !m.mixed {
		return m.warp().Value(latentQuantile(m.parts, p))
	}
	low, high := math.Inf(1), math.Inf(-1)
	for k := range m.parts {
		own := m.parts[k].warp.Value(latentQuantile(m.parts[k:k+1], p))
		low, high = min(low, own), max(high, own)
	}
	if m.cdf(low) >= p {
		return low
	}
	return m.warp().floor(bisect(low, high, func(y float64) bool { return m.cdf(y) >= p }))
}

// latentQuantile is Newton's method, kept within a bracket.
func latentQuantile(parts []part, level float64) float64 {
	var weight, u, step float64
	low, high, finest := math.Inf(1), math.Inf(-1), math.Inf(1)
	for k := range parts {
		p := &parts[k]
		weight, u, step = weight+p.weight, u+p.weight*min(max(p.location, p.low), p.high), step+p.weight*p.scale
		low, high, finest = min(low, p.low), max(high, p.high), min(finest, p.scale)
	}
	u, step, level = u/weight, step/weight, level*weight
	for last := math.Inf(1); ; {
		excess, density := -level, 0.0
		for k := range parts {
			excess, density = excess+parts[k].weight*parts[k].cdf(u), density+math.Exp(parts[k].logShare(u, u))
		}
		if excess >= 0 {
			high = u
		} else {
			low = u
		}
		move := -excess / density
		if math.Abs(move) < 1e-7*finest { // The error is then about its square.
			return min(max(u+move, low), high)
		}
		if math.IsInf(high-low, 0) && !(math.Abs(move) < 2*step) {
			move, step = math.Copysign(2*step, -excess), 2*step
		} else if !math.IsInf(high-low, 0) && !(low < u+move && u+move < high && math.Abs(move) < 0.7*last) {
			move = (low+high)/2 - u
		}
		if last = math.Abs(move); u+move == u || math.IsInf(u+move, 0) || last < 1e-12*finest {
			return u
		}
		u += move
	}
}

// bisect returns the place between no and yes where a condition starts to hold.
func bisect(no, yes float64, holds func(float64) bool) float64 {
	for range 48 {
		if middle := (no + yes) / 2; holds(middle) {
			yes = middle
		} else {
			no = middle
		}
	}
	return yes
}

// knots are found once, since the mean and the modes both need them.
type knots struct {
	once   sync.Once `keep:"-"`
	values []float64 `keep:"-"`
}

func (m Marginal) knots() []float64 {
	m.known.once.Do(func() { m.known.values = m.findKnots() })
	return slices.Clone(m.known.values)
}

// findKnots returns ascending values that cover the mass, and lie so close together that the density is simple between
// any two. There are about five to each scale of the narrowest component near by, however many components there are.
func (m Marginal) findKnots() (kept []float64) {
	all, spare, own := make([]knot, 0, 256), make([]knot, 0, 256), make([]knot, 0, 64)
	for k := range m.parts {
		p := &m.parts[k]
		if p.weight > 1e-9 {
			p.knots(func(u, step float64) { own = append(own, knot{min(max(u, p.low), p.high), 0.7 * step}) })
			all, spare, own = merge(spare[:0], all, own), all, own[:0]
		}
		if k+1 < len(m.parts) && m.parts[k+1].warp == p.warp {
			continue
		}
		for _, knot := range all {
			kept = append(kept, p.warp.Value(knot.u))
		}
		kept, all = append(kept, p.warp.Support.Atoms...), all[:0]
	}
	slices.Sort(kept)
	return slices.Compact(kept)
}

type knot struct{ u, spacing float64 }

// merge appends two ascending lists in order, less each knot that has another within its spacing. The last always stays.
func merge(out, a, b []knot) []knot {
	for len(a)+len(b) > 0 {
		var next knot
		if len(b) == 0 || (len(a) > 0 && a[0].u <= b[0].u) {
			next, a = a[0], a[1:]
		} else {
			next, b = b[0], b[1:]
		}
		if last := len(out) - 1; last < 0 || next.u-out[last].u >= next.spacing || len(a)+len(b) == 0 {
			out = append(out, next)
		} else { // The one that stays stands for both.
			out[last].spacing = min(out[last].spacing, next.spacing)
		}
	}
	return out
}

// A bin is a run of a grid's values, with their probability.
type bin struct {
	Interval
	mass float64
}

// How many values of a grid are told apart: in scores and regions, and in the search for modes. Beyond that they are taken in runs.
const fineBins, coarseBins = 4096, 64

// bins covers a grid's mass, in ascending order.
func (m Marginal) bins(most float64) (bins []bin) {
	w := m.warp()
	starts, step := m.knots(), w.Support.Step
	low, high := starts[0], starts[len(starts)-1]
	if count := math.Round((high - low) / step); count < most {
		starts = starts[:0]
		for k := range int(count) + 1 {
			starts = append(starts, w.nearest(low+float64(k)*step))
		}
	}
	before := m.below(low)
	for k, start := range starts {
		run := Interval{start, high}
		if k+1 < len(starts) {
			run.High = w.nearest(starts[k+1] - step)
		}
		after := m.cdf(run.High)
		bins, before = append(bins, bin{run, max(0, after-before)}), after
	}
	return bins
}

func (m Marginal) onGrid() bool { return m.warp().Support.Step > 0 }

// Mean returns E[y], or NaN for tails so heavy that there is none. On a circle it is the mean direction.
func (m Marginal) Mean() (mean float64) {
	if m.circle != nil {
		var sin, cos float64
		turn := 2 * math.Pi / m.circle.period()
		m.integrate(func(y, mass float64) { sin, cos = sin+mass*math.Sin(turn*y), cos+mass*math.Cos(turn*y) })
		return wrap(math.Atan2(sin, cos)/turn, m.circle.Support.Low, m.circle.period())
	}
	for k := range m.parts {
		own, ok := m.parts[k].mean()
		if mean += m.parts[k].weight * own; !ok {
			var sum, total float64
			m.integrate(func(y, mass float64) { sum, total = sum+mass*y, total+mass })
			return sum / total
		}
	}
	return mean
}

// integrate visits the nodes of a quadrature, each with its probability.
func (m Marginal) integrate(visit func(y, mass float64)) {
	if m.onGrid() {
		for _, b := range m.bins(coarseBins) {
			visit((b.Low+b.High)/2, b.mass)
		}
		return
	}
	for _, atom := range m.warp().Support.Atoms {
		visit(atom, math.Exp(m.logProb(atom)))
	}
	gaussLegendre(m.knots(), func(y, width float64) { visit(y, width*math.Exp(m.logProb(y))) })
}

// gaussLegendre visits three nodes between each two knots, with their weights.
func gaussLegendre(knots []float64, visit func(y, width float64)) {
	for i := 1; i < len(knots); i++ {
		middle, half := (knots[i-1]+knots[i])/2, (knots[i]-knots[i-1])/2
		visit(middle-half*math.Sqrt(0.6), half*5/9)
		visit(middle, half*8/9)
		visit(middle+half*math.Sqrt(0.6), half*5/9)
	}
}

// CRPS returns the continuous ranked probability score of an outcome y: the integral over t of
// (CDF(t) − [t ≥ y])². It is in y's units, and lower is better.
func (m Marginal) CRPS(y float64) (score float64) {
	y = m.inward(y)
	knots := []float64{y}
	if m.onGrid() { // The CDF is flat from each value to the next.
		for _, b := range m.bins(fineBins) {
			knots = append(knots, b.Low)
		}
	} else {
		knots = append(knots, m.knots()...)
	}
	slices.Sort(knots)
	gaussLegendre(slices.Compact(knots), func(t, width float64) {
		miss := m.cdf(t)
		if t >= y {
			miss = 1 - miss
		}
		score += width * miss * miss
	})
	return score
}
