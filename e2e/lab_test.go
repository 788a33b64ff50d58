package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
)

// A server is a running JupyterLab.
type server struct{ base, token string }

func serverAt(t *testing.T, address string) server {
	parsed, err := url.Parse(address)
	must(t, err)
	token := parsed.Query().Get("token")
	parsed.RawQuery = ""
	return server{parsed.String(), token}
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// startLab runs a `lab` command until the test ends.
func startLab(t *testing.T, cmd *exec.Cmd) server {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	cmd.Args = append(cmd.Args, "--no-browser", "--port", freePort(t))
	cmd.Stdout, cmd.Stderr = log, log
	must(t, cmd.Start())
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // The test's context ends it.
		close(ended)
	}()
	t.Cleanup(func() {
		if <-ended; cmd.ProcessState.ExitCode() != 0 || t.Failed() {
			t.Errorf("lab ended with %v:\n%s", cmd.ProcessState, readFile(t, log.Name()))
		}
		must(t, log.Close())
	})
	var address string
	waitFor(t, "the lab's address", func() bool {
		select {
		case <-ended:
			t.FailNow()
		default:
		}
		address = regexp.MustCompile(`http://127\.0\.0\.1:\d+/\S*\?token=\w{20,}\n`).FindString(readFile(t, log.Name()))
		return address != ""
	})
	return serverAt(t, address[:len(address)-1])
}

func (s server) try(t *testing.T, method, path string, body any) (status int, answer string) {
	t.Helper()
	var encoded bytes.Buffer
	if body != nil {
		must(t, json.NewEncoder(&encoded).Encode(body))
	}
	request, err := http.NewRequestWithContext(t.Context(), method, s.base+path, &encoded)
	must(t, err)
	request.Header.Set("Authorization", "token "+s.token)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	content, err := io.ReadAll(response.Body)
	must(t, err)
	must(t, response.Body.Close())
	return response.StatusCode, string(content)
}

func (s server) request(t *testing.T, method, path string, body any) string {
	t.Helper()
	status, answer := s.try(t, method, path, body)
	if status >= 300 {
		t.Fatalf("%s %s: %d %s", method, path, status, answer)
	}
	return answer
}

func TestLabNeedsItsTokenAndLeavesTheUsersJupyterAlone(t *testing.T) {
	in := needSetUp(t)
	t.Parallel()
	theirs, dir := t.TempDir(), t.TempDir()
	writeFile(t, theirs+"/jupyter_server_config.py", []byte("c.IdentityProvider.token = ''\n"))
	writeFile(t, dir+"/random.py", []byte("raise SystemExit('an exercise')\n"))
	cmd := in.command(t, "lab", dir)
	cmd.Env = append(cmd.Env, "JUPYTER_CONFIG_DIR="+theirs, "JUPYTER_DATA_DIR="+theirs, "JUPYTER_TOKEN=")
	lab := startLab(t, cmd)
	contains(t, lab.request(t, "GET", "api/kernelspecs", nil), `"default": "manymodes"`)
	for _, token := range []string{"", "wrong"} {
		if status, _ := (server{lab.base, token}).try(t, "GET", "api/contents", nil); status != http.StatusForbidden {
			t.Errorf("with the token %q, the status is %d", token, status)
		}
	}
	if files, err := os.ReadDir(theirs); err != nil || len(files) != 1 {
		t.Errorf("the user's Jupyter folder now holds %v (%v)", files, err)
	}
	taken, err := url.Parse(lab.base)
	must(t, err)
	contains(t, finish(t, in.command(t, "lab", dir, "--no-browser", "--port", taken.Port()), 1), "port "+taken.Port())
}
