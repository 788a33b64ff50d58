package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/manymodes/manymodes/internal/cell"
	"github.com/manymodes/manymodes/internal/engine/warm"
	"github.com/manymodes/manymodes/internal/engine/warm/protocol"
	"github.com/manymodes/manymodes/kernel/internal/program"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

// A process is a cell's program, running.
type process struct {
	*exec.Cmd
	program        *program.Program
	stdout, stderr pipe
	line           *os.File
	messages       chan cell.Message
	exited         chan struct{} // closed after its last message
}

func (k *kernel) startProcess(p *program.Program, binary string, args []string, s session) (*process, error) {
	line, theirLine, err := protocol.Pair()
	if err != nil {
		return nil, err
	}
	stdout, theirStdout, outErr := os.Pipe()
	stderr, theirStderr, errErr := os.Pipe()
	defer closeAll(theirStdout, theirStderr, theirLine)
	r := &process{step.Command(context.Background(), nil, binary, args...), p, pipe{File: stdout}, pipe{File: stderr},
		line, make(chan cell.Message), make(chan struct{})}
	r.Dir, r.Env = s.Dir, append(s.Env, cell.LineVar+"=3")
	r.Stdin, r.Stdout, r.Stderr, r.ExtraFiles = s.stdin, theirStdout, theirStderr, []*os.File{theirLine}
	inOwnGroup(r.Cmd)
	var guest *warm.Cell
	if err = errors.Join(outErr, errErr); err == nil {
		guest, err = k.device.Start(r.Cmd)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	go func() {
		for messages := json.NewDecoder(r.line); ; {
			var m cell.Message
			if messages.Decode(&m) != nil {
				break
			}
			r.messages <- m
		}
		_ = r.Wait() // ProcessState tells.
		guest.End()
		close(r.exited)
	}()
	return r, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // Nothing is buffered.
	}
}

func (r *process) close() { closeAll(r.stdout.File, r.stderr.File, r.line) }

// signal also reaches the programs that the cell has started.
func (r *process) signal(number syscall.Signal) { _ = syscall.Kill(-r.Process.Pid, number) }

func (r *process) send(request cell.Request) {
	_ = json.NewEncoder(r.line).Encode(request) // If it has ended, exited says so.
}
