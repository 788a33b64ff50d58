//go:build linux

package xlacpu

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// mockTools puts on PATH a conda tool and a compiler that only log their calls and leave files.
// That the real plugin computes rightly is shown by the models' tests, which run on it.
func mockTools(t *testing.T, scripts map[string]string) (calls func() string) {
	t.Helper()
	bin := t.TempDir()
	for name, body := range scripts {
		script := "#!/bin/sh\nPATH=/usr/bin:/bin\necho " + name + " >>" + bin + "/calls\n" + body
		if err := os.WriteFile(filepath.Join(bin, name), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	for _, name := range []string{"CXX", "MAMBA_EXE", "CONDA_EXE"} {
		t.Setenv(name, "")
	}
	return func() string {
		log, _ := os.ReadFile(bin + "/calls")
		_ = os.Remove(bin + "/calls")
		return strings.Join(strings.Fields(string(log)), " ")
	}
}

const compiler = `while [ "$1" != -o ]; do source=$1; shift; done; cp "$source" "$2"`

func TestBuildRedoesOnlyWhatIsStale(t *testing.T) {
	calls := mockTools(t, map[string]string{"micromamba": "", "g++": compiler})
	b := Builder{Dir: t.TempDir(), RuntimeDir: filepath.Join(t.TempDir(), "runtime"), Version: "v1"}
	for _, change := range []struct {
		name  string
		apply func() error
		want  string
	}{
		{"a new machine", func() error { return nil }, "micromamba g++"},
		{"nothing", func() error { return nil }, ""},
		{"an older plugin.cc", func() error { return os.WriteFile(b.recordDir()+"/.complete", []byte("older"), 0o644) }, "g++"},
		{"another go-xla", func() error { b.Version = "v2"; return nil }, "g++"},
		{"a deleted plugin", func() error { return os.Remove(b.Plugin()) }, "g++"},
		{"a deleted runtime", func() error { return os.RemoveAll(b.RuntimeDir) }, "micromamba"},
	} {
		if err := change.apply(); err != nil {
			t.Fatal(err)
		}
		if b.Current() != (change.want == "") {
			t.Errorf("after %s, Current is %v", change.name, b.Current())
		}
		if err := b.Build(t.Context(), io.Discard, "headers"); err != nil || !b.Current() {
			t.Fatalf("after %s: %v", change.name, err)
		}
		if got := calls(); got != change.want {
			t.Errorf("after %s, ran %q, want %q", change.name, got, change.want)
		}
	}
	if compiled, _ := os.ReadFile(b.Plugin()); !strings.Contains(string(compiled), "GetPjrtApi") {
		t.Error("the compiler was not given plugin.cc")
	}
}

func TestEachCondaToolIsTried(t *testing.T) {
	calls := mockTools(t, map[string]string{"micromamba": "exit 1", "mamba": "", "conda": "", "g++": compiler})
	b := Builder{Dir: t.TempDir(), RuntimeDir: filepath.Join(t.TempDir(), "runtime")}
	if err := b.Build(t.Context(), io.Discard, "headers"); err != nil || calls() != "micromamba mamba g++" {
		t.Errorf("the second tool did not take over: %v", err)
	}
}

func TestFailuresLeaveNoPlugin(t *testing.T) {
	for want, scripts := range map[string]map[string]string{
		"install g++":        {"micromamba": ""},
		"install micromamba": {"g++": compiler},
		"no network":         {"micromamba": "echo no network; exit 1", "g++": compiler},
		"out of memory":      {"micromamba": "", "g++": compiler + "; echo out of memory; exit 1"},
	} {
		mockTools(t, scripts)
		b := Builder{Dir: t.TempDir(), RuntimeDir: filepath.Join(t.TempDir(), "runtime")}
		if err := b.Build(t.Context(), io.Discard, "headers"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if _, err := os.Stat(b.Plugin()); err == nil {
			t.Errorf("%s: a plugin was left", want)
		}
	}
}
