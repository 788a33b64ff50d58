// Package server is the device's process: it compiles and runs the programs that cells send.
package server

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/gomlx/go-xla/pkg/pjrt"

	"github.com/manymodes/manymodes/internal/engine/warm/protocol"
)

// timeToFinish is how long a call may outlast its cell. XLA cannot cancel one, so then the process must end.
const timeToFinish = 500 * time.Millisecond

type server struct {
	client   *pjrt.Client
	onHost   bool
	programs *programs
	cells    map[int]*cell
}

// An Opener opens a plugin, and reports whether its buffers lie in the host's memory.
type Opener func(plugin string, options pjrt.NamedValuesMap) (client *pjrt.Client, onHost bool, err error)

// Serve takes orders until the kernel lets go of its socket, and then returns even if a call is running.
func Serve(kernel *os.File, open Opener) error {
	var opening protocol.Opening
	if _, err := protocol.Receive(kernel, &opening); err != nil {
		return err
	}
	type order struct {
		protocol.Order
		files []*os.File
	}
	orders, gone := make(chan order), make(chan error, 2)
	go func() { // This notices the kernel's end even while a plugin hangs as it opens.
		for {
			var o order
			var err error
			if o.files, err = protocol.Receive(kernel, &o.Order); err != nil {
				gone <- nil
				return
			}
			orders <- o
		}
	}()
	go func() {
		s, facts, err := start(opening, open)
		if err != nil {
			gone <- protocol.Send(kernel, protocol.Answer{Error: err.Error()})
			return
		}
		for err = protocol.Send(kernel, facts); err == nil; {
			if o := <-orders; o.End {
				err = protocol.Send(kernel, s.end(o.Cell))
			} else {
				err = s.admit(o.Cell, o.files)
			}
		}
		gone <- err
	}()
	return <-gone
}

func start(opening protocol.Opening, open Opener) (s *server, facts protocol.Answer, err error) {
	options := pjrt.NamedValuesMap{}
	for name, option := range opening.Options {
		if options[name], err = option.Get(); err != nil {
			return nil, facts, fmt.Errorf("%s: %w", name, err)
		}
	}
	hoardHeap()
	s = &server{cells: map[int]*cell{}}
	if s.client, s.onHost, err = open(opening.Plugin, options); err != nil {
		return nil, facts, err
	}
	s.programs = &programs{client: s.client, byKey: map[key]*program{}}
	plugin := s.client.Plugin()
	facts = protocol.Answer{Process: os.Getpid(), Description: plugin.String(), IsCPU: plugin.IsCPU(), IsCUDA: plugin.IsCUDA()}
	for _, device := range s.client.AddressableDevices() {
		description, err := device.GetDescription()
		if err != nil {
			return nil, facts, err
		}
		facts.Devices = append(facts.Devices, description.DebugString())
	}
	return s, facts, nil
}

// admit serves a new line. files are that line and the cell's shared memory.
func (s *server) admit(number int, files []*os.File) error {
	if len(files) != 2 {
		return errors.New("too many files are open")
	}
	if s.cells[number] == nil {
		s.cells[number] = s.newCell(files[1])
	} else {
		protocol.Close(files[1])
	}
	s.cells[number].serve(files[0])
	return nil
}

func (s *server) end(number int) (usage protocol.Usage) {
	if c := s.cells[number]; c != nil {
		delete(s.cells, number)
		select {
		case <-c.hangUp():
		case <-time.After(timeToFinish):
			return protocol.Usage{Unfit: "it was ended to stop another cell"}
		}
		if c.failed.Load() {
			return protocol.Usage{Unfit: "it was ended after the device had failed in another cell"}
		}
		c.close()
		go func() {
			debug.FreeOSMemory()
			trimHeap()
		}()
	}
	usage.Compilations, usage.Programs = s.programs.count()
	usage.Buffers = int(pjrt.BuffersAlive())
	return usage
}
