package main

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/manymodes/manymodes/internal/engine/warm"
	"github.com/manymodes/manymodes/kernel/internal/prelude"
	"github.com/manymodes/manymodes/kernel/internal/program"
	"github.com/manymodes/manymodes/kernel/internal/toolchain"
	"github.com/manymodes/manymodes/kernel/internal/wire"
)

type kernel struct {
	wire.Sockets
	life context.Context
	end  context.CancelCauseFunc

	gonb   *engine
	tools  *toolchain.Toolchain
	device *warm.Keeper
	store  *store
	state  atomic.Pointer[program.State]
	live   liveCells
	page   page

	history history
	prompt  atomic.Pointer[prompt] // the one that awaits an answer, if any

	// These belong to the goroutine that executes.
	count, builds int
	noFetch       bool
	lastLoan      *loan
	params        []string // the variable of the environment that %param has set

	mu       sync.Mutex
	queue    []*queued
	wake     chan struct{}
	running  *execution
	finished chan struct{} // closed when that goroutine has ended
}

// A queued request to execute is dropped when one before it fails.
type queued struct {
	wire.Message
	dropped bool
}

func newKernel(life context.Context, end context.CancelCauseFunc, o options, sockets wire.Sockets) (k *kernel, err error) {
	k = &kernel{Sockets: sockets, life: life, end: end, wake: make(chan struct{}, 1), finished: make(chan struct{})}
	k.state.Store(program.NewState())
	if k.gonb, err = startEngine(k, o); err != nil {
		return nil, err
	}
	if k.store, err = openStore(o.connection, k.gonb.scratch); err != nil {
		k.gonb.close()
		return nil, err
	}
	k.tools = toolchain.New(o.goRoot, k.gonb.module, o.link)
	k.device, k.tools.Work = warm.NewKeeper(o.device+"/device", "serve"), warm.Replacement(o.device+"/go-xla")
	go k.warm()
	go k.executeAll()
	go k.serve(k.Shell)
	go k.serve(k.Control)
	go k.greetAgain()
	go func() {
		for m := range k.Stdin.Messages {
			k.takeInput(m)
		}
	}()
	return k, nil
}

// warm lists the prelude's packages while the user is still typing.
func (k *kernel) warm() {
	if k.tools.Lock(k.life) == nil {
		defer k.tools.Unlock()
		_ = k.tools.Load(k.life, prelude.Paths()...) // A cell will meet any error again.
	}
}

func (k *kernel) close() {
	k.end(nil)
	select {
	case <-k.finished:
	case <-time.After(timeToStop + time.Second):
	}
	k.live.endAll()
	k.device.Close()
	k.gonb.close()
	k.store.close(k.state.Load())
	wire.Flush()
}

func (k *kernel) publish(parent wire.Message, kind string, content any) {
	m := wire.New(parent, kind, content)
	m.Route = [][]byte{[]byte(kind)}
	k.IOPub.Send(m)
}

func (k *kernel) status(parent wire.Message, state string) {
	k.publish(parent, "status", wire.Object{"execution_state": state})
}

// serve never waits for a cell, so completion, controls and a reloaded page work while one runs.
func (k *kernel) serve(socket *wire.Socket) {
	for m := range socket.Messages {
		switch m.Header.Type {
		case "execute_request":
			k.mu.Lock()
			k.queue = append(k.queue, &queued{Message: m})
			k.mu.Unlock()
			select {
			case k.wake <- struct{}{}:
			default:
			}
		case "comm_open", "comm_msg", "comm_close":
			k.comm(m)
		case "complete_request":
			go k.answer(socket, m, k.complete)
		case "inspect_request":
			go k.answer(socket, m, k.inspect)
		case "interrupt_request":
			k.interrupt()
			k.answer(socket, m, fixed(wire.Object{}))
		case "shutdown_request":
			var content wire.Object
			m.Read(&content)
			k.answer(socket, m, fixed(wire.Object{"restart": content["restart"] == true}))
			k.end(nil)
		case "kernel_info_request":
			k.mu.Lock()
			if x := k.running; x != nil {
				x.greetings = append(x.greetings[max(0, len(x.greetings)-mostGreetings):], m)
			}
			k.mu.Unlock()
			k.answer(socket, m, fixed(kernelInfo()))
		case "comm_info_request":
			k.answer(socket, m, fixed(wire.Object{"comms": wire.Object{}}))
		case "history_request":
			k.answer(socket, m, k.history.answer)
		case "is_complete_request":
			k.answer(socket, m, isComplete)
		}
	}
}

// mostGreetings is about how many clients may connect at once.
const mostGreetings = 4

// greetAgain repeats the statuses of the requests for information that have come during this cell, whenever a
// client subscribes. Jupyter's server takes it that a busy kernel will answer late, and so lets a reloaded page
// ask before it can hear. The page would miss the end of its request, and the kernel's status.
func (k *kernel) greetAgain() {
	for range k.Subscribed {
		k.mu.Lock()
		if x := k.running; x != nil && len(x.greetings) > 0 {
			for _, m := range x.greetings {
				k.status(m, "busy")
				k.status(m, "idle")
			}
			k.status(x.request, "busy")
		}
		k.mu.Unlock()
	}
}

func fixed(content wire.Object) func(wire.Message) wire.Object {
	return func(wire.Message) wire.Object { return content }
}

func (k *kernel) answer(socket *wire.Socket, request wire.Message, reply func(wire.Message) wire.Object) {
	k.status(request, "busy")
	content := reply(request)
	if content["status"] == nil {
		content["status"] = "ok"
	}
	socket.Send(wire.New(request, strings.TrimSuffix(request.Header.Type, "request")+"reply", content))
	k.idle(request)
}

// idle ends a request that may have been served while a cell runs.
func (k *kernel) idle(request wire.Message) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.status(request, "idle")
	if k.running != nil { // A front end shows the last status that it has heard.
		k.status(k.running.request, "busy")
	}
}

func kernelInfo() wire.Object {
	return wire.Object{
		"protocol_version": wire.Version, "implementation": "manymodes", "implementation_version": "1",
		"banner":        "Go, with variables that live on. Type %help for the commands.",
		"language_info": wire.Object{"name": "go", "version": runtime.Version(), "mimetype": "text/x-go", "file_extension": ".go"},
		"help_links":    []any{},
	}
}

// interrupt stops the cell that is running, and drops those that wait.
func (k *kernel) interrupt() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.dropQueue()
	if k.running != nil {
		k.running.cancel()
	}
}

func (k *kernel) dropQueue() {
	for _, q := range k.queue {
		q.dropped = true
	}
}

func (k *kernel) executeAll() {
	defer close(k.finished)
	for k.life.Err() == nil {
		k.mu.Lock()
		var next *queued
		if len(k.queue) > 0 {
			next, k.queue = k.queue[0], k.queue[1:]
			k.running = k.newExecution(next.Message)
		}
		k.mu.Unlock()
		if next == nil {
			select {
			case <-k.wake:
			case <-k.life.Done():
			}
			continue
		}
		k.status(next.Message, "busy")
		reply := wire.Object{"status": "aborted", "execution_count": k.count}
		if !next.dropped {
			reply = k.running.execute()
		}
		k.mu.Lock()
		if reply["status"] == "error" && k.running.StopOnError && !k.running.Silent {
			k.dropQueue()
		}
		k.running.cancel()
		k.running = nil
		k.Shell.Send(wire.New(next.Message, "execute_reply", reply))
		k.status(next.Message, "idle")
		k.mu.Unlock()
	}
}

func (k *kernel) setState(state *program.State) error {
	k.state.Store(state)
	return k.store.save(state)
}
