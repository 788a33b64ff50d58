package predict

import (
	"cmp"
	"math"
	"slices"
)

// A Peak is a mode of one output.
type Peak struct {
	Value float64
	// Weight is the probability between the valleys on either side, or an atom's own.
	Weight float64
}

// A profile is a density in steps: at each knot, or over each bin of a grid. It leaves atoms out.
type profile []step

type step struct{ y, end, width, logHeight, height float64 }

func (m Marginal) profile() (steps profile) {
	if m.onGrid() {
		for _, b := range m.bins(coarseBins) {
			width := b.High - b.Low + m.warp().Support.Step
			if b.mass > 1e-12 || steps != nil { // Less is the rounding of a difference of CDFs.
				height := max(b.mass, 1e-12) / width
				steps = append(steps, step{m.warp().floor((b.Low + b.High) / 2), b.High, width, math.Log(height), height})
			}
		}
		return steps
	}
	knots := slices.DeleteFunc(m.knots(), m.warp().hasMass)
	for k, y := range knots {
		before, after, logHeight := knots[max(k-1, 0)], knots[min(k+1, len(knots)-1)], m.logProb(y)
		steps = append(steps, step{y, (y + after) / 2, (after - before) / 2, logHeight, math.Exp(logHeight)})
	}
	return steps
}

// A hill is the steps from one valley, at from, to the next, at to.
type hill struct{ from, peak, to int }

func (p profile) hills() (hills []hill) {
	here, falling := hill{}, false
	for k := 1; k < len(p); k++ {
		switch rise := p[k].logHeight - p[k-1].logHeight; {
		case rise > 0 && falling:
			hills, here, falling = append(hills, hill{here.from, here.peak, k - 1}), hill{from: k - 1, peak: k}, false
		case rise > 0:
			here.peak = k
		case rise < 0:
			falling = true
		}
	}
	return append(hills, hill{here.from, here.peak, len(p) - 1})
}

// massAbove returns how much of a hill stands above a level.
func (p profile) massAbove(h hill, level float64) (mass float64) {
	for _, s := range p[h.from : h.to+1] {
		mass += s.width * max(0, s.height-level)
	}
	return mass
}

// shallowest returns the valley of least prominence, by the hill on its left. A valley's prominence is the lesser of the two
// masses that stand above it: Müller and Sawitzki's excess mass. It is negative if the density dips by less than the share dip.
func (p profile) shallowest(hills []hill, dip float64) (left int, prominence float64) {
	prominence = math.Inf(1)
	for k, h := range hills[:len(hills)-1] {
		valley, next := p[h.to], hills[k+1]
		own := min(p.massAbove(h, valley.height), p.massAbove(next, valley.height))
		if math.Exp(valley.logHeight-min(p[h.peak].logHeight, p[next.peak].logHeight)) > 1-dip {
			own = -1
		}
		if own < prominence {
			left, prominence = k, own
		}
	}
	return left, prominence
}

// join makes one hill of two. It keeps the peak of the one that stands out more.
func (p profile) join(hills []hill, left int) []hill {
	a, b := hills[left], hills[left+1]
	if level := p[a.to].height; p.massAbove(b, level) > p.massAbove(a, level) {
		a.peak = b.peak
	}
	return slices.Replace(hills, left, left+2, hill{a.from, a.peak, b.to})
}

