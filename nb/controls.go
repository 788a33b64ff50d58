package nb

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Controls are the sliders, choices, clicks and buttons of a [Live] figure. Each method puts its control on
// the page, and returns the control's present value.
type Controls struct {
	state  controlState
	asked  []control
	clicks int // how many of the latest the figure uses

	clock           *clock
	advance         int // how many steps Play is to take
	plays, stepping bool
}

// controlState is where the user has put the controls. Those left out are at their start.
type controlState struct {
	Values map[string]float64 `json:"values"`           // by label; a choice has its index
	Clicks [][2]float64       `json:"clicks,omitempty"` // in the plot's coordinates, oldest first
	Steps  int                `json:"steps"`            // of a running figure
}

type control struct {
	label         string
	lo, hi, value float64
	step          float64 // values are rounded to multiples of this
	whole         bool
	options       []string // of a choice
}

// Slider returns a number from lo to hi, which is start at first.
func (c *Controls) Slider(label string, lo, hi, start float64) float64 {
	return c.ask(control{label: label, lo: lo, hi: hi, value: start, step: math.Pow(10, math.Floor(math.Log10((hi-lo)/100)))})
}

// IntSlider is Slider for whole numbers.
func (c *Controls) IntSlider(label string, lo, hi, start int) int {
	return int(c.ask(control{label: label, lo: float64(lo), hi: float64(hi), value: float64(start), step: 1, whole: true}))
}

// Choice returns one of the options, which is the first at first.
func (c *Controls) Choice(label string, options ...string) string {
	if len(options) == 0 {
		Check(fmt.Errorf("the choice %q has no options", label))
	}
	return options[int(c.ask(control{label: label, hi: float64(len(options) - 1), step: 1, whole: true, options: options}))]
}

// Click returns where the plot was last clicked, in the units of its axes. Until then it returns
// startX and startY.
func (c *Controls) Click(startX, startY float64) (x, y float64) {
	if c.clicks = max(c.clicks, 1); len(c.state.Clicks) == 0 {
		return startX, startY
	}
	last := c.state.Clicks[len(c.state.Clicks)-1]
	return last[0], last[1]
}

// mostClicks bounds what travels with each frame.
const mostClicks = 1000

// Clicks returns the points at which the plot has been clicked, oldest first, and adds buttons that
// undo the last and clear them all. It keeps the latest thousand.
func (c *Controls) Clicks() (x, y []float64) {
	c.clicks = mostClicks
	for _, click := range c.latestClicks() {
		x, y = append(x, click[0]), append(y, click[1])
	}
	return x, y
}

func (c *Controls) latestClicks() [][2]float64 {
	if c.clicks == 0 || len(c.state.Clicks) <= c.clicks { // A figure that ignores them for now may ask again.
		return c.state.Clicks
	}
	return c.state.Clicks[len(c.state.Clicks)-c.clicks:]
}

func (c *Controls) ask(k control) float64 {
	if i := slices.IndexFunc(c.asked, func(other control) bool { return other.label == k.label }); i >= 0 {
		if first := c.asked[i]; first.lo != k.lo || first.hi != k.hi || first.whole != k.whole || !slices.Equal(first.options, k.options) {
			Check(fmt.Errorf("two controls are labelled %q: give each its own label", k.label))
		}
		return c.asked[i].value
	}
	if c.stepping {
		Check(fmt.Errorf("the control %q is first asked for inside c.Play, so it would come and go: ask for it before", k.label))
	}
	if !(k.lo <= k.value && k.value <= k.hi) || math.IsInf(k.hi-k.lo, 0) || k.step == 0 {
		Check(fmt.Errorf("the slider %q runs from %v to %v and starts at %v: give the lower end, the upper end, and a start between them",
			k.label, k.lo, k.hi, k.value))
	}
	if moved, ok := c.state.Values[k.label]; ok {
		if k.whole {
			moved = math.Round(moved)
		}
		k.value = min(max(moved, k.lo), k.hi) // Its range may depend on another control.
	}
	c.asked = append(c.asked, k)
	return k.value
}

// settled returns the state with a value for each control that was asked for.
func (c *Controls) settled() controlState {
	state := controlState{map[string]float64{}, c.latestClicks(), c.state.Steps}
	for _, k := range c.asked {
		state.Values[k.label] = k.value
	}
	return state
}

func (k control) text() string {
	if k.options != nil {
		return k.options[int(k.value)]
	}
	return strconv.FormatFloat(math.Round(10*k.value/k.step)*k.step/10, 'g', 12, 64) // A start may have many digits.
}

const (
	sliderFrames = 7
	choiceFrames = 12
)

// stops returns the values at which frames are drawn in advance, the present one first. The
// others come from the two ends inwards, so that the first few already span the range.
func (k control) stops() []float64 {
	count := float64(sliderFrames)
	if k.options != nil || (k.whole && k.hi-k.lo < choiceFrames) {
		count = min(k.hi-k.lo+1, choiceFrames)
	}
	stops := []float64{k.value}
	for i := 0.0; i < count && count > 1; i++ {
		place := math.Floor(i / 2)
		if int(i)%2 == 1 {
			place = count - 1 - place
		}
		v := math.Round((k.lo+(k.hi-k.lo)*place/(count-1))/k.step) * k.step
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 12, 64), 64) // 0.3, not 0.30000000000000004.
		if v = min(max(v, k.lo), k.hi); !slices.Contains(stops, v) {
			stops = append(stops, v)
		}
	}
	return stops
}
