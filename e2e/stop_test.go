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

func TestStoppingAndReloadingInTheBrowser(t *testing.T) {
	installed := needSetUp(t)
	p := openBrowser(t)
	dir := t.TempDir()
	p.lab = startLab(t, installed.command(t, "lab", dir))
	stop := func(n int, picture string) {
		t.Helper()
		start := time.Now()
		p.interrupt()
		p.until(outputOf(n) + ".includes('Interrupted')")
		p.untilIdle()
		if t.Logf("%s: %v", picture, time.Since(start)); time.Since(start) > longestStop {
			t.Error("too slow")
		}
		p.screenshot(picture)
	}

	const plot, long, after, compiling = 4, 5, 6, 7
	p.open("stop.ipynb", notebookJSON(append(firstNotebook,
		"for step, id := 0, gonbui.UniqueId(); ; step++ {\n\tgonbui.UpdateHTML(id, fmt.Sprint(\"step \", step))\n\ttime.Sleep(100 * time.Millisecond)\n}",
		"!touch reached", slowToCompile())...))
	p.menu("Run", "runmenu:run-all")
	p.until(in(plot, ".jp-OutputArea img") + "?.naturalWidth > 300")
	p.until(outputOf(long) + ".includes('step')")
	stop(long, "stop-run-all")
	if exists(dir+"/reached") || strings.Contains(p.until(outputOf(compiling)+" + ' '"), "begun") {
		t.Error("a queued cell ran")
	}

	p.run(compiling)
	p.until(outputOf(compiling) + ".includes('begun')")
	p.do(chromedp.Sleep(time.Second))
	stop(compiling, "stop-compiling")

	p.run(long)
	p.until(outputOf(long) + ".includes('step')")
	p.do(chromedp.KeyEvent("s", chromedp.KeyModifiers(kb.ModifierCtrl)))
	p.until(`!document.querySelector('.lm-TabBar-tab.jp-mod-dirty')`)
	p.until("(window.onbeforeunload = null, addEventListener('beforeunload', e => e.stopImmediatePropagation(), true), true)")
	p.do(chromedp.Reload())
	seen := numberAfter(t, "step ", p.until(outputOf(long)))
	for range 2 { // The first change may be only the last state before the reload.
		seen = numberAfter(t, "step ", p.until(fmt.Sprintf("+%s.match(/\\d+/) > %d && %[1]s", outputOf(long), seen)))
	}
	p.screenshot("stop-reloaded")
	stop(long, "stop-after-reload")

	// The kernel knows of a cell that has been typed, but neither run nor saved.
	for n, code := range map[int]string{1: "typed := 1", after: "typed"} {
		p.edit(n)
		p.do(chromedp.KeyEvent("a", chromedp.KeyModifiers(kb.ModifierCtrl)), chromedp.KeyEvent(code), chromedp.Sleep(time.Second))
	}
	p.run(after)
	p.until(outputOf(after) + ".includes('A cell above declares typed')")
	p.screenshot("stop-undefined")
}
