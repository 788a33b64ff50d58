package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/manymodes/manymodes/internal/env"
)

// pageFaults is JavaScript for what a reader would find wrong. With its file browser closed, JupyterLab
// leaves 590 of 800 pixels for an equation.
const pageFaults = `(() => {
	const all = selector => [...document.querySelectorAll(selector)], root = document.documentElement;
	const shown = image => image.offsetParent, prose = all('article p').filter(p => !p.closest('.cell_output'));
	return ['checked',
		...all('script[src], link[rel=stylesheet], img').map(e => e.src || e.href).filter(url => !/^(file|data):/.test(url)).map(url => 'loads ' + url),
		...all('mjx-merror, [data-mml-node=merror]').map(e => 'has the broken equation ' + e.textContent),
		...all('.math').filter(e => !e.querySelector('svg')).map(e => 'does not draw ' + e.textContent),
		...prose.filter(p => /\$[^$]*\\[a-z]+[^$]*\$/.test(p.innerText)).map(p => 'shows raw TeX in ' + p.innerText),
		...all('mjx-container > svg').filter(e => e.getBoundingClientRect().width > 590).map(e => 'has an equation that is too wide: ' + e.parentNode.textContent),
		...all('article img').filter(i => !i.alt).map(() => 'has a picture without alternative text'),
		...all('article img').filter(shown).filter(i => !i.naturalWidth || i.width < 0.9 * i.naturalWidth).map(i => 'shrinks the picture ' + i.alt),
		...(root.scrollWidth > root.clientWidth ? ['is wider than the window'] : []),
	].join('\n');
})()`

func TestTheSiteIsReadableAt800PixelsWithNoNetwork(t *testing.T) {
	installed, out := needSetUp(t), t.TempDir()
	if !exists(filepath.Join(env.Home(), "site")) && os.Getenv("MANYMODES_REQUIRE_SITE") == "" {
		t.Skip("Sphinx is not installed: run `go run . site --out out/site` once")
	}
	p := openBrowser(t)
	report := func(fault string) { t.Errorf("%.200s", fault) }
	for line := range strings.Lines(finish(t, installed.command(t, "site", "--out", out), 0)) {
		if strings.Contains(line, "WARNING") || strings.Contains(line, "ERROR") {
			report(line)
		}
	}
	notebooks, err := filepath.Glob("../notebooks/*.ipynb")
	must(t, err)
	visit := func(name string) {
		p.do(chromedp.Navigate("file://" + filepath.Join(out, name+".html")))
		p.until(`!document.querySelector('.math') || window.MathJax?.startup?.document?.state() >= 200 || document.querySelector('.math svg')`)
	}
	p.do(chromedp.EmulateViewport(800, 1000))
	for _, file := range append(notebooks, "index") {
		name := strings.TrimSuffix(filepath.Base(file), ".ipynb")
		visit(name)
		for _, fault := range strings.Split(p.until(pageFaults), "\n")[1:] {
			report(name + " " + fault)
		}
		if name != "index" {
			contains(t, readFile(t, out, "index.html"), `href="`+name+`.html"`)
		}
		if *screenshots != "" {
			picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
			must(t, err)
			writeFile(t, filepath.Join(*screenshots, "site-"+name+".png"), picture)
		}
	}

	visit("05-metropolis")
	solution := `document.querySelector('details details pre')`
	p.until("!" + solution + ".checkVisibility()")
	p.clickAt(`document.querySelector('details summary')`, 0.02, 0.5)
	p.until("document.querySelector('details').open && !" + solution + ".checkVisibility()")
	p.clickAt(`document.querySelector('details details summary')`, 0.02, 0.5)
	p.until(solution + ".checkVisibility() && " + solution + ".innerText.includes('math.Exp(current-proposed)')")
	p.screenshot("site-solution")

	p.clickAt(`document.querySelector('.manymodes-slider button')`, 0.5, 0.5)
	p.until(visibleFrames + " !== 'steps = 1000'")
	p.until(visibleFrames + " === 'steps = 1000' && document.querySelector('.manymodes-slider button').innerText === 'Play'")
	p.set(`document.querySelector('.manymodes-controls input')`, 1.5)
	p.until(`document.querySelector('` + panelPicture + `').alt.startsWith('log₁₀ ε = 1.5.')`)

	p.do(chromedp.EmulateViewport(500, 1000))
	p.until(`(([a, b]) => b.offsetTop > a.offsetTop && b.width === b.naturalWidth)(document.querySelectorAll('.cell_output img'))`)
}

func TestTheSiteLeavesOtherFilesAlone(t *testing.T) {
	installed, out := needSetUp(t), t.TempDir()
	writeFile(t, filepath.Join(out, "index.html"), []byte("mine"))
	contains(t, finish(t, installed.command(t, "site", "--out", out), 1), "choose another folder")
	contains(t, readFile(t, out, "index.html"), "mine")
}
