package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A program is what internal/engine/device/record.go has written.
type program struct {
	StableHLO string
	Lines     []string // as file:line, of every call on the way to one of its operations

	file      string
	functions []string // the builders that those lines are in
	source    string
	chosenFor string
}

func (p *program) String() string { return fmt.Sprintf("%s (%s)", p.file, p.chosenFor) }

func (p *program) through(text string) bool {
	return slices.ContainsFunc(p.Lines, func(line string) bool { return strings.Contains(line, text) }) ||
		slices.ContainsFunc(p.functions, func(name string) bool { return strings.Contains(name, text) })
}

// collect returns the programs in dir, and first runs the tests if it has none.
func collect(dir string, packages []string, builders []builder) (programs []*program, err error) {
	scratch, err := os.MkdirTemp("", "manymodes-results-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // Scratch.
	for source, args := range map[string][]string{
		"tests":     packages,
		"families":  {"./bench", "-run=KeepTheCPUsResults", "-keep=" + scratch},
		"workloads": {"./bench", "-run=^$", "-bench=Workload", "-benchtime=1x"},
	} {
		folder, err := filepath.Abs(filepath.Join(dir, source))
		if err == nil {
			err = record(folder, args)
		}
		if err != nil {
			return nil, err
		}
		files, _ := os.ReadDir(folder) // With none, every builder is unreached.
		for _, file := range files {
			p := &program{file: filepath.Join(dir, source, file.Name()), source: source}
			content, err := os.ReadFile(p.file)
			if err = cmp.Or(err, json.Unmarshal(content, p)); err != nil {
				return nil, fmt.Errorf("%s: %w", p.file, err)
			}
			p.findFunctions(builders)
			programs = append(programs, p)
		}
	}
	slices.SortFunc(programs, func(a, b *program) int { return strings.Compare(a.file, b.file) })
	return programs, nil
}

// record runs tests for their programs alone. Some fail, since they expect another backend.
func record(folder string, args []string) error {
	if _, err := os.Stat(folder); err == nil {
		return nil
	}
	draft := folder + ".part"
	if err := errors.Join(os.RemoveAll(draft), os.MkdirAll(draft, 0o755)); err != nil {
		return err
	}
	fmt.Printf("Collecting the programs of the %s; the log is %s.log.\n", filepath.Base(folder), folder)
	cmd := exec.Command("go", append([]string{"test", "-tags=gpucompile", "-vet=off", "-count=1", "-timeout=1h"}, args...)...)
	cmd.Env = append(os.Environ(), "MANYMODES_PROGRAMS="+draft)
	log, _ := cmd.CombinedOutput()
	return errors.Join(os.WriteFile(folder+".log", log, 0o644), os.Rename(draft, folder))
}

func (p *program) findFunctions(builders []builder) {
	for _, place := range p.Lines {
		cut := strings.LastIndex(place, ":")
		line, _ := strconv.Atoi(place[cut+1:])
		for _, b := range builders {
			if b.first <= line && line <= b.last && b.file == place[:cut] && !slices.Contains(p.functions, b.name) {
				p.functions = append(p.functions, b.name)
			}
		}
	}
}

var operation = regexp.MustCompile(`"(stablehlo|chlo)\.\w+"`)

// cover chooses the workloads, and then greedily the programs that add the most builders and kinds of
// operation, the shortest among equals.
func cover(programs []*program, builders []builder) (chosen []*program, unreached []string) {
	features, covered := map[*program][]string{}, map[string]bool{}
	for _, p := range programs {
		operations := operation.FindAllString(p.StableHLO, -1)
		slices.Sort(operations)
		features[p] = slices.Concat(p.functions, slices.Compact(operations))
	}
	take := func(p *program) {
		chosen, p.chosenFor = append(chosen, p), strings.Join(features[p][:min(3, len(features[p]))], ", ")
		for _, feature := range features[p] {
			covered[feature] = true
		}
		for other := range features {
			features[other] = slices.DeleteFunc(features[other], func(feature string) bool { return covered[feature] })
		}
	}
	for _, p := range programs {
		if p.source == "workloads" { // They have real sizes, at which XLA chooses other kernels.
			take(p)
		}
	}
	for len(programs) > 0 {
		best := slices.MaxFunc(programs, func(a, b *program) int {
			return cmp.Or(len(features[a])-len(features[b]), len(b.StableHLO)-len(a.StableHLO))
		})
		if len(features[best]) == 0 {
			break
		}
		take(best)
	}
	for _, b := range builders {
		if !covered[b.name] {
			unreached = append(unreached, b.name)
		}
	}
	return chosen, unreached
}
