package wire

import (
	"net"
	"os"
	"strings"
	"testing"
	"time"
)

func listen(t *testing.T) (Connection, Sockets) {
	dir, err := os.MkdirTemp("", "wire") // A socket's path must be short.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	c := Connection{Transport: "ipc", IP: dir + "/k", Key: "key", Shell: 1, Control: 2, Stdin: 3, IOPub: 4, Heartbeat: 5}
	kernel, err := c.Listen(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return c, kernel
}

func dial(t *testing.T, c Connection) Sockets {
	client, err := c.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// received yields the types of the messages that arrive.
func received(s *Socket) <-chan string {
	kinds := make(chan string, 1000)
	go func() {
		for m := range s.Messages {
			kinds <- m.Header.Type
		}
	}()
	return kinds
}

func next(t *testing.T, kinds <-chan string) string {
	t.Helper()
	select {
	case kind := <-kinds:
		return kind
	case <-time.After(time.Minute):
		t.Fatal("nothing has come")
		return ""
	}
}

func TestARepeatedOrWronglySignedMessageIsDropped(t *testing.T) {
	c, kernel := listen(t)
	client, shell, control, first := dial(t, c), received(kernel.Shell), received(kernel.Control), New(Message{}, "first", Object{})
	c.Key = "another"
	dial(t, c).Shell.Send(New(Message{}, "unsigned", Object{}))
	for _, m := range []Message{first, first, New(Message{}, "second", Object{})} {
		client.Shell.Send(m)
	}
	if a, b := next(t, shell), next(t, shell); a != "first" || b != "second" {
		t.Errorf("%s and %s came", a, b)
	}
	client.Control.Send(first)
	client.Control.Send(New(Message{}, "third", Object{}))
	if kind := next(t, control); kind != "third" {
		t.Errorf("%s came again, on another socket", kind)
	}
}

func TestAClientThatStopsReadingStallsNoOther(t *testing.T) {
	longestQueue = 4 << 20
	c, kernel := listen(t)
	mute, err := net.Dial("unix", c.IP+"-4") // It never even greets.
	if err != nil {
		t.Fatal(err)
	}
	defer mute.Close() //nolint:errcheck // It has sent nothing.
	dial(t, c)         // It subscribes, and reads no more than the library's few messages.
	kinds := received(dial(t, c).IOPub)
	for len(kinds) == 0 { // What is published before a subscription arrives is lost.
		kernel.IOPub.Send(New(Message{}, "early", Object{}))
		time.Sleep(10 * time.Millisecond)
	}
	for range 100 {
		kernel.IOPub.Send(New(Message{}, "large", strings.Repeat("x", 100_000)))
		for next(t, kinds) != "large" {
		}
	}
}
