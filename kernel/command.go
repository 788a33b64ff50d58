package kernel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/kernel/internal/setup"
)

// Main runs the command with the given arguments and returns its exit status.
// source holds the module, for use outside a checkout.
func Main(source fs.FS, args []string) int {
	stoppers := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // Listening for it would undo nohup.
		stoppers = append(stoppers, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stoppers...)
	defer stop()
	return app{source, os.Stdout, os.Stderr}.main(ctx, args)
}

// app is what every subcommand needs. Answers go to stdout, progress and errors to stderr.
type app struct {
	source         fs.FS
	stdout, stderr io.Writer
}

// errReported is a failure that has been explained already.
var errReported = errors.New("failed")

func (a app) main(ctx context.Context, args []string) int {
	root := &cobra.Command{
		Use:   "manymodes",
		Short: "A notebook lab for stochastic feedforward nets and deep energy models",
		Long: `A notebook lab for stochastic feedforward nets and deep energy models.
Start with "manymodes lab", or with "manymodes fit" for a table of your own.

Environment:
  MANYMODES_HOME          where set-up installs (now ` + env.Home() + `)
  MANYMODES_CACHE         where trained models are kept
  MANYMODES_CACHE_LIMIT   the size beyond which the least recently used are evicted (10GB)
  MANYMODES_CUDA          12, 13 or conda: a CUDA plugin to fetch, even with no GPU here
  GOMLX_BACKEND           xla:cpu, xla:cuda or go; unset, the best that works
  GOMLX_NO_AUTO_INSTALL   if set, GoMLX's own download of XLA is not tried`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(a.labCommand(), a.runCommand(), fitCommand(a.runTableTool), predictCommand(a.runTableTool), a.setupCommand(), a.doctorCommand(), a.dataCommand(),
		a.cacheCommand(), a.restoreCommand(), a.siteCommand(), a.sweepCommand(), a.sweepJobCommand())
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		if !errors.Is(err, errReported) {
			a.warn("manymodes: %v", err)
		}
		return 1
	}
	return 0
}

func (a app) say(format string, args ...any)  { _, _ = fmt.Fprintf(a.stdout, format+"\n", args...) }
func (a app) warn(format string, args ...any) { _, _ = fmt.Fprintf(a.stderr, format+"\n", args...) }

func (a app) setupCommand() *cobra.Command {
	var jupyterDir, notebookDir string
	var onlyCopy bool
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Install JupyterLab, the Go kernel and XLA, as lab and run do when they must",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			install, err := setup.Inspect(cmd.Context(), a.source, a.stderr)
			if err == nil && onlyCopy {
				if notebookDir == "" || jupyterDir != "" {
					return errors.New("--only-copy goes with --copy DIR, and with nothing else")
				}
				return a.copyCourse(install, notebookDir)
			}
			if err == nil {
				err = install.Ensure(cmd.Context(), setup.Options{Retry: true})
			}
			if err != nil {
				return err
			}
			if jupyterDir != "" {
				if err := install.Register(jupyterDir); err != nil {
					return err
				}
				if err := install.RegisterWithPapermill(cmd.Context(), jupyterDir); err != nil {
					return err
				}
			}
			if notebookDir != "" {
				if err := a.copyCourse(install, notebookDir); err != nil {
					return err
				}
			}
			a.say("Ready, on %s, in %s", install.Backend.Name, env.Home())
			return nil
		},
	}
	cmd.Flags().StringVar(&jupyterDir, "register", "", "also add the kernel to the Jupyter data folder `DIR`, for JupyterHub or an editor")
	cmd.Flags().StringVar(&notebookDir, "copy", "", "also copy the course into `DIR`, keeping the files that are there")
	cmd.Flags().BoolVar(&onlyCopy, "only-copy", false, "with --copy, install and download nothing")
	return cmd
}
