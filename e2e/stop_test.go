package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// menu chooses a command from one of JupyterLab's menus.
func (p *page) menu(title, command string) {
	p.t.Helper()
	p.until(fmt.Sprintf(`[...document.querySelectorAll('.lm-MenuBar-itemLabel')].find(label => label.textContent === %q).id = 'menu'`, title))
	p.do(chromedp.Click(chromedp.CSS("#menu")))
	p.until(`document.querySelector('.lm-Menu') !== null`)
	waitFor(p.t, command, func() bool {
		p.do(chromedp.KeyEvent(kb.ArrowDown))
		return p.until(`String(document.querySelector('.lm-Menu .lm-mod-active')?.dataset.command)`) == command
	})
	p.do(chromedp.KeyEvent(kb.Enter))
}

func (p *page) untilIdle() {
	p.t.Helper()
	p.until(`![...document.querySelectorAll('.jp-InputPrompt')].some(prompt => prompt.textContent.includes('*'))`)
}

func outputOf(n int) string { return in(n, ".jp-OutputArea") + "?.innerText" }

// stop presses ■, and waits for a cell to say that it has stopped.
func (p *page) stop(n int, picture string) {
	p.t.Helper()
	start := time.Now()
	p.interrupt()
	p.until(outputOf(n) + ".includes('Interrupted')")
	p.untilIdle()
	if p.t.Logf("%s: %v", picture, time.Since(start)); time.Since(start) > longestStop {
		p.t.Error("too slow")
	}
	p.screenshot(picture)
}

const endless = `for step, id := 0, gonbui.UniqueId(); ; step++ {
	gonbui.UpdateHTML(id, fmt.Sprint("step ", step))
	time.Sleep(100 * time.Millisecond)
}`

func TestStoppingInTheBrowser(t *testing.T) {
	installed := needSetUp(t)
	p, dir := openBrowser(t), t.TempDir()
	p.lab = startLab(t, installed.command(t, "lab", dir))
	const plot, long, compiling, asking, flood = 4, 5, 7, 8, 9
	p.open("stop.ipynb", notebookJSON(append(firstNotebook, endless, "!touch reached", slowToCompile(),
		"var n int\nfmt.Print(\"How many? \")\nfmt.Scan(&n)\nn * n", "for i := 0; ; i++ { fmt.Println(i) }")...))
	p.menu("Run", "runmenu:run-all")
	for n := range plot {
		p.finished(n+1, n+1)
	}
	p.until(in(plot, ".jp-OutputArea img") + "?.naturalWidth > 300")
	p.until(outputOf(long) + ".includes('step')")
	p.stop(long, "stop-run-all")
	if exists(dir+"/reached") || strings.Contains(p.until(outputOf(compiling)+" + ' '"), "begun") {
		t.Error("a queued cell ran")
	}

	p.run(compiling)
	p.until(outputOf(compiling) + ".includes('begun')")
	p.do(chromedp.Sleep(time.Second))
	p.stop(compiling, "stop-compiling")

	p.run(asking)
	p.until("document.activeElement === " + in(asking, ".jp-Stdin-input"))
	p.screenshot("asking")
	p.do(chromedp.KeyEvent("12" + kb.Enter))
	p.until(outputOf(asking) + ".includes('144')")

	p.run(flood)
	p.until(in(flood, ".jp-OutputArea") + ".textContent.includes('are left out')")
	p.stop(flood, "stop-flood")
}

func TestReloadingInTheBrowser(t *testing.T) {
	installed := needSetUp(t)
	p := openBrowser(t)
	p.lab = startLab(t, installed.command(t, "lab", t.TempDir()))
	const above, below, long = 1, 2, 3
	p.open("reload.ipynb", notebookJSON("", "", endless))
	p.run(long)
	p.until(outputOf(long) + ".includes('step')")
	// Nothing has been saved, so the page would ask before it is left.
	address := p.until(`Object.defineProperty(BeforeUnloadEvent.prototype, 'returnValue', {set() {}}), Event.prototype.preventDefault = () => {}, location.href`)
	p.do(chromedp.Navigate(address))
	seen := numberAfter(t, "step ", p.until(outputOf(long)))
	for range 2 {
		seen = numberAfter(t, "step ", p.until(fmt.Sprintf("+%s.match(/\\d+/) > %d && %[1]s", outputOf(long), seen)))
	}
	p.screenshot("reloaded")
	p.stop(long, "stop-after-reload")

	// The kernel knows of a cell that has been typed, but neither run nor saved.
	for n, code := range map[int]string{above: "typed := 1", below: "typed"} {
		p.edit(n)
		p.do(chromedp.KeyEvent(code), chromedp.Sleep(time.Second))
	}
	waitFor(t, "the advice", func() bool {
		p.run(below)
		return strings.Contains(p.until(outputOf(below)), "A cell above declares typed")
	})
	p.screenshot("undefined")
}
