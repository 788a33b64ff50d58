package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

var (
	screenshots = flag.String("screenshots", "", "folder for the browser test's screenshots")
	labAddress  = flag.String("lab", "", "address, with its ?token=, of a running lab or hub server for the browser test")
)

// A page is JupyterLab in Chromium.
type page struct {
	t   *testing.T
	ctx context.Context
	lab server
}

func openBrowser(t *testing.T) *page {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WindowSize(1200, 1000), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium's sandbox refuses root.
	}
	for _, name := range []string{os.Getenv("MANYMODES_BROWSER"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), append(options, chromedp.ExecPath(path))...)
			ctx, closeTab := chromedp.NewContext(ctx)
			ctx, cancel := context.WithTimeout(ctx, 8*time.Minute)
			t.Cleanup(func() { cancel(); closeTab(); stopBrowser() })
			return &page{t: t, ctx: ctx}
		}
	}
	if os.Getenv("MANYMODES_REQUIRE_BROWSER") != "" {
		t.Fatal("Chromium is required, and is not installed")
	}
	t.Skip("Chromium is not installed")
	return nil
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	must(p.t, chromedp.Do(p.ctx, steps...))
}

// until waits for a JavaScript expression to be truthy, and returns it as text.
func (p *page) until(expression string) string {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Poll[string]("(v => v && String(v))(("+expression+"))",
		chromedp.WithPollingInterval(100*time.Millisecond), chromedp.WithPollingTimeout(2*time.Minute)))
	if err != nil {
		p.screenshot("failure")
		text, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		p.t.Fatalf("waiting for %s: %v\n%s", expression, err, text)
	}
	return value
}

func (p *page) screenshot(name string) {
	if *screenshots != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		must(p.t, err)
		writeFile(p.t, filepath.Join(*screenshots, name+".png"), picture)
	}
}

// open uploads a notebook, which Jupyter therefore does not trust, and shows it.
func (p *page) open(name string, notebook []byte) {
	p.lab.request(p.t, "PUT", "api/contents/"+name, map[string]any{"type": "notebook", "content": json.RawMessage(notebook)})
	workspace := fmt.Sprint("test", time.Now().UnixNano())
	p.do(chromedp.Navigate(p.lab.base + "lab/workspaces/" + workspace + "/tree/" + name + "?token=" + p.lab.token))
	p.awaitKernel()
}

// isConnected is JavaScript that asks the server whether a page has connected to the open notebook's kernel.
const isConnected = `(() => {
	const {baseUrl, token} = JSON.parse(document.getElementById('jupyter-config-data').textContent), request = new XMLHttpRequest();
	request.open('GET', baseUrl + 'api/sessions', false);
	request.setRequestHeader('Authorization', 'token ' + token);
	request.send();
	const name = document.querySelector('.lm-DockPanel-tabBar .lm-mod-current .lm-TabBar-tabLabel').textContent;
	return JSON.parse(request.response).some(session => session.name === name && session.kernel.connections > 0);
})()`

// awaitKernel does not go by the toolbar alone. That names the kernel before there is one, and its indicator, which
// is drawn apart, says idle while there is none. JupyterLab drops a cell that is run then, in silence.
func (p *page) awaitKernel() {
	p.t.Helper()
	p.until(`document.querySelector('.jp-Toolbar-kernelName')?.textContent === 'Go (manymodes)' &&` +
		` document.querySelector('.jp-Notebook-ExecutionIndicator[data-status=idle]') && !document.querySelector('#jupyterlab-splash') && ` + isConnected)
}

func cell(n int) string { return fmt.Sprintf(`.jp-Cell[data-windowed-list-index="%d"]`, n) }

// in is JavaScript for an element inside a cell.
func in(n int, selector string) string {
	return fmt.Sprintf("document.querySelector('%s %s')", cell(n), selector)
}

