package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/manymodes/manymodes/kernel/internal/wire"
)

// What one cell may show. A browser holds all of it, and falls behind a program that prints without end.
const (
	mostText         = 1 << 20 // bytes
	mostLines        = 20_000
	mostDisplays     = 2000
	mostDisplayBytes = 200 << 20
	tailSize         = 4000 // bytes, of the end of each stream that is too long

	// Updates of displays all pass, until they have outrun this pace by so many. Then only the latest do.
	updateEvery = 20 * time.Millisecond
	mostAhead   = 1000

	refreshEvery = 250 * time.Millisecond
)

// A limiter passes on a cell's outputs until they are too many. It then shows how many it has left out,
// and the latest lines.
type limiter struct {
	publish func(kind string, content json.RawMessage)

	mu sync.Mutex
	usage
	due   time.Time                  // when the updates so far would be done, at their pace
	held  map[string]json.RawMessage // the latest update of each display
	timer *time.Timer
}

// A usage is what has come since the output was last cleared.
type usage struct {
	text, lines, displays, displayBytes int
	linesOut, displaysOut               int
	tails                               map[string]string // by stream; nil until the text is too long
	noticeID, notice                    string
}

func (l *limiter) emit(kind string, content any) {
	encoded, _ := json.Marshal(content) // It is made of maps and strings.
	l.publish(kind, encoded)
}

func (l *limiter) pass(kind string, content json.RawMessage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var output struct {
		Name, Text string
		Transient  struct {
			ID string `json:"display_id"`
		}
	}
	switch kind {
	case "stream":
		_ = json.Unmarshal(content, &output) // What has no text adds none.
		l.stream(output.Name, output.Text)
		return
	case "display_data":
		if l.displays, l.displayBytes = l.displays+1, l.displayBytes+len(content); l.displays > mostDisplays || l.displayBytes-len(content) > mostDisplayBytes {
			l.displaysOut++
			l.refreshSoon()
			return
		}
	case "update_display_data":
		if now := time.Now(); l.due.Before(now) {
			l.due = now
		}
		if l.held != nil || time.Until(l.due) > mostAhead*updateEvery {
			if _ = json.Unmarshal(content, &output); l.held == nil {
				l.held = map[string]json.RawMessage{}
			}
			l.held[output.Transient.ID] = content
			l.refreshSoon()
			return
		}
		l.due = l.due.Add(updateEvery)
	case "clear_output":
		l.usage, l.held = usage{}, nil
	}
	l.publish(kind, content)
}

func (l *limiter) stream(name, text string) {
	if l.tails == nil {
		fits := 0
		for line := range strings.Lines(text) {
			if l.text+len(line) > mostText || l.lines == mostLines {
				l.tails = map[string]string{}
				break
			}
			fits, l.text, l.lines = fits+len(line), l.text+len(line), l.lines+strings.Count(line, "\n")
		}
		if fits > 0 {
			l.emit("stream", wire.Object{"name": name, "text": text[:fits]})
		}
		if text = text[fits:]; text == "" {
			return
		}
	}
	tail := l.tails[name] + text
	if cut := len(tail) - tailSize; cut > 0 {
		if end := strings.IndexByte(tail[cut:len(tail)-1], '\n'); end >= 0 {
			cut += end + 1
		}
		l.linesOut = max(1, l.linesOut+strings.Count(tail[:cut], "\n"))
		tail = strings.ToValidUTF8(tail[cut:], "")
	}
	l.tails[name] = tail
	l.refreshSoon()
}

func (l *limiter) refreshSoon() {
	if l.timer == nil {
		l.timer = time.AfterFunc(refreshEvery, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			if l.timer != nil {
				l.refresh(l.tails["stdout"] + l.tails["stderr"])
			}
		})
	}
}

func (l *limiter) refresh(latest string) {
	for _, content := range l.held {
		l.publish("update_display_data", content)
	}
	l.held, l.timer = nil, nil
	var notice string
	if l.linesOut > 0 {
		notice = fmt.Sprintf("… The output is too long, so %d of its lines are left out. %%capture FILE would write them all to a file.\n", l.linesOut)
	}
	if l.displaysOut > 0 {
		notice += fmt.Sprintf("… The output is too long, so %d of its displays are left out.\n", l.displaysOut)
	}
	if notice = strings.TrimSuffix(notice+latest, "\n"); notice == l.notice {
		return
	}
	kind := "update_display_data"
	if l.noticeID == "" {
		kind, l.noticeID = "display_data", rand.Text()
	}
	l.notice = notice
	l.emit(kind, wire.Object{"data": wire.Object{"text/plain": notice}, "metadata": wire.Object{}, "transient": wire.Object{"display_id": l.noticeID}})
}

// finish shows what has been held back.
func (l *limiter) finish() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh("")
	for _, name := range []string{"stdout", "stderr"} {
		if l.tails[name] != "" {
			l.emit("stream", wire.Object{"name": name, "text": l.tails[name]})
		}
	}
	clear(l.tails)
}
