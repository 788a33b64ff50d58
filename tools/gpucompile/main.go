// Gpucompile is `make gpu-compile`: it compiles the project's graphs for each card in bench/gpu, on a machine with none.
//
// It has no list of graphs. It runs the tests and the benchmark's workloads so that they leave their
// programs behind, and takes enough of those to cover every function that builds part of a graph.
// A function that no test reaches is a failure.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/manymodes/manymodes/internal/engine/plugins"
	"github.com/manymodes/manymodes/internal/env"
)

func main() {
	log.SetFlags(0)
	var c compiler
	flag.StringVar(&c.program, "compiler", "", "bench/gpu/compile.c, built")
	flag.StringVar(&c.plugin, "plugin", "", "the CUDA plugin; by default conda-forge's, which set-up has fetched")
	dir := flag.String("programs", "out/gpu-programs", "the folder for the programs; if it has them already, no test is run")
	only := flag.String("only", "", "compile only the programs that cover a function whose name matches")
	flag.Parse()
	if err := run(c, *dir, *only); err != nil {
		log.Fatal(err)
	}
}

func run(c compiler, dir, only string) (err error) {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if c.plugin, err = filepath.EvalSymlinks(cmp.Or(c.plugin, plugins.CUDAConda.Plugin())); err != nil {
		return err
	}
	builders, packages, err := findBuilders()
	if err != nil {
		return err
	}
	all, err := collect(dir, packages, builders)
	if err != nil {
		return err
	}
	chosen, unreached := cover(all, builders)
	fmt.Printf("%d functions build graphs. Of the %d programs that the tests and the workloads made, %d cover them.\n", len(builders), len(all), len(chosen))
	_, uncompared := cover(slices.DeleteFunc(slices.Clone(all), func(p *program) bool { return p.source != "families" }), builders)
	fmt.Printf("The families that a card compares with the CPU reach %d of them.\n", len(builders)-len(uncompared))
	chosen = slices.DeleteFunc(chosen, func(p *program) bool { return only != "" && !slices.ContainsFunc(p.functions, wanted.MatchString) })
	if len(chosen) == 0 {
		return fmt.Errorf("no function matches %s", only)
	}
	if unreached = slices.DeleteFunc(unreached, func(name string) bool { return !wanted.MatchString(name) }); len(unreached) > 0 {
		err = fmt.Errorf("no test compiles a graph through these, so they were not compiled for a GPU:\n\t%s", strings.Join(unreached, "\n\t"))
	}
	return errors.Join(compileAll(c, chosen), err)
}

func compileAll(c compiler, programs []*program) error {
	home, err := os.MkdirTemp("", "manymodes-gpu-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)                             //nolint:errcheck // Scratch.
	cards, _ := filepath.Glob("bench/gpu/*.txtpb")       // The pattern is well formed.
	if err := os.Setenv(env.HomeVar, home); err != nil { // What is learned with no card is not kept.
		return err
	}
	if len(cards) == 0 {
		return errors.New("run this at the top of a checkout")
	}
	if err := c.vet(cards[0], programs[0]); err != nil {
		return err
	}
	for _, card := range cards {
		tallies, failures := make([]tally, len(programs)), make([]error, len(programs))
		var group errgroup.Group
		group.SetLimit(runtime.NumCPU())
		for i, p := range programs {
			group.Go(func() error {
				if tallies[i], failures[i] = c.check(card, p); failures[i] != nil {
					failures[i] = fmt.Errorf("%s, for %s: %w", p, card, failures[i])
				}
				return nil
			})
		}
		err = errors.Join(err, group.Wait(), errors.Join(failures...))
		var sum tally
		for _, t := range tallies {
			sum.add(t)
		}
		fmt.Printf("%s: %d of %d programs compile, in %.0f CPU s. %d products, %d in TF32 by choice. %d loops, %d with no trip count.\n",
			card, sum.programs, len(programs), sum.seconds, sum.products, sum.reduced, sum.loops, sum.uncounted)
	}
	return err
}
