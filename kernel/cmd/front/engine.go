package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/manymodes/manymodes/kernel/internal/prelude"
	"github.com/manymodes/manymodes/kernel/internal/step"
	"github.com/manymodes/manymodes/kernel/internal/wire"
)

// An engine is GoNB, of which this kernel is the only client.
type engine struct {
	wire.Sockets
	kernel  *kernel
	cmd     *exec.Cmd
	exited  chan struct{}
	scratch string // for sockets
	module  string // GoNB's folder, with the notebook's go.mod
	lenders chan *net.UnixConn

	turn    chan struct{}
	current atomic.Pointer[call]
	heard   atomic.Bool
}

// A call is a request that GoNB is executing.
type call struct {
	id     string
	output func(kind string, content json.RawMessage)
	client wire.Message // who is asked for input
	idle   chan struct{}
	err    error
}

// longestScratch leaves room for names in the 104 bytes that a socket's path may have.
const longestScratch = 60

func startEngine(k *kernel, o options) (e *engine, err error) {
	e = &engine{kernel: k, exited: make(chan struct{}), turn: make(chan struct{}, 1), lenders: make(chan *net.UnixConn)}
	parent := os.TempDir()
	if len(parent) > longestScratch {
		parent = "/tmp"
	}
	if e.scratch, err = os.MkdirTemp(parent, "manymodes-"); err != nil {
		return nil, err
	}
	connection := wire.Connection{Transport: "ipc", IP: e.scratch + "/gonb", Key: rand.Text(), Scheme: "hmac-sha256",
		Shell: 1, Control: 2, Stdin: 3, IOPub: 4, Heartbeat: 5}
	content, _ := json.Marshal(connection) // Strings and numbers always can be.
	// GoNB reads the kernel's id, which widgets need, from the name of the file.
	file := filepath.Join(e.scratch, filepath.Base(o.connection))
	e.cmd = step.Command(context.Background(), nil, o.gonb, "--kernel", file, "-raw_error", "-go_work="+o.module,
		"-logtostderr=false", "-log_file="+os.DevNull, "-stderrthreshold=FATAL")
	e.cmd.Stderr = os.Stderr
	inOwnGroup(e.cmd)
	if err := errors.Join(os.WriteFile(file, content, 0o600), e.listenForLenders()); err != nil {
		return nil, errors.Join(err, os.RemoveAll(e.scratch))
	}
	if err := e.cmd.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(e.scratch))
	}
	go func() {
		k.end(fmt.Errorf("GoNB has ended (%v)", e.cmd.Wait()))
		close(e.exited)
	}()
	if err := e.connect(k.life, connection); err != nil {
		e.close()
		return nil, errors.Join(err, context.Cause(k.life))
	}
	return e, nil
}

func inOwnGroup(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
}

// renameModule puts cells inside this module's path, where they may import its internal packages.
const renameModule = "!*go mod edit -module " + prelude.CellModule

func (e *engine) connect(ctx context.Context, connection wire.Connection) (err error) {
	if e.Sockets, err = connection.Dial(ctx); err != nil {
		return err
	}
	go e.relay()
	go func() {
		for range e.Shell.Messages { // A reply says nothing that was not published.
		}
	}()
	go func() {
		for m := range e.Stdin.Messages {
			var request struct {
				AllowStdin bool `json:"allow_stdin"`
			}
			if c := e.current.Load(); c == nil {
				continue
			} else if c.client.Read(&request); request.AllowStdin {
				e.kernel.Stdin.Send(wire.New(c.client, m.Header.Type, m.Content))
			}
		}
	}()
	for !e.heard.Load() && ctx.Err() == nil { // What is published before the subscription arrives is lost.
		e.Shell.Send(wire.New(wire.Message{}, "kernel_info_request", wire.Object{}))
		time.Sleep(20 * time.Millisecond)
	}
	return e.execute(ctx, wire.Message{}, "%noautoget\n"+renameModule+` && echo "$GONB_TMP_DIR"`, func(_ string, content json.RawMessage) {
		var stream struct{ Name, Text string }
		if json.Unmarshal(content, &stream) == nil && stream.Name == "stdout" {
			e.module = strings.TrimSpace(stream.Text)
		}
	})
}

// GoNB answers "ok" when a program fails. All it does is add this to the program's stderr.
var exitMessage = regexp.MustCompile(`^(?:\^C\n)?(?:exit status (\d+)|signal: (.*))\n$`)

func (e *engine) relay() {
	for m := range e.IOPub.Messages {
		e.heard.Store(true)
		var content struct {
			State      string `json:"execution_state"`
			Name, Text string
			Evalue     string
		}
		m.Read(&content)
		c, exit := e.current.Load(), exitMessage.FindStringSubmatch(content.Text)
		switch kind := m.Header.Type; {
		case strings.HasPrefix(kind, "comm_"):
			e.kernel.publish(wire.Message{Header: m.Parent}, kind, m.Content)
		case c == nil || m.Parent.ID != c.id:
		case kind == "status":
			if content.State == "idle" {
				close(c.idle)
			}
		case kind == "error":
			c.err = errors.New(content.Evalue)
		case exit != nil && content.Name == "stderr" && exit[1] != "":
			c.err = errors.New("the command ended with code " + exit[1])
		case exit != nil && content.Name == "stderr":
			c.err = errors.New("the command was " + exit[2])
		default:
			c.output(kind, m.Content)
		}
	}
}

// execute has GoNB run a cell. When ctx ends, what GoNB has started is interrupted and then killed.
func (e *engine) execute(ctx context.Context, client wire.Message, code string, output func(kind string, content json.RawMessage)) error {
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	request := wire.New(wire.Message{}, "execute_request", wire.Object{"code": code, "silent": true, "store_history": false, "allow_stdin": true})
	c := &call{id: request.Header.ID, output: output, client: client, idle: make(chan struct{})}
	e.current.Store(c)
	defer e.current.Store(nil)
	e.Shell.Send(request)
	select {
	case <-c.idle:
		return c.err
	case <-ctx.Done():
	}
	_ = syscall.Kill(-e.cmd.Process.Pid, syscall.SIGINT) // GoNB outlives it.
	for wait := timeToStop; ; wait = 50 * time.Millisecond {
		select {
		case <-c.idle:
			return ctx.Err()
		case <-e.exited:
			return ctx.Err()
		case <-time.After(wait):
			e.killChildren()
		}
	}
}

// killChildren kills the rest of GoNB's process group. Without /proc, GoNB does so after five seconds.
func (e *engine) killChildren() {
	files, _ := filepath.Glob("/proc/[0-9]*/stat") // The pattern is well formed.
	for _, file := range files {
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		if group, err := syscall.Getpgid(pid); err == nil && group == e.cmd.Process.Pid && pid != group {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

func (e *engine) close() {
	select {
	case <-e.exited:
	default:
		_ = syscall.Kill(-e.cmd.Process.Pid, syscall.SIGKILL)
		<-e.exited
	}
	_ = os.RemoveAll(e.module)
	_ = os.RemoveAll(e.scratch)
}
