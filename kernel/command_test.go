package kernel

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/kernel/internal/setup"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

func notebookWith(code string) []byte {
	source, _ := json.Marshal(strings.SplitAfter(code, "\n"))
	return []byte(`{"nbformat": 4, "cells": [{"cell_type": "markdown", "source": "nb.Param(\"prose\", 1)"}, {"cell_type": "code", "source": ` + string(source) + `}]}`)
}

// testSource stands for the module in an installed binary.
var testSource = fstest.MapFS{
	"go.mod":                 {Data: []byte("module github.com/manymodes/manymodes\ngo 1.21\n")},
	"kernel/cmd/device/x.go": {},
	"notebooks/first.ipynb":  {Data: notebookWith("nb.Param(\"units\", 8)\nnb.Param[float64](\n\"rate\", 1)")},
	"notebooks/second.ipynb": {Data: notebookWith("%%")},
}

// emptyFolder moves the test out of the checkout, to a folder with these files and no set-up.
func emptyFolder(t *testing.T, files map[string][]byte) {
	t.Chdir(t.TempDir())
	t.Setenv(env.HomeVar, filepath.Join(t.TempDir(), "home"))
	t.Setenv(env.CacheVar, "")
	for name, content := range files {
		if err := step.WriteFile(name, content); err != nil {
			t.Fatal(err)
		}
	}
}

func command(t *testing.T, line string) (status int, stdout, stderr string) {
	var out, complaints strings.Builder
	status = app{testSource, &out, &complaints}.main(t.Context(), strings.Fields(line))
	return status, out.String(), complaints.String()
}

func TestMistakesAreCaughtBeforeSetUp(t *testing.T) {
	mine := notebookWith("mine")
	emptyFolder(t, map[string][]byte{
		"own/first.ipynb": mine, "other/first.ipynb": mine, "cut.ipynb": mine[:20], "file": nil,
		"python.ipynb": []byte(`{"nbformat": 4, "metadata": {"kernelspec": {"language": "python"}}}`),
		"old.ipynb":    []byte(`{"nbformat": 3}`),
	})
	for line, want := range map[string]string{
		"run":                                 "--out DIR",
		"run --out o --scale huge":            "use smoke, quick or paper",
		"run --out o --data nowhere":          "no such folder",
		"run --out o --set units":             "name=value",
		"run --out o --set unit=3":            "they have rate, units\n",
		"run second --out o --set units=3":    "have no parameters",
		"run --out o --timeout -1s":           "cannot be negative",
		"run --out o --timeout 5":             "missing unit",
		"run third --out o":                   "the course has first, second",
		"run cut.ipynb --out o":               "cut.ipynb is not a notebook",
		"run python --out o":                  "runs only Go",
		"run old.ipynb --out o":               "format 4",
		"run own other --out o":               "two notebooks are named first",
		"run own/first.ipynb --out own/.":     "would overwrite the source",
		"run notebooks/first.ipynb --out own": "which no run wrote",
		"run first --out o --in-place":        "inside the binary",
		"run --out file":                      "not a directory",
		"lab file":                            "is a file",
		"lab --port 70000":                    "from 1 to 65535",
		"lab --ip=":                           "not an address",
		"lab new --set unit=3":                "they have rate, units",
		"lab --base-url proxy":                "not the path",
		"sweep first --out o --seeds 2":       "would be the same",
		"sweep first --out o --seeds 0":       "from 1 to 1000",
		"sweep first --out o --set unit=1,2":  "they have rate, units",
		"sweep first --out o --set units=1,1": "there twice",
		"sweep first --out o -- --time=1":     "add --slurm",
		"sweep --merge-only --out own":        "there is no sweep in",
		"labs":                                "Did you mean",
	} {
		if status, _, stderr := command(t, line); status != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d and %q, want %q", line, status, stderr, want)
		}
	}
	if _, err := os.Stat(env.Home()); err == nil {
		t.Error("set-up began")
	}
	if now, _ := os.ReadFile("own/first.ipynb"); string(now) != string(mine) {
		t.Error("the user's notebook changed")
	}
}

func TestDoctorOnANewMachine(t *testing.T) {
	emptyFolder(t, nil)
	t.Setenv("GOMLX_BACKEND", "")
	status, stdout, _ := command(t, "doctor --json")
	var d diagnosis
	if err := json.Unmarshal([]byte(stdout), &d); err != nil || status != 1 || d.OK || d.Home != env.Home() {
		t.Fatalf("status %d, %v: %s", status, err, stdout)
	}
	for _, check := range d.Checks {
		if check.OK == (check.Fix != "") || (check.Name == "gonb" && check.OK) {
			t.Errorf("%+v", check)
		}
	}
	if _, err := os.Stat(env.Home()); err == nil {
		t.Error("doctor installed something")
	}
	t.Setenv("PATH", "")
	if _, stdout, _ = command(t, "doctor"); !strings.Contains(stdout, "To mend it, install Go") {
		t.Errorf("without Go:\n%s", stdout)
	}
}

func TestCopyingTheCourseKeepsEdits(t *testing.T) {
	emptyFolder(t, map[string][]byte{"work/first.ipynb": []byte("my notes")})
	if err := (app{testSource, io.Discard, io.Discard}).copyCourse(&setup.Install{}, "work"); err != nil {
		t.Fatal(err)
	}
	first, _ := os.ReadFile("work/first.ipynb")
	second, _ := os.ReadFile("work/second.ipynb")
	if string(first) != "my notes" || string(second) != string(testSource["notebooks/second.ipynb"].Data) {
		t.Errorf("got %q and %q", first, second)
	}
}

func TestSetKeepsTheValueAsTyped(t *testing.T) {
	got, err := parseAssignments([]string{"x=1", "x=a,b=c $d ", "y="}, []notebook{{params: []string{"x", "y"}}})
	if err != nil || len(got) != 2 || got["x"] != "a,b=c $d " {
		t.Errorf("got %q, %v", got, err)
	}
}
