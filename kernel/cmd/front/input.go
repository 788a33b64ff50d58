package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/manymodes/manymodes/kernel/internal/program"
	"github.com/manymodes/manymodes/kernel/internal/wire"
)

// lookEvery is how often a program is checked for a wait on its standard input.
const lookEvery = 100 * time.Millisecond

// An input is a program's standard input. The user is asked for a line whenever the program waits for one.
type input struct {
	x            *execution
	theirs, ours *os.File // the ends of a pipe, or nil
	looked       time.Time
	asked        atomic.Bool
}

// A prompt is a request for a line.
type prompt struct {
	*input
	id string
}

// canSeeWaits reports whether the system tells what a thread is waiting in, as Linux does.
func canSeeWaits() bool {
	_, err := os.ReadFile("/proc/self/syscall")
	return err == nil
}

// openInput sets a session's standard input. Where nobody could be asked, it is at its end.
func (x *execution) openInput(p *program.Program, s *session) (in *input, err error) {
	in = &input{x: x, looked: time.Now()}
	switch {
	case x.AllowStdin && bytes.Contains(p.Source(), []byte("RequestInput")): // GoNB asks, and feeds its own.
		return in, nil
	case x.AllowStdin && canSeeWaits():
		in.theirs, in.ours, err = os.Pipe()
	default:
		in.theirs, err = os.Open(os.DevNull)
	}
	s.stdin = in.theirs
	return in, err
}

func (in *input) close() {
	in.x.prompt.Store(nil)
	closeAll(in.theirs, in.ours)
}

func (in *input) isWanted(pid int) bool {
	if in.ours == nil || in.asked.Load() || time.Since(in.looked) < lookEvery {
		return false
	}
	in.looked = time.Now()
	pipe, err := in.theirs.Stat()
	return err == nil && isReading(strconv.Itoa(pid), pipe)
}

// isReading reports whether a process, or one that it has started, is blocked in a read of a file.
func isReading(pid string, file os.FileInfo) bool {
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*") // It may have ended.
	for _, thread := range threads {
		var call, fd int
		state, _ := os.ReadFile(thread + "/syscall")
		if _, err := fmt.Sscanf(string(state), "%d %v", &call, &fd); err == nil && call == syscall.SYS_READ {
			if read, err := os.Stat(fmt.Sprint(thread, "/fd/", fd)); err == nil && os.SameFile(read, file) {
				return true
			}
		}
		children, _ := os.ReadFile(thread + "/children")
		for child := range strings.FieldsSeq(string(children)) {
			if isReading(child, file) {
				return true
			}
		}
	}
	return false
}

func (in *input) ask() {
	request := wire.New(in.x.request, "input_request", wire.Object{"prompt": "", "password": false})
	in.asked.Store(true)
	in.x.prompt.Store(&prompt{in, request.Header.ID})
	go in.x.Stdin.Send(request) // It waits if no client has connected to this socket.
}

// endOfInput is what a console sends for Ctrl-D.
const endOfInput = "\x04"

// takeInput passes a line to whoever has asked for it. Not every client says which prompt it answers.
func (k *kernel) takeInput(m wire.Message) {
	p := k.prompt.Load()
	if p == nil {
		k.gonb.Stdin.Send(wire.New(wire.Message{}, m.Header.Type, m.Content))
		return
	}
	if (m.Parent.Type == "input_request" && m.Parent.ID != p.id) || !k.prompt.CompareAndSwap(p, nil) {
		return
	}
	var reply struct{ Value string }
	if m.Read(&reply); reply.Value == endOfInput {
		closeAll(p.ours)
		return
	}
	go func() { // A long line waits for its reader.
		_, _ = p.ours.WriteString(reply.Value + "\n") // The program may have ended.
		p.asked.Store(false)
	}()
}
