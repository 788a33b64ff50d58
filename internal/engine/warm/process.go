package warm

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/manymodes/manymodes/internal/engine/warm/protocol"
)

const (
	timeToOpen   = 5 * time.Minute // CUDA's libraries may lie on a slow shared disk.
	timeToAnswer = time.Minute
)

// A process is the device's.
type process struct {
	plugin, settings string
	cells            int // that hold lines to it; the keeper guards this

	cmd    *exec.Cmd
	said   complaints
	facts  protocol.Answer
	opened chan struct{} // closed once facts are set, or the process has ended
	exited chan struct{} // closed once ended is set
	ended  error

	turn    sync.Mutex // on control
	control *os.File

	verdict sync.Once
	killed  string // why the keeper ended it
}

func startProcess(command []string, opening protocol.Opening, settings string) (*process, error) {
	ours, theirs, err := protocol.Pair()
	if err != nil {
		return nil, err
	}
	defer protocol.Close(theirs)
	p := &process{plugin: opening.Plugin, settings: settings, cmd: exec.Command(command[0], command[1:]...),
		control: ours, opened: make(chan struct{}), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stderr, p.cmd.ExtraFiles = opening.Dir, opening.Env, &p.said, []*os.File{theirs}
	p.cmd.SysProcAttr, p.cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second // An interrupt is for the cell.
	if err := p.cmd.Start(); err != nil {
		protocol.Close(ours)
		return nil, fmt.Errorf("the device's process did not start: %w; run `manymodes setup`", err)
	}
	go func() {
		defer close(p.opened)
		defer time.AfterFunc(timeToOpen, func() { p.kill(fmt.Sprint("it had not opened the plugin after ", timeToOpen)) }).Stop()
		if protocol.Send(ours, opening) == nil {
			_, _ = protocol.Receive(ours, &p.facts) // Then there are no facts.
		}
	}()
	go func() {
		_ = p.cmd.Wait() // ProcessState tells.
		p.verdict.Do(func() {})
		p.ended = errors.New(cmp.Or(p.killed, Explain(p.cmd.ProcessState, p.said.text)))
		<-p.opened
		protocol.HangUp(ours)
		close(p.exited)
	}()
	return p, nil
}

// kill ends the process, and any compiler that it has started.
func (p *process) kill(why string) {
	p.verdict.Do(func() {
		p.killed = why
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // It may have ended.
	})
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// whyEnded waits for a process that has stopped answering.
func (p *process) whyEnded() error {
	defer time.AfterFunc(10*time.Second, func() { p.kill("it had stopped answering") }).Stop()
	<-p.exited
	return p.ended
}

// failure says why a process did not open its plugin, or returns nil.
func (p *process) failure() error {
	switch {
	case p.facts.Error != "":
		_ = p.whyEnded() // The next cell must not find it running.
		return errors.New(p.facts.Error)
	case p.facts.Process == 0:
		return fmt.Errorf("the device's process ended as it opened %s: %w", p.plugin, p.whyEnded())
	}
	return nil
}

// admit returns a new line for a cell.
func (p *process) admit(cell int, memory *os.File) (*os.File, error) {
	ours, theirs, err := protocol.Pair()
	if err != nil {
		return nil, err
	}
	defer protocol.Close(theirs)
	p.turn.Lock()
	defer p.turn.Unlock()
	if protocol.Send(p.control, protocol.Order{Cell: cell}, theirs, memory) != nil {
		protocol.Close(ours)
		return nil, lost(p)
	}
	return ours, nil
}

// dismiss frees what a cell held. A process that cannot do so is ended.
func (p *process) dismiss(cell int) (usage protocol.Usage) {
	p.turn.Lock()
	defer p.turn.Unlock()
	defer time.AfterFunc(timeToAnswer, func() { p.kill("it had stopped answering") }).Stop()
	err := protocol.Send(p.control, protocol.Order{Cell: cell, End: true})
	if err == nil {
		_, err = protocol.Receive(p.control, &usage)
	}
	if usage.Unfit != "" {
		p.kill(usage.Unfit)
	}
	if usage.Unfit != "" || err != nil {
		usage.Unfit = p.whyEnded().Error()
	}
	return usage
}

func lost(p *process) error {
	return fmt.Errorf("the device's process has ended: %w\n(The notebook's variables are unharmed, and the next cell starts another process.)", p.whyEnded())
}

// complaints passes a process's standard error to the kernel's log, and keeps the end of it.
type complaints struct{ text []byte }

const keptComplaints = 256 << 10

func (c *complaints) Write(text []byte) (int, error) {
	_, _ = os.Stderr.Write(text) // The log is only a copy.
	c.text = append(c.text[max(0, len(c.text)-keptComplaints):], text...)
	return len(text), nil
}

// stackStart finds where the stacks that follow a crash begin.
var stackStart = regexp.MustCompile(`(?m)^(PC=|goroutine \d|runtime stack:|\*\*\* Check failure stack)`)

// Explain says how a process that had opened XLA failed, with the last lines that it said before any stacks.
func Explain(state *os.ProcessState, said []byte) string {
	status, text := state.Sys().(syscall.WaitStatus), string(said)
	if status.Signaled() && status.Signal() == syscall.SIGKILL {
		return "it was killed, which may mean that it ran out of memory"
	}
	if at := stackStart.FindStringIndex(text); at != nil {
		text = text[:at[0]]
	}
	if text = strings.TrimSpace(text); text == "" {
		return fmt.Sprintf("it failed without a word (%s)", state)
	}
	lines := strings.Split(text, "\n")
	return "it failed, saying:\n    " + strings.Join(lines[max(0, len(lines)-8):], "\n    ")
}
