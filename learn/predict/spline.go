package predict

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/learn"
)

// A Spline is an increasing map that is rational-quadratic between its knots (Durkan et al., 2019,
// eq. 4), and the identity beyond them. It takes From[k] to To[k], with the slope Slopes[k].
type Spline struct{ From, To, Slopes []float64 }

func (s Spline) valid() bool {
	n := len(s.From)
	rising := func(v []float64) bool {
		return len(v) == n && slices.IsSorted(v) && len(slices.Compact(slices.Clone(v))) == n
	}
	return n >= 2 && array.Finite(array.Vector(slices.Concat(s.From, s.To, s.Slopes))) && rising(s.From) && rising(s.To) &&
		len(s.Slopes) == n && floats.Min(s.Slopes) > 0 && s.From[0] == s.To[0] && s.From[n-1] == s.To[n-1]
}

// at returns the map's value, its slope, and the slope of that slope's logarithm.
func (s Spline) at(u float64) (z, slope, bend float64) {
	k, _ := slices.BinarySearch(s.From, u)
	if k--; k < 0 || k == len(s.From)-1 {
		return u, 1, 0
	}
	width, height, left, right := s.From[k+1]-s.From[k], s.To[k+1]-s.To[k], s.Slopes[k], s.Slopes[k+1]
	t, mean := (u-s.From[k])/width, height/width
	below := mean + (left+right-2*mean)*t*(1-t)
	above := right*t*t + 2*mean*t*(1-t) + left*(1-t)*(1-t)
	bend = 2*(right*t+mean*(1-2*t)-left*(1-t))/above - 2*(left+right-2*mean)*(1-2*t)/below
	return s.To[k] + height*(mean*t*t+left*t*(1-t))/below, mean * mean * above / (below * below), bend / width
}

// A flow is splines, one after another.
type flow []Spline

func (f flow) check(outputs []Output) error {
	if len(f) > 0 && (len(outputs) != 1 || outputs[0].isBinary() || outputs[0].Degrees != 0) {
		return errors.New("a Flow needs one output, real or a count, with no Degrees")
	}
	if slices.ContainsFunc(f, func(s Spline) bool { return !s.valid() }) {
		return errors.New("a Spline needs rising knots that have the same two ends in From and To, and a positive slope at each")
	}
	return nil
}

// at is [Spline.at] for the whole flow.
func (f flow) at(u float64) (z, slope, bend float64) {
	z, slope = u, 1
	for _, s := range f {
		next, a, b := s.at(z)
		z, slope, bend = next, slope*a, bend+slope*b
	}
	return z, slope, bend
}

func (f flow) inverse(z float64) float64 {
	for _, s := range slices.Backward(f) {
		if k, _ := slices.BinarySearch(s.To, z); k > 0 && k < len(s.To) {
			z = bisect(s.From[k-1], s.From[k], func(u float64) bool { at, _, _ := s.at(u); return at >= z })
		}
	}
	return z
}

// knots returns ascending values between which the density is simple: even steps of the logistic
// variable, and of every bin of every spline.
func (f flow) knots() (knots []float64) {
	const reach, perBin = 30, 6
	for z := 0.0; z < reach; z += max(0.5, z/8) {
		knots = append(knots, f.inverse(-z), f.inverse(z))
	}
	for l, s := range f {
		for k := range len(s.From) - 1 {
			for _, u := range floats.Span(make([]float64, perBin+1), s.From[k], s.From[k+1]) {
				knots = append(knots, f[:l].inverse(u))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(knots)))
}

func (p part) flowMean() (mean float64) {
	if p.Kind == learn.CountColumn {
		p.weight = 1
		for _, b := range (Marginal{p.Output, []part{p}}).bins() {
			mean += b.mass * (b.Low + b.High) / 2
		}
		return mean
	}
	knots := p.flow.knots() // E[u] is the lowest u, plus the integral of P(u > t) from there.
	mean = knots[0]
	for i := 1; i < len(knots); i++ {
		mean += quad.Fixed(func(u float64) float64 { z, _, _ := p.flow.at(u); return sigmoid(-z) }, knots[i-1], knots[i], 4, quad.Legendre{}, 0)
	}
	return p.location + p.scale*mean
}
