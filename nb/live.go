package nb

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/janpfeifer/gonb/gonbui"
	"github.com/janpfeifer/gonb/gonbui/protocol"

	kernel "github.com/manymodes/manymodes/internal/cell"
	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/fig"
)

// JupyterLab drops output that comes too fast, and drawing a curve takes time from the training.
const (
	refreshEvery  = 300 * time.Millisecond
	redrawEvery   = time.Second
	unwatchedPace = 10 * time.Second // in a terminal or a headless run
)

// timedEnough is how long the steps are timed before the time left is told.
const timedEnough = time.Second

// live is a cell's one display of long work: the current task, the time left and its curve.
type live struct {
	sync.Mutex
	id       string
	notes    []string
	finished int // tasks before the current one

	task         string
	first, last  int // steps done when the task began, and now
	began        time.Time
	warm         int // steps done at the first report of progress, by when all is compiled
	warmed       time.Time
	shown, drawn time.Time
	picture      []byte
}

var cellDisplay = &live{id: gonbui.UniqueId()}

func init() { kernel.Reset = func() { *cellDisplay = live{id: cellDisplay.id} } }

func note(text string) { cellDisplay.addNote(text) }

func (l *live) addNote(text string) {
	l.Lock()
	defer l.Unlock()
	if !slices.Contains(l.notes, text) {
		l.notes = append(l.notes, text)
		showText(text, bundle{})
	}
}

func (l *live) update(p learn.Progress) {
	if p.Note != "" {
		l.addNote(p.Note)
	}
	l.Lock()
	defer l.Unlock()
	if p.Task != l.task || p.Done < l.last {
		if l.task != "" {
			l.finished++
		}
		l.task, l.first, l.warm, l.began, l.picture = p.Task, p.Done, p.Done, time.Now(), nil
	}
	if l.warm == l.first {
		l.warm, l.warmed = p.Done, time.Now()
	}
	l.last = p.Done
	done, pace := p.Done >= p.Total, refreshEvery
	if send == nil || os.Getenv(env.ResultsVar) != "" {
		pace = unwatchedPace
	}
	if !done && time.Since(l.shown) < pace {
		return
	}
	l.shown = time.Now()
	status := l.status(p)
	if send == nil {
		say(os.Stderr, status)
		return
	}
	if len(p.Curves) > 0 && len(p.Curves[0].Steps) > 1 && (done || time.Since(l.drawn) > redrawEvery) {
		l.picture, _ = fig.PNG(curvePlot(p)) // A curve that cannot be drawn must not stop the work.
		l.drawn = time.Now()
	}
	page := fmt.Sprintf(`<div class="manymodes-live"><progress value="%d" max="%d"></progress> %s</div>`, p.Done, max(p.Total, 1), escapeHTML(status))
	if l.picture != nil {
		page += imageTag(l.picture, "learning curve", "")
	}
	send(l.id, bundle{protocol.MIMETextHTML: page, protocol.MIMETextPlain: status})
}

func (l *live) status(p learn.Progress) string {
	parts := []string{fmt.Sprintf("%s: %d of %d", p.Task, p.Done, p.Total)}
	switch timed := time.Since(l.warmed); {
	case p.Done >= p.Total:
		parts = append(parts, "done in "+time.Since(l.began).Round(100*time.Millisecond).String())
	case p.Done > l.warm && timed >= timedEnough:
		left := time.Duration(float64(timed) * float64(p.Total-p.Done) / float64(p.Done-l.warm))
		parts = append(parts, left.Round(time.Second).String()+" left")
	}
	if l.finished > 0 {
		parts = append(parts, fmt.Sprintf("task %d of this cell", l.finished+1))
	}
	return strings.Join(parts, ", ")
}

// curvePlot fits the vertical range to the later part of each curve, where the changes are small.
func curvePlot(p learn.Progress) fig.Figure {
	plot := fig.New("", "step", "value").Size(460, 190).XRange(0, float64(max(p.Total, 1)))
	var later []float64
	for _, c := range p.Curves {
		later = append(later, c.Values[len(c.Values)/20:]...)
		plot.Curves(c)
	}
	if lo, hi := slices.Min(later), slices.Max(later); lo < hi {
		plot.YRange(lo-0.1*(hi-lo), hi+0.1*(hi-lo))
	}
	return plot
}
