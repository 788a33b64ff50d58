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

// heldFor is how long a silent task keeps the display from tasks in other goroutines.
const heldFor = 5 * time.Second

// live is a cell's one display of long work: a task, the time left and its curve.
type live struct {
	sync.Mutex
	id     string
	notes  []string
	tasks  int   // how many have begun
	holder *task // the unfinished one on display, if any
	shown  time.Time
}

// A task is the work that one context is reporting.
type task struct {
	name          string
	number        int // in its cell, from 1
	first, last   int // steps done when it began, and now
	warm          int // steps done at the first report of progress, by when all is compiled
	began, warmed time.Time
	heard, drawn  time.Time
	picture       []byte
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

// watcher returns the function to which one context reports.
func (l *live) watcher() func(learn.Progress) {
	t := new(task)
	return func(p learn.Progress) { l.update(t, p) }
}

func (l *live) update(t *task, p learn.Progress) {
	if p.Note != "" {
		l.addNote(p.Note)
	}
	l.Lock()
	defer l.Unlock()
	if t.number == 0 || p.Task != t.name || p.Done < t.last {
		l.tasks++
		*t = task{name: p.Task, number: l.tasks, first: p.Done, warm: p.Done, began: time.Now(), drawn: t.drawn}
	}
	if t.warm == t.first {
		t.warm, t.warmed = p.Done, time.Now()
	}
	t.last, t.heard = p.Done, time.Now()
	done, pace := p.Done >= p.Total, refreshEvery
	if send == nil || os.Getenv(env.ResultsVar) != "" {
		pace = unwatchedPace
	}
	if mayShow := l.share(t, done); !done && (!mayShow || time.Since(l.shown) < pace) {
		return
	}
	l.shown = time.Now()
	status := t.status(p)
	if send == nil {
		say(os.Stderr, status)
		return
	}
	if len(p.Curves) > 0 && len(p.Curves[0].Steps) > 1 && (done || time.Since(t.drawn) > redrawEvery) {
		t.picture, _ = fig.PNG(curvePlot(p)) // A curve that cannot be drawn must not stop the work.
		t.drawn = time.Now()
	}
	page := fmt.Sprintf(`<div class="manymodes-live"><progress value="%d" max="%d"></progress> %s</div>`, p.Done, max(p.Total, 1), escapeHTML(status))
	if t.picture != nil {
		page += imageTag(t.picture, "learning curve", "")
	}
	send(l.id, bundle{protocol.MIMETextHTML: page, protocol.MIMETextPlain: status})
}

// share reports whether t holds the display. Tasks that run at once take turns, or it would flicker.
func (l *live) share(t *task, done bool) bool {
	if l.holder != nil && l.holder != t && time.Since(l.holder.heard) < heldFor {
		return false
	}
	if l.holder = t; done {
		l.holder = nil
	}
	return true
}

func (t *task) status(p learn.Progress) string {
	parts := []string{fmt.Sprintf("%s: %d of %d", p.Task, p.Done, p.Total)}
	switch timed := time.Since(t.warmed); {
	case p.Done >= p.Total:
		parts = append(parts, "done in "+time.Since(t.began).Round(100*time.Millisecond).String())
	case p.Done > t.warm && timed >= timedEnough:
		left := time.Duration(float64(timed) * float64(p.Total-p.Done) / float64(p.Done-t.warm))
		parts = append(parts, left.Round(time.Second).String()+" left")
	}
	if t.number > 1 {
		parts = append(parts, fmt.Sprintf("task %d of this cell", t.number))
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
