package fig

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/manymodes/manymodes/learn"
)

func TestTickLabelsDifferAreTrueAndDoNotTouch(t *testing.T) {
	ranges := [][2]float64{{1.7e9, 1.7e9 + 120}, {51.50, 51.51}, {1.7e12, 1.7e12 + 5}, {-1e-9, 1e-9}, {0.99999, 1.00001}, {0, 1e300}}
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		lo := random.NormFloat64() * math.Pow10(random.IntN(30)-15)
		ranges = append(ranges, [2]float64{lo, lo + math.Abs(lo)*math.Pow(10, 1-12*random.Float64())})
	}
	for _, r := range ranges {
		f := laidOut(t, Subplots(1, New("", "", "").Line("", r[:], r[:])))[0]
		x := f.drawn.X
		ticks, right := x.Tick.Marker.Ticks(x.Min, x.Max), math.Inf(-1)
		for _, tick := range ticks {
			middle, width := x.Norm(tick.Value)*float64(f.area.Size().X), float64(textStyle(tickSize).Width(tick.Label))
			if v, _ := strconv.ParseFloat(tick.Label, 64); math.Abs(v-tick.Value) > (r[1]-r[0])/100 || middle-width/2 <= right {
				t.Errorf("%v: the label %s of %v is wrong, or touches the one before", r, tick.Label, tick.Value)
			}
			right = middle + width/2
		}
		if len(ticks) < 2 {
			t.Errorf("%v has the ticks %v", r, ticks)
		}
	}
}

func TestLogAxesDrawWhatReachesZero(t *testing.T) {
	x := []float64{1, 2}
	bars := []learn.Estimate{{Value: 1, StdErr: 3}, {Value: 2}}
	for name, p := range map[string]*Plot{
		"line":        New("", "", "").Line("", x, []float64{0, 1}).YRange(0.1, 10),
		"points":      New("", "", "").Points("", x, []float64{-1, 1}).YRange(0.1, 10),
		"bar":         New("", "", "").Estimates("", x, bars),
		"bar, fixed":  New("", "", "").Estimates("", x, bars).YRange(0.1, 10),
		"band":        New("", "", "").Band("", x, []float64{-1, 0}, x).Line("", x, x),
		"denormal":    New("", "", "").Line("", x, []float64{math.Exp(-720), 1}),
		"all float64": New("", "", "").Line("", x, []float64{math.SmallestNonzeroFloat64, math.MaxFloat64}),
	} {
		picture, err := p.LogY().Image()
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if x, _ := centreOf(picture, okabeIto[0]); math.IsNaN(x) {
			t.Errorf("%s: nothing was drawn", name)
		}
	}
	if got := logOf(math.Exp(-720)); math.Abs(got+720) > 1e-6 {
		t.Errorf("the logarithm of exp(−720) is %v", got)
	}
}
