package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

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

func TestLiveControlsUnderABaseURL(t *testing.T) {
	installed := needSetUp(t)
	p := openBrowser(t)
	p.lab = startLab(t, installed.command(t, "lab", t.TempDir(), "--base-url", "/user/ada"))
	const density, trajectory, faulty, busy = 2, 3, 4, 5
	cells := documentedCells(t, "controls.md")
	cells[0] = strings.Replace(cells[0], "sfnn.Config{}", "sfnn.Config{Steps: 500}", 1)
	p.open("controls.ipynb", notebookJSON(append(cells, `nb.Live(func(c *nb.Controls) fig.Figure {
	if c.Choice("set", "plain", "more") == "more" && c.Slider("k", 0, 1, 0.5) == 0.37 {
		nb.Check(errors.New("no <b>0.37</b>"))
	}
	return fig.New("", "", "").Size(200, 100)
})`, `fmt.Println("waiting"); time.Sleep(time.Hour)`)...))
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
	p.lab.request(t, "POST", "api/kernels/"+kernels[0].ID+"/restart", nil)
	p.reveal(in(density, panelPicture))
	p.set(in(density, "input[type=range]"), 0.02)
	p.until(in(density, panelStatus) + ".textContent.includes('Run the cell') && " + caption(density) + " === 'x = 0'")
	p.screenshot("controls-4-after-restart")

	p = openBrowser(t)
	p.do(chromedp.Navigate("file://" + writeFile(t, t.TempDir()+"/controls.html", []byte(exported))))
	first, second := "document.querySelectorAll('.manymodes-panel')[0]", "document.querySelectorAll('.manymodes-panel')[1]"
	p.set(first+".querySelector('input')", 0.02)
	p.until(first + ".querySelector('img').alt.startsWith('x = 0. ')")
	p.clickAt(second+".querySelector('img')", 0.8, 0.25)
	p.until(second + ".querySelector('img').alt.includes('clicked at')")
	p.screenshot("controls-5-exported")
}
