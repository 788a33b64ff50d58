package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/manymodes/manymodes/kernel/internal/program"
	"github.com/manymodes/manymodes/kernel/internal/wire"
)

// A client talks to a kernel that has no GoNB and no toolchain, and so runs only commands of its own.
type client struct {
	*testing.T
	wire.Sockets
	kernel           *kernel
	connection       wire.Connection
	replies, outputs chan wire.Message
}

func connect(t *testing.T) *client {
	dir, err := os.MkdirTemp("", "front") // A socket's path must be short.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	connection := wire.Connection{Transport: "ipc", IP: dir + "/k", Key: "key", Shell: 1, Control: 2, Stdin: 3, IOPub: 4, Heartbeat: 5}
	k := &kernel{wake: make(chan struct{}, 1), finished: make(chan struct{})}
	k.life, k.end = context.WithCancelCause(t.Context())
	k.state.Store(program.NewState())
	k.Sockets, err = connection.Listen(t.Context())
	must(t, err)
	k.store, err = newStore(dir, owner{})
	must(t, err)
	go k.serve(k.Shell)
	go k.greetAgain()
	c := dial(t, k, connection)
	for len(c.outputs) == 0 { // What is published before the subscription arrives is lost.
		c.reply(c.send("kernel_info_request", wire.Object{}))
		time.Sleep(10 * time.Millisecond)
	}
	return c
}

func dial(t *testing.T, k *kernel, connection wire.Connection) *client {
	var err error
	c := &client{T: t, kernel: k, connection: connection, replies: make(chan wire.Message, 1000), outputs: make(chan wire.Message, 1000)}
	c.Sockets, err = connection.Dial(t.Context())
	must(t, err)
	for socket, queue := range map[*wire.Socket]chan wire.Message{c.Shell: c.replies, c.IOPub: c.outputs} {
		go func() {
			for m := range socket.Messages {
				queue <- m
			}
		}()
	}
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c *client) send(kind string, content wire.Object) string {
	m := wire.New(wire.Message{}, kind, content)
	c.Shell.Send(m)
	return m.Header.ID
}

// next skips to the next message that follows from a request.
func (c *client) next(queue chan wire.Message, request string) (kind string, content wire.Object) {
	c.Helper()
	for {
		select {
		case m := <-queue:
			if m.Parent.ID == request {
				m.Read(&content)
				return m.Header.Type, content
			}
		case <-time.After(time.Minute):
			c.Fatal("nothing has come")
		}
	}
}

func (c *client) reply(request string) wire.Object {
	_, content := c.next(c.replies, request)
	return content
}

// published lists the types of what is published for a request, and the states, up to idle.
func (c *client) published(request string) string {
	var kinds []string
	for !slices.Contains(kinds, "idle") {
		kind, content := c.next(c.outputs, request)
		if kind == "status" {
			kind = content["execution_state"].(string)
		}
		kinds = append(kinds, kind)
	}
	return strings.Join(kinds, " ")
}

func TestOnlyAFailureThatIsSeenDropsTheQueue(t *testing.T) {
	c := connect(t)
	steps := []struct {
		request                wire.Object
		status, count, outputs string
	}{
		{wire.Object{"code": "%who", "silent": true}, "ok", "0", "busy idle"},
		{wire.Object{"code": "%nonesuch", "silent": true}, "error", "0", "busy idle"},
		{wire.Object{"code": "%nonesuch", "stop_on_error": false}, "error", "1", "busy execute_input error idle"},
		{wire.Object{"code": "%who", "store_history": false}, "ok", "1", "busy execute_input stream idle"},
		{wire.Object{"code": "f("}, "error", "2", "busy execute_input error idle"},
		{wire.Object{"code": "%who"}, "aborted", "2", "busy idle"},
	}
	var requests []string
	for _, step := range steps {
		requests = append(requests, c.send("execute_request", step.request))
	}
	c.reply(c.send("kernel_info_request", wire.Object{})) // All are in the queue by now.
	go c.kernel.executeAll()
	for i, step := range steps {
		reply, outputs := c.reply(requests[i]), c.published(requests[i])
		if reply["status"] != step.status || fmt.Sprint(reply["execution_count"]) != step.count || outputs != step.outputs {
			t.Errorf("%v gave %v, and %s", step.request, reply, outputs)
		}
	}
}

func TestAClientThatSubscribesLateStillLearnsThatTheKernelIsBusy(t *testing.T) {
	c, cell := connect(t), wire.New(wire.Message{}, "execute_request", wire.Object{})
	c.kernel.mu.Lock()
	c.kernel.running = c.kernel.newExecution(cell)
	c.kernel.mu.Unlock()
	greeting := c.send("kernel_info_request", wire.Object{})
	c.published(greeting)
	late := dial(t, c.kernel, c.connection)
	late.published(greeting)
	if _, content := late.next(late.outputs, cell.Header.ID); content["execution_state"] != "busy" {
		t.Errorf("it hears %v", content)
	}
}

func TestAnUnknownCommIsClosed(t *testing.T) {
	c := connect(t)
	if got := c.published(c.send("comm_open", wire.Object{"comm_id": "1", "target_name": "jupyter.widget", "data": wire.Object{}})); got != "busy comm_close idle" {
		t.Error(got)
	}
}

func TestHistory(t *testing.T) {
	var h history
	for i, input := range []string{"a := 1", "a[0]", "b", "a[0]"} {
		h.add(historyEntry{i + 1, input, nil})
	}
	for request, want := range map[string]string{
		`"tail", "n": 2`:                               `[[1,3,"b"],[1,4,"a[0]"]]`,
		`"tail", "n": 1, "output": true`:               `[[1,4,["a[0]",null]]]`,
		`"range", "session": 0, "start": 2, "stop": 3`: `[[1,2,"a[0]"]]`,
		`"range", "session": -1, "start": 1`:           `[]`,
		`"search", "pattern": "a*", "unique": true`:    `[[1,1,"a := 1"],[1,4,"a[0]"]]`,
		`"search", "pattern": "?[0]", "n": 9`:          `[[1,2,"a[0]"],[1,4,"a[0]"]]`,
	} {
		got, _ := json.Marshal(h.answer(wire.Message{Content: []byte(`{"hist_access_type": ` + request + `}`)})["history"])
		if string(got) != want {
			t.Errorf("%s gave %s", request, got)
		}
	}
}

func TestAParameterTakesTheNarrowestType(t *testing.T) {
	for text, want := range map[string]string{
		`1`: "int", `1e3`: "float64", `"a"`: "string", `[1, 2.5]`: "[]float64", `[[1], []]`: "[][]int", `{"a": true}`: "map[string]bool", `[1, "a"]`: "[]any", `null`: "any",
	} {
		if got, err := assignment(program.NewState(), "x", text); err != nil || !strings.HasPrefix(got, "var x "+want+";") {
			t.Errorf("%s gave %s, and %v", text, got, err)
		}
	}
}
