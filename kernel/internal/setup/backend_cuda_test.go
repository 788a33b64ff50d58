//go:build linux

package setup

import (
	"os"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/engine/plugins"
)

const (
	a100      = "580.65.06, NVIDIA A100, 8.0"
	oldDriver = "535.183.01, NVIDIA A100, 8.0"
	v100      = "580.65.06, Tesla V100, 7.0"

	wheelWorks = `mkdir -p $3/nvidia; echo good >$3/nvidia/pjrt_c_api_cuda_plugin.so`
)

// newGPUMachine has a good CPU plugin, and a conda tool that makes a good CUDA one.
func newGPUMachine(t *testing.T, cards, download string) machine {
	m := newXLAMachine(t, `log $2; `+download, map[string]string{"cpu": "good"})
	m.setCards(cards)
	m.program("micromamba", `log conda-$CONDA_OVERRIDE_CUDA; plugin=`+plugins.CUDAConda.Plugin()+`; mkdir -p $(dirname $plugin); echo good >$plugin`)
	return m
}

func (m machine) setCards(cards string) {
	m.program("nvidia-smi", "printf '"+cards+"'")
	m.t.Setenv("CUDA_VISIBLE_DEVICES", map[bool]string{true: "0"}[cards != ""])
}

// start chooses a backend as a new process would, and returns what that ran.
func (m machine) start(retry bool) string {
	m.t.Helper()
	m.Backend = Backend{}
	if err := m.ensureBackend(m.t.Context(), retry); err != nil {
		m.t.Fatal(err)
	}
	return m.logged()
}

func TestCUDAIsChosenByDriverAndCard(t *testing.T) {
	for _, c := range []struct {
		name, cards, download, log string
		want                       plugins.CUDABuild
	}{
		{"new", a100, wheelWorks, "download cuda13 prove-cuda", plugins.CUDA13},
		{"an old driver", oldDriver, wheelWorks, "download cuda12 prove-cuda", plugins.CUDA12},
		{"a V100 beside a new card", a100 + `\n` + v100, wheelWorks, "download cuda12 prove-cuda", plugins.CUDA12},
		{"no wheels", v100, downloadFails, "download cuda12 conda-12.9 prove-cuda", plugins.CUDAConda},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newGPUMachine(t, c.cards, c.download)
			if log := m.start(true); log != "prove-cpu "+c.log || m.Backend.Plugin != c.want.Plugin() || m.Backend.Notice != "" {
				t.Errorf("ran %q and chose %+v", log, m.Backend)
			}
			if log := m.start(false); log != "" || m.Backend.Plugin != c.want.Plugin() {
				t.Errorf("the next start ran %q and chose %+v", log, m.Backend)
			}
		})
	}
}

func TestCellsMayFallBackOnlyFromACUDAThatSetupChose(t *testing.T) {
	for asked, want := range map[string]string{"": "xla:", onGPU: onGPU} {
		m := newGPUMachine(t, a100, wheelWorks)
		t.Setenv(backendVar, asked)
		m.start(true)
		vars := strings.Join(m.Backend.environment(), " ") + " "
		if !strings.Contains(vars, backendVar+"="+want+" ") || strings.Contains(vars, ":"+m.Module+"/plugins") != (asked == "") {
			t.Errorf("with %q asked for, cells get %s", asked, vars)
		}
	}
}

func TestFallingBackToTheCPUSaysWhyAndSetupTriesAgain(t *testing.T) {
	m := newGPUMachine(t, oldDriver, downloadFails)
	m.program("micromamba", "log conda; echo no such package; exit 1")
	if log := m.start(false); log != "prove-cpu" || !strings.Contains(m.Backend.Notice, "No CUDA plugin has been fetched") {
		t.Errorf("a plain start ran %q, with the notice %q", log, m.Backend.Notice)
	}
	for i, want := range []string{"download cuda12 conda", ""} {
		if log := m.start(i == 0); log != want || m.Backend.Name != "xla:cpu" {
			t.Errorf("ran %q and chose %q", log, m.Backend.Name)
		}
		for _, reason := range []string{"driver 580 or later, and this one is 535", "no route to host", "no such package", "`manymodes setup` tries again"} {
			if !strings.Contains(m.Backend.Notice, reason) {
				t.Errorf("the notice lacks %q:\n%s", reason, m.Backend.Notice)
			}
		}
	}
	m.program(m.deviceProgram(), `[ "$1" != download ] || { `+wheelWorks+`; }`)
	if m.start(true); m.Backend.Name != onGPU {
		t.Errorf("setup did not try again: %+v", m.Backend)
	}
}

func TestAPluginThatFailsIsReplacedByOneThatSuits(t *testing.T) {
	m := newGPUMachine(t, oldDriver, wheelWorks)
	m.write(m.Module+"/.local/lib/go-xla/nvidia/pjrt_c_api_cuda_plugin.so", "for CUDA 13")
	if m.start(false); m.Backend.Name != "xla:cpu" || !strings.Contains(m.Backend.Notice, "pjrt_c_api_cuda_plugin.so does not work") {
		t.Errorf("chose %+v", m.Backend)
	}
	if advice := cudaAdvice(); !strings.Contains(advice, runSetup) {
		t.Errorf("the advice is %q", advice)
	}
	if m.start(true); m.Backend.Plugin != plugins.CUDA12.Plugin() {
		t.Errorf("following the advice chose %+v", m.Backend)
	}
	m.setCards("470.256.02, Tesla K80")
	if log := m.start(true); strings.Contains(log, "download") || m.Backend.Name != "xla:cpu" || !strings.Contains(cudaAdvice(), "driver 525 or later") {
		t.Errorf("with a driver too old for any plugin, ran %q and advised %q", log, cudaAdvice())
	}
}

func TestNodesWithAndWithoutGPUsShareAHome(t *testing.T) {
	m := newGPUMachine(t, "", wheelWorks)
	t.Setenv(cudaVar, "12")
	t.Setenv(noDownloadVar, "1")
	for _, node := range []struct{ cards, log, want string }{
		{"", "download cuda12 prove-cpu", "xla:cpu"}, {v100, "prove-cuda", onGPU}, {"", "", "xla:cpu"}, {v100, "", onGPU}, {a100, "prove-cuda", onGPU},
	} {
		m.setCards(node.cards)
		if log := m.start(false); log != node.log || m.Backend.Name != node.want || m.Backend.Notice != "" {
			t.Errorf("a node with %q ran %q and chose %+v", node.cards, log, m.Backend)
		}
		_ = os.Unsetenv(cudaVar)
	}
	t.Setenv(cudaVar, "11")
	if err := m.ensureBackend(t.Context(), false); err == nil || !strings.Contains(err.Error(), "use 12, 13 or conda") {
		t.Errorf("got %v", err)
	}
}

func TestAPluginPathDoesNotHideTheDownload(t *testing.T) {
	m := newXLAMachine(t, `mkdir -p $HOME/.local/lib/go-xla; echo good >$HOME/.local/lib/go-xla/pjrt_c_api_cpu_plugin.so`, nil)
	if log := m.start(false); log != "download prove-cpu" || !strings.Contains(m.Backend.Plugin, ".local/lib/go-xla") {
		t.Errorf("ran %q and chose %+v", log, m.Backend)
	}
}
