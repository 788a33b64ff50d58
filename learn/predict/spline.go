package predict

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// A Spline is an increasing map that is rational-quadratic between its knots (Durkan et al., 2019,
// eq. 4), and the identity beyond them. It takes From[k] to To[k], with the slope Slopes[k].
type Spline struct{ From, To, Slopes []float64 }

func (s Spline) valid() bool {
	n := len(s.From)
	if n < 2 || len(s.To) != n || len(s.Slopes) != n || !array.Finite(array.Vector(s.From), array.Vector(s.To), array.Vector(s.Slopes)) {
		return false
	}
	for k := 1; k < n; k++ {
		if s.From[k] <= s.From[k-1] || s.To[k] <= s.To[k-1] {
			return false
		}
	}
	return floats.Min(s.Slopes) > 0 && s.From[0] == s.To[0] && s.From[n-1] == s.To[n-1]
}

// at returns the map's value and its slope.
func (s *Spline) at(u float64) (z, slope float64) {
	k, _ := slices.BinarySearch(s.From, u)
	if k--; k < 0 || k == len(s.From)-1 {
		return u, 1
	}
	width, height, left, right := s.From[k+1]-s.From[k], s.To[k+1]-s.To[k], s.Slopes[k], s.Slopes[k+1]
	t, mean := (u-s.From[k])/width, height/width
	below := mean + (left+right-2*mean)*t*(1-t)
	above := right*t*t + 2*mean*t*(1-t) + left*(1-t)*(1-t)
	return s.To[k] + height*(mean*t*t+left*t*(1-t))/below, mean * mean * above / (below * below)
}

// inverse is the root of the quadratic in eq. 6 to 8.
func (s *Spline) inverse(z float64) float64 {
	k, _ := slices.BinarySearch(s.To, z)
	if k--; k < 0 || k == len(s.To)-1 {
		return z
	}
	width, height := s.From[k+1]-s.From[k], s.To[k+1]-s.To[k]
	rise, mean := (z-s.To[k])/height, height/width
	linear := s.Slopes[k] - rise*(s.Slopes[k]+s.Slopes[k+1]-2*mean)
	return s.From[k] + width*2*mean*rise/(linear+math.Sqrt(max(0, linear*linear+4*(mean-linear)*mean*rise)))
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
func (f flow) at(u float64) (z, slope float64) {
	z, slope = u, 1
	for k := range f {
		next, gain := f[k].at(z)
		z, slope = next, slope*gain
	}
	return z, slope
}

func (f flow) inverse(z float64) float64 {
	for k := range slices.Backward(f) {
		z = f[k].inverse(z)
	}
	return z
}

// knots returns ascending values between which the density is simple: even steps of the logistic
// variable, and of every bin of every spline.
func (f flow) knots() (knots []float64) {
	const reach, perBin = 30, 4
	for z := 0.0; z < reach; z += max(0.5, z/8) {
		knots = append(knots, f.inverse(-z), f.inverse(z))
	}
	for l, s := range f {
		for k := range len(s.From) - 1 {
			for i := range perBin {
				knots = append(knots, f[:l].inverse(s.From[k]+float64(i)*(s.From[k+1]-s.From[k])/perBin))
			}
		}
	}
	slices.Sort(knots)
	return slices.Compact(knots)
}