func (p *page) edit(n int) {
	p.t.Helper()
	p.until(in(n, ".cm-content"))
	// JupyterLab renders the cells above when it has time, so this one may move between the aim and the click.
	waitFor(p.t, "the cursor to be in the cell", func() bool {
		p.clickAt(in(n, ".cm-line"), 0.02, 0.5) // The middle of a long cell may be out of sight.
		return p.until(fmt.Sprintf(`String(document.activeElement === document.querySelector('%s.jp-mod-active .cm-content'))`, cell(n))) == "true"
	})
}

func (p *page) run(n int) {
	p.t.Helper()
	p.edit(n)
	p.do(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(kb.ModifierCtrl)))
}

// finished waits for a cell's prompt to show count, and returns the cell's output.
func (p *page) finished(n, count int) string {
	p.t.Helper()
	return p.until(fmt.Sprintf(`%s.textContent.includes('[%d]') && ' ' + %s.innerText`, in(n, ".jp-InputPrompt"), count, in(n, ".jp-OutputArea")))
}

func (p *page) interrupt() {
	p.do(chromedp.Click(chromedp.CSS(`[data-command="notebook:interrupt-kernel"]`)))
}

// upload sends a file through the file browser's button, whose dialogue a headless browser lacks.
func (p *page) upload(path string) {
	p.t.Helper()
	p.until(`HTMLInputElement.prototype.click = function() { this.id = 'chooser'; document.body.append(this) }, true`)
	p.do(chromedp.Click(chromedp.CSS(`[data-jp-item-name="uploader"]`)), chromedp.SetUploadFiles(chromedp.CSS("#chooser"), []string{path}))
}

func (p *page) reveal(element string) {
	p.t.Helper()
	p.until(element + ".scrollIntoView({block: 'center'}), true")
	p.do(chromedp.Sleep(300 * time.Millisecond))
}

// pointAt brings an element into view, and returns the place at shares of its width and height.
func (p *page) pointAt(element string, across, down float64) (x, y float64) {
	p.t.Helper()
	p.reveal(element)
	var box struct{ Left, Top, Width, Height float64 }
	must(p.t, json.Unmarshal([]byte(p.until("JSON.stringify("+element+".getBoundingClientRect())")), &box))
	return box.Left + across*box.Width, box.Top + down*box.Height
}

func (p *page) clickAt(element string, across, down float64) {
	p.t.Helper()
	p.do(chromedp.MouseClickXY(p.pointAt(element, across, down)))
}

func (p *page) dragOver(element string, fromAcross, fromDown, toAcross, toDown float64) {
	p.t.Helper()
	fromX, fromY := p.pointAt(element, fromAcross, fromDown)
	toX, toY := p.pointAt(element, toAcross, toDown)
	p.do(chromedp.DragAndDropXY(fromX, fromY, toX, toY, 16))
}

// drag pulls a slider's knob from the middle to the right end, with the mouse.
func (p *page) drag(slider string) {
	p.t.Helper()
	p.dragOver(slider, 0.5, 0.5, 0.995, 0.5)
}

// visibleFrames is JavaScript for the captions of the slider's frames that show a picture.
const visibleFrames = `[...document.querySelectorAll('.manymodes-frame')]` +
	`.filter(f => f.offsetHeight > 100 && f.querySelector('img').naturalWidth > 0).map(f => f.innerText.trim()).join()`

func numberAfter(t *testing.T, prefix, text string) int {
	t.Helper()
	match := regexp.MustCompile(prefix + `(\d+)`).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no number after %q in %q", prefix, text)
	}
	n, _ := strconv.Atoi(match[1])
	return n
}

