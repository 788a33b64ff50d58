package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/manymodes/manymodes/kernel/internal/wire"
)

// A screen is what a front end would show of a limiter's outputs.
type screen struct {
	limiter
	printed  strings.Builder
	displays map[string]string
	messages int
}

func newScreen() *screen {
	s := &screen{displays: map[string]string{}}
	s.publish = func(_ string, content json.RawMessage) {
		var output struct {
			Text      string
			Data      map[string]string
			Transient map[string]string
		}
		_ = json.Unmarshal(content, &output)
		s.printed.WriteString(output.Text)
		if s.messages++; output.Data != nil {
			s.displays[output.Transient["display_id"]] = output.Data["text/plain"]
		}
	}
	return s
}

func (s *screen) send(kind string, content wire.Object) {
	encoded, _ := json.Marshal(content)
	s.pass(kind, encoded)
}

func (s *screen) print(text string) { s.send("stream", wire.Object{"name": "stdout", "text": text}) }

func (s *screen) display(kind, id string, value int) {
	s.send(kind, wire.Object{"data": wire.Object{"text/plain": fmt.Sprint(value)}, "transient": wire.Object{"display_id": id}})
}

func TestLongOutputKeepsItsEndsAndCountsTheRest(t *testing.T) {
	s, lines := newScreen(), 3*mostLines
	for i := 0; i < lines; i += 3 {
		s.print(fmt.Sprintf("%d\n%d\n%d\n", i, i+1, i+2))
	}
	s.finish()
	shown := s.printed.String()
	notice := fmt.Sprintf("so %d of its lines", lines-strings.Count(shown, "\n"))
	if !strings.HasPrefix(shown, "0\n1\n") || !strings.HasSuffix(shown, fmt.Sprintln(lines-1)) || strings.Count(shown, "\n") > mostLines+tailSize ||
		!strings.Contains(s.displays[s.noticeID], notice) {
		t.Errorf("%d lines are shown, with the notice %q", strings.Count(shown, "\n"), s.displays)
	}
}

func TestOneEndlessLineIsShortened(t *testing.T) {
	s := newScreen()
	for range 100 {
		s.print(strings.Repeat("σ", 30_001) + "x")
	}
	if s.finish(); s.printed.Len() > mostText+tailSize || strings.ContainsRune(s.printed.String(), '\uFFFD') || !strings.Contains(s.displays[s.noticeID], "too long") {
		t.Errorf("%d bytes are shown, with the notice %q", s.printed.Len(), s.displays)
	}
}

func TestAFloodOfDisplaysEndsOnTheLatest(t *testing.T) {
	s := newScreen()
	s.display("display_data", "counter", 0)
	for i := range 10 * mostDisplays {
		s.display("display_data", "", i)
		s.display("update_display_data", "counter", i)
	}
	if s.finish(); s.displays["counter"] != fmt.Sprint(10*mostDisplays-1) || s.messages > 5*mostDisplays || !strings.Contains(s.displays[s.noticeID], "displays are left out") {
		t.Errorf("%d messages have left %v", s.messages, s.displays)
	}
	s.send("clear_output", wire.Object{})
	if s.display("display_data", "after", 1); s.displays["after"] == "" {
		t.Error("clearing has made no room")
	}
}

func TestAPipeHoldsBackHalfACharacterAndWhatLooksLikeACrash(t *testing.T) {
	p := pipe{pending: []byte("aσ")[:2]}
	if text := p.take(2); text != "a" || len(p.pending) != 1 {
		t.Errorf("it gave %q", text)
	}
	for report, isHeld := range map[string]bool{"panic: just words": false, stackOverflow: true} {
		p = pipe{pending: []byte("log\n" + report)}
		if p.beforeCrash() != len("log\n") {
			t.Errorf("%q is shown at once", report)
		}
		if p.heldSince = time.Now().Add(-time.Minute); (p.beforeCrash() < len(p.pending)) != isHeld {
			t.Errorf("after a minute, %q is held: %t", report, !isHeld)
		}
	}
}
