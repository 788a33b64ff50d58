package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// documentedCells returns the Go examples of a page of the docs.
func documentedCells(t *testing.T, name string) (cells []string) {
	for _, match := range regexp.MustCompile("(?s)```go\n(.*?)\n```").FindAllStringSubmatch(readFile(t, "..", "docs", name), -1) {
		cells = append(cells, match[1])
	}
	return cells
}

const (
	panelPicture = ".manymodes-picture img"
	panelStatus  = ".manymodes-status"
)

// set gives a control a value, as a user's move would.
func (p *page) set(control string, value any) {
	p.t.Helper()
	p.until(fmt.Sprintf("%s.value = %v, %[1]s.dispatchEvent(new Event('input', {bubbles: true}))", control, value))
}

// redrawTime moves a cell's slider eleven times, and returns the median of the milliseconds until
// the new picture is decoded.
func (p *page) redrawTime(n int) float64 {
	p.t.Helper()
	p.until(fmt.Sprintf(`(async (slider, picture, times) => {
		window.redrawTimes = null;
		for (let i = 1; i <= 11; i++) {
			const start = performance.now(), loaded = new Promise(done => picture.addEventListener('load', done, {once: true}));
			slider.value = slider.max * i / 13;
			slider.dispatchEvent(new Event('input', {bubbles: true}));
			await loaded;
			times.push(performance.now() - start);
		}
		window.redrawTimes = JSON.stringify(times);
	})(%s, %s, []), true`, in(n, "input[type=range]"), in(n, panelPicture)))
	var times []float64
	must(p.t, json.Unmarshal([]byte(p.until("window.redrawTimes")), &times))
	slices.Sort(times)
	return times[len(times)/2]
}

func button(n int, name string) string { return in(n, "[data-button="+name+"]") }

// press tries again if JupyterLab has scrolled between the aim and the click.
func (p *page) press(n int, name string) {
	p.t.Helper()
	p.until(fmt.Sprintf("window.pressed = false, %s.addEventListener('click', () => window.pressed = true, {once: true}), true", button(n, name)))
	waitFor(p.t, "a press of "+name, func() bool {
		p.clickAt(button(n, name), 0.5, 0.5)
		return p.until("String(pressed)") == "true"
	})
}

// stepsOf is JavaScript for the steps that a cell's running figure has taken.
func stepsOf(n int) string { return "+" + in(n, ".manymodes-steps") + ".textContent.slice(5)" }

// settledSteps requires a running figure to come to a stop, and returns its steps.
func (p *page) settledSteps(n int) (steps string) {
	p.t.Helper()
	waitFor(p.t, "the figure to stop", func() bool {
		steps = p.until("String(" + stepsOf(n) + ")")
		p.do(chromedp.Sleep(700 * time.Millisecond))
		return p.until("String("+stepsOf(n)+")") == steps
	})
	return steps
}

// tryRunningFigure works the walkers of docs/controls.md, and leaves them paused at their start.
func (p *page) tryRunningFigure(n int) {
	says := func(text string) string { return fmt.Sprintf("%s.alt.includes(%q)", in(n, panelPicture), text) }
	p.press(n, "step")
	p.until(stepsOf(n) + " === 1")
	p.press(n, "play")
	p.until(stepsOf(n) + " > 5")
	for _, across := range []float64{0.3, 0.5, 0.8} {
		p.clickAt(in(n, panelPicture), across, 0.25)
	}
	p.set(in(n, "input[type=range]"), 0.037)
	p.until(says("noise = 0.037, 3 points clicked"))
	p.press(n, "undo")
	p.until(says(" 2 points clicked"))
	p.screenshot("controls-running")
	p.dragOver(in(n, panelPicture), 0.25, 0.6, 0.9, 0.6) // The mouse stops 16 times.
	p.until(says("19 points clicked"))

	p.reveal(in(0, ".jp-InputArea"))
	unseen := p.settledSteps(n)
	p.reveal(in(n, panelPicture))
	p.until(stepsOf(n) + " > 2 + " + unseen)
	p.until(`Object.defineProperty(document, 'hidden', {value: true, configurable: true}), document.dispatchEvent(new Event('visibilitychange'))`)
	unseen = p.settledSteps(n)
	p.until(`delete document.hidden, document.dispatchEvent(new Event('visibilitychange'))`)
	p.until(stepsOf(n) + " > 2 + " + unseen)

	p.press(n, "play")
	p.settledSteps(n)
	p.press(n, "play")
	p.until(`window.trueNow = Date.now, Date.now = () => trueNow() + 11 * 60000, true`)
	p.until(in(n, panelStatus) + ".textContent.includes('ten minutes') && " + button(n, "play") + ".textContent === 'Play'")
	p.until(`Date.now = trueNow, true`)
	p.press(n, "reset")
	p.until(says("19 points clicked, step 0"))
}

