package predict

import (
	"cmp"
	"math"
	"slices"
)

const (
	mostGain    = 3.0 // nats that one case may count for, either way
	surelyAMode = 0.1 // the prominence that needs no more proof, once some valleys have been borne out
)

// Ripple returns the prominence under which a model's peaks are no modes, for [Output.Ripple]. It takes the distributions
// of one output for some cases, with their true values, which may be NaN.
//
// Each valley is levelled in turn, with the lesser hill beside it, and that changes the likelihood of its case. The valleys
// that count are the most prominent ones, down to where keeping them no longer gains their cost, and any that is half as prominent. The cost is in nats, for one valley in
// every case, and should cover what training on these cases could gain by chance. If no valley counts, every peak up to twice as
// prominent as any of these is a ripple.
func Ripple(cases []Marginal, y []float64, cost float64) float64 {
	var valleys []valley
	seen := 0.0
	for i, m := range cases {
		if !math.IsNaN(y[i]) && !m.family.isBinary() {
			valleys, seen = append(valleys, m.profile().valleys(m.inward(y[i]), m.warp().hasMass(y[i]) && !m.onGrid())...), seen+1
		}
	}
	slices.SortFunc(valleys, func(a, b valley) int { return cmp.Compare(b.prominence, a.prominence) })
	valleys = append(valleys, valley{})
	evidence, best, supported := 0.0, max(0, cost/4), 0
	for k, v := range valleys[:len(valleys)-1] {
		if evidence += v.gain - cost/seen; evidence > best {
			best, supported = evidence, k+1
		}
	}
	if supported == 0 {
		return max(2*valleys[0].prominence, surelyAMode)
	}
	return min(valleys[(supported-1)*19/20].prominence/2, surelyAMode) // The last few may be there by luck.
}

// A valley has the gain in log-likelihood that a case owes to it.
type valley struct{ prominence, gain float64 }

// valleys levels the profile in place, from its least valley up, and says what each was worth at y.
func (p profile) valleys(y float64, isAtom bool) (valleys []valley) {
	if len(p) == 0 {
		return nil
	}
	at, _ := slices.BinarySearchFunc(p[:len(p)-1], y, func(s step, y float64) int { return cmp.Compare(s.end, y) })
	for hills, last := p.hills(), 0.0; len(hills) > 1; {
		left, prominence := p.shallowest(hills, 0)
		before := p[at].height
		hills, last = p.join(hills, left), max(last, prominence)
		h := hills[left]
		p[h.from : h.peak+1].level(1)
		p[h.peak : h.to+1].level(-1)
		v := valley{prominence: last}
		if !isAtom && before != p[at].height {
			v.gain = min(max(math.Log(before/p[at].height), -mostGain), mostGain)
		}
		if last > 1e-3 {
			valleys = append(valleys, v)
		}
	}
	return valleys
}

// level makes the steps rise or, with the sign −1, fall. It keeps their mass, by pooling adjacent violators.
func (p profile) level(sign float64) {
	type pool struct {
		from        int
		mass, width float64
	}
	var pools []pool
	for k, s := range p {
		here := pool{k, s.height * s.width, s.width}
		for len(pools) > 0 {
			last := pools[len(pools)-1]
			if sign*last.mass*here.width <= sign*here.mass*last.width {
				break
			}
			here, pools = pool{last.from, last.mass + here.mass, last.width + here.width}, pools[:len(pools)-1]
		}
		pools = append(pools, here)
	}
	end := len(p)
	for _, pool := range slices.Backward(pools) {
		for k := pool.from; k < end && end-pool.from > 1; k++ {
			p[k].height = pool.mass / pool.width
			p[k].logHeight = math.Log(p[k].height)
		}
		end = pool.from
	}
}
