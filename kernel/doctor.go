package kernel

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/results"
	"github.com/manymodes/manymodes/kernel/internal/setup"
)

// A diagnosis is what `doctor --json` prints.
type diagnosis struct {
	OK      bool          `json:"ok"`
	Backend string        `json:"backend"`
	Plugin  string        `json:"plugin,omitempty"`
	Home    string        `json:"home"`
	Checks  []setup.Check `json:"checks"`
}

func (a app) doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what is installed, which backend runs, and how to mend what is wrong",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d := a.diagnose(cmd.Context())
			if asJSON {
				encoded, err := results.Encode(d)
				if err != nil {
					return err
				}
				a.say("%s", strings.TrimSpace(string(encoded)))
			} else {
				a.printDiagnosis(d)
			}
			if !d.OK {
				return errors.New("something needs mending")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a app) diagnose(ctx context.Context) diagnosis {
	d := diagnosis{Home: env.Home()}
	install, err := setup.Inspect(ctx, a.source, a.stderr)
	if err != nil {
		problem, fix, _ := strings.Cut(err.Error(), ": ")
		d.Checks = []setup.Check{{Name: "go", Detail: problem, Fix: fix}}
		return d
	}
	d.Checks = install.Diagnose(ctx)
	d.Backend, d.Plugin = install.Backend.Name, install.Backend.Plugin
	d.OK = !slices.ContainsFunc(d.Checks, func(c setup.Check) bool { return !c.OK })
	return d
}

func (a app) printDiagnosis(d diagnosis) {
	const indent = "\n                 "
	a.say("      %-10s %s", "home", d.Home)
	for _, check := range d.Checks {
		mark, text := "ok", check.Detail
		if !check.OK {
			mark, text = "FAIL", text+"\nTo mend it, "+check.Fix+"."
		}
		a.say("%-5s %-10s %s", mark, check.Name, strings.ReplaceAll(text, "\n", indent))
	}
}
