package nb

import (
	"encoding/json"
	"html"
	"regexp"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/nb/fig"
)

func press(buttons ...string) (events []event) {
	for _, button := range buttons {
		events = append(events, event{Button: button})
	}
	return events
}

// adder is a running figure that adds its slider's value at each step, and notes each total that it draws.
func adder(drawn *[]float64, wait time.Duration) func(c *Controls) fig.Figure {
	var total float64
	return func(c *Controls) fig.Figure {
		rate := c.Slider("rate", 1, 100, 2)
		c.Play(func() { total = 0 }, func(int) { total += rate; time.Sleep(wait) })
		*drawn = append(*drawn, total)
		return square(1).Size(100, 100)
	}
}

func TestARunningFigureStepsOnlyWhenAsked(t *testing.T) {
	moveTo := withKernel(t)
	var drawn []float64
	cell(true, func() {
		Live(adder(&drawn, 0))
		var shown controlState
		for i, m := range []struct {
			rate   float64
			events []event
			reload bool
			total  float64
			steps  int
		}{
			{rate: 2, events: press("step"), total: 2, steps: 1}, // The frames drawn in advance have left no trace.
			{rate: 10, total: 2, steps: 1},
			{rate: 10, events: press("step", "step"), total: 22, steps: 3},
			{rate: 10, events: press("step", "reset"), total: 0, steps: 0},
			{rate: 5, events: press("reset", "step"), total: 5, steps: 1},
			{rate: 7, events: press("step"), reload: true, total: 7, steps: 1},
		} {
			if m.reload {
				shown = controlState{}
			}
			shown = moveTo(move{Values: map[string]float64{"rate": m.rate}, Shown: shown, Events: m.events}).State
			if total := drawn[len(drawn)-1]; total != m.total || shown.Steps != m.steps {
				t.Errorf("move %d gives %v at step %d, want %v at step %d", i+1, total, shown.Steps, m.total, m.steps)
			}
		}
	})
}

func presetSteps(output string) (steps []int) {
	for _, match := range regexp.MustCompile(`preset" data-state="([^"]*)"`).FindAllStringSubmatch(output, -1) {
		var state controlState
		Check(json.Unmarshal([]byte(html.UnescapeString(match[1])), &state))
		steps = append(steps, state.Steps)
	}
	return steps
}

func TestASavedPageHasAFilmAndAnEndForEachSetting(t *testing.T) {
	withKernel(t)
	t.Setenv(env.ResultsVar, "results")
	var drawn []float64
	output, _ := cell(true, func() { Live(adder(&drawn, 0)) })
	if want := []float64{0, 2, 4, 6, 10, 16, 24, 36, 54, 80, 120, 60, 6000}; !slices.Equal(drawn, want) {
		t.Errorf("it drew %v, want %v", drawn, want)
	}
	if got, want := presetSteps(output), slices.Concat([]int{0}, filmSteps, []int{60, 60}); !slices.Equal(got, want) {
		t.Errorf("the frames are at %v, want %v", got, want)
	}
}

func TestTheLabDoesNotWaitForASlowFilm(t *testing.T) {
	withKernel(t)
	synctest.Test(t, func(t *testing.T) {
		output, _ := cell(true, func() { Live(adder(new([]float64), 900*time.Millisecond)) })
		if got := presetSteps(output); !slices.Equal(got, []int{0, 1, 2, 3}) {
			t.Errorf("the frames are at %v", got)
		}
	})
}

func TestClicksGatherUntilTheyAreUndone(t *testing.T) {
	moveTo := withKernel(t)
	var xs []float64
	cell(true, func() {
		Live(func(c *Controls) fig.Figure { xs, _ = c.Clicks(); return square(10) })
		var shown controlState
		for i, m := range []struct {
			events []event
			count  int
		}{
			{slices.Concat(clickAt(80, 60), clickAt(1, 1), clickAt(120, 60)), 2}, // One misses the axes.
			{slices.Concat(clickAt(100, 60), press("undo"), clickAt(150, 60)), 3},
			{press("reset"), 3},
			{press("clear", "undo"), 0},
			{slices.Repeat(clickAt(80, 60), mostClicks+5), mostClicks},
		} {
			if shown = moveTo(move{Shown: shown, Events: m.events}).State; len(xs) != m.count || len(shown.Clicks) != m.count || !slices.IsSorted(xs) {
				t.Errorf("move %d leaves %.3g, want %d in their order", i+1, xs, m.count)
			}
		}
	})
}
