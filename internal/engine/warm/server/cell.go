package server

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/gomlx/go-xla/pkg/pjrt"
	"github.com/gomlx/go-xla/pkg/types/dtypes"

	"github.com/manymodes/manymodes/internal/engine/warm/protocol"
)

// A cell is what the server holds for one.
type cell struct {
	*server
	memory  *os.File
	serving sync.WaitGroup
	failed  atomic.Bool // The device has refused a call, after which a GPU may refuse all.

	mu       sync.Mutex
	lines    map[*os.File]bool
	regions  map[protocol.Region][]byte
	buffers  map[int]*pjrt.Buffer
	compiled map[int]*program
}

func (s *server) newCell(memory *os.File) *cell {
	return &cell{server: s, memory: memory, lines: map[*os.File]bool{}, regions: map[protocol.Region][]byte{},
		buffers: map[int]*pjrt.Buffer{}, compiled: map[int]*program{}}
}

// serve answers the calls on a line until the cell lets go of it.
func (c *cell) serve(socket *os.File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lines[socket] = true
	c.serving.Go(func() {
		for line := protocol.NewLine(socket); ; {
			var call protocol.Call
			if line.Receive(&call) != nil {
				break
			}
			reply, payloads, err := c.answer(&call)
			if err != nil {
				reply, payloads = protocol.Reply{Error: []byte(err.Error())}, nil
			}
			if line.Send(&reply, payloads...) != nil {
				break
			}
		}
		protocol.Close(socket)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.lines, socket)
	})
}

func (c *cell) answer(call *protocol.Call) (reply protocol.Reply, payloads [][]byte, err error) {
	c.free(call.Free)
	if call.Source != nil {
		if err := c.compile(call.Program, call.Source); err != nil {
			return reply, nil, err
		}
	}
	defer func() {
		if err != nil {
			c.failed.Store(true)
		}
	}()
	results, err := c.act(call)
	if err != nil {
		return reply, nil, err
	}
	reply.Results = make([]protocol.Array, len(results))
	for i, b := range results {
		if reply.Results[i], err = c.describe(b); err != nil {
			return reply, nil, err
		}
	}
	for _, i := range call.Wanted {
		values, err := c.values(results[i], reply.Results[i])
		if err != nil {
			return reply, nil, err
		}
		reply.Sizes, payloads = append(reply.Sizes, len(values)), append(payloads, values)
	}
	return reply, payloads, nil
}

func (c *cell) free(ids []int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range ids {
		if b := c.buffers[id]; b != nil {
			_ = b.Destroy() // There is nothing else to do with it.
			delete(c.buffers, id)
		} else if p := c.compiled[id]; p != nil {
			c.programs.release(p)
			delete(c.compiled, id)
		}
	}
}

func (c *cell) compile(id int, source *protocol.Source) error {
	p, err := c.programs.get(source)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.compiled[id] != nil { // Two of the cell's goroutines have sent it.
		c.programs.release(p)
	} else {
		c.compiled[id] = p
	}
	return nil
}

func (c *cell) act(call *protocol.Call) (results []*pjrt.Buffer, err error) {
	inputs, p, err := c.operands(call)
	switch {
	case err != nil:
		return nil, err
	case call.Action == protocol.Run:
		results, err = run(p, call, inputs)
	case call.Action == protocol.Copy:
		results = make([]*pjrt.Buffer, 1)
		results[0], err = inputs[0].CopyToDevice(c.client.AddressableDevices()[call.Device])
	default:
		return inputs, nil
	}
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, b := range results {
		c.buffers[call.Output+i] = b
	}
	return results, nil
}

func run(p *program, call *protocol.Call, inputs []*pjrt.Buffer) ([]*pjrt.Buffer, error) {
	executable, _ := p.compiled()
	donate := make([]bool, len(inputs))
	for i, input := range call.Inputs {
		donate[i] = input.Donate
	}
	config := executable.Execute(inputs...).SetDonate(donate)
	if executable.IsPortable() {
		config = config.OnDeviceByNum(call.Device)
	}
	return config.Done()
}

func (c *cell) operands(call *protocol.Call) (inputs []*pjrt.Buffer, p *program, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	inputs = make([]*pjrt.Buffer, len(call.Inputs))
	for i, input := range call.Inputs {
		if inputs[i] = c.buffers[input.ID]; inputs[i] == nil && input.Upload != nil {
			if inputs[i], err = c.upload(input.Upload); err != nil {
				return nil, nil, err
			}
			c.buffers[input.ID] = inputs[i]
		}
		if err := inputs[i].Check(); err != nil {
			return nil, nil, fmt.Errorf("input %d: %w", i, err)
		}
	}
	if p = c.compiled[call.Program]; p == nil && call.Action == protocol.Run {
		return nil, nil, fmt.Errorf("program %d was destroyed while it was being called", call.Program)
	}
	return inputs, p, nil
}

func (c *cell) upload(u *protocol.Upload) (*pjrt.Buffer, error) {
	if c.regions[u.Region] == nil {
		mapped, err := syscall.Mmap(int(c.memory.Fd()), int64(u.Region.Start), u.Region.Size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
		if err != nil {
			return nil, fmt.Errorf("mapping the cell's array: %w", err)
		}
		c.regions[u.Region] = mapped
	}
	dtype, values := dtypes.DType(u.DType), c.regions[u.Region][u.Offset:]
	if u.View {
		return c.client.CreateViewOfDeviceBuffer(unsafe.Pointer(&values[0]), dtype, u.Dims, c.client.AddressableDevices()[u.Device])
	}
	return c.client.BufferFromHost().FromRawData(values[:dtype.SizeForDimensions(u.Dims...)], dtype, u.Dims).ToDeviceNum(u.Device).Done()
}

func (c *cell) describe(b *pjrt.Buffer) (a protocol.Array, err error) {
	dtype, err := b.DType()
	if err != nil {
		return a, err
	}
	if len(c.client.AddressableDevices()) > 1 {
		device, err := b.Device()
		if err != nil {
			return a, err
		}
		a.Device = c.client.NumForDevice(device)
	}
	a.DType = int(dtype)
	a.Dims, err = b.Dimensions()
	return a, err
}

// values returns a buffer's bytes. On a CPU they are the buffer itself.
func (c *cell) values(b *pjrt.Buffer, a protocol.Array) ([]byte, error) {
	size := dtypes.DType(a.DType).SizeForDimensions(a.Dims...)
	if slices.Contains(a.Dims, 0) {
		return nil, nil
	}
	if c.onHost {
		start, err := b.UnsafePointer()
		if err != nil {
			return nil, err
		}
		return unsafe.Slice((*byte)(start), size), nil
	}
	values := make([]byte, size)
	return values, b.ToHost(values)
}

// hangUp stops the cell's lines, and returns a channel that is closed once no call of theirs is running.
func (c *cell) hangUp() <-chan struct{} {
	idle := make(chan struct{})
	go func() {
		c.mu.Lock()
		for socket := range c.lines {
			protocol.HangUp(socket)
		}
		c.mu.Unlock()
		c.serving.Wait()
		close(idle)
	}()
	return idle
}

// close frees all that an idle cell holds.
func (c *cell) close() {
	var ids []int
	for id := range c.buffers {
		ids = append(ids, id)
	}
	for id := range c.compiled {
		ids = append(ids, id)
	}
	slices.Sort(ids) // The cache takes the programs in the order of their making.
	c.free(ids)
	for _, mapped := range c.regions {
		_ = syscall.Munmap(mapped) // It is what Mmap returned.
	}
	protocol.Close(c.memory)
}
