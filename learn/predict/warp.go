package predict

import (
	"math"
	"slices"

	"github.com/manymodes/manymodes/learn"
)

// A Warp takes a latent real variable u to an output y that has a support. Models describe u, and so one
// family serves every support:
//
//	a bound     u is cut off there, and normalised again
//	an atom     y stays at it over a stretch of u: Gap long, or the whole tail at a bound
//	a grid      y is rounded, and a value at a bound takes the whole tail
//	a circle    u is cut off half a turn from its location, and wrapped
type Warp struct {
	Support learn.Support `json:"support"`
	// Knee, if set, makes u the logarithm of v = y − Low + Shift. Beyond v = Knee it goes on as a
	// straight line, so that a broad component cannot give y an absurd mean.
	Knee  float64 `json:"knee,omitempty"`
	Shift float64 `json:"shift,omitempty"`
	Gap   float64 `json:"gap,omitempty"`
}

var (
	identity = &Warp{}
	counts   = &Warp{Support: learn.Support{High: math.Inf(1), Step: 1}}
	zeroOne  = &Warp{Support: learn.Support{High: 1, Step: 1}}
)

const onGrid = 1e-9 // of a step, by which a value may miss the grid through rounding

func (w *Warp) same(other *Warp) bool {
	a, b := &w.Support, &other.Support
	return w == other || (w.Knee == other.Knee && w.Shift == other.Shift && w.Gap == other.Gap && a.Low == b.Low && a.High == b.High &&
		a.Circular == b.Circular && a.Step == b.Step && a.Origin == b.Origin && slices.Equal(a.Atoms, b.Atoms))
}

// bounds returns the least and the greatest y. A circle has neither.
func (w *Warp) bounds() (low, high float64) {
	s := &w.Support
	if low, high = s.Bounds(); s.Circular {
		return math.Inf(-1), math.Inf(1)
	} else if s.Step > 0 {
		return w.gridValue(math.Ceil((low-s.Origin)/s.Step - onGrid)), w.floor(high)
	}
	return low, high
}

func (w *Warp) gridValue(k float64) float64 {
	if perUnit := math.Round(1 / w.Support.Step); perUnit*w.Support.Step == 1 { // 3/10 is 0.3, where 3 × 0.1 is not.
		return w.Support.Origin + k/perUnit
	}
	return w.Support.Origin + k*w.Support.Step
}

// floor returns the greatest value of the grid, if there is one, that is no more than y.
func (w *Warp) floor(y float64) float64 {
	if s := &w.Support; s.Step > 0 {
		return w.gridValue(math.Floor((y-s.Origin)/s.Step + onGrid))
	}
	return y
}

func (w *Warp) nearest(y float64) float64 { return w.floor(y + w.Support.Step/2) }

// smooth is the latent variable before atoms and rounding.
func (w *Warp) smooth(y float64) float64 {
	if w.Knee == 0 {
		return y
	}
	v := max(0, y-w.Support.Low+w.Shift)
	return math.Log(min(v, w.Knee)) + max(0, v/w.Knee-1)
}

// LogSlope returns log du/dy.
func (w *Warp) LogSlope(y float64) float64 {
	if w.Knee == 0 {
		return 0
	}
	return -math.Log(min(y-w.Support.Low+w.Shift, w.Knee))
}

// Cell returns the stretch of u that gives y, or the grid's nearest value. Its ends are equal where y has a
// density, and both are infinite if y lies outside the support.
func (w *Warp) Cell(y float64) (lower, upper float64) {
	if w == identity {
		return y, y
	}
	low, high := w.bounds()
	y, half := w.nearest(y), w.Support.Step/2
	if y < low {
		return math.Inf(-1), math.Inf(-1)
	} else if y > high {
		return math.Inf(1), math.Inf(1)
	}
	if lower = w.smooth(y - half); half > 0 {
		upper = w.smooth(y + half)
	} else {
		upper = lower
	}
	for _, atom := range w.Support.Atoms {
		if low < atom && atom < y {
			lower += w.Gap
		}
		if low < atom && atom <= y {
			upper += w.Gap
		}
	}
	if y == low && w.hasMass(y) {
		lower = math.Inf(-1)
	}
	if y == high && w.hasMass(y) {
		upper = math.Inf(1)
	}
	return lower, upper
}

func (w *Warp) hasMass(y float64) bool {
	return w.Support.Step > 0 || slices.Contains(w.Support.Atoms, y)
}

// Window returns where u is cut off. For a circle it is one turn.
func (w *Warp) Window() (low, high float64) {
	if low, high = w.Support.Bounds(); w.Support.Circular {
		return low, high
	} else if w.Support.Step > 0 {
		return math.Inf(-1), math.Inf(1)
	}
	low, _ = w.Cell(low)
	_, high = w.Cell(high)
	return low, high
}

// Value returns the y that u gives.
func (w *Warp) Value(u float64) float64 {
	low, high := w.bounds()
	y := u
	for _, atom := range w.Support.Atoms {
		if lower, upper := w.Cell(atom); lower <= u && u <= upper {
			return atom
		} else if low < atom && u > upper {
			y -= w.Gap
		}
	}
	if w.Knee > 0 {
		knee := math.Log(w.Knee)
		y = math.Exp(min(y, knee)) + max(0, y-knee)*w.Knee + w.Support.Low - w.Shift
	}
	if y = w.nearest(y); w.Support.Circular {
		return wrap(y, w.Support.Low, w.period())
	}
	return min(max(y, low), high)
}

func (w *Warp) period() float64 { return w.Support.High - w.Support.Low }

// wrap moves y by whole periods into [from, from + period).
func wrap(y, from, period float64) float64 { return y - period*math.Floor((y-from)/period) }
