package wire

import (
	"bufio"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/transport"
)

// The library greets its peers and writes to them one after another, so one that has stopped reading
// would stall the rest. A kernel therefore listens by a transport that gives each peer a queue.

const queuedPrefix = "queued-"

// longestQueue is how many bytes a peer may fall behind. It is then cut off, and connects again
// by itself when it wakes. Tests lower it.
var longestQueue = 256 << 20

func init() {
	for name, network := range map[string]string{"tcp": "tcp", "ipc": "unix"} {
		_ = zmq4.RegisterTransport(queuedPrefix+name, queuedTransport{transport.New(network)}) // The names are new.
	}
}

// heardKey is that of a channel in a socket's context, which is told whenever the library has taken in
// all that a peer has sent.
type heardKey struct{}

type queuedTransport struct{ transport.Transport }

func (t queuedTransport) Listen(ctx context.Context, address string) (net.Listener, error) {
	inner, err := t.Transport.Listen(ctx, address)
	if err != nil {
		return nil, err
	}
	heard, _ := ctx.Value(heardKey{}).(chan struct{})
	l := &listener{inner, ctx, make(chan net.Conn), heard}
	context.AfterFunc(ctx, func() { _ = inner.Close() })
	go func() {
		for {
			if conn, err := inner.Accept(); err == nil {
				go l.admit(conn)
			} else if errors.Is(err, net.ErrClosed) {
				return
			} else {
				time.Sleep(100 * time.Millisecond) // It may have run out of files.
			}
		}
	}()
	return l, nil
}

type listener struct {
	net.Listener
	ctx   context.Context
	ready chan net.Conn
	heard chan struct{}
}

// admit hands on a peer once it has begun its greeting.
func (l *listener) admit(conn net.Conn) {
	p := &peer{Conn: conn, in: bufio.NewReader(conn), heard: l.heard}
	if _, err := p.in.Peek(1); err == nil {
		select {
		case l.ready <- p:
			return
		case <-l.ctx.Done():
		}
	}
	_ = conn.Close()
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.ready:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

// A peer is a connection whose Write never waits.
type peer struct {
	net.Conn
	in    *bufio.Reader
	heard chan struct{}

	mu      sync.Mutex
	queue   []byte
	writing bool
	err     error
}

// writers counts the peers that have something in their queue.
var writers atomic.Int64

func (p *peer) Read(b []byte) (int, error) {
	if p.in.Buffered() == 0 {
		select {
		case p.heard <- struct{}{}:
		default:
		}
	}
	return p.in.Read(b)
}

func (p *peer) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil && len(p.queue) > longestQueue {
		p.queue, p.err = nil, errors.Join(net.ErrClosed, p.Close())
	}
	if p.err != nil {
		return 0, p.err
	}
	if p.queue = append(p.queue, b...); !p.writing {
		p.writing = true
		writers.Add(1)
		go p.drain()
	}
	return len(b), nil
}

func (p *peer) drain() {
	defer writers.Add(-1)
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.queue) > 0 && p.err == nil {
		next := p.queue
		p.queue = nil
		p.mu.Unlock()
		_, err := p.Conn.Write(next)
		p.mu.Lock()
		p.err = errors.Join(p.err, err)
	}
	p.queue, p.writing = nil, false
}

// Flush gives what has been sent a moment to leave, before the process ends.
func Flush() {
	for end := time.Now().Add(500 * time.Millisecond); writers.Load() > 0 && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
}
