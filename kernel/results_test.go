package kernel

import (
	"os"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/results"
)

func TestRecordsMerge(t *testing.T) {
	emptyFolder(t, map[string][]byte{"records": []byte(`{"id": "b", "value": 1}
{"id": "a", "value": 2, "data": "/srv/sets/faces", "warnings": ["/srv/sets/x is cut"]}
{"id": "b", "value": 3, "paper": 0}
{"id": "c", "val`)})
	r := report{Backend: "go", Scale: "smoke"}
	if err := r.addRecords("mine", "records", newScrubber("/srv/sets", "$DATA")); err == nil {
		t.Error("the cut line went unreported")
	}
	r.addNotebook(results.Run{Name: "n"})
	r.addNotebook(results.Run{Name: "n", OK: true, Seconds: 1.5})
	if err := r.save(resultsFile); err != nil {
		t.Fatal(err)
	}
	saved, _ := os.ReadFile(resultsFile)
	const want = `{"backend":"go","scale":"smoke","notebooks":[{"name":"n","ok":true,"seconds":1.5}],"results":[` +
		`{"id":"b","value":3,"stderr":0,"paper":0,"data":"","warnings":[],"notebook":"mine"},` +
		`{"id":"a","value":2,"stderr":0,"data":"$DATA/faces","warnings":["$DATA/xiscut"],"notebook":"mine"}]}`
	if got := strings.Join(strings.Fields(string(saved)), ""); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	same, other := report{Backend: "go", Scale: "smoke"}, report{Backend: "go", Scale: "quick"}
	if err := same.load(resultsFile); err != nil || len(same.Results) != 2 {
		t.Errorf("merging found %d results: %v", len(same.Results), err)
	}
	if err := other.load(resultsFile); err == nil {
		t.Error("results of two scales were merged")
	}
}

func TestAReportNamesTheCPUIfACellFellBack(t *testing.T) {
	emptyFolder(t, map[string][]byte{"fell" + env.FallBackSuffix: nil})
	r := report{Backend: "xla:cuda"}
	for _, c := range [][2]string{{"stayed", "xla:cuda"}, {"fell", "xla:cuda, xla:cpu"}, {"fell", "xla:cuda, xla:cpu"}} {
		if err := r.addRecords("mine", c[0], newScrubber()); err != nil || r.Backend != c[1] {
			t.Errorf("after %s the backend is %q, want %q: %v", c[0], r.Backend, c[1], err)
		}
	}
}

func TestScrub(t *testing.T) {
	s := newScrubber("/vault", "~", "/vault/lab", ".", "/", "never", "", "never")
	for text, want := range map[string]string{
		"/vault/lab/a.csv and /vault/b":   "./a.csv and ~/b",
		"/vault /vault /vault":            "~ ~ ~",
		"saved in /vault/lab.":            "saved in ..",
		"<td>/vault/laboratory</td>":      "<td>~/laboratory</td>",
		"/vaulted /vault.old /x/vault/y":  "/vaulted /vault.old /x/vault/y",
		"base64,iVBO/vault/AA+/vault/Q==": "base64,iVBO/vault/AA+/vault/Q==",
	} {
		if got := s.scrub(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	got, err := s.scrubNotebook([]byte(`{"cells": [{"source": "/vault/a", "outputs": [{"text": ["/vault/b"], "data": {"image/png": "/vault/c"}}]}], "n": 1.50}`))
	const want = `{"cells":[{"outputs":[{"data":{"image/png":"/vault/c"},"text":["~/b"]}],"source":"/vault/a"}],"n":1.50}`
	if err != nil || strings.Join(strings.Fields(string(got)), "") != want {
		t.Errorf("got %s, %v", got, err)
	}
}
