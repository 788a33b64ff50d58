package catalog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var content = bytes.Repeat([]byte("0123456789"), 10_000)

func whole(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// stall sends half of the file and waits for the client to leave.
func stall(w http.ResponseWriter, r *http.Request) {
	_, _ = w.Write(content[:len(content)/2])
	w.(http.Flusher).Flush()
	<-r.Context().Done()
}

// served returns a set of two files on a loopback server.
func served(t *testing.T, handler http.HandlerFunc) Set {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	size, sum := int64(len(content)), fmt.Sprintf("%x", sha256.Sum256(content))
	return Set{Name: "toy", Folder: "toy", Files: []File{{server.URL + "/a.gz", size, sum}, {server.URL + "/b.gz", size, sum}}}
}

func mustGet(t *testing.T, set Set, dir string) {
	t.Helper()
	var last int64
	if err := set.Get(t.Context(), dir, func(done, _ int64) { last = done }); err != nil {
		t.Error(err)
	}
	for _, f := range set.Files {
		if got, _ := os.ReadFile(filepath.Join(dir, "toy", f.name())); !bytes.Equal(got, content) {
			t.Errorf("%s is wrong", f.name())
		}
	}
	if last != set.Bytes() || set.State(dir) != Present {
		t.Errorf("progress ended at %d, and the set is %s", last, set.State(dir))
	}
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestTwoAtOnceDownloadOnce(t *testing.T) {
	var requests atomic.Int32
	set, dir := served(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("Content-Encoding", "gzip") // as some servers label any .gz
		whole(w, r)
	}), t.TempDir()
	var both sync.WaitGroup
	both.Go(func() { mustGet(t, set, dir) })
	both.Go(func() { mustGet(t, set, dir) })
	both.Wait()
	if requests.Load() != 2 {
		t.Errorf("%d requests for two files", requests.Load())
	}
}

func TestInterruptLeavesNothingAndResumes(t *testing.T) {
	var resumed atomic.Bool
	set, dir := served(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/b.gz" && r.Header.Get("Range") == "" {
			stall(w, r)
			return
		}
		resumed.Store(r.Header.Get("Range") != "")
		whole(w, r)
	}), t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := set.Get(ctx, dir, func(done, total int64) {
		if done > total/2 {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) || set.State(dir) != Absent {
		t.Fatalf("got %v, and the set is %s", err, set.State(dir))
	}
	if mustGet(t, set, dir); !resumed.Load() {
		t.Error("the download started again")
	}
}

func TestLeftoversAndOldFiles(t *testing.T) {
	deaf := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) } // ignores Range
	for _, handler := range []http.HandlerFunc{whole, deaf} {
		set, dir := served(t, handler), t.TempDir()
		write(t, filepath.Join(dir, ".toy.partial", "a.gz"), []byte("junk"))
		write(t, filepath.Join(dir, "toy", "b.gz"), []byte("mine"))
		if set.State(dir) != Incomplete {
			t.Errorf("the set is %s", set.State(dir))
		}
		mustGet(t, set, dir)
		if kept, _ := os.ReadFile(filepath.Join(dir, "toy", "b.gz.replaced")); string(kept) != "mine" {
			t.Error("the user's file was lost")
		}
	}
}

func TestTheSecondAddressServesWhenTheFirstDoesNot(t *testing.T) {
	set := served(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/a.gz":
			http.NotFound(w, r)
		case "/b.gz":
			_, _ = w.Write([]byte("This page has moved."))
		default:
			whole(w, r)
		}
	})
	set.Mirror = strings.TrimSuffix(set.Files[0].URL, "a.gz") + "moved/"
	mustGet(t, set, t.TempDir())
}

func TestBadServers(t *testing.T) {
	defer func(was time.Duration) { patience = was }(patience)
	for _, c := range []struct {
		want     string
		patience time.Duration
		handler  http.HandlerFunc
	}{
		{"404", time.Minute, http.NotFound},
		{"checksum", time.Minute, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, len(content))) }},
		{"checksum", time.Minute, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(bytes.Repeat(content, 2)) }},
		{"sent nothing", 50 * time.Millisecond, stall},
	} {
		patience = c.patience
		set, dir := served(t, c.handler), t.TempDir()
		if err := set.Get(t.Context(), dir, func(int64, int64) {}); err == nil || !strings.Contains(err.Error(), c.want) || set.State(dir) != Absent {
			t.Errorf("want %q, got %v, and the set is %s", c.want, err, set.State(dir))
		}
	}
}

func TestCatalogue(t *testing.T) {
	for name, files := range map[string]int{"NORB": 6, "mnist": 4, "fashion_mnist": 4} {
		set, err := Find(name)
		if err != nil || len(set.Files) != files {
			t.Fatalf("%s: %d files, %v", name, len(set.Files), err)
		}
		for _, f := range set.Files {
			if len(f.SHA256) != 64 || f.Bytes <= 0 {
				t.Errorf("%s is not pinned", f.URL)
			}
		}
	}
	if _, err := Find("cifar"); err == nil || !strings.Contains(err.Error(), "norb, mnist, fashion-mnist") {
		t.Errorf("got %v", err)
	}
	for want, set := range map[string]Set{"get it from here": {Name: "a", Folder: "a", Page: "here"}, "its makers and put it in": {Name: "b", Folder: "b"}} {
		if err := set.Get(t.Context(), t.TempDir(), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
