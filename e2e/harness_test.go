package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/results"
)

var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "manymodes-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // Scratch.
	m.Run()
}

// An installation is the binary, and what its doctor says.
type installation struct {
	binary          string
	OK              bool
	Backend, Plugin string
}

var install = sync.OnceValues(func() (in installation, err error) {
	in.binary = filepath.Join(scratch, "manymodes")
	if out, err := exec.Command("go", "build", "-o", in.binary, "..").CombinedOutput(); err != nil {
		return in, fmt.Errorf("%w: %s", err, out)
	}
	out, _ := exec.Command(in.binary, "doctor", "--json").Output() // It fails if set-up has not run.
	return in, json.Unmarshal(out, &in)
})

func needSetUp(t *testing.T) installation {
	t.Helper()
	if testing.Short() {
		t.Skip("starts the real kernel")
	}
	in, err := install()
	switch {
	case err != nil:
		t.Fatal(err)
	case os.Getenv("MANYMODES_REQUIRE_XLA") != "" && (!in.OK || !strings.HasPrefix(in.Backend, "xla:")):
		t.Fatal("XLA is required, but `go run . doctor` is not content")
	case !in.OK:
		t.Skip("run `go run . setup` first")
	}
	return in
}

// command prepares the binary, offline and with an empty model cache.
func (in installation) command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), in.binary, args...)
	cmd.Env = append(os.Environ(), "GOPROXY=off", "GOMLX_NO_AUTO_INSTALL=1", env.CacheVar+"="+t.TempDir(), env.VariablesVar+"="+t.TempDir())
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 30 * time.Second
	return cmd
}

// finish runs cmd, and returns all that it printed.
func finish(t *testing.T, cmd *exec.Cmd, wantStatus int) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if exit := (*exec.ExitError)(nil); (err != nil && !errors.As(err, &exit)) || cmd.ProcessState.ExitCode() != wantStatus {
		t.Fatalf("%s: %v, want status %d\n%s", cmd, err, wantStatus, out)
	}
	return string(out)
}

func notebookJSON(cells ...string) []byte {
	list := []any{map[string]any{"cell_type": "markdown", "id": "title", "metadata": struct{}{}, "source": "# A test"}}
	for i, source := range cells {
		list = append(list, map[string]any{
			"cell_type": "code", "id": fmt.Sprint("cell", i), "metadata": struct{}{}, "source": source, "outputs": []any{}, "execution_count": nil,
		})
	}
	kernelspec := map[string]string{"name": "manymodes", "display_name": "Go (manymodes)", "language": "go"}
	encoded, _ := json.Marshal(map[string]any{"nbformat": 4, "nbformat_minor": 5, "cells": list, "metadata": map[string]any{"kernelspec": kernelspec}})
	return encoded
}

func writeNotebook(t *testing.T, dir, name string, cells ...string) string {
	return writeFile(t, filepath.Join(dir, name+".ipynb"), notebookJSON(cells...))
}

func writeFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, content, 0o644))
	return name
}

func readFile(t *testing.T, parts ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(parts...))
	must(t, err)
	return string(content)
}

// outputsOf returns the JSON of a notebook's outputs, without its source.
func outputsOf(t *testing.T, parts ...string) string {
	t.Helper()
	var notebook struct {
		Cells []struct{ Outputs []json.RawMessage }
	}
	must(t, json.Unmarshal([]byte(readFile(t, parts...)), &notebook))
	var all bytes.Buffer
	for _, cell := range notebook.Cells {
		for _, output := range cell.Outputs {
			must(t, json.Compact(&all, output))
		}
	}
	return all.String()
}

type runReport struct {
	Backend, Scale string
	Notebooks      []struct {
		Name, Error string
		OK          bool
		Seconds     float64
	}
	Results []results.Entry
}

func readResults(t *testing.T, dir string) (r runReport) {
	t.Helper()
	must(t, json.Unmarshal([]byte(readFile(t, dir, "results.json")), &r))
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%.3000s", want, text)
		}
	}
}

func waitFor(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
