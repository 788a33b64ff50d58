package kernel

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/manymodes/manymodes/kernel/internal/request"
	"github.com/manymodes/manymodes/kernel/internal/setup"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

func fitCommand(run func(context.Context, request.Request) error) *cobra.Command {
	var r request.Fit
	cmd := &cobra.Command{
		Use:   "fit FILE --out DIR",
		Short: "Fit models to a table, and write the best with a report",
		Long: `Fit models of y given x to a table, and compare them on a fifth of its rows.
The winner then learns from all the rows. DIR receives it as ` + request.ModelFile + `, and ` + request.ReportFile + `.

FILE is CSV or other text, .xlsx, Parquet, .npy or .npz, and may be compressed.
COLUMNS are names, positions from 1 or ranges such as 2-5, with commas between.
A flag that takes a list may be repeated.`,
		Example: "  manymodes fit wind.csv --x speed,direction --y power --out wind",
		Args:    needs("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if r.File = args[0]; !cmd.Flags().Changed("models") {
				r.Models = request.Models
			}
			return run(cmd.Context(), request.Request{Fit: &r})
		},
	}
	flags := cmd.Flags()
	flags.Func("x", "the input `COLUMNS`; by default the other numbers, booleans, dates and categories", addNames(&r.X))
	flags.Func("y", "the `COLUMNS` to predict; by default the last of numbers or booleans", addNames(&r.Y))
	flags.StringVar(&r.Out, "out", "", "`DIR` for the model and the report")
	flags.Func("categories", "`COLUMNS` that are categories, though they hold numbers or many values", addNames(&r.Categories))
	flags.Func("counts", "`COLUMNS` that are counts or grades", addNames(&r.Counts))
	flags.Func("support", "the values that a column can take, as `COLUMN=WORDS` such as \"price=positive\", \"share=0..1\", \"wind=circular\", "+
		"\"stars=1..5 grid 0.5\", \"claim=positive atom 0\" or \"y=real\"; by default inferred for each y", addNames(&r.Supports))
	flags.StringVar(&r.Group, "group", "", "the `COLUMN` whose rows stay on one side of each split, or none; by default inferred")
	flags.StringVar(&r.Time, "time", "", "the `COLUMN` by which the latest rows are the ones held out, or none; by default inferred")
	flags.StringVar(&r.Test, "test", "", "a `FILE` of rows to compare the models on, in place of a fifth of the table")
	flags.Func("models", "the `MODELS` to compare; by default all of "+strings.Join(request.Models, ", "), func(list string) error {
		r.Models = append(r.Models, words(list)...)
		return nil
	})
	flags.IntVar(&r.Members, "members", 1, "average `N` nets of each kind, which helps on a small table")
	flags.Float64Var(&r.Precision, "precision", 0, "the least standard `DEVIATION` of a mode, in y's units; by default a thousandth of y's own")
	flags.Uint64Var(&r.Seed, "seed", 1, "the `SEED` that splits the rows and starts the nets")
	addLayoutFlags(cmd, &r.Table)
	return cmd
}

func predictCommand(run func(context.Context, request.Request) error) *cobra.Command {
	var r request.Predict
	cmd := &cobra.Command{
		Use:   "predict MODEL FILE",
		Short: "Write a CSV of quantiles and modes for each row of a table",
		Long: `Write a CSV with each row of FILE, and the mean, quantiles and modes that MODEL predicts for it.

MODEL is the folder that "manymodes fit" wrote, or a model's file.
FILE needs the model's input columns, by name and in any order.`,
		Example: "  manymodes predict wind tomorrow.csv --out forecast.csv",
		Args:    needs("MODEL", "FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if r.Model, r.File = args[0], args[1]; !cmd.Flags().Changed("quantiles") {
				r.Quantiles = []float64{0.05, 0.25, 0.5, 0.75, 0.95}
			}
			return run(cmd.Context(), request.Request{Predict: &r})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&r.Out, "out", "", "the `FILE` to write; by default standard output")
	flags.Func("quantiles", "the `LEVELS` of the quantiles; by default 0.05,0.25,0.5,0.75,0.95", func(list string) error {
		for _, word := range words(list) {
			level, err := strconv.ParseFloat(word, 64)
			if err != nil {
				return errors.New("give probabilities between 0 and 1, such as 0.05,0.5,0.95")
			}
			r.Quantiles = append(r.Quantiles, level)
		}
		return nil
	})
	flags.IntVar(&r.Modes, "modes", 3, "list up to `N` modes, the heaviest first")
	addLayoutFlags(cmd, &r.Table)
	return cmd
}

// addNames makes a repeated flag add to a list. The table's reader splits that, as a name may hold a comma.
func addNames(list *string) func(string) error {
	return func(names string) error {
		*list = strings.TrimPrefix(*list+","+names, ",")
		return nil
	}
}

// words splits a list at its commas and blanks, in lower case.
func words(list string) []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " ")))
}

func needs(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != len(names) {
			return fmt.Errorf("%s takes %s, and was given %q; see `%s --help`", cmd.Name(), strings.Join(names, " and "), args, cmd.CommandPath())
		}
		return nil
	}
}

func addLayoutFlags(cmd *cobra.Command, t *request.Table) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&t.Header, "header", "", "whether the first row names the columns, `yes|no`; by default inferred")
	flags.StringVar(&t.Separator, "separator", "", "the `CHARACTER` between fields, or tab or space; by default inferred")
	flags.StringVar(&t.Decimal, "decimal", "", "the decimal mark, `point|comma`; by default inferred")
	flags.IntVar(&t.Skip, "skip", 0, "pass over `N` lines at the top")
	flags.StringVar(&t.Encoding, "encoding", "", "the `NAME` of a text file's encoding, such as shift_jis; by default UTF-8, UTF-16 or Windows-1252")
	flags.Func("sheet", "the `NAME` of a workbook's sheet, or of an .npz file's arrays", addNames(&t.Sheet))
	flags.BoolVar(&t.Summaries, "summaries", false, "keep last rows that are called Total, Mean and the like")
}

// runTableTool hands the work to a program that links GoMLX, as this one must not.
func (a app) runTableTool(ctx context.Context, r request.Request) error {
	if err := r.Check(); err != nil {
		return err
	}
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	install, err := setup.Inspect(ctx, a.source, a.stderr)
	if err == nil {
		err = install.Ensure(ctx, setup.Options{})
	}
	if err != nil {
		return err
	}
	program, vars, err := install.Program(ctx, "tabletool")
	if err != nil {
		return err
	}
	cmd := step.Command(ctx, vars, program)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(encoded), a.stdout, a.stderr
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if status, _ := exit.Sys().(syscall.WaitStatus); exit.ExitCode() == 1 || status.Signal() == syscall.SIGPIPE { // as under head
			return errReported
		}
	}
	return err
}
