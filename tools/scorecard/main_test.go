package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/manymodes/manymodes/internal/results"
)

func TestCommittedScorecardMatchesTheResults(t *testing.T) {
	want, err := scorecard("../../docs")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile("../../docs/scorecard.md"); err != nil || string(got) != want {
		t.Errorf("docs/scorecard.md is out of date: run `go run ./tools/scorecard` (%v)", err)
	}
}

func TestAddingRunsCombinesSeedsAndReplacesTheirNotebook(t *testing.T) {
	dir := t.TempDir()
	target := filepath.Join(dir, "results.json")
	runOf := func(notebook, id string, value float64, ok bool) string {
		file := filepath.Join(dir, fmt.Sprint(notebook, value))
		r := results.Report{Backend: "xla:cpu", Scale: "quick", Notebooks: []results.Run{{Name: notebook, OK: ok}},
			Results: []results.Entry{{ID: id, Value: value, Notebook: notebook, Holds: new(true), Margin: true}}}
		if err := results.Save(file, r); err != nil {
			t.Fatal(err)
		}
		return file
	}
	if err := errors.Join(add(target, []string{runOf("a", "old", 1, true), runOf("b", "kept", 1, true)}),
		add(target, []string{runOf("a", "new", 4, true), runOf("a", "new", 5, true), runOf("a", "new", 6, true)})); err != nil {
		t.Fatal(err)
	}
	if add(target, []string{runOf("b", "cut", 2, false)}) == nil {
		t.Error("a run that failed was added")
	}
	r, err := results.Read(target)
	if err != nil || r.Backend != "xla:cpu" || len(r.Results) != 2 || r.Results[0].Value != 5 || r.Results[0].Verdict != "holds" || r.Results[1].Verdict != "undecided" {
		t.Errorf("%+v (%v)", r, err)
	}
}

func TestTooFewSeedsOnlyLean(t *testing.T) {
	for _, c := range []struct {
		value float64
		seeds int
		want  string
	}{{3, 1, leansFor}, {-3, 2, leansAgainst}, {1, 1, "undecided"}, {3, 3, "undecided"}} {
		r := results.Entry{Value: c.value, StdErr: 1, Margin: true, Holds: new(c.value > 2), Seeds: c.seeds, Verdict: "undecided"}
		if got := leaning(r); got != c.want {
			t.Errorf("%v ± 1 over %d seeds: %q, want %q", c.value, c.seeds, got, c.want)
		}
	}
}

func TestThreeSeedsOutweighALaterSingleOne(t *testing.T) {
	seeded, single := results.Entry{Seeds: 3, Value: 1}, results.Entry{Seeds: 1, Value: 2}
	if weightiest([]results.Entry{seeded, single}).Value != 1 || weightiest([]results.Entry{{Seeds: 1}, single}).Value != 2 {
		t.Error("the summary counts the wrong run")
	}
}
