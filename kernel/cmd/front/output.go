package main

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/manymodes/manymodes/internal/cell"
	"github.com/manymodes/manymodes/kernel/internal/wire"
)

// output publishes one of the cell's outputs.
func (x *execution) output(kind string, content any) {
	encoded, _ := json.Marshal(content) // It is made of maps, strings and decoded JSON.
	x.relay(kind, encoded)
}

func (x *execution) relay(kind string, content json.RawMessage) {
	if x.capture != nil {
		var output struct {
			Text string
			Data map[string]any
		}
		_ = json.Unmarshal(content, &output) // What has neither adds nothing.
		for _, mime := range []string{"text/html", "text/markdown", "text/plain"} {
			if text, ok := output.Data[mime].(string); ok {
				output.Text = text + "\n"
			}
		}
		_, _ = x.capture.WriteString(output.Text)
	}
	x.limiter.pass(kind, content)
}

// show sends an output to the front ends.
func (x *execution) show(kind string, content json.RawMessage) {
	if !x.Silent {
		x.page.add(x.record, kind, content)
		x.publish(x.request, kind, content)
	}
}

func (x *execution) stream(name, text string) {
	if text != "" {
		x.output("stream", wire.Object{"name": name, "text": text})
	}
}

func (x *execution) say(lines ...string) { x.stream("stdout", joinLines(lines)) }

func (x *execution) warn(lines ...string) { x.stream("stderr", joinLines(lines)) }

func joinLines(lines []string) string { return strings.Join(append(lines, ""), "\n") }

// clearEvery holds back a loop that clears its output, which no limit on the length would stop.
const clearEvery = 20 * time.Millisecond

// display replaces the display with its id, if this cell has shown one.
func (x *execution) display(d cell.Display) {
	kind, content := "display_data", wire.Object{"data": d.Data, "metadata": wire.Object{}}
	switch {
	case d.Clear:
		time.Sleep(clearEvery)
		clear(x.displays)
		kind, content = "clear_output", wire.Object{"wait": true}
	case d.Result:
		x.result, _ = d.Data.(map[string]any)
		kind, content["execution_count"] = "execute_result", x.count
	case d.ID != "":
		content["transient"] = wire.Object{"display_id": d.ID}
		if x.displays[d.ID] {
			kind = "update_display_data"
		}
		x.displays[d.ID] = true
	}
	x.output(kind, content)
}

// A pipe is a program's stdout or stderr. It is read now and then, which joins small writes and
// holds back a program that prints faster than a browser can show.
type pipe struct {
	*os.File
	pending   []byte
	heldSince time.Time
}

const (
	readEvery = 20 * time.Millisecond
	pipeSize  = 1 << 16
)

// read takes what the pipe holds now.
func (p *pipe) read() {
	var buffer [pipeSize]byte
	if raw, err := p.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			n, _ := syscall.Read(int(fd), buffer[:]) // An empty pipe is an error.
			p.pending = append(p.pending, buffer[:max(n, 0)]...)
		})
	}
}

// take returns the pending text up to an offset, less a character of which only part has come.
func (p *pipe) take(end int) string {
	for start := end - 1; start >= max(end-utf8.UTFMax, 0); start-- {
		if utf8.RuneStart(p.pending[start]) {
			if !utf8.FullRune(p.pending[start:end]) {
				end = start
			}
			break
		}
	}
	text := string(p.pending[:end])
	p.pending = p.pending[end:]
	return text
}

// crashStart matches the first words of the runtime when it ends a program.
var crashStart = regexp.MustCompile(`panic: |fatal error: |runtime: (goroutine stack exceeds|out of memory)|(?m:^SIG[A-Z]+: )`)

// beforeCrash says how much of stderr can be shown. What looks like a crash waits a moment for the
// program to end, since it is then rewritten in terms of cells.
func (p *pipe) beforeCrash() int {
	at := crashStart.FindIndex(p.pending)
	// The runtime walks all of a stack that has overflowed, which takes many seconds.
	if at == nil || (!p.heldSince.IsZero() && time.Since(p.heldSince) > 5*time.Second && (!bytes.Contains(p.pending, []byte(stackOverflow)) || len(p.pending) > 1<<22)) {
		p.heldSince = time.Time{}
		return len(p.pending)
	}
	if p.heldSince.IsZero() {
		p.heldSince = time.Now()
	}
	return at[0]
}
