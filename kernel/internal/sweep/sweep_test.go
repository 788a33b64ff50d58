package sweep

import (
	"bytes"
	"errors"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/results"
	"github.com/manymodes/manymodes/learn"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestValuesAreALineOfCSV(t *testing.T) {
	for assignment, want := range map[string][]string{
		"x=1,2": {"1", "2"}, "x=": {""}, `x="a,b",c d`: {"a,b", "c d"}, `x="say ""hi""",$HOME`: {`say "hi"`, "$HOME"},
		"x=1,1": nil, `x=a"b`: nil, "x=a\nb": nil,
	} {
		if axis, err := ParseAxis(assignment); (err != nil) != (want == nil) || (err == nil && !slices.Equal(axis.Values, want)) {
			t.Errorf("%s gave %q, %v", assignment, axis.Values, err)
		}
	}
}

var both = Notebook{Name: "both", Code: "code", Params: []string{"rate", "seed"}}

func planFor(t *testing.T, dir string, n Notebook, seeds int, rates ...string) Plan {
	t.Helper()
	plan, err := NewPlan(dir, []Notebook{n}, []Axis{{"rate", rates}, Seeds(seeds)}, Setup{Scale: "smoke"})
	must(t, err)
	must(t, plan.Save())
	return plan
}

// finish leaves in a job's folder what `run` would.
func finish(t *testing.T, p Plan, job Job, failure string, entries ...results.Entry) {
	t.Helper()
	must(t, writeJSON(p.file(job, resultsFile), map[string]any{"backend": "xla:cpu", "results": entries,
		"notebooks": []any{map[string]any{"ok": failure == "", "error": failure}}}))
	must(t, os.WriteFile(p.file(job, logFile), []byte("the log's end\n"), 0o644))
}

func TestOnlyWhatIsMissingRunsAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("rates.txt", []byte("1"), 0o644))
	first := planFor(t, "out", both, 2, "../x", "rates.txt")
	for _, job := range first.Jobs {
		finish(t, first, job, "")
	}
	finish(t, first, first.Jobs[0], "signal: killed")
	edited := both
	edited.Code = "other code"
	missing := func(what string, plan Plan, want int) {
		if got := len(plan.Missing()); got != want {
			t.Errorf("%s: %d jobs are missing, want %d", what, got, want)
		}
	}
	missing("the same again", planFor(t, "out", both, 2, "rates.txt", "../x"), 1)
	missing("one more seed", planFor(t, "out", both, 3, "../x", "rates.txt"), 3)
	missing("other code", planFor(t, "out", edited, 2, "../x", "rates.txt"), 4)
	must(t, os.WriteFile("rates.txt", []byte("2"), 0o644))
	missing("another file", planFor(t, "out", both, 2, "../x", "rates.txt"), 3)
}

