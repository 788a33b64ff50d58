package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/kernel/internal/lock"
	"github.com/manymodes/manymodes/kernel/internal/setup"
	"github.com/manymodes/manymodes/kernel/internal/step"
	"github.com/manymodes/manymodes/kernel/internal/sweep"
)

type sweepOptions struct {
	settings
	out              string
	timeout          time.Duration
	seeds, jobs      int
	slurm, mergeOnly bool
	sbatch           []string
}

func (a app) sweepCommand() *cobra.Command {
	var o sweepOptions
	cmd := &cobra.Command{
		Use:   "sweep NOTEBOOK... --out DIR [--slurm [-- SBATCH-OPTION...]]",
		Short: "Run notebooks over settings and seeds, here or on Slurm, and merge the results",
		Long: `Run each NOTEBOOK once for every combination of the --set values and seeds, and merge what they record
into results.json, table.csv and plot.png in DIR. Run again, it does only what is missing.
The exit status is 1 if any job has failed.`,
		Example: "  manymodes sweep mine.ipynb --set rate=0.001,0.01 --seeds 5 --out rates\n" +
			`  manymodes sweep your-own-data --set file=wind.csv --set 'x=speed,"speed,direction"' --out inputs` + "\n" +
			"  manymodes sweep mine.ipynb --seeds 20 --out seeds --slurm -- --time=2:00:00 --gres=gpu:1",
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, o.sbatch = args[:dash], args[dash:]
			}
			if !cmd.Flags().Changed("timeout") {
				o.timeout = cellLimits[o.scale]
			}
			if cmd.Flags().Changed("seeds") && (o.seeds < 1 || o.seeds > sweep.MaxJobs) {
				return fmt.Errorf("--seeds %d: use a number from 1 to %d", o.seeds, sweep.MaxJobs)
			}
			return a.sweep(cmd.Context(), args, o)
		},
	}
	o.addFlags(cmd)
	cmd.Flags().Lookup("set").Usage = "a parameter's values, as `name=a,b,c`; a value with a comma stands in double quotes; may be repeated"
	cmd.Flags().StringVarP(&o.out, "out", "o", "", "`DIR` for the jobs and the merged results (required)")
	cmd.Flags().IntVar(&o.seeds, "seeds", 0, "run each setting with the parameter seed from 1 to `N`")
	cmd.Flags().IntVarP(&o.jobs, "jobs", "j", 0, "run at most `N` jobs at once (default: one a GPU, or one for four cores; on Slurm, any number)")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "limit for each cell, as for run")
	cmd.Flags().BoolVar(&o.slurm, "slurm", false, "submit a job array and a merge that depends on it; options after -- go to sbatch")
	cmd.Flags().BoolVar(&o.mergeOnly, "merge-only", false, "run nothing, and merge what the sweep in DIR has so far")
	return cmd
}

func (o sweepOptions) check(args []string) error {
	switch {
	case o.out == "":
		return errors.New("say where the sweep goes, with --out DIR")
	case o.mergeOnly:
		return nil
	case len(args) == 0:
		return errors.New("name the notebook to sweep")
	case o.jobs < 0 || o.timeout < 0:
		return errors.New("--jobs and --timeout cannot be negative")
	case o.slurm:
		return sweep.CheckSlurm(o.sbatch)
	case len(o.sbatch) > 0:
		return errors.New("options after -- go to sbatch: add --slurm")
	}
	return nil
}

