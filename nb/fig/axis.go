package fig

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
)

// resolution is the narrowest range, relative to its ends, in which float64 has room for ticks.
const resolution = 1e-14

// An axis is what the user has said of one. A frame's copy also has the range of the data.
type axis struct {
	label      string
	fixed      *[2]float64
	log        bool
	ticks      []plot.Tick // nil unless given
	categories bool
	bare       bool // It is not drawn, and not shared.

	lo, hi     float64
	tight      bool // It ends where a heat map does.
	grounded   bool // Histograms stand on its zero.
	unlabelled bool
}

// XRange fixes the ends of the x axis.
func (p *Plot) XRange(lo, hi float64) *Plot { p.x.fixed = &[2]float64{lo, hi}; return p }

// YRange fixes the ends of the y axis.
func (p *Plot) YRange(lo, hi float64) *Plot { p.y.fixed = &[2]float64{lo, hi}; return p }

// LogX makes the x axis logarithmic.
func (p *Plot) LogX() *Plot { p.x.log = true; return p }

// LogY makes the y axis logarithmic.
func (p *Plot) LogY() *Plot { p.y.log = true; return p }

// reach widens the axis to the ends of bars and bands, as far as it can go.
func (a *axis) reach(ends ...float64) {
	for _, end := range ends {
		if end > 0 || !a.log {
			a.lo, a.hi = min(a.lo, end), max(a.hi, end)
		}
	}
}

// adopt takes on what is known of an axis that this one shares.
func (a *axis) adopt(other axis) error {
	if a.ticks == nil {
		a.ticks, a.categories = other.ticks, other.categories
	} else if other.ticks != nil && !slices.Equal(a.ticks, other.ticks) {
		return errors.New("it shares an axis with a panel that has other ticks or categories: give both the same, or do not share it")
	}
	if a.fixed == nil {
		a.fixed = other.fixed
	} else if other.fixed != nil {
		a.fixed = &[2]float64{min(a.fixed[0], other.fixed[0]), max(a.fixed[1], other.fixed[1])}
	}
	a.lo, a.hi = min(a.lo, other.lo), max(a.hi, other.hi)
	a.log, a.tight, a.grounded = a.log || other.log, a.tight || other.tight, a.grounded || other.grounded
	return nil
}

func (a *axis) hideAsRepeatOf(other axis) {
	if a.unlabelled = true; a.label == other.label {
		a.label = ""
	}
}

// settle sets the scale and ends of gonum's axis: as fixed, or a little beyond the data and any given ticks.
func (a axis) settle(drawn *plot.Axis, name string) error {
	for _, t := range a.ticks {
		a.reach(t.Value)
	}
	lo, hi := a.lo, a.hi
	if lo > hi { // No data.
		lo, hi = 1, 2
	}
	if a.fixed != nil {
		if lo, hi = a.fixed[0], a.fixed[1]; !(lo < hi) || !isFinite(hi-lo) {
			return fmt.Errorf("the %s range runs from %v to %v: give two finite ends, the lower first", name, lo, hi)
		}
	}
	if a.log && lo <= 0 {
		return fmt.Errorf("the logarithmic %s axis reaches %v: plot only positive values on it, or fix its range", name, lo)
	}
	if a.fixed == nil && !a.tight {
		if lo, hi = padded(lo, hi, a.log); a.grounded && a.lo == 0 {
			lo = 0
		}
	}
	if span := hi - lo; !isFinite(span) || span <= resolution*math.Abs(hi) {
		return fmt.Errorf("the %s axis runs from %v to %v, which float64 cannot divide: shift or scale the values", name, lo, hi)
	}
	if drawn.Min, drawn.Max = lo, hi; a.log {
		drawn.Scale = logScale{}
	}
	return nil
}

func padded(lo, hi float64, log bool) (float64, float64) {
	if log {
		pad := math.Exp(0.03 * (logOf(hi) - logOf(lo)))
		if lo == hi {
			pad = 1.01
		}
		pad = max(pad, 1+10*resolution)
		return max(lo/pad, math.SmallestNonzeroFloat64), min(hi*pad, math.MaxFloat64)
	}
	pad := max(0.03*(hi-lo), 10*resolution*math.Abs(hi))
	if lo == hi {
		pad = max(0.1*math.Abs(hi), 1e-3)
	}
	return lo - pad, hi + pad
}

// logOf is right for the denormal numbers too, unlike math.Log on some processors.
func logOf(v float64) float64 {
	fraction, exponent := math.Frexp(v)
	return math.Log(fraction) + float64(exponent)*math.Ln2
}

// logScale puts a value that is not positive far below the axis, so that a line or bar runs off it.
type logScale struct{}

func (logScale) Normalize(lo, hi, v float64) float64 {
	if v <= 0 {
		return -1000
	}
	return (logOf(v) - logOf(lo)) / (logOf(hi) - logOf(lo))
}

// valueAt returns the value at a fraction of an axis's length.
func valueAt(axis plot.Axis, fraction float64) float64 {
	if _, log := axis.Scale.(logScale); log {
		return math.Exp((1-fraction)*logOf(axis.Min) + fraction*logOf(axis.Max))
	}
	return axis.Min + fraction*(axis.Max-axis.Min)
}

// roundTicks marks three to eight multiples of 1, 2 or 5 times a power of ten.
func roundTicks(lo, hi float64) (ticks plot.ConstantTicks) {
	unit := math.Pow10(int(math.Floor(logOf((hi-lo)/7) / math.Ln10)))
	for _, multiple := range []float64{1, 2, 5, 10} {
		if step := multiple * unit; (hi-lo)/step <= 7 {
			for k := math.Ceil(lo/step - 1e-9); k*step <= hi+1e-9*step && len(ticks) < 10; k++ {
				ticks = append(ticks, tick(k*step, digitsFor(lo, hi, step)))
			}
			break
		}
	}
	return ticks
}

// digitsFor returns how many significant digits tell apart values from lo to hi that differ by step.
func digitsFor(lo, hi, step float64) int {
	decade := func(v float64) int { return int(math.Floor(logOf(v)/math.Ln10 + 1e-12)) }
	return min(decade(max(-lo, hi))-decade(min(step, math.MaxFloat64))+1, 17)
}

// decadeTicks marks the powers of ten, and over a short range twice and five times each.
func decadeTicks(lo, hi float64) (ticks plot.ConstantTicks) {
	multiples := []float64{1}
	switch {
	case hi/lo < 5:
		return roundTicks(lo, hi)
	case hi/lo < 300:
		multiples = []float64{1, 2, 5}
	}
	low, high := logOf(lo)/math.Ln10, logOf(hi)/math.Ln10
	for e := math.Floor(low + 1e-9); e <= high+1e-9; e += math.Ceil((high - low) / 8) {
		for _, m := range multiples {
			if v := m * math.Pow10(int(e)); v >= lo && v <= hi {
				ticks = append(ticks, tick(v, 1))
			}
		}
	}
	return ticks
}

// tick writes the value in full up to seven figures, and beyond that if most of them matter.
func tick(v float64, digits int) plot.Tick {
	if v == 0 {
		return plot.Tick{Label: "0"} // Never "-0".
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	style, size := byte('g'), math.Abs(v)
	if size >= 1 && (size < 1e7 || digits > 5 && size < 1e16) {
		style = 'f'
	}
	return plot.Tick{Value: v, Label: strconv.FormatFloat(rounded, style, -1, 64)}
}
