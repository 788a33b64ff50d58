package nb

import (
	"errors"
	"maps"
	"time"
)

// Play makes a [Live] figure keep running, with buttons to play, pause, step and reset it:
//
//	var x, y []float64
//	nb.Live(func(c *nb.Controls) fig.Figure {
//		drift := c.Slider("drift", -1, 1, 0)
//		c.Play(func() { x, y = []float64{0}, []float64{0} }, func(t int) {
//			x, y = append(x, float64(t+1)), append(y, y[t]+drift+rand.NormFloat64())
//		})
//		return fig.New("", "step", "position").Line("", x, y)
//	})
//
// It calls reset for the first frame and after the button, and step once for each frame that is
// played, with the number of steps before it. A control that moves while the figure is paused calls
// neither. Play returns how many steps have been taken since the reset.
func (c *Controls) Play(reset func(), step func(t int)) (steps int) {
	switch {
	case reset == nil || step == nil:
		Check(errors.New("c.Play needs two functions: one that makes the starting state, and one that takes a step"))
	case c.plays:
		Check(errors.New("c.Play is called twice for one figure: let one step do all the work"))
	}
	c.plays, c.stepping = true, true
	defer func() { c.stepping = false }()
	if !c.clock.started {
		reset()
		*c.clock = clock{started: true}
	}
	for range c.advance {
		step(c.clock.steps)
		c.clock.steps++
	}
	return c.clock.steps
}

// A clock says how far a running figure's state has come. The state itself is in the user's variables.
type clock struct {
	started bool // reset has been called
	steps   int
}

// filmSteps are the steps at which a running figure is drawn in advance.
var filmSteps = []int{1, 2, 3, 5, 8, 12, 18, 27, 40, 60}

// drawFilm returns first, its run at each of filmSteps, and the end of a run at each option of a choice
// and each end of a slider, as far as patience allows.
func (p *panel) drawFilm(first frame, patience time.Duration) []frame {
	frames, began := []frame{first}, time.Now()
	film := filmSteps[:ByScale(2, len(filmSteps), len(filmSteps))]
	for i, steps := range film {
		if i > 0 && time.Since(began) > patience {
			return frames
		}
		frames = append(frames, p.render(first.settled(), steps-p.clock.steps))
	}
	run := time.Since(began)
	for _, k := range first.asked {
		stops := k.stops()[1:]
		if k.options == nil {
			stops = []float64{k.lo, k.hi}
		}
		for _, v := range stops {
			if time.Since(began)+run > patience {
				return frames
			} else if v != k.value {
				values := maps.Clone(first.settled().Values)
				values[k.label], p.clock = v, clock{}
				frames = append(frames, p.render(controlState{Values: values}, film[len(film)-1]))
			}
		}
	}
	return frames
}