func TestLiveControlsUnderABaseURL(t *testing.T) {
	installed := needSetUp(t)
	p := openBrowser(t)
	p.lab = startLab(t, installed.command(t, "lab", t.TempDir(), "--base-url", "/user/ada"))
	const density, trajectory, running, faulty, busy = 2, 3, 4, 5, 6
	cells := documentedCells(t, "controls.md")
	cells[0] = strings.Replace(cells[0], "sfnn.Config{}", "sfnn.Config{Steps: 500}", 1)
	p.open("controls.ipynb", notebookJSON(append(cells, `nb.Live(func(c *nb.Controls) fig.Figure {
	if c.Choice("set", "plain", "more") == "more" && c.Slider("k", 0, 1, 0.5) == 0.37 {
		nb.Check(errors.New("no <b>0.37</b>"))
	}
	return fig.New("", "", "").Size(200, 100)
})
time.Sleep(time.Second) // The page asks for this figure before its cell has ended.`, `fmt.Println("waiting"); time.Sleep(time.Hour)`)...))
	for n := 1; n <= faulty; n++ {
		p.run(n)
		p.finished(n, n)
	}
	caption := func(n int) string { return in(n, panelPicture) + ".alt.split('. ')[0]" }
	p.until(`document.querySelector('.jp-Notebook-ExecutionIndicator[data-status=idle]')`)

	p.clickAt(in(trajectory, panelPicture), 0.8, 0.25)
	var x, y float64
	if _, err := fmt.Sscanf(p.until("/clicked/.test("+caption(trajectory)+") && "+caption(trajectory)), "push = 1, clicked at (%g, %g)", &x, &y); err != nil ||
		math.Abs(x-1.8) > 0.3 || math.Abs(y-1.3) > 0.3 {
		t.Errorf("the click came at %v, %v (%v)", x, y, err)
	}
	t.Logf("a trajectory redraws in %.0f ms", p.redrawTime(trajectory))
	p.screenshot("controls-1-click")

	p.drag(in(density, "input[type=range]"))
	p.until(caption(density) + " === 'x = 1'")
	t.Logf("a density redraws in %.0f ms", p.redrawTime(density))

	p.tryRunningFigure(running)

	// No frame was drawn in advance at 0.37, so only the function itself can answer.
	p.reveal(in(faulty, "select"))
	p.set(in(faulty, "select"), 1)
	p.until(in(faulty, "input[type=range]"))
	p.set(in(faulty, "input[type=range]"), 0.37)
	p.until(in(faulty, panelStatus) + ".textContent.includes('no <b>0.37</b>')")
	p.screenshot("controls-2-error")
	p.set(in(faulty, "input[type=range]"), 0.38)
	p.until(caption(faulty) + " === 'set = more, k = 0.38' && !" + in(faulty, panelStatus) + ".textContent")

	p.run(busy)
	p.until(in(busy, ".jp-OutputArea") + "?.innerText.includes('waiting')")
	p.reveal(in(density, panelPicture))
	p.set(in(density, "input[type=range]"), 0.37)
	p.until(caption(density) + " === 'x = 0.37'")
	p.screenshot("controls-3-while-busy")
	p.interrupt()
	p.finished(busy, busy)

	p.do(chromedp.KeyEvent("s", chromedp.KeyModifiers(kb.ModifierCtrl)))
	waitFor(t, "the notebook to be saved", func() bool {
		return strings.Contains(p.lab.request(t, "GET", "files/controls.ipynb", nil), "manymodes-preset")
	})
	exported := p.lab.request(t, "GET", "nbconvert/html/controls.ipynb", nil)

	var kernels []struct{ ID string }
	must(t, json.Unmarshal([]byte(p.lab.request(t, "GET", "api/kernels", nil)), &kernels))
	p.press(running, "play")
	p.until(stepsOf(running) + " > 3")
	p.lab.request(t, "POST", "api/kernels/"+kernels[0].ID+"/restart", nil)
	advised := func(n int) string { return in(n, panelStatus) + ".textContent.includes('Run All Above')" }
	p.until(advised(running) + " && " + button(running, "play") + ".textContent === 'Play'")
	p.screenshot("controls-4-after-restart")
	p.reveal(in(density, panelPicture))
	p.until(advised(density)) // before any move
	p.set(in(density, "input[type=range]"), 0.02)
	p.until(caption(density) + " === 'x = 0'")

	p = openBrowser(t)
	p.do(chromedp.Navigate("file://" + writeFile(t, t.TempDir()+"/controls.html", []byte(exported))))
	first, second := "document.querySelectorAll('.manymodes-figure')[0]", "document.querySelectorAll('.manymodes-figure')[1]"
	p.set(first+".querySelector('input')", 0.02)
	p.until(first + ".querySelector('img').alt.startsWith('x = 0. ')")
	p.clickAt(second+".querySelector('img')", 0.8, 0.25)
	p.until(second + ".querySelector('img').alt.includes('clicked at')")
	third := "document.querySelectorAll('.manymodes-figure')[2]"
	p.clickAt(third+".querySelector('[data-button=play]')", 0.5, 0.5)
	p.until(third + ".querySelector('img').alt.includes('step 1. ')")
	p.until(third + ".querySelector('img').alt.includes('step 2. ') && " + third + ".innerText.includes('drawn in advance')")
	p.screenshot("controls-5-exported")
}
