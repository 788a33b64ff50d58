package kernel

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/manymodes/manymodes/kernel/internal/setup"
	"github.com/manymodes/manymodes/kernel/internal/site"
)

func (a app) siteCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "site [NOTEBOOK...] --out DIR",
		Short: "Build the course as a web site that needs no kernel and no network",
		Long: `Build a static web site from notebooks and their saved outputs. No cell is run.
A NOTEBOOK is a file, a folder of notebooks, or the name of one in the course. The default is the
whole course. The first use installs Sphinx from conda-forge.`,
		Example: "  manymodes site --out site\n  manymodes run --scale paper --out out && manymodes site out --out site",
		RunE: func(cmd *cobra.Command, args []string) error {
			if out == "" {
				return errors.New("say where the site goes, with --out DIR")
			}
			install, err := setup.Inspect(cmd.Context(), a.source, a.stderr)
			if err != nil {
				return err
			}
			notebooks, err := a.chooseNotebooks(install, args)
			if err != nil {
				return err
			}
			contents := map[string][]byte{}
			for _, n := range notebooks {
				contents[n.name] = n.content
			}
			if err := site.Build(cmd.Context(), a.stderr, contents, out); err != nil {
				return err
			}
			a.say("Wrote the site: open %s", filepath.Join(out, "index.html"))
			return nil
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "`DIR` for the site (required)")
	return cmd
}
