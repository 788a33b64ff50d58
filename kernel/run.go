package kernel

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/results"
	"github.com/manymodes/manymodes/kernel/internal/setup"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

type runOptions struct {
	settings
	out                     string
	timeout                 time.Duration
	verbose, inPlace, merge bool
}

// cellLimits are the default time-outs. At paper scale a cell may take as long as it needs.
var cellLimits = map[string]time.Duration{"smoke": 10 * time.Minute, "quick": 2 * time.Hour}

func (a app) runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run [NOTEBOOK...] --out DIR",
		Short: "Run notebooks without a browser",
		Long: `Run notebooks without a browser, and write each one's .ipynb and .html, and results.json, to DIR.
A NOTEBOOK is a file, a folder of notebooks, or the name of one in the course. The default is the
whole course. The exit status is 1 if any cell fails.`,
		Example: "  manymodes run sfnn-1-one-to-many --out out\n" +
			"  manymodes run your-own-data --out out --set file=wind.csv --set x=speed --set y=power",
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("timeout") {
				o.timeout = cellLimits[o.scale]
			}
			return a.run(cmd.Context(), args, o)
		},
	}
	o.addFlags(cmd)
	cmd.Flags().StringVarP(&o.out, "out", "o", "", "`DIR` for the executed notebooks and results.json (required)")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "limit for each cell, such as 90s; 0 for none (default 10m at smoke, 2h at quick, none at paper)")
	cmd.Flags().BoolVarP(&o.verbose, "verbose", "v", false, "print the time that each cell takes")
	cmd.Flags().BoolVar(&o.inPlace, "in-place", false, "also save the outputs into each source notebook that runs to its end")
	cmd.Flags().BoolVar(&o.merge, "merge", false, "add to the results.json in DIR instead of replacing it")
	return cmd
}

// check finds what it can before set-up and the run spend minutes.
func (o runOptions) check(notebooks []notebook) error {
	if o.timeout < 0 {
		return errors.New("--timeout cannot be negative; 0 means no limit")
	}
	for _, n := range notebooks {
		if o.inPlace && n.path == "" {
			return fmt.Errorf("--in-place: %s is inside the binary; copy it out with `manymodes setup --copy DIR`", n.name)
		}
		target := filepath.Join(o.out, n.name+extension)
		for _, other := range notebooks {
			if !o.inPlace && sameFile(target, other.path) {
				return fmt.Errorf("--out %s would overwrite the source notebook %s: choose another folder, or add --in-place", o.out, other.name+extension)
			}
		}
		if isFile(target) && !sameFile(target, n.path) && !isFile(filepath.Join(o.out, resultsFile)) {
			return fmt.Errorf("--out %s would overwrite %s, which no run wrote: choose another folder", o.out, target)
		}
	}
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}

func (a app) run(ctx context.Context, args []string, o runOptions) error {
	if o.out == "" {
		return errors.New("say where the results go, with --out DIR")
	}
	install, err := setup.Inspect(ctx, a.source, a.stderr)
	if err != nil {
		return err
	}
	notebooks, err := a.chooseNotebooks(install, args)
	if err != nil {
		return err
	}
	return a.runNotebooks(ctx, install, notebooks, o)
}

func (a app) runNotebooks(ctx context.Context, install *setup.Install, notebooks []notebook, o runOptions) error {
	vars, err := o.variables(notebooks)
	if err != nil {
		return err
	}
	if err := o.check(notebooks); err != nil {
		return err
	}
	if err := install.Ensure(ctx, setup.Options{}); err != nil {
		return err
	}
	all := report{Backend: install.Backend.Name, Scale: o.scale, Notebooks: []results.Run{}, Results: []results.Entry{}}
	if o.merge {
		if err := all.load(filepath.Join(o.out, resultsFile)); err != nil {
			return err
		}
	}
	w, err := newWorkspace(install)
	if err != nil {
		return err
	}
	defer w.remove()
	r := runner{app: a, runOptions: o, workspace: w, vars: vars, paths: localPaths(w, o), report: &all}
	return r.runAll(ctx, notebooks)
}

// A runner is one `run` under way.
type runner struct {
	app
	runOptions
	workspace
	vars   []string
	paths  scrubber
	report *report
}

func (r runner) runAll(ctx context.Context, notebooks []notebook) error {
	file := filepath.Join(r.out, resultsFile)
	if err := r.report.save(file); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	var failures []error
	var written []string
	for _, n := range notebooks {
		if ctx.Err() != nil {
			failures = append(failures, errors.New("interrupted before "+n.name))
			break
		}
		r.warn("Running %s at %s scale on %s", n.name, r.scale, r.Backend.Name)
		start := time.Now()
		target := filepath.Join(r.out, n.name+extension)
		saved, err := r.runOne(ctx, n, target)
		entry := results.Run{Name: n.name, OK: err == nil, Seconds: math.Round(time.Since(start).Seconds()*10) / 10}
		entry.Params, _ = parseAssignments(r.assignments, notebooks) // They have been checked.
		if saved {
			written = append(written, target)
		}
		if err != nil {
			summary, _, _ := strings.Cut(err.Error(), "\n")
			entry.Error = r.paths.scrub(summary)
			failures = append(failures, fmt.Errorf("%s: %s", n.name, summary))
			r.warn("%s: %v", n.name, err)
			r.say("FAIL  %s  %.1f s", n.name, entry.Seconds)
		} else {
			r.say("ok    %s  %.1f s", n.name, entry.Seconds)
		}
		r.report.addNotebook(entry)
		if err := r.report.save(file); err != nil {
			return err
		}
	}
	if len(written) > 0 {
		export := r.python(context.WithoutCancel(ctx), append([]string{r.file("driver.py"), "html"}, written...)...)
		if err := step.Run(export); err != nil {
			failures = append(failures, fmt.Errorf("writing the web pages: %w", err))
		}
	}
	r.say("Wrote %s and %d of %d notebooks", file, len(written), len(notebooks))
	return errors.Join(failures...)
}

// runOne keeps the results and outputs of a notebook even if it fails.
func (r runner) runOne(ctx context.Context, n notebook, target string) (saved bool, err error) {
	records := r.file(n.name + ".results")
	if err := r.WriteKernelspec(r.dir, append([]string{env.ResultsVar + "=" + records}, r.vars...)); err != nil {
		return false, err
	}
	executed, failure := r.execute(ctx, n)
	failure = errors.Join(failure, r.report.addRecords(n.name, records, r.paths))
	if executed == nil || (failure != nil && sameFile(target, n.path)) {
		return false, failure
	}
	if executed, err = r.paths.scrubNotebook(executed); err != nil {
		return false, errors.Join(failure, err)
	}
	targets := []string{target}
	if r.inPlace && failure == nil {
		if now, err := os.ReadFile(n.path); err == nil && string(now) == string(n.content) {
			targets = append(targets, n.path)
		} else if failure = errors.New("it was edited during the run, so it is left as it is"); sameFile(target, n.path) {
			return false, failure
		}
	}
	for _, name := range targets {
		if err := step.WriteFile(name, executed); err != nil {
			return false, errors.Join(failure, err)
		}
	}
	return true, failure
}
