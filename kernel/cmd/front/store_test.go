package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/manymodes/manymodes/kernel/internal/program"
)

// A lab is a folder of notebooks, and the stores of their kernels.
type lab struct {
	*testing.T
	dir, root string
}

func newLab(t *testing.T) lab { return lab{t, t.TempDir(), t.TempDir()} }

// create makes a new file, whose one cell has that id.
func (l lab) create(name, cell string) {
	time.Sleep(20 * time.Millisecond) // A disk's clock ticks slowly.
	_ = os.Remove(filepath.Join(l.dir, name))
	must(l.T, os.WriteFile(filepath.Join(l.dir, name), fmt.Appendf(nil, `{"cells": [{"id": %q, "cell_type": "code", "source": []}]}`, cell), 0o600))
}

func (l lab) rename(from, to string) {
	must(l.T, os.Rename(filepath.Join(l.dir, from), filepath.Join(l.dir, to)))
}

// run starts a kernel, runs a cell that sets variables given as name=value, and ends it. It returns what
// %restore would have brought back.
func (l lab) run(notebook, kernel, cell string, assignments ...string) string {
	l.Setenv("JPY_SESSION_NAME", filepath.Join(l.dir, notebook))
	s, err := newStore(l.root, newOwner(kernel))
	must(l.T, err)
	state := program.NewState()
	for _, assignment := range assignments {
		name, _, _ := strings.Cut(assignment, "=")
		state.Variables[name] = program.Variable{Type: "int", File: rand.Text() + ".value"}
		must(l.T, os.WriteFile(filepath.Join(s.dir, state.Variables[name].File), []byte(assignment), 0o600))
		s.noteCell(cell, assignment)
	}
	must(l.T, s.save(state))
	defer s.close(state)
	var restorable []string
	for _, v := range s.restorable().Variables {
		content, err := os.ReadFile(filepath.Join(s.dir, v.File))
		must(l.T, err)
		restorable = append(restorable, string(content))
	}
	slices.Sort(restorable)
	return strings.Join(restorable, " ")
}

func (l lab) expect(notebook, want string) {
	l.Helper()
	if got := l.run(notebook, rand.Text(), ""); got != want {
		l.Errorf("%s would restore %q, not %q", notebook, got, want)
	}
}

func TestEveryEarlierKernelCountsAndTheLatestWins(t *testing.T) {
	l := newLab(t)
	l.create("a.ipynb", "one")
	l.run("a.ipynb", "k", "one", "x=1", "y=1")
	l.run("a.ipynb", "k", "one", "z=2", "y=2")
	l.run("a.ipynb", "k", "one")
	l.expect("a.ipynb", "x=1 y=2 z=2")
	if values, _ := filepath.Glob(l.root + "/*/*/*.value"); len(values) != 3 {
		t.Errorf("three variables take %d files", len(values))
	}
}

func TestVariablesFollowTheirNotebookAndNotItsName(t *testing.T) {
	l := newLab(t)
	l.create("Untitled.ipynb", "one")
	l.run("Untitled.ipynb", "first", "one", "x=1")
	l.rename("Untitled.ipynb", "mine.ipynb")
	l.create("Untitled.ipynb", "one") // As the course's original would be.
	l.expect("Untitled.ipynb", "")
	l.expect("mine.ipynb", "x=1")

	l.create("mine.ipynb", "one") // As git replaces it.
	l.expect("mine.ipynb", "x=1")
	l.create("copy.ipynb", "one")
	l.expect("copy.ipynb", "")
	l.create("mine.ipynb", "two") // Deleted, and begun again.
	l.expect("mine.ipynb", "")
}

func TestALiveKernelKeepsItsStoreAndAnOldOneIsRemoved(t *testing.T) {
	l := newLab(t)
	live, err := newStore(l.root, newOwner("k"))
	must(t, err)
	l.run("gone.ipynb", "other", "one", "x=1")
	stores, _ := filepath.Glob(l.root + "/*/*")
	foreign := filepath.Join(l.root, "photos", "2020")
	must(t, os.MkdirAll(foreign, 0o700))
	for _, dir := range append(stores, foreign) {
		must(t, os.Chtimes(dir, time.Time{}, time.Now().Add(-2*keptFor)))
	}
	l.run("new.ipynb", "k", "")
	if left, _ := filepath.Glob(l.root + "/*/*"); !slices.Equal(left, []string{live.dir, foreign}) {
		t.Errorf("of %v, %v are left", stores, left)
	}
}
