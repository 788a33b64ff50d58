package setup

import (
	"strings"
	"testing"
)

// A Python that has JupyterLab answers the check; the installers below leave one in the home.
const (
	suitablePython = `[ "$1" = -c ] && printf '%s\n4.6.0\n' "$0"; exit 0`
	leavePython    = `mkdir -p "$MANYMODES_HOME/jupyter/bin" && cp "$HOME/suitable" "$MANYMODES_HOME/jupyter/bin/python"`
)

func TestJupyterComesFromTheFirstSourceThatWorks(t *testing.T) {
	conda := func(name string) string { return "log " + name + "; " + leavePython }
	uv := `log uv-$1; ` + leavePython
	barePython := `[ "$3" = venv ] || exit 1; log venv; ` + leavePython
	for _, c := range []struct {
		name      string
		programs  map[string]string
		log, fail string
	}{
		{"already there", map[string]string{"python3": suitablePython, "micromamba": conda("micromamba")}, "", ""},
		{"micromamba first", map[string]string{"python3": barePython, "uv": uv, "conda": conda("conda"), "micromamba": conda("micromamba")}, "micromamba", ""},
		{"conda fails", map[string]string{"conda": "log conda; exit 1", "uv": uv}, "conda uv-venv uv-pip", ""},
		{"conda leaves nothing", map[string]string{"mamba": "log mamba", "python3": barePython}, "mamba venv", ""},
		{"all fail", map[string]string{"python3": "echo no ensurepip; exit 1"}, "", "no ensurepip"},
		{"no tool", nil, "", "install micromamba, mamba, conda, uv, or Python"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newMachine(t)
			m.program(m.Module+"/suitable", suitablePython)
			for name, body := range c.programs {
				m.program(name, body)
			}
			err := m.ensureJupyter(t.Context())
			if got := m.logged(); got != c.log {
				t.Errorf("ran %q, want %q", got, c.log)
			}
			if c.fail != "" {
				if err == nil || !strings.Contains(err.Error(), c.fail) {
					t.Errorf("got %v, want %q", err, c.fail)
				}
				return
			}
			if err != nil || strings.HasPrefix(m.Python, m.home) != (c.log != "") {
				t.Fatalf("Python %q, error %v", m.Python, err)
			}
			if err := m.ensureJupyter(t.Context()); err != nil || m.logged() != "" {
				t.Errorf("a second set-up did something: %v", err)
			}
		})
	}
}

func TestJupyterIsFoundBehindItsScript(t *testing.T) {
	m := newMachine(t)
	python := m.Module + "/pipx/bin/python3.13"
	m.program(python, suitablePython)
	m.write(m.bin+"/jupyter-lab", "#!"+python+"\n")
	if err := m.ensureJupyter(t.Context()); err != nil || m.Python != python {
		t.Errorf("Python %q, error %v", m.Python, err)
	}
}

func TestBrokenJupyterIsReinstalled(t *testing.T) {
	m := newMachine(t)
	m.program(m.Module+"/suitable", suitablePython)
	m.program("micromamba", "log micromamba; "+leavePython)
	for range 2 {
		if err := m.ensureJupyter(t.Context()); err != nil || m.logged() != "micromamba" {
			t.Fatalf("not installed: %v", err)
		}
		m.program(m.Python, "exit 1")
	}
}