func TestInTheBrowser(t *testing.T) {
	installed := needSetUp(t)
	p := openBrowser(t)
	if *labAddress != "" {
		p.lab = serverAt(t, *labAddress)
	} else {
		p.lab = startLab(t, installed.command(t, "lab", t.TempDir()))
	}
	const figure, slider, training, completion = 1, 2, 3, 4
	name := fmt.Sprint("test-", time.Now().Unix(), ".ipynb")
	p.open(name, notebookJSON(
		"%%\nd := data.SetA.Draw(300, 1)\nnb.Show(fig.New(d.Name, \"x\", \"y\").Points(\"\", fig.Col(d.X, 0), fig.Col(d.Y, 0)).Size(400, 220))",
		"%%\nx := fig.Span(0, 1, 50)\nnb.Slider(\"power\", []float64{1, 2, 3}, func(k float64) fig.Figure {\n\ty := make([]float64, len(x))\n"+
			"\tfor i := range x { y[i] = math.Pow(x[i], k) }\n\treturn fig.New(\"\", \"x\", \"y\").Line(\"\", x, y).Size(400, 220)\n})",
		fmt.Sprintf("%%%%\nnb.Fit(sfnn.Fit, sfnn.Config{Steps: 60000, Stopping: learn.AllSteps, Seed: %d}, data.SetA.Draw(300, 1))", time.Now().Unix()),
		"%%\nsfnn.Lo"))

	p.run(figure)
	p.finished(figure, 1)
	p.until(in(figure, ".jp-OutputArea img") + "?.naturalWidth > 300")

	p.run(slider)
	p.finished(slider, 2)
	p.until(visibleFrames + " === 'power = 2'")
	p.drag(in(slider, "input[type=range]"))
	p.until(visibleFrames + " === 'power = 3'")
	p.screenshot("1-figure-and-slider")

	status := in(training, ".manymodes-live") + "?.innerText"
	p.run(training)
	p.until(in(training, `img[alt="learning curve"]`) + "?.naturalWidth > 0")
	seen := numberAfter(t, ": ", p.until(fmt.Sprintf("%s !== %q && %[1]s", status, p.until(status))))
	p.reveal(in(training, ".jp-OutputArea"))
	p.screenshot("2-live-curve")
	p.interrupt()
	contains(t, p.finished(training, 3), "again")
	p.screenshot("3-interrupted")

	p.run(training)
	resumed := p.until(fmt.Sprintf("/resum.* step \\d+/i.test(%s) && %[1]s", in(training, ".jp-OutputArea")+".innerText"))
	if step := numberAfter(t, "step ", resumed); step < seen {
		t.Errorf("it was at step %d when interrupted, but resumed at %d", seen, step)
	}
	p.until(in(training, `img[alt="learning curve"]`) + "?.naturalWidth > 0")
	p.screenshot("4-resumed")
	p.interrupt()
	p.finished(training, 4)

	// The kernel may still be loading its packages at the first try.
	waitFor(t, "completion", func() bool {
		p.edit(completion)
		p.do(chromedp.KeyEvent(kb.End, chromedp.KeyModifiers(kb.ModifierCtrl)), chromedp.KeyEvent(kb.Tab), chromedp.Sleep(2*time.Second))
		return p.until(`String(/Load/.test(document.querySelector('.jp-Completer')?.innerText + `+in(completion, ".cm-content")+`.innerText))`) == "true"
	})
	p.screenshot("5-completion")

	// A saved notebook from elsewhere still shows one frame of its slider.
	p.do(chromedp.KeyEvent(kb.Escape), chromedp.KeyEvent("s", chromedp.KeyModifiers(kb.ModifierCtrl)))
	var saved string
	waitFor(t, "the notebook to be saved", func() bool {
		saved = p.lab.request(t, "GET", "files/"+name, nil)
		return strings.Contains(saved, "manymodes-frame")
	})
	lab := p.lab
	p = openBrowser(t) // Leaving the first page would ask for confirmation.
	p.lab = lab
	p.open("untrusted-"+name, []byte(strings.Replace(saved, "A test", "A stranger's test", 1)))
	p.until(visibleFrames + " === 'power = 2' && !document.querySelector('.manymodes-slider [oninput]')")
	p.screenshot("6-untrusted")
}
