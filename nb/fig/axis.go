package fig

import (
	"fmt"
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// resolution is the narrowest range, relative to its ends, in which float64 has room for ticks.
const resolution = 1e-14

// settleAxis sets the scale, ticks and ends of an axis: as fixed, or a little beyond the data.
func settleAxis(axis *plot.Axis, name string, fixed *[2]float64, log, tight bool) error {
	if axis.Min > axis.Max { // No data.
		axis.Min, axis.Max = 1, 2
	}
	if fixed != nil {
		if axis.Min, axis.Max = fixed[0], fixed[1]; !(axis.Min < axis.Max) || !isFinite(axis.Max-axis.Min) {
			return fmt.Errorf("the %s range runs from %v to %v: give two finite ends, the lower first", name, fixed[0], fixed[1])
		}
	}
	if log && axis.Min <= 0 {
		return fmt.Errorf("the logarithmic %s axis reaches %v: plot only positive values on it, or fix its range", name, axis.Min)
	}
	if fixed == nil && !tight {
		axis.Min, axis.Max = padded(axis.Min, axis.Max, log)
	}
	if span := axis.Max - axis.Min; !isFinite(span) || span <= resolution*math.Abs(axis.Max) {
		return fmt.Errorf("the %s axis runs from %v to %v, which float64 cannot divide: shift or scale the values", name, axis.Min, axis.Max)
	}
	if axis.Tick.Marker = roundTicks(axis.Min, axis.Max); log {
		axis.Scale, axis.Tick.Marker = logScale{}, decadeTicks(axis.Min, axis.Max)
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
