package e2e

import (
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

var playground = flag.Bool("playground", false, "play the playground and the robot arm in the browser, and time them")

// runCourseNotebook opens a notebook of the course in a narrow window, runs it all from the menu, and
// returns its cells that have live figures.
func (p *page) runCourseNotebook(name string) (live []int) {
	p.do(chromedp.EmulateViewport(800, 900))
	content := readFile(p.t, "..", "notebooks", name)
	p.open(name, []byte(content))
	p.clickAt(`document.querySelector('.jp-SideBar.jp-mod-left .lm-mod-current')`, 0.5, 0.5) // closes the file browser
	p.clickAt(`[...document.querySelectorAll('.lm-MenuBar-item')].find(item => item.innerText === 'Run')`, 0.5, 0.5)
	x, y := p.pointAt(`document.querySelector('.lm-Menu [data-command="runmenu:run-all"]')`, 0.5, 0.5)
	p.do(chromedp.MouseEvent("mouseMoved", x, y), chromedp.MouseClickXY(x, y))
	p.until(`document.querySelector('.jp-Notebook-ExecutionIndicator[data-status=busy]')`)
	for n, source := range strings.Split(content, `"cell_type":`)[1:] {
		if strings.HasPrefix(source, ` "code"`) {
			p.until(`/\d/.test(` + in(n, ".jp-InputPrompt") + "?.textContent ?? '')")
		}
		if strings.Contains(source, "nb.Live(") {
			live = append(live, n)
		}
	}
	p.until(in(live[len(live)-1], ".manymodes-figure") + "?.dataset.kernel && document.querySelector('.jp-Notebook-ExecutionIndicator[data-status=idle]')")
	return live
}

// framesPerSecond counts the pictures that a cell's figure loads in five seconds.
func (p *page) framesPerSecond(n int) float64 {
	p.until(fmt.Sprintf(`(window.rate = null, (picture, count, counted = () => count++) => {
		picture.addEventListener('load', counted);
		setTimeout(() => { picture.removeEventListener('load', counted); window.rate = String(count / 5) }, 5000);
	})(%s, 0), true`, in(n, panelPicture)))
	rate, err := strconv.ParseFloat(p.until("window.rate"), 64)
	must(p.t, err)
	return rate
}

func openCourse(t *testing.T) *page {
	if !*playground {
		t.Skip("needs a quiet machine: pass -playground")
	}
	installed, p := needSetUp(t), openBrowser(t)
	p.lab = startLab(t, installed.command(t, "lab", t.TempDir()))
	return p
}

func TestThePlaygroundRunsAtTenFramesASecond(t *testing.T) {
	p := openCourse(t)
	for i, n := range p.runCourseNotebook("playground.ipynb") {
		model := []string{"SFNN", "DEM"}[i]
		p.press(n, "play")
		p.until(stepsOf(n) + " > 3")
		p.reveal(in(n, ".manymodes-figure"))
		rate := p.framesPerSecond(n)
		if t.Logf("the %s plays at %.1f frames a second", model, rate); rate < 10 {
			t.Error("that is too slow")
		}
		p.screenshot("playground-" + model + "-1")
		for _, across := range []float64{0.22, 0.26, 0.3, 0.34} {
			p.clickAt(in(n, panelPicture), across, 0.16)
		}
		p.until(in(n, panelPicture) + ".alt.includes('4 points clicked')")
		p.do(chromedp.Sleep(3 * time.Second))
		p.screenshot("playground-" + model + "-2")

		p.press(n, "clear")
		p.set(in(n, "select"), 3) // no points
		p.dragOver(in(n, panelPicture), 0.25, 0.25, 0.9, 0.7)
		p.dragOver(in(n, panelPicture), 0.25, 0.7, 0.9, 0.25)
		p.until("parseInt(/\\d+ points clicked/.exec(" + in(n, panelPicture) + ".alt)) > 10")
		p.do(chromedp.Sleep(4 * time.Second))
		p.screenshot("playground-" + model + "-3")
		p.press(n, "play")
	}
}

func TestTheRobotArmFollowsAClick(t *testing.T) {
	p := openCourse(t)
	n := p.runCourseNotebook("11-robot-arm.ipynb")[0]
	p.clickAt(in(n, panelPicture), 0.7, 0.3)
	p.until(in(n, panelPicture) + ".alt.includes('clicked at')")
	p.until(in(n, panelPicture+":last-child") + ".alt.startsWith('The SFNN misses by 0.0') && /Regression misses by 0\\.[2-9]/.test(" + in(n, panelPicture) + ".alt)")
	p.screenshot("robot-arm")
}
