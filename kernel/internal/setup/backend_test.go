//go:build linux

package setup

import (
	"cmp"
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// newXLAMachine has a probe under which a plugin works if its file says "good".
func newXLAMachine(t *testing.T, download string, plugins map[string]string) machine {
	m := newMachine(t)
	m.program(m.deviceProgram(), `
if [ "$1" = download ]; then log download; `+download+`; exit; fi
config=${GOMLX_BACKEND#xla:}; plugin=${config%%,*}
case $(basename $plugin) in *cuda*) kind=cuda;; *) kind=cpu;; esac; log prove-$kind${config#$plugin}
grep -q good $plugin`)
	t.Setenv("CUDA_VISIBLE_DEVICES", "") // The machine's own GPU, if it has one, is out of sight.
	if plugins["cuda"] != "" {
		m.setCards(a100)
	}
	m.write(m.toolDir("device")+"/ldflags", quickLink)
	m.program("micromamba", "log conda")
	m.program("g++", `log compile; while [ "$1" != -o ]; do shift; done; echo good >"$2"`)
	for device, state := range plugins {
		m.write(m.Module+"/plugins/pjrt_c_api_"+device+"_plugin.so", state)
	}
	return m
}

const (
	downloadWorks = `mkdir -p $HOME/plugins; echo good >$HOME/plugins/pjrt_c_api_cpu_plugin.so`
	downloadFails = `echo no route to host; false`
)

func TestBackendOrder(t *testing.T) {
	type set = map[string]string
	for _, c := range []struct {
		name, download string
		plugins, vars  set
		log, want      string
	}{
		{"CUDA before CPU", "", set{"cuda": "good", "cpu": "good"}, nil, "prove-cuda prove-cpu", "xla:cuda"},
		{"CUDA is broken", "", set{"cuda": "bad", "cpu": "good"}, nil, "prove-cuda prove-cpu", "xla:cpu"},
		{"CPU is asked for", "", set{"cuda": "good", "cpu": "good"}, set{backendVar: "xla:cpu,shared"}, "prove-cpu,shared", "xla:cpu"},
		{"go is asked for", "", set{"cpu": "good"}, set{backendVar: "go"}, "", "go"},
		{"download", downloadWorks, nil, nil, "download prove-cpu", "xla:cpu"},
		{"download fails", downloadFails, nil, nil, "download conda compile prove-cpu", "xla:cpu"},
		{"download is forbidden", downloadWorks, nil, set{noDownloadVar: ""}, "conda compile prove-cpu", "xla:cpu"},
		{"CUDA is asked for in vain", downloadFails, set{"cpu": "good"}, set{backendVar: "xla:cuda"}, "", "no cuda plugin works"},
		{"a typo", "", nil, set{backendVar: "gpu"}, "", "use xla:cpu, xla:cuda or go"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newXLAMachine(t, cmp.Or(c.download, downloadFails), c.plugins)
			for name, value := range c.vars {
				t.Setenv(name, value)
			}
			got := ""
			if err := m.ensureBackend(t.Context(), false); err != nil {
				got = err.Error()
			} else if got = m.Backend.Name; got != c.want || (m.Backend.Notice != "") != (c.plugins["cuda"] == "bad") {
				t.Errorf("chose %+v", m.Backend)
			}
			if log := m.logged(); log != c.log || !strings.Contains(got, c.want) {
				t.Errorf("ran %q and got %q; want %q and %q", log, got, c.log, c.want)
			}
		})
	}
}

func TestAPluginIsProvedOnceUntilItChanges(t *testing.T) {
	m := newXLAMachine(t, downloadFails, map[string]string{"cpu": "good"})
	for i, want := range []string{"prove-cpu", "", "prove-cpu"} {
		if i == 2 {
			m.write(m.Backend.Plugin, "good, and newer")
		}
		if err := m.ensureBackend(t.Context(), false); err != nil || m.logged() != want {
			t.Errorf("start %d did not run %q: %v", i, want, err)
		}
	}
}

func TestFallingBackToGo(t *testing.T) {
	m := newXLAMachine(t, downloadFails, nil)
	m.program("micromamba", "log conda; echo no such package; exit 1")
	for _, start := range []struct {
		retry bool
		log   string
	}{{false, "download conda"}, {false, ""}, {true, "download conda"}} {
		m.Backend = Backend{}
		err := m.ensureBackend(t.Context(), start.retry)
		if log := m.logged(); err != nil || m.Backend.Name != "go" || log != start.log {
			t.Fatalf("ran %q and chose %q: %v", log, m.Backend.Name, err)
		}
		for _, want := range []string{"10 to 20 times slower", "no route to host", "no such package"} {
			if !strings.Contains(m.Backend.Notice, want) {
				t.Errorf("the notice lacks %q:\n%s", want, m.Backend.Notice)
			}
		}
	}
	m.Backend = Backend{}
	t.Setenv(requireXLAVar, "1")
	if err := m.ensureBackend(t.Context(), false); err == nil {
		t.Error("fell back although XLA is required")
	}
}

func TestKernelspecPinsTheBackendUnlessItMayMove(t *testing.T) {
	m := newXLAMachine(t, downloadFails, map[string]string{"cuda": "no GPU here", "cpu": "good"})
	m.goEnv.GOFLAGS = "-trimpath -mod=vendor -tags=mine"
	if err := m.ensureBackend(t.Context(), false); err != nil {
		t.Fatal(err)
	}
	read := func(err error) map[string]string {
		var spec struct{ Env map[string]string }
		content, _ := os.ReadFile(m.Module + "/kernels/manymodes/kernel.json")
		if err != nil || json.Unmarshal(content, &spec) != nil {
			t.Fatalf("%v: %s", err, content)
		}
		return spec.Env
	}
	vars := read(m.WriteKernelspec(m.Module, []string{"PRICE=$HOME=5"}))
	for name, want := range map[string]string{
		backendVar: "xla:cpu", pluginPathVar: m.Module + "/plugins", "PRICE": "$$HOME=5",
		"GOFLAGS": "-tags=mine -buildvcs=false '-ldflags=-s -w -linkmode=internal'",
	} {
		if vars[name] != want {
			t.Errorf("%s is %q, want %q", name, vars[name], want)
		}
	}
	if got := read(m.Register(m.Module))[backendVar]; got != "xla" {
		t.Errorf("a registered kernel has %s=%s, so it would not use a GPU", backendVar, got)
	}
}
