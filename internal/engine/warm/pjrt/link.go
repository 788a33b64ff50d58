package pjrt

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/manymodes/manymodes/internal/engine/warm/protocol"
)

var (
	door     = inheritDoor()
	doorTurn sync.Mutex
	lastID   atomic.Int64
)

func inheritDoor() *os.File {
	fd, err := strconv.Atoi(os.Getenv(protocol.DoorVar))
	if err != nil {
		return nil
	}
	// The programs that a cell starts are not cells.
	_ = os.Unsetenv(protocol.DoorVar)
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "door")
}

func knock(k protocol.Knock) (answer protocol.Answer, files []*os.File, err error) {
	if door == nil {
		return answer, nil, errors.New("this program was built as a cell, and can reach XLA only when a kernel starts it")
	}
	doorTurn.Lock()
	defer doorTurn.Unlock()
	if err = protocol.Send(door, k); err == nil {
		files, err = protocol.Receive(door, &answer)
	}
	switch {
	case err != nil:
		return answer, nil, fmt.Errorf("the kernel does not answer: %w", err)
	case answer.Error != "":
		return answer, nil, kernelsError(answer.Error)
	}
	return answer, files, nil
}

// A kernelsError is about the device's process as a whole.
type kernelsError string

func (e kernelsError) Error() string { return string(e) }

// NeedsNoContext lets a caller drop what GoMLX has wrapped around the error.
func (kernelsError) NeedsNoContext() {}

// newIDs returns the first of count ids.
func newIDs(count int) int { return int(lastID.Add(int64(count))) - count + 1 }

// A link is a client's tie to one process. If that ends, the next call makes another link, and sends
// again whatever the cell still holds. So a live control outlasts the stopping of another cell.
type link struct {
	facts protocol.Answer
	idle  []*protocol.Line // one for each goroutine that has called at once
	known map[int]bool     // the ids that were sent; true once the process is sure to have them
	ended bool

	toFree      []int
	bytesToFree int
}

// freeAtOnce is the number of bytes whose freeing does not wait for the next call.
const freeAtOnce = 16 << 20

// forget reports whether it is time to flush.
func (l *link) forget(id, bytes int) bool {
	if _, sent := l.known[id]; !sent {
		return false
	}
	delete(l.known, id)
	l.toFree, l.bytesToFree = append(l.toFree, id), l.bytesToFree+bytes
	return l.bytesToFree >= freeAtOnce
}

// flush sends the frees that are waiting.
func (c *Client) flush(l *link) {
	c.mu.Lock()
	needed := !l.ended && len(l.toFree) > 0
	c.mu.Unlock()
	if needed {
		_, _ = c.attempt(&exchange{}) // A process that has ended holds nothing.
	}
}

func (c *Client) takeLine() (*link, *protocol.Line, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.current; l != nil && len(l.idle) > 0 {
		line := l.idle[len(l.idle)-1]
		l.idle = l.idle[:len(l.idle)-1]
		return l, line, nil
	}
	facts, files, err := knock(protocol.Knock{Open: &c.opening})
	if err != nil {
		return nil, nil, err
	}
	if len(files) != 2 {
		protocol.Close(files...)
		return nil, nil, errors.New("the cell has too many open files to reach the device")
	}
	shared.adopt(files[1])
	if c.current == nil || c.current.facts.Process != facts.Process {
		if c.current != nil {
			c.current.ended = true
		}
		c.current = &link{facts: facts, known: map[int]bool{}}
	}
	c.current.ended = false
	return c.current, protocol.NewLine(files[0]), nil
}

func (c *Client) putLine(l *link, line *protocol.Line) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.ended {
		protocol.Close(line.Socket)
	} else {
		l.idle = append(l.idle, line)
	}
}

func (c *Client) drop(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, line := range l.idle {
		protocol.Close(line.Socket)
	}
	l.idle, l.ended = nil, true
}

// whyLost asks the kernel what became of a link's process.
func whyLost(l *link) error {
	_, _, err := knock(protocol.Knock{Lost: l.facts.Process})
	return err
}

// An exchange is a call and what it comes to.
type exchange struct {
	protocol.Call
	program *program
	inputs  []*buffer
	into    []byte // receives the one wanted result, if it is not nil

	link     *link
	results  []protocol.Array
	payloads [][]byte
}

// call makes a second attempt only if the first never reached a process.
func (c *Client) call(x *exchange) error {
	reached, err := c.attempt(x)
	if !reached {
		_, err = c.attempt(x)
	}
	return err
}

func (c *Client) attempt(x *exchange) (reached bool, err error) {
	l, line, err := c.takeLine()
	if err != nil {
		return true, err
	}
	if lost := c.prepare(l, x); lost != nil {
		c.putLine(l, line)
		if lost == l {
			return true, errDestroyed
		}
		return true, fmt.Errorf("an array was lost: %w", whyLost(lost))
	}
	var reply protocol.Reply
	if err = line.Send(&x.Call); err == nil {
		reached, err = true, line.Receive(&reply)
	}
	for i := 0; i < len(reply.Sizes) && err == nil; i++ {
		payload := x.into
		if len(payload) != reply.Sizes[i] {
			payload = make([]byte, reply.Sizes[i])
		}
		_, err = io.ReadFull(line, payload)
		x.payloads = append(x.payloads, payload)
	}
	if err != nil {
		protocol.Close(line.Socket)
		c.drop(l)
		return reached, whyLost(l)
	}
	c.putLine(l, line)
	if len(reply.Error) > 0 {
		return true, errors.New(string(reply.Error))
	}
	x.link, x.results = l, reply.Results
	c.confirm(l, x)
	return true, nil
}

// prepare adds to a call all that the link's process may lack. It returns the link with which an input
// was lost, if one was.
func (c *Client) prepare(l *link, x *exchange) (lost *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, b := range x.inputs {
		if x.Inputs[i].ID, x.Inputs[i].Upload = b.id, nil; l.known[b.id] {
			continue
		}
		if b.block == nil {
			return cmp.Or(b.link, l)
		}
		l.known[b.id], x.Inputs[i].Upload = false, &protocol.Upload{Array: b.Array, Region: b.block.region, Offset: b.block.offset, View: b.view}
	}
	if x.Source = nil; x.program != nil {
		if x.Program = x.program.id; !l.known[x.Program] {
			l.known[x.Program], x.Source = false, &x.program.source
		}
	}
	x.Free, l.toFree, l.bytesToFree = l.toFree, nil, 0
	return nil
}

// confirm notes what the process holds after a call that succeeded.
func (c *Client) confirm(l *link, x *exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, wanted := l.known[x.Program]; wanted && x.Source != nil {
		l.known[x.Program] = true
	}
	for i, b := range x.inputs {
		if x.Inputs[i].Upload != nil && !b.destroyed {
			l.known[b.id], b.link = true, l
		}
	}
	if x.Action != protocol.Read {
		for i := range x.results {
			l.known[x.Output+i] = true
		}
	}
}
