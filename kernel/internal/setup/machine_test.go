package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/env"
)

// A machine has an empty home, and on its PATH only the scripts that a test gives it.
type machine struct {
	*Install
	t      *testing.T
	bin    string
	output *strings.Builder
}

func newMachine(t *testing.T) machine {
	root := t.TempDir()
	m := machine{t: t, bin: root + "/bin", output: &strings.Builder{}}
	m.Install = &Install{home: root + "/home", Module: root, progress: m.output}
	m.goEnv.GOROOT = root + "/go"
	for _, name := range []string{backendVar, noDownloadVar, requireXLAVar, "CXX", "MAMBA_EXE", "CONDA_EXE"} {
		t.Setenv(name, "")
		_ = os.Unsetenv(name)
	}
	t.Setenv("PATH", m.bin)
	t.Setenv("HOME", root)
	t.Setenv(env.HomeVar, m.home)
	t.Setenv(pluginPathVar, root+"/plugins")
	m.write(m.goTool(), "#!/bin/sh\n")
	return m
}

func (m machine) write(name, content string) {
	m.t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		m.t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o755); err != nil {
		m.t.Fatal(err)
	}
}

// program installs a script. Its body may call `log WORD`.
func (m machine) program(name, body string) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(m.bin, name)
	}
	m.write(name, "#!/bin/sh\nPATH=/usr/bin:/bin\nlog() { echo $1 >>"+m.Module+"/log; }\n"+body)
}

// logged returns the words logged since it was last called.
func (m machine) logged() string {
	log, _ := os.ReadFile(m.Module + "/log")
	_ = os.Remove(m.Module + "/log")
	return strings.Join(strings.Fields(string(log)), " ")
}
