package e2e

import (
	"crypto/rand"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/websocket"
)

// A session is a notebook's kernel, reached through the lab's server as a browser reaches it.
type session struct {
	t            *testing.T
	lab          server
	path, kernel string // in the API
	socket       *websocket.Conn
	results      map[string]*result
}

// A result is what a request has come to.
type result struct {
	Status  string
	Matches []string
	Data    map[string]any

	output        string // all that it printed, displayed as text, or failed with
	replied, idle bool
}

func openSession(t *testing.T, lab server, notebook string) *session {
	var started struct {
		ID     string
		Kernel struct{ ID string }
	}
	must(t, json.Unmarshal([]byte(lab.request(t, "POST", "api/sessions",
		map[string]any{"path": notebook, "name": notebook, "type": "notebook", "kernel": map[string]string{"name": "manymodes"}})), &started))
	s := &session{t: t, lab: lab, path: "api/sessions/" + started.ID, kernel: "api/kernels/" + started.Kernel.ID, results: map[string]*result{}}
	s.connect()
	t.Cleanup(func() { must(t, s.socket.Close()) })
	return s
}

func (s *session) connect() {
	var err error
	s.socket, err = websocket.Dial("ws"+strings.TrimPrefix(s.lab.base, "http")+s.kernel+"/channels?token="+s.lab.token, "", strings.TrimSuffix(s.lab.base, "/"))
	must(s.t, err)
}

func (s *session) restart() {
	must(s.t, s.socket.Close())
	s.lab.request(s.t, "POST", s.kernel+"/restart", nil)
	s.connect()
}

func (s *session) send(kind string, content map[string]any) *result {
	id := rand.Text()
	s.results[id] = new(result)
	must(s.t, websocket.JSON.Send(s.socket, map[string]any{"channel": "shell", "content": content, "metadata": struct{}{}, "parent_header": struct{}{},
		"header": map[string]string{"msg_id": id, "msg_type": kind, "session": "test", "version": "5.3"}}))
	return s.results[id]
}

// until reads messages until something has happened.
func (s *session) until(happened func() bool) {
	s.t.Helper()
	must(s.t, s.socket.SetReadDeadline(time.Now().Add(5*time.Minute)))
	for !happened() {
		var m struct {
			Channel string
			Parent  struct {
				ID string `json:"msg_id"`
			} `json:"parent_header"`
			Content json.RawMessage
		}
		var content struct {
			Text      string
			State     string `json:"execution_state"`
			Data      map[string]any
			Traceback []string
		}
		must(s.t, websocket.JSON.Receive(s.socket, &m))
		must(s.t, json.Unmarshal(m.Content, &content))
		switch r := s.results[m.Parent.ID]; {
		case r == nil:
		case m.Channel == "shell":
			must(s.t, json.Unmarshal(m.Content, r))
			r.replied = true
		default:
			r.output += content.Text + strings.Join(content.Traceback, "\n")
			r.idle = r.idle || content.State == "idle"
			if text, ok := content.Data["text/plain"].(string); ok {
				r.output += text + "\n"
			}
			for mime := range content.Data {
				if mime != "text/plain" {
					r.output += "<" + mime + ">\n"
				}
			}
		}
	}
}

func (s *session) wait(r *result) *result {
	s.t.Helper()
	s.until(func() bool { return r.replied && r.idle })
	return r
}

func (s *session) start(code string) *result {
	return s.send("execute_request", map[string]any{"code": code})
}

// runs executes a cell that must succeed, and returns its output.
func (s *session) runs(code string, wants ...string) string {
	s.t.Helper()
	return s.expect("ok", code, wants)
}

func (s *session) fails(code string, wants ...string) string {
	s.t.Helper()
	return s.expect("error", code, wants)
}

func (s *session) expect(status, code string, wants []string) string {
	s.t.Helper()
	r := s.wait(s.start(code))
	if r.Status != status {
		s.t.Fatalf("the reply is %q, not %q, to:\n%s\n\n%s", r.Status, status, code, r.output)
	}
	contains(s.t, r.output, wants...)
	for _, generated := range []string{"exit status", "main.go", "cell_", "literal_", "goroutine "} {
		if strings.Contains(r.output, generated) {
			s.t.Errorf("%q is in:\n%s", generated, r.output)
		}
	}
	return r.output
}

// silent executes a cell that must succeed and show nothing.
func (s *session) silent(code string) {
	s.t.Helper()
	if output := s.runs(code); output != "" {
		s.t.Errorf("%s\n\nshowed:\n%s", code, output)
	}
}

// atEnd asks for completion or help with the cursor at the end of the code.
func (s *session) atEnd(kind, code string) *result {
	return s.wait(s.send(kind, map[string]any{"code": code, "cursor_pos": len([]rune(code))}))
}
