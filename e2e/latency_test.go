package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/env"
)

var (
	latency = flag.Bool("latency", false, "time cells through the real kernel; needs an idle machine")
	peers   = flag.String("peers", "", "an environment with JAX, IPython and matplotlib; by default that of `make bench`")
)

func needIdleMachine(t *testing.T) installation {
	if !*latency {
		t.Skip("run `make bench-cells`")
	}
	return needSetUp(t)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// The net is that of the workload sfnn-small. In each cell, # stands for a number that makes it differ from
// the last of its kind, so that it is compiled and linked.
const (
	plotCell  = "d := data.SetA.Draw(3000, #)\n" + `fig.New("", "x", "y").Points("", fig.Col(d.X, 0), fig.Col(%s, 0))`
	trainCell = `model := nb.Must(sfnn.Fit(nb.Context(), sfnn.Paper(sfnn.Config{Hidden: []int{32, 32, 32, 32}, Stochastic: []int{0, 8, 8, 0},
	Samples: 30, Batch: 100, Steps: 200, Seed: #}), data.SetA.Draw(3000, 1)))`
	graphCell = `nb.Must(compute.Eval(nb.Context(), func(in []*graph.Node) []*graph.Node {
	return []*graph.Node{graph.ReduceAllSum(graph.Square(in[0]))}
}, mat.NewDense(1, 2, []float64{3, #})))[0].At(0, 0)`
	bigCell = "big := mat.NewDense(50000, 1000, nil)\nbig.Apply(func(i, j int, _ float64) float64 { return float64(i + j) }, big)"
)

// A timedKind of cell has limits on its time, as multiples of IPython's and of our plot's. Zero is no limit.
type timedKind struct {
	name, ours, theirs string
	ofIPython, ofPlot  float64
}

func TestCellLatency(t *testing.T) {
	in := needIdleMachine(t)
	kinds := []timedKind{
		{"A plot", fmt.Sprintf(plotCell, "d.Y"), "plot(*draw(3000, #))", 0, 0},
		{"200 steps again, with another seed", trainCell, "model = jax.block_until_ready(train(#, *draw(3000, 1)))", 3, 0},
		{"Sample a kept model, and plot", fmt.Sprintf(plotCell, "nb.Must(model.Sample(nb.Context(), d.X, #))"),
			"x, _ = draw(3000, #)\nplot(x, sample(model, x, #))", 7, 1.6},
		{"A small graph that has run before", graphCell, "float(sum_of_squares(np.array([[3.0, #]])))", 0, 1.3},
	}
	const ours, theirs, rounds = "manymodes", "python3", 9
	setup := map[string][]string{theirs: {"%matplotlib inline\nfrom ipython_peer import *"}}
	var cells []map[string]string
	add := func(kind, kernel, code string, round int) {
		if code = strings.ReplaceAll(code, "#", fmt.Sprint(round)); round == 0 {
			setup[kernel] = append(setup[kernel], code)
		} else {
			cells = append(cells, map[string]string{"kind": kind, "kernel": kernel, "code": code})
		}
	}
	for round := range rounds + 1 { // The kinds take turns, so that a slow spell of the machine falls on all.
		for _, k := range kinds {
			add(k.name, ours, k.ours, round)
			add(k.name, theirs, k.theirs, round)
		}
	}
	beside := timedKind{name: "A plot, with 400 MB among the variables", ofPlot: 1.15}
	add("big", ours, bigCell, 1)
	for round := range rounds {
		add(beside.name, ours, kinds[0].ours, 1+rounds+round)
	}

	seconds := timeCells(t, in, map[string]any{"setup": setup, "cells": cells})
	table := "| Cell | Ours, s | IPython, s | Against IPython | Against our plot |\n| --- | --- | --- | --- | --- |\n"
	for _, k := range append(kinds, beside) {
		times, peer := seconds[ours][k.name], seconds[theirs][k.name]
		if peer == nil {
			peer = seconds[theirs][kinds[0].name]
		}
		ofIPython, ofPlot := median(times)/median(peer), median(times)/median(seconds[ours][kinds[0].name])
		table += fmt.Sprintf("| %s | %.2f (%.2f to %.2f) | %.3f | %.1f× | %.2f |\n",
			k.name, median(times), slices.Min(times), slices.Max(times), median(peer), ofIPython, ofPlot)
		if (k.ofIPython > 0 && ofIPython > k.ofIPython) || (k.ofPlot > 0 && ofPlot > k.ofPlot) {
			t.Errorf("%s: over its limit of %v times IPython's, or %v times our plot's", k.name, k.ofIPython, k.ofPlot)
		}
	}
	t.Log("\n" + table)
}

// timeCells returns the seconds of each kernel's cells, by their kind.
func timeCells(t *testing.T, in installation, plan any) (seconds map[string]map[string][]float64) {
	prefix := *peers
	if cache, err := os.UserCacheDir(); prefix == "" && err == nil {
		prefix = filepath.Join(cache, "manymodes-peers")
	}
	kernels := t.TempDir()
	finish(t, in.command(t, "setup", "--register", kernels), 0)
	encoded, err := json.Marshal(plan)
	must(t, err)
	cmd := exec.CommandContext(t.Context(), filepath.Join(prefix, "bin/python"), "-B", "../cells.py")
	cmd.Dir, cmd.Stdin, cmd.Stderr = "../bench/peers", bytes.NewReader(encoded), os.Stderr
	cmd.Env = append(os.Environ(), "JUPYTER_PATH="+kernels, "IPYTHONDIR="+t.TempDir(), "PYTHONDONTWRITEBYTECODE=1",
		env.CacheVar+"="+t.TempDir(), "PATH="+filepath.Join(prefix, "bin")+":"+os.Getenv("PATH"))
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v; `make bench-cells` installs the peer", err)
	}
	must(t, json.Unmarshal(out, &seconds))
	return seconds
}

// TestCallLatency times what a cell loses by calling the device's process, against a plain program.
func TestCallLatency(t *testing.T) {
	in, dir := needIdleMachine(t), t.TempDir()
	writeNotebook(t, dir, "calls", "1")
	const rounds = 15
	plains, warms := runCalls(t, in, openSession(t, startLab(t, in.command(t, "lab", dir)), "calls.ipynb"), rounds)
	limits := map[string]float64{"lesson-7": 1.2, "small-training": 1.05, "large-training": 1.05}
	table := "| A step of | Plain, ms | In a cell, ms | Ratio, and its quartiles |\n| --- | --- | --- | --- |\n"
	for first := 0; first < len(plains); first += rounds {
		var plain, warm, ratios []float64
		for i := first; i < first+rounds; i++ {
			plain, warm = append(plain, 1e3*plains[i].seconds), append(warm, 1e3*warms[i].seconds)
			ratios = append(ratios, warms[i].seconds/plains[i].seconds)
		}
		slices.Sort(ratios)
		name := plains[first].name
		table += fmt.Sprintf("| %s | %.3g | %.3g | %.2f (%.2f to %.2f) |\n", name, median(plain), median(warm), median(ratios), ratios[rounds/4], ratios[3*rounds/4])
		if limit, ok := limits[name]; ok && median(ratios) > limit {
			t.Errorf("%s: over its limit of %v", name, limit)
		}
	}
	t.Log("\n" + table)
}
