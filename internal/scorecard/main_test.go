package main

import (
	"os"
	"testing"
)

func TestCommittedScorecardMatchesTheResults(t *testing.T) {
	want, err := scorecard("../../docs")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile("../../docs/scorecard.md"); err != nil || string(got) != want {
		t.Errorf("docs/scorecard.md is out of date: run `go run ./internal/scorecard` (%v)", err)
	}
}
