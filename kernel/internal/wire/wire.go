// Package wire speaks Jupyter's messaging protocol over ZeroMQ, as a kernel and as a client.
package wire

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-zeromq/zmq4"
)

// Version is that of the protocol.
const Version = "5.3"

// A Connection is the content of a kernel's connection file.
type Connection struct {
	Transport string `json:"transport"`
	IP        string `json:"ip"`
	Key       string `json:"key"`
	Scheme    string `json:"signature_scheme"`
	Shell     int    `json:"shell_port"`
	Control   int    `json:"control_port"`
	Stdin     int    `json:"stdin_port"`
	IOPub     int    `json:"iopub_port"`
	Heartbeat int    `json:"hb_port"`
}

func (c Connection) address(port int) string {
	if strings.HasSuffix(c.Transport, "ipc") {
		return fmt.Sprintf("%s://%s-%d", c.Transport, c.IP, port)
	}
	return fmt.Sprintf("%s://%s:%d", c.Transport, c.IP, port)
}

// A Header identifies a message.
type Header struct {
	ID       string `json:"msg_id,omitempty"`
	Type     string `json:"msg_type,omitempty"`
	Session  string `json:"session,omitempty"`
	Username string `json:"username"`
	Date     string `json:"date,omitempty"`
	Version  string `json:"version,omitempty"`
}

// A Message is one of the protocol's. Its metadata and content are JSON objects.
type Message struct {
	Route             [][]byte // the identities of its sender, and so of whom to answer
	Header, Parent    Header
	Metadata, Content json.RawMessage
}

// An Object is the content of a message that is being made.
type Object = map[string]any

var session = rand.Text()

// New returns a message that follows from parent, which may be zero, and goes to its sender.
func New(parent Message, kind string, content any) Message {
	encoded, err := json.Marshal(content)
	if err != nil {
		panic(err) // Contents are made of maps, strings and decoded JSON.
	}
	header := Header{rand.Text(), kind, session, "manymodes", time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"), Version}
	return Message{parent.Route, header, parent.Header, json.RawMessage("{}"), encoded}
}

// Read decodes the content. Fields that it lacks, or has with another type, are left as they are.
func (m Message) Read(content any) { _ = json.Unmarshal(m.Content, content) }

// A Socket signs what it sends, and drops what is not signed or has come before.
type Socket struct {
	socket  zmq4.Socket
	key     []byte
	sending sync.Mutex
	seen    *signatures
}

const delimiter = "<IDS|MSG>"

func (s *Socket) signature(parts [][]byte) []byte {
	if len(s.key) == 0 {
		return []byte{}
	}
	mac := hmac.New(sha256.New, s.key)
	for _, part := range parts {
		mac.Write(part)
	}
	return hex.AppendEncode(nil, mac.Sum(nil))
}

// signatures are the latest that a connection's sockets have accepted, in two generations.
type signatures struct {
	sync.Mutex
	recent, older map[string]bool
}

const generation = 1 << 16

// add reports whether a signature is new. Without a key, all are empty.
func (s *signatures) add(signature []byte) bool {
	s.Lock()
	defer s.Unlock()
	if len(signature) > 0 && (s.recent[string(signature)] || s.older[string(signature)]) {
		return false
	}
	if s.recent == nil || len(s.recent) == generation {
		s.recent, s.older = map[string]bool{}, s.recent
	}
	s.recent[string(signature)] = true
	return true
}

// Send drops a message whose receiver has gone, as ZeroMQ does.
func (s *Socket) Send(m Message) {
	header, _ := json.Marshal(m.Header) // Strings always can be.
	parent, _ := json.Marshal(m.Parent)
	if m.Parent.ID == "" {
		parent = []byte("{}")
	}
	parts := [][]byte{header, parent, m.Metadata, m.Content}
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = s.socket.SendMulti(zmq4.NewMsgFrom(slices.Concat(m.Route, [][]byte{[]byte(delimiter), s.signature(parts)}, parts)...))
}

// Messages yields what arrives, until the socket fails.
func (s *Socket) Messages(yield func(Message) bool) {
	for {
		received, err := s.socket.Recv()
		if err != nil {
			return
		}
		frames := received.Frames
		i := slices.IndexFunc(frames, func(frame []byte) bool { return string(frame) == delimiter })
		if i < 0 || len(frames) < i+6 || !hmac.Equal(frames[i+1], s.signature(frames[i+2:i+6])) || !s.seen.add(frames[i+1]) {
			continue
		}
		m := Message{Route: frames[:i], Metadata: frames[i+4], Content: frames[i+5]}
		if json.Unmarshal(frames[i+2], &m.Header) == nil && json.Unmarshal(frames[i+3], &m.Parent) == nil && !yield(m) {
			return
		}
	}
}

// Sockets are one end of a connection.
type Sockets struct {
	Shell, Control, Stdin, IOPub *Socket

	// Subscribed tells a kernel that a client may have begun to hear IOPub. It does so a few times for each.
	Subscribed <-chan struct{}
}

// The library would log each client that leaves.
var quiet = zmq4.WithLogger(log.New(io.Discard, "", 0))

func (c Connection) open(attach func(zmq4.Socket, string) error, shell, control, stdin, iopub zmq4.Socket) (Sockets, error) {
	for socket, port := range map[zmq4.Socket]int{shell: c.Shell, control: c.Control, stdin: c.Stdin, iopub: c.IOPub} {
		if err := attach(socket, c.address(port)); err != nil {
			return Sockets{}, err
		}
	}
	seen := new(signatures)
	signed := func(socket zmq4.Socket) *Socket { return &Socket{socket: socket, key: []byte(c.Key), seen: seen} }
	return Sockets{Shell: signed(shell), Control: signed(control), Stdin: signed(stdin), IOPub: signed(iopub)}, nil
}

// Listen opens a kernel's end, and answers its heartbeat.
func (c Connection) Listen(ctx context.Context) (Sockets, error) {
	c.Transport = queuedPrefix + c.Transport
	heartbeat := zmq4.NewRep(ctx, quiet)
	if err := heartbeat.Listen(c.address(c.Heartbeat)); err != nil {
		return Sockets{}, err
	}
	go func() {
		for ctx.Err() == nil {
			if ping, err := heartbeat.Recv(); err == nil {
				_ = heartbeat.Send(ping) // A client that has left needs no answer.
			}
		}
	}()
	subscribed := make(chan struct{}, 1)
	iopub := zmq4.NewPub(context.WithValue(ctx, heardKey{}, subscribed), quiet)
	sockets, err := c.open(zmq4.Socket.Listen, zmq4.NewRouter(ctx, quiet), zmq4.NewRouter(ctx, quiet), zmq4.NewRouter(ctx, quiet), iopub)
	sockets.Subscribed = subscribed
	return sockets, err
}

// Dial opens a client's end. It waits for the kernel until ctx ends.
func (c Connection) Dial(ctx context.Context) (Sockets, error) {
	patient := []zmq4.Option{quiet, zmq4.WithDialerRetry(10 * time.Millisecond), zmq4.WithDialerMaxRetries(-1), zmq4.WithID(zmq4.SocketIdentity(rand.Text()))}
	iopub := zmq4.NewSub(ctx, patient...)
	sockets, err := c.open(zmq4.Socket.Dial, zmq4.NewDealer(ctx, patient...), zmq4.NewDealer(ctx, patient...), zmq4.NewDealer(ctx, patient...), iopub)
	if err != nil {
		return sockets, err
	}
	return sockets, iopub.SetOption(zmq4.OptionSubscribe, "")
}
