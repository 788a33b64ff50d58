package main

import (
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/manymodes/manymodes/internal/cell"
	"github.com/manymodes/manymodes/kernel/internal/program"
)

// timeToStop is how long an interrupted program has to save its work before it is killed.
const timeToStop = 1500 * time.Millisecond

// An ending is what a program reported.
type ending struct {
	outcome *cell.Outcome
	failure *cell.Failure
}

func (x *execution) arguments(p *program.Program) []string {
	if !x.test || len(x.args) > 0 {
		return x.args
	}
	chosen := "^(" + strings.Join(p.Tests, "|") + ")$"
	return []string{"-test.v", "-test.run=" + chosen, "-test.bench=" + chosen}
}

// runProgram publishes a program's output until it ends, or stays behind to serve controls.
func (x *execution) runProgram(p *program.Program, binary string, s session) (end ending, err error) {
	in, err := x.openInput(p, &s)
	if err != nil {
		return end, err
	}
	defer in.close()
	s.Env = append(s.Env, x.params...)
	r, err := x.startProcess(p, binary, x.arguments(p), s)
	if err != nil {
		return end, err
	}
	flush := func() {
		r.stdout.read()
		r.stderr.read()
		x.stream("stdout", p.InCells(r.stdout.take(len(r.stdout.pending))))
		x.stream("stderr", p.InCells(r.stderr.take(r.stderr.beforeCrash())))
	}
	tick := time.NewTicker(readEvery)
	defer tick.Stop()
	var deadline <-chan time.Time
	for interrupted := x.ctx.Done(); ; {
		select {
		case <-tick.C:
			wanted := in.isWanted(r.Process.Pid)
			if flush(); wanted { // Its question has been printed by now.
				in.ask()
			}
		case <-interrupted:
			r.signal(syscall.SIGINT)
			interrupted, deadline = nil, time.After(timeToStop)
		case <-deadline:
			r.signal(syscall.SIGKILL)
		case m := <-r.messages:
			flush()
			switch {
			case m.Display != nil:
				x.display(inCells(p, *m.Display))
				r.send(cell.Request{})
			case m.Failure != nil:
				end.failure = m.Failure
			case m.Outcome != nil:
				if end.outcome = m.Outcome; len(m.Outcome.Handlers) > 0 && x.ctx.Err() == nil {
					x.live.add(x.key(), r, m.Outcome.Handlers)
					return end, nil
				}
			}
		case <-r.exited:
			defer r.close()
			r.stderr.heldSince = time.Time{}
			flush()
			x.stream("stdout", string(r.stdout.pending))
			return end, x.verdict(r, end.failure)
		}
	}
}

// verdict says why a program that has ended failed, or nil if it did not.
func (x *execution) verdict(r *process, reported *cell.Failure) error {
	rest := string(r.stderr.pending)
	status := r.ProcessState.Sys().(syscall.WaitStatus)
	if x.ctx.Err() == nil && status.ExitStatus() == 2 && reported == nil && goroutineHeading.MatchString(rest) {
		return explainCrash(r.program, x.label, rest)
	}
	x.stream("stderr", r.program.InCells(rest))
	if reported == nil {
		reported = new(cell.Failure)
	}
	switch {
	case x.ctx.Err() != nil:
		r.signal(syscall.SIGKILL) // What it started may have outlived it.
		if !reported.Interrupted {
			return x.ctx.Err()
		}
	case reported.Text != "":
	case status.Signaled() && status.Signal() == syscall.SIGKILL:
		reported.Text = "the program was killed, which may mean that it ran out of memory"
	case status.Signaled():
		reported.Text = fmt.Sprintf("the program was ended by a signal (%s)", status.Signal())
	case status.ExitStatus() == 0:
		return nil
	case x.test && reported.Stack == nil:
		reported.Text = "the tests failed"
	default:
		reported.Text = fmt.Sprint("the program ended with code ", status.ExitStatus())
	}
	return explainFailure(r.program, x.label, reported)
}

// inCells names cells in the text of a display, which may be that of an error.
func inCells(p *program.Program, d cell.Display) cell.Display {
	data, _ := d.Data.(map[string]any)
	for mime, content := range data {
		if text, ok := content.(string); ok && strings.HasPrefix(mime, "text/") {
			data[mime] = p.InCells(text)
		}
	}
	return d
}
