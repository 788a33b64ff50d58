package kernel

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/kernel/internal/setup"
	"github.com/manymodes/manymodes/kernel/internal/step"
	"github.com/manymodes/manymodes/kernel/internal/sweep"
	"github.com/manymodes/manymodes/learn"
)

func (a app) sweepJobCommand() *cobra.Command {
	return &cobra.Command{
		Use:    sweep.JobCommand + " DIR",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(cmd *cobra.Command, args []string) error { return a.runJob(cmd.Context(), args[0]) },
	}
}

// enter puts this process where the sweep was started, whatever a scheduler has kept of that.
func (a app) enter(ctx context.Context, shared sweep.Setup) (*setup.Install, error) {
	if err := errors.Join(os.Chdir(shared.WorkDir), os.Setenv(env.HomeVar, shared.Home), os.Setenv(env.CacheVar, shared.Cache)); err != nil {
		return nil, err
	}
	return setup.Inspect(ctx, a.source, a.stderr)
}

// runJob is `run` for the one notebook and setting in a job's folder.
func (a app) runJob(ctx context.Context, dir string) error {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	job, err := sweep.LoadJob(dir)
	if err != nil {
		return err
	}
	install, err := a.enter(ctx, job.Setup)
	if err != nil {
		return err
	}
	if now, err := a.libraryKey(install); err != nil || now != job.Setup.Library {
		return errors.Join(errors.New("the library has changed since this job was planned: run the sweep again"), err)
	}
	n, err := parseNotebook(job.Notebook.Name+extension, job.Notebook.Content)
	if err != nil {
		return err
	}
	n.path = job.Notebook.Path
	o := runOptions{settings: settings{scale: job.Setup.Scale, data: job.Setup.Data}, out: dir, timeout: job.Setup.Timeout, verbose: true}
	for _, param := range job.Params {
		o.assignments = append(o.assignments, param.Name+"="+param.Value)
	}
	err = errors.Join(os.Setenv(env.ShardsVar, dir), os.RemoveAll(filepath.Join(dir, n.name+extension)))
	if os.Getenv("SLURM_ARRAY_TASK_ID") != "" { // A node may have no network, so modules come from those already fetched.
		_, modules := install.GoFolders()
		fetched := url.URL{Scheme: "file", Path: filepath.Join(modules, "cache", "download")}
		err = errors.Join(err, os.Setenv("GOPROXY", fetched.String()), os.Setenv("GOSUMDB", "off"), os.Setenv("GOMLX_NO_AUTO_INSTALL", "1"))
	}
	if err != nil {
		return err
	}
	return a.runNotebooks(ctx, install, []notebook{n}, o)
}

func (a app) mergeSweep(ctx context.Context, dir string) error {
	plan, err := sweep.LoadPlan(dir)
	if err != nil {
		return err
	}
	var broken error
	report := plan.Merge(func(files []string) (learn.Estimate, error) {
		program, err := a.buildPool(ctx, plan)
		if err != nil {
			broken = fmt.Errorf("the AIS runs cannot be pooled: %w", err)
			return learn.Estimate{}, err
		}
		return poolWith(ctx, program, files)
	})
	if broken != nil {
		return broken
	}
	report.Print(a.stdout)
	if err := report.Save(dir); err != nil {
		return err
	}
	switch {
	case len(report.Failed) > 0:
		return fmt.Errorf("%d of %d jobs have no result, so their settings have none: the same sweep command runs those jobs again", len(report.Failed), report.Jobs)
	case len(report.Results) == 0:
		a.say("The jobs recorded no results: a notebook does that with nb.Record, nb.Compare or nb.Claim.")
	default:
		a.say("Wrote results.json, table.csv and plot.png in %s", dir)
	}
	return nil
}

// buildPool returns the program that pools AIS runs. Go links it again only when it has changed.
func (a app) buildPool(ctx context.Context, plan sweep.Plan) (program string, err error) {
	install, err := a.enter(ctx, plan.Jobs[0].Setup)
	if err != nil {
		return "", err
	}
	program, _, err = install.Program(ctx, "pool")
	return program, err
}

func poolWith(ctx context.Context, program string, files []string) (pooled learn.Estimate, err error) {
	var refusal bytes.Buffer
	cmd := step.Command(ctx, []string{"GOMLX_BACKEND=go"}, program, files...) // Its node may have no GPU.
	cmd.Stderr = &refusal
	out, err := cmd.Output()
	if err != nil {
		return pooled, errors.New(cmp.Or(strings.TrimSpace(refusal.String()), err.Error()))
	}
	err = json.Unmarshal(out, &pooled)
	return pooled, err
}
