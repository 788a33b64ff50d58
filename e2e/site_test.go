package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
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
	const width = e => [...e.querySelectorAll('mjx-container > svg')].reduce((sum, piece) => sum + piece.getBoundingClientRect().width, 0) +
		32 * Math.max(e.querySelectorAll('.clause').length - 1, 0);
	return ['checked',
		...all('script[src], link[rel=stylesheet], img').map(e => e.src || e.href).filter(url => !/^(file|data):/.test(url)).map(url => 'loads ' + url),
		...all('mjx-merror, [data-mml-node=merror]').map(e => 'has the broken equation ' + e.textContent),
		...all('.math').filter(e => !e.querySelector('svg')).map(e => 'does not draw ' + e.textContent),
		...prose.filter(p => /\$[^$]*\\[a-z]+[^$]*\$/.test(p.innerText)).map(p => 'shows raw TeX in ' + p.innerText),
		...all('p.equation, div.math').filter(e => width(e) > 590).map(e => 'has an equation that is too wide: ' + e.textContent),
		...all('article img').filter(i => !i.alt).map(() => 'has a picture without alternative text'),
		...all('article img').filter(shown).filter(i => !i.naturalWidth || i.width < 0.9 * i.naturalWidth).map(i => 'shrinks the picture ' + i.alt),
		...(root.scrollWidth > root.clientWidth ? ['is wider than the window'] : []),
	].join('\n');
})()`

// phoneFaults is pageFaults for a phone, where pictures shrink, and code and tables scroll.
const phoneFaults = `(() => {
	const root = document.documentElement, formulas = [...document.querySelectorAll('mjx-container > svg')].filter(e => e.checkVisibility());
	const box = e => e.getBoundingClientRect(), text = e => e.parentNode.textContent;
	return ['checked',
		...formulas.filter(e => !e.closest('table') && (box(e).left < 0 || box(e).right > root.clientWidth)).map(e => 'cuts off the equation ' + text(e)),
		...formulas.filter(e => box(e).width < 0.7 * e.width.baseVal.value).map(e => 'shrinks the equation ' + text(e)),
		...(root.scrollWidth > root.clientWidth ? ['is wider than a phone'] : []),
	].join('\n');
})()`

func TestTheSiteIsReadableAt800PixelsAndOnAPhoneWithNoNetwork(t *testing.T) {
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
	check := func(name string, width int64, faults string) {
		p.do(chromedp.EmulateViewport(width, 1000))
		for _, fault := range strings.Split(p.until(faults), "\n")[1:] {
			report(name + " " + fault)
		}
		if *screenshots != "" {
			picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
			must(t, err)
			writeFile(t, filepath.Join(*screenshots, fmt.Sprintf("site-%s-%d.png", name, width)), picture)
		}
	}
	for _, file := range append(notebooks, "index") {
		name := strings.TrimSuffix(filepath.Base(file), ".ipynb")
		visit(name)
		check(name, 360, phoneFaults)
		check(name, 800, pageFaults)
		if name != "index" {
			contains(t, readFile(t, out, "index.html"), `href="`+name+`.html"`)
		}
	}

	// A browser lets the search fetch its summaries only from a server.
	server := httptest.NewServer(http.FileServer(http.Dir(out)))
	defer server.Close()
	p.do(chromedp.Navigate(server.URL + "/search.html?q=posterior"))
	p.until(`document.querySelector('p.context .math svg') && !document.querySelector('p.context .math:empty') &&
		document.querySelector('.search-summary').innerText.includes(' ' + document.querySelectorAll('p.context').length + ' ')`)
	if results := p.until(`document.querySelector('ul.search').innerText`); regexp.MustCompile(`\\[(\[]|\\(mid|frac|sum)`).MatchString(results) {
		t.Errorf("the search shows TeX:\n%s", results)
	}
	check("search", 360, phoneFaults)
	p.do(chromedp.EmulateViewport(800, 1000))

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
