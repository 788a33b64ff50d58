package fig

import (
	"fmt"
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// settleAxis sets the ends of an axis: as fixed, or a little beyond the data.
func settleAxis(axis *plot.Axis, name string, fixed *[2]float64, log, tight bool) error {
	if axis.Min > axis.Max { // No data.
		axis.Min, axis.Max = 1, 2
	}
	if fixed != nil {
		if axis.Min, axis.Max = fixed[0], fixed[1]; !(axis.Min < axis.Max) || !isFinite(axis.Max-axis.Min) {
			return fmt.Errorf("the %s range runs from %v to %v: give two finite ends, the lower first", name, fixed[0], fixed[1])
		}
	}
	if log {
		if axis.Min <= 0 {
			return fmt.Errorf("the logarithmic %s axis reaches %v: plot only positive values on it", name, axis.Min)
		}
		axis.Scale, axis.Tick.Marker = plot.LogScale{}, decadeTicks{}
	}
	if fixed != nil || tight {
		return nil
	}
	if log {
		pad := max(math.Pow(axis.Max/axis.Min, 0.03), 1.01)
		axis.Min, axis.Max = axis.Min/pad, axis.Max*pad
		return nil
	}
	pad := max(0.03*(axis.Max-axis.Min), 1e-9*math.Abs(axis.Max))
	if axis.Min == axis.Max {
		pad = max(0.1*math.Abs(axis.Max), 1e-3)
	}
	axis.Min, axis.Max = axis.Min-pad, axis.Max+pad
	return nil
}

// roundTicks marks four to eight multiples of 1, 2 or 5 times a power of ten.
type roundTicks struct{}

func (roundTicks) Ticks(lo, hi float64) (ticks []plot.Tick) {
	unit := math.Pow(10, math.Floor(math.Log10((hi-lo)/7)))
	for _, multiple := range []float64{1, 2, 5, 10} {
		if step := multiple * unit; (hi-lo)/step <= 7 {
			for k := math.Ceil(lo/step - 1e-9); k*step <= hi+1e-9*step && len(ticks) < 10; k++ {
				ticks = append(ticks, tick(k*step))
			}
			break
		}
	}
	return ticks
}

// decadeTicks marks the powers of ten, and over a short range twice and five times each.
type decadeTicks struct{}

func (decadeTicks) Ticks(lo, hi float64) (ticks []plot.Tick) {
	multiples := []float64{1}
	switch {
	case hi/lo < 5:
		return roundTicks{}.Ticks(lo, hi)
	case hi/lo < 300:
		multiples = []float64{1, 2, 5}
	}
	for e := math.Floor(math.Log10(lo)); e <= math.Log10(hi); e += math.Ceil(math.Log10(hi/lo) / 8) {
		for _, m := range multiples {
			if v := m * math.Pow(10, e); v >= lo && v <= hi {
				ticks = append(ticks, tick(v))
			}
		}
	}
	return ticks
}

func tick(v float64) plot.Tick {
	if v == 0 {
		return plot.Tick{Label: "0"} // Never "-0".
	}
	return plot.Tick{Value: v, Label: strconv.FormatFloat(v, 'g', 7, 64)}
}