func (a app) sweep(ctx context.Context, args []string, o sweepOptions) (err error) {
	if err := o.check(args); err != nil {
		return err
	}
	if o.out, err = filepath.Abs(o.out); err != nil {
		return err
	}
	if o.mergeOnly {
		return a.mergeSweep(ctx, o.out)
	}
	install, err := setup.Inspect(ctx, a.source, a.stderr)
	if err != nil {
		return err
	}
	plan, err := a.planSweep(install, args, o)
	if err != nil {
		return err
	}
	if err := errors.Join(sweep.CheckFolder(o.out), sweep.CheckIdle(ctx, o.out), os.MkdirAll(o.out, 0o755)); err != nil {
		return err
	}
	release, err := lock.Try(filepath.Join(o.out, ".lock"))
	if release == nil {
		return cmp.Or(err, fmt.Errorf("another sweep is running in %s", o.out))
	}
	defer release()
	missing := len(plan.Missing())
	if missing > 0 { // Set-up needs the network, which jobs may lack.
		err = install.Ensure(ctx, setup.Options{})
	}
	program, notFound := os.Executable()
	if err = errors.Join(err, notFound); err != nil {
		return err
	}
	if err := plan.Save(); err != nil {
		return err
	}
	a.warn("%d of %d jobs to run, in %s", missing, len(plan.Jobs), filepath.Join(o.out, "jobs"))
	if o.slurm && missing > 0 {
		array, merge, err := plan.Submit(ctx, program, o.jobs, o.sbatch)
		if err == nil {
			a.say("Submitted the array %s and its merge %s, which will write %s.", array, merge, filepath.Join(o.out, resultsFile))
			a.say("`manymodes sweep --merge-only --out DIR` shows the results so far.")
		}
		return err
	}
	if plan.RunLocally(ctx, program, o.jobs, a.stderr); ctx.Err() != nil {
		return errors.New("interrupted: run the same command again to carry on")
	}
	return a.mergeSweep(ctx, o.out)
}

func (a app) planSweep(install *setup.Install, args []string, o sweepOptions) (plan sweep.Plan, err error) {
	chosen, err := a.chooseNotebooks(install, args)
	if err != nil {
		return plan, err
	}
	if _, err := o.variables(chosen); err != nil {
		return plan, err
	}
	var notebooks []sweep.Notebook
	for _, n := range chosen {
		notebooks = append(notebooks, sweep.Notebook{Name: n.name, Path: n.path, Content: n.content, Code: codeOf(n), Params: n.params})
	}
	axes := make([]sweep.Axis, len(o.assignments))
	for i, assignment := range o.assignments {
		if axes[i], err = sweep.ParseAxis(assignment); err != nil {
			return plan, err
		}
	}
	if o.seeds > 0 {
		if !slices.ContainsFunc(chosen, func(n notebook) bool { return slices.Contains(n.params, sweep.SeedParam) }) {
			return plan, errors.New(`--seeds: no chosen notebook reads nb.Param("seed", 1), so all its runs would be the same`)
		}
		axes = append(axes, sweep.Seeds(o.seeds))
	}
	shared := sweep.Setup{Scale: o.scale, Timeout: o.timeout, Home: env.Home(), Cache: env.Cache()}
	if shared.WorkDir, err = os.Getwd(); err != nil {
		return plan, err
	}
	if shared.Data = o.data; o.data != "" && !filepath.IsAbs(o.data) {
		shared.Data = filepath.Join(shared.WorkDir, o.data)
	}
	if shared.Library, err = a.libraryKey(install); err != nil {
		return plan, err
	}
	return sweep.NewPlan(o.out, notebooks, axes, shared)
}

// libraryKey changes with the code that cells import.
func (a app) libraryKey(install *setup.Install) (string, error) {
	files := a.source
	if install.Checkout {
		files = os.DirFS(install.Module)
	}
	return step.KeyOfFiles(files, slices.DeleteFunc([]string{"go.mod", "compute", "dem", "internal", "learn", "nb", "sfnn"}, func(root string) bool {
		_, err := fs.Stat(files, root)
		return err != nil
	})...)
}

func codeOf(n notebook) string {
	var parsed struct {
		Cells []struct {
			Type     string `json:"cell_type"`
			Source   text
			Metadata struct{ Tags []string }
		}
	}
	_ = json.Unmarshal(n.content, &parsed) // It has been parsed before.
	var code []byte
	for _, cell := range parsed.Cells {
		if cell.Type == "code" {
			code = fmt.Appendf(code, "%q %q", cell.Source, cell.Metadata.Tags)
		}
	}
	return string(code)
}