// Modes returns the peaks of the density or probability that the data supports, the heaviest first. An atom is one too.
//
// A peak joins its neighbour if it is a ripple: no more prominent than those which the model's held-out cases did not bear out.
// So does one whose weight is under least, or beside which the density dips by less than that share, so the weights always
// sum to 1. A least of 0.05 suits a fitted model, and 0 gives every peak, ripples too.
func (m Marginal) Modes(least float64) (peaks []Peak) {
	if m.family.isBinary() {
		peaks = []Peak{{0, m.cdf(0)}, {1, 1 - m.cdf(0)}}
	} else {
		peaks = m.peaks(least)
	}
	for {
		slices.SortStableFunc(peaks, func(a, b Peak) int { return cmp.Compare(b.Weight, a.Weight) })
		last := len(peaks) - 1
		if last == 0 || (peaks[last].Weight >= least && peaks[last].Weight > 0) {
			break
		}
		nearest := 0
		for k, p := range peaks[:last] {
			if math.Abs(p.Value-peaks[last].Value) < math.Abs(peaks[nearest].Value-peaks[last].Value) {
				nearest = k
			}
		}
		peaks[nearest].Weight, peaks = peaks[nearest].Weight+peaks[last].Weight, peaks[:last]
	}
	for k := range peaks {
		peaks[k].Value = m.outward(peaks[k].Value)
	}
	return peaks
}

// peaks returns the atoms, and the hills that are neither ripples nor too light.
func (m Marginal) peaks(least float64) (peaks []Peak) {
	for _, atom := range m.warp().Support.Atoms {
		peaks = append(peaks, Peak{atom, math.Exp(m.logProb(atom))})
	}
	p, atoms := m.profile(), len(peaks)
	if len(p) == 0 {
		return peaks
	}
	hills := p.hills()
	for least > 0 && len(hills) > 1 {
		left, prominence := p.shallowest(hills, least)
		if prominence >= m.family.Ripple {
			light := slices.MinFunc(hills, func(a, b hill) int { return cmp.Compare(p.massAbove(a, 0), p.massAbove(b, 0)) })
			if p.massAbove(light, 0) >= least {
				break
			} else if left = slices.Index(hills, light); left == len(hills)-1 || (left > 0 && p[light.from].logHeight > p[light.to].logHeight) {
				left-- // Across the shallower valley.
			}
		}
		hills = p.join(hills, left)
	}
	before := 0.0
	for k, h := range hills {
		end, after := math.Inf(1), 1.0
		if k < len(hills)-1 {
			end = m.turn(p, h.to, -1)
			after = m.cdf(end)
		}
		for _, atom := range peaks[:atoms] {
			if atom.Value <= end {
				after -= atom.Weight
			}
		}
		peaks, before = append(peaks, Peak{m.turn(p, h.peak, 1), after - before}), after
	}
	return peaks
}

// turn returns the top of the density around step k or, with the sign −1, its bottom.
func (m Marginal) turn(p profile, k int, sign float64) float64 {
	if m.onGrid() {
		best, w := p[k].y, m.warp()
		for move := p[k].width; move > 0.75*w.Support.Step; move /= 2 {
			for _, y := range []float64{w.nearest(best - move), w.nearest(best + move), w.nearest(best + move/2), w.nearest(best - move/2)} {
				if p[k].width > 1.5*w.Support.Step && y >= p[0].y-p[0].width/2 && sign*m.logProb(y) > sign*m.logProb(best) {
					best = y
				}
			}
		}
		return best
	}
	// Parabolas through the best point and its neighbours, with a golden section wherever one fails.
	a, b, c := p[max(k-1, 0)], p[k], p[min(k+1, len(p)-1)]
	for i, span := 0, c.y-a.y; i < 40 && c.y-a.y > 1e-6*span; i++ {
		left, right := (b.y-a.y)*(b.logHeight-c.logHeight), (c.y-b.y)*(b.logHeight-a.logHeight)
		next := step{y: b.y + ((c.y-b.y)*right-(b.y-a.y)*left)/(2*(left+right))}
		if math.Abs(next.y-b.y) < 1e-7*span {
			return next.y
		} else if !(a.y < next.y && next.y < c.y) || i%3 == 2 {
			if next.y = b.y + 0.382*(c.y-b.y); b.y-a.y > c.y-b.y {
				next.y = b.y - 0.382*(b.y-a.y)
			}
		}
		if next.logHeight = m.logProb(next.y); sign*next.logHeight > sign*b.logHeight {
			b, next = next, b
		}
		if next.y < b.y {
			a = next
		} else {
			c = next
		}
	}
	return b.y
}
