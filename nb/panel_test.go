package nb

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/nb/fig"
)

// withKernel makes Live believe that a kernel will pass it the page's moves, and returns their sender.
func withKernel(t *testing.T) func(m move) redraw {
	t.Setenv(kernelIDVar, "k")
	t.Setenv(env.ResultsVar, "")
	var handler func(json.RawMessage) any
	before := serve
	serve = func(h func(json.RawMessage) any) (string, bool) { handler = h; return "panel-1", true }
	t.Cleanup(func() { serve = before })
	return func(m move) redraw { return handler(Must(json.Marshal(m))).(redraw) }
}

func clickAt(x, y float64) []event { return []event{{Pixel: &[2]float64{x, y}}} }

func square(side float64) *fig.Plot {
	return fig.New("", "x", "y").XRange(0, side).YRange(0, side).Size(200, 200)
}

func TestMovesReachTheFunction(t *testing.T) {
	moveTo := withKernel(t)
	var seen string
	var clickX, clickY float64
	output, _ := cell(true, func() {
		Live(func(c *Controls) fig.Figure {
			side, n, kind := c.Slider("side", 1, 100, 10), c.IntSlider("n", 1, 3, 2), c.Choice("<b>kind</b>", "a", "<i>b</i>")
			seen = fmt.Sprint(side, n, " ", kind)
			clickX, clickY = c.Click(-1, -1)
			return square(side)
		})
		if r := moveTo(move{Values: map[string]float64{"side": 42.5, "n": 7, "<b>kind</b>": 1}}); seen != "42.5 3 <i>b</i>" || clickX != -1 || len(r.Picture) == 0 {
			t.Errorf("the function saw %s and a click at %v", seen, clickX)
		}
		// The page shows another frame than the last one drawn, as it does after a reload.
		shown := controlState{Values: map[string]float64{"side": 10, "n": 2, "<b>kind</b>": 0}}
		clicked := moveTo(move{Values: shown.Values, Shown: shown, Events: clickAt(120, 60)})
		wantX, wantY, _ := fig.At(square(10), 120, 60)
		if clickX != wantX || clickY != wantY || !(4 < clickX && clickX < 7 && 5 < clickY && clickY < 8) {
			t.Errorf("the click came at %v, %v, want %v, %v", clickX, clickY, wantX, wantY)
		}
		if moveTo(move{Shown: clicked.State, Events: clickAt(1, 1)}); clickX != wantX {
			t.Errorf("a click outside the axes moved the point to %v", clickX)
		}
	})
	if expectAll(t, output, `data-id="panel-1"`, "&lt;b&gt;kind"); strings.Contains(output, "<b>") || strings.Contains(output, "<i>") {
		t.Error("a label became markup")
	}
}

func TestHeadlessRunsDrawFrames(t *testing.T) {
	withKernel(t)
	t.Setenv(env.ResultsVar, "results")
	for want, ask := range map[int]func(c *Controls){
		7 * 2:         func(c *Controls) { c.Slider("x", 0, 6, 3); c.Choice("set", "A", "B") },
		1 + 6 + 6 + 2: func(c *Controls) { c.Slider("x", 0, 6, 3); c.Slider("y", 0, 6, 3); c.IntSlider("n", 0, 2, 0) },
		1 + 9:         func(c *Controls) { c.Click(0, 0) },
	} {
		output, _ := cell(true, func() { Live(func(c *Controls) fig.Figure { ask(c); return square(1).Size(300, 250) }) })
		if expectAll(t, output, `data-kernel="" data-id=""`); strings.Count(output, "<img") != want {
			t.Errorf("there are %d frames, want %d", strings.Count(output, "<img"), want)
		}
	}
	t.Chdir(t.TempDir())
	output, _ := cell(false, func() { Live(func(c *Controls) fig.Figure { return square(c.Slider("side", 1, 2, 1.5)) }) })
	expectAll(t, output, "side = 1.5", "figure-1.png")
}

func TestMistakesInControlsAreNamed(t *testing.T) {
	for want, ask := range map[string]func(c *Controls){
		"runs from 1 to 0":    func(c *Controls) { c.Slider("x", 1, 0, 0.5) },
		"runs from 1 to 1":    func(c *Controls) { c.Slider("x", 1, 1, 1) },
		"starts at NaN":       func(c *Controls) { c.Slider("x", 0, 1, math.NaN()) },
		"to +Inf":             func(c *Controls) { c.Slider("x", 0, math.Inf(1), 0) },
		"has no options":      func(c *Controls) { c.Choice("set") },
		"its own label":       func(c *Controls) { c.Slider("x", 0, 1, 0); c.Choice("x", "a") },
		"needs two functions": func(c *Controls) { c.Play(nil, func(int) {}) },
		"called twice":        func(c *Controls) { c.Play(func() {}, func(int) {}); c.Play(func() {}, func(int) {}) },
		"ask for it before":   func(c *Controls) { c.Play(func() { c.Choice("set", "A") }, func(int) {}) },
		"returned no figure":  func(*Controls) {},
	} {
		output, status := cell(true, func() { Live(func(c *Controls) fig.Figure { ask(c); return nil }) })
		if expectAll(t, output, want); status == 0 {
			t.Errorf("%q did not end the cell", want)
		}
	}
}
