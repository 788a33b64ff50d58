package kernel

import (
	"context"
	"fmt"
	"path/filepath"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/kernel/internal/catalog"
)

func (a app) dataCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "data",
		Short: "List and download data sets",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().StringVar(&dir, "data", filepath.Join(env.Home(), "data"), "`DIR` that holds the data sets")
	cmd.AddCommand(&cobra.Command{
		Use:   "list",
		Short: "List the data sets, their terms, and which are there",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return a.listSets(catalog.Sets(), dir) },
	}, &cobra.Command{
		Use:   "get NAME...",
		Short: "Download data sets and check their checksums",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			sets := make([]catalog.Set, len(names))
			for i, name := range names {
				var err error
				if sets[i], err = catalog.Find(name); err != nil {
					return err
				}
			}
			return a.getSets(cmd.Context(), sets, dir)
		},
	})
	return cmd
}

func (a app) listSets(sets []catalog.Set, dir string) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "NAME\tSTATE\tDOWNLOAD\tWHAT\tTERMS")
	for _, set := range sets {
		download := "by hand"
		if set.Bytes() > 0 {
			download = megabytes(set.Bytes())
		} else if set.State(dir) == catalog.BuiltIn {
			download = "-"
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", set.Name, set.State(dir), download, set.Description, set.Terms)
	}
	_, _ = fmt.Fprintf(table, "\nLooked in %s. `manymodes data get NAME` downloads a set, or says where to find it.\n", dir)
	return table.Flush()
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.0f MB", float64(bytes)/1e6) }

func (a app) getSets(ctx context.Context, sets []catalog.Set, dir string) error {
	for _, set := range sets {
		if set.State(dir) == catalog.BuiltIn {
			a.say("%s is built in, and needs no download", set.Name)
			continue
		}
		shown := int64(-1)
		err := set.Get(ctx, dir, func(done, total int64) {
			if tenths := 10 * done / max(total, 1); tenths > shown {
				shown = tenths
				a.warn("%s: %d%% of %s", set.Name, 10*tenths, megabytes(total))
			}
		})
		if err != nil {
			return err
		}
		a.say("%s is ready (%s). Use it with --data %s", set.Name, set.Terms, dir)
	}
	return nil
}