func TestANotebookVariesOnlyWhatItReads(t *testing.T) {
	axes := []Axis{{"rate", []string{"1", "2"}}, Seeds(3)}
	if plan, err := NewPlan("", []Notebook{both, {Name: "plain"}}, axes, Setup{}); err != nil || len(plan.Jobs) != 7 {
		t.Errorf("there are %d jobs (%v)", len(plan.Jobs), err)
	}
	for want, axes := range map[string][]Axis{"more than 1000": {axes[0], Seeds(501)}, "given twice": {Seeds(1), Seeds(2)}} {
		if _, err := NewPlan("", []Notebook{both}, axes, Setup{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMerging(t *testing.T) {
	plan := planFor(t, t.TempDir(), both, 3, "0.1", "=2+3", "10")
	for i, job := range plan.Jobs {
		seed := float64(i%3 + 1)
		entries := []results.Entry{{ID: "score", Value: seed * seed, StdErr: 1}, {ID: "fixed", Value: 5, StdErr: 0.5},
			{ID: "claim", Value: seed, Holds: new(seed > 1)}, {ID: "z", Value: seed}, {ID: "zs", Value: seed}, {ID: "rare", Value: 1}}
		entries[0].Curves = []results.Curve{{Name: "loss", Steps: []float64{seed}}}
		finish(t, plan, job, map[int]string{7: "cell 2: diverged"}[i], entries[:5+i%3/2]...)
		must(t, errors.Join(os.WriteFile(plan.file(job, results.ShardName("z")), nil, 0o644), os.WriteFile(plan.file(job, results.ShardName("zs")), nil, 0o644)))
	}
	report := plan.Merge(func(files []string) (learn.Estimate, error) {
		if filepath.Base(files[0]) == results.ShardName("zs") {
			return learn.Estimate{}, errors.New("other parameters")
		}
		return learn.Estimate{Value: float64(10 * len(files)), StdErr: 0.25}, nil
	})
	if len(report.Results) != 12 || len(report.Failed) != 1 {
		t.Fatalf("%+v", report)
	}
	for i, want := range []struct {
		value, stdErr   float64
		method, warning string
	}{
		{14.0 / 3, 7.0 / 3, "mean", ""}, {5, 0.5, "mean", "same value"}, {2, math.Sqrt(1.0 / 3), "mean", "2 of the 3 seeds"},
		{30, 0.25, "pooled", ""}, {2, math.Sqrt(1.0 / 3), "mean", "other parameters"}, {1, 0, "single", "only 1 of the 3"},
	} {
		r := report.Results[i]
		warnings := strings.Join(r.Warnings, "")
		if math.Abs(r.Value-want.value)+math.Abs(r.StdErr-want.stdErr) > 1e-12 || r.Method != want.method || r.Params["rate"] != "0.1" ||
			!strings.Contains(warnings, want.warning) || (warnings == "") != (want.warning == "") || (r.Holds != nil && *r.Holds) {
			t.Errorf("got %+v, want %+v", r, want)
		}
	}
	if curves := report.Results[0].Curves; len(curves) != 3 || curves[2].Steps[0] != 3 {
		t.Errorf("the seeds' curves are %v", curves)
	}
	var printed strings.Builder
	report.Print(&printed)
	must(t, report.Save(plan.Dir))
	for _, want := range []string{"4.7 ± 2.3", "FAIL  both rate=10 seed=2: cell 2: diverged", "the log's end", ",'=2+3,", "failed: cell 2"} {
		if !strings.Contains(printed.String()+string(report.csv()), want) {
			t.Errorf("%q is not in\n%s%s", want, &printed, report.csv())
		}
	}
	for _, entries := range [][]results.Merged{report.Results, report.Results[:6]} { // By job, and against the rate.
		report.Results = entries
		picture, err := report.plot()
		must(t, err)
		if size, err := png.DecodeConfig(bytes.NewReader(picture)); err != nil || size.Width != 3*380 {
			t.Errorf("the plot is %+v (%v)", size, err)
		}
	}
}

func TestEachGPUGetsOneJobAtATime(t *testing.T) {
	plan, program := planFor(t, t.TempDir(), both, 6, "1"), filepath.Join(t.TempDir(), "job")
	t.Setenv(visibleDevicesVar, "2,5")
	// A job claims its card, and waits until both cards have been seen.
	must(t, os.WriteFile(program, []byte(`#!/bin/sh
cd "$2/../.." && mkdir "busy-$CUDA_VISIBLE_DEVICES" && touch "seen-$CUDA_VISIBLE_DEVICES" || exit 1
for _ in $(seq 600); do [ -e seen-2 ] && [ -e seen-5 ] && exec rmdir "busy-$CUDA_VISIBLE_DEVICES"; sleep 0.1; done
exit 1
`), 0o755))
	var progress strings.Builder
	if plan.RunLocally(t.Context(), program, 0, &progress); strings.Count(progress.String(), "ok  ") != 6 {
		t.Error(&progress)
	}
}

func TestOptionsThatWouldBreakTheArrayAreRefused(t *testing.T) {
	for _, option := range []string{"--array=1-3", "-a1", "--output", "--wrap=true", "script.sh"} {
		if err := CheckSlurm([]string{option}); err == nil || strings.Contains(err.Error(), "PATH") {
			t.Errorf("%s gave %v", option, err)
		}
	}
}

func TestTheMergeAsksForNoGPU(t *testing.T) {
	options := strings.Fields("-p gpu --gres gpu:1 --time=10 -G2 --gpus-per-task=1 --exclusive -A lab --mem-per-gpu 4G")
	if got := strings.Join(without(options, gpuOptions), " "); got != "-p gpu --time=10 -A lab" {
		t.Errorf("its options are %s", got)
	}
	if got := withoutDefaults([]string{"SBATCH_GPUS_PER_NODE=1", "SBATCH_ACCOUNT=lab", "GRES=1"}, gpuOptions); len(got) != 2 || got[0] != "SBATCH_ACCOUNT=lab" {
		t.Errorf("its environment is %v", got)
	}
}
