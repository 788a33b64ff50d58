package protocol

import (
	"bufio"
	"encoding/binary"
	"os"
	"slices"
	"syscall"
	"time"
)

// A Call is all that a cell needs done in one round trip, in the order of its fields. The cell chooses
// the ids of its programs and buffers.
type Call struct {
	Free    []int
	Program int     // the one to run, or to compile
	Source  *Source // compiles it, unless that has been done
	Inputs  []Input

	Action Action
	Device int
	Output int   // the id of the first result; the others follow
	Wanted []int // the results, by position, whose bytes come back
}

// An Action makes a call's results from its inputs.
type Action int

// The actions.
const (
	Nothing Action = iota
	Run            // the program
	Copy           // the input, to the device
	Read           // The input is itself the result.
)

// A Source is a program, and how to spread it over devices.
type Source struct {
	StableHLO    []byte
	SPMD, Shardy int // the number of devices
	Assignment   []int
}

// An Input is a buffer.
type Input struct {
	ID     int
	Donate bool
	Upload *Upload // makes it, unless that has been done
}

// An Upload is an array in the cell's shared memory.
type Upload struct {
	Array
	Region Region
	Offset int  // in the region
	View   bool // The device reads it where it lies.
}

// A Region is a part of the shared memory that is mapped as one.
type Region struct{ Start, Size int }

// An Array describes a buffer.
type Array struct {
	DType, Device int
	Dims          []int
}

// A Reply to a Call is followed by the bytes of each wanted result.
type Reply struct {
	Error   []byte
	Results []Array
	Sizes   []int
}

// Calls are too frequent for JSON. Each type lists its fields once, for a coder that reads or writes.
type coder struct {
	reading bool
	bytes   []byte
}

func (c *coder) ints(values ...*int) {
	for _, v := range values {
		if c.reading {
			value, size := binary.Varint(c.bytes)
			*v, c.bytes = int(value), c.bytes[size:]
		} else {
			c.bytes = binary.AppendVarint(c.bytes, int64(*v))
		}
	}
}

func (c *coder) flag(v *bool) {
	n := 0
	if *v {
		n = 1
	}
	c.ints(&n)
	*v = n == 1
}

func (c *coder) text(v *[]byte) {
	n := len(*v)
	if c.ints(&n); c.reading {
		*v, c.bytes = slices.Clone(c.bytes[:n]), c.bytes[n:]
	} else {
		c.bytes = append(c.bytes, *v...)
	}
}

func (c *coder) list(v *[]int) { each(c, v, func(v *int, c *coder) { c.ints(v) }) }

func each[T any](c *coder, list *[]T, code func(*T, *coder)) {
	n := len(*list)
	if c.ints(&n); c.reading {
		*list = make([]T, n)
	}
	for i := range *list {
		code(&(*list)[i], c)
	}
}

func optional[T any](c *coder, v **T, code func(*T, *coder)) {
	present := *v != nil
	if c.flag(&present); present {
		if c.reading {
			*v = new(T)
		}
		code(*v, c)
	}
}

func (m *Call) code(c *coder) {
	c.ints(&m.Program, (*int)(&m.Action), &m.Device, &m.Output)
	c.list(&m.Free)
	c.list(&m.Wanted)
	optional(c, &m.Source, (*Source).code)
	each(c, &m.Inputs, (*Input).code)
}

func (m *Source) code(c *coder) {
	c.text(&m.StableHLO)
	c.ints(&m.SPMD, &m.Shardy)
	c.list(&m.Assignment)
}

func (m *Input) code(c *coder) {
	c.ints(&m.ID)
	c.flag(&m.Donate)
	optional(c, &m.Upload, (*Upload).code)
}

func (m *Upload) code(c *coder) {
	m.Array.code(c)
	c.ints(&m.Region.Start, &m.Region.Size, &m.Offset)
	c.flag(&m.View)
}

func (m *Array) code(c *coder) {
	c.ints(&m.DType, &m.Device)
	c.list(&m.Dims)
}

func (m *Reply) code(c *coder) {
	c.text(&m.Error)
	each(c, &m.Results, (*Array).code)
	c.list(&m.Sizes)
}

// A Message is a *Call or a *Reply.
type Message interface{ code(*coder) }

// A Line carries one call at a time. Reading it gives the bytes that follow a reply.
type Line struct {
	*bufio.Reader
	Socket  *os.File
	out     *bufio.Writer
	scratch []byte
	brisk   bool // The last message came within spinFor.
}

// spinFor is how long a line watches for a message that it expects soon, before it sleeps. Waking a
// core costs several times as much as a small call.
const spinFor = time.Millisecond

// lineBuffer is large enough that most messages take one system call.
const lineBuffer = 128 << 10

// NewLine wraps a socket.
func NewLine(socket *os.File) *Line {
	return &Line{bufio.NewReaderSize(socket, lineBuffer), socket, bufio.NewWriterSize(socket, lineBuffer), make([]byte, lineBuffer), false}
}

// Send writes a message, and then each payload from where it lies.
func (l *Line) Send(m Message, payloads ...[]byte) error {
	c := coder{bytes: l.scratch[:8]}
	m.code(&c)
	binary.LittleEndian.PutUint64(c.bytes, uint64(len(c.bytes)-8))
	_, _ = l.out.Write(c.bytes) // Flush returns any error.
	for _, payload := range payloads {
		_, _ = l.out.Write(payload)
	}
	return l.out.Flush()
}

// Receive reads a message.
func (l *Line) Receive(m Message) error {
	start := time.Now()
	if l.brisk && l.Buffered() == 0 {
		_ = with(l.Socket, func(fd int) error { // The read below meets any error again.
			for time.Since(start) < spinFor {
				if _, _, err := syscall.Recvfrom(fd, l.scratch[:1], syscall.MSG_PEEK|syscall.MSG_DONTWAIT); err != syscall.EAGAIN {
					break
				}
				yield()
			}
			return nil
		})
	}
	body, err := readFrame(l, l.scratch)
	if l.brisk = time.Since(start) < spinFor && canYield; err == nil {
		m.code(&coder{true, body})
	}
	return err
}
