package kernel

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/manymodes/manymodes/kernel/internal/setup"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

func (a app) restoreCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "restore NOTEBOOK...",
		Short: "Bring back the originals of the course's notebooks",
		Long: `Put the original of each NOTEBOOK back into your copy of the course. Your own version is kept
beside it, as NOTEBOOK-mine.ipynb. A NOTEBOOK is a name, or the path of your copy.`,
		Example: "  manymodes restore 00-start-here\n  manymodes restore ~/course/00-start-here.ipynb",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			install, err := setup.Inspect(cmd.Context(), a.source, a.stderr)
			if err != nil {
				return err
			}
			for _, name := range names {
				err = errors.Join(err, a.restore(install, dir, name))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "", "the `DIR` that you gave to lab, if any")
	return cmd
}

func (a app) restore(install *setup.Install, dir, name string) error {
	folder, file := filepath.Split(strings.TrimSuffix(name, extension) + extension)
	course := notebookNames(a.courseFiles(install))
	if !slices.Contains(course, file) {
		return fmt.Errorf("the course has no %s; it has %s", file, strings.ReplaceAll(strings.Join(course, ", "), extension, ""))
	}
	switch {
	case folder != "":
		dir = folder
	case dir == "" && isFile(file):
		dir = "."
	}
	dir, err := workFolder(install, dir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(dir); err != nil {
		return fmt.Errorf("there is no copy of the course in %s: name its folder with --dir", dir)
	}
	if install.Checkout && sameFile(dir, filepath.Join(install.Module, courseDir)) {
		return fmt.Errorf("%s holds the checkout's originals themselves: `git restore %s` undoes an edit there", dir, filepath.Join(dir, file))
	}
	original, err := fs.ReadFile(a.courseFiles(install), file)
	if err != nil {
		return err
	}
	target := filepath.Join(dir, file)
	mine, err := os.ReadFile(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case bytes.Equal(mine, original):
		a.say("%s is already the original", target)
		return nil
	default:
		kept := unusedName(strings.TrimSuffix(target, extension) + "-mine")
		if err := step.WriteFile(kept, mine); err != nil {
			return err
		}
		a.say("Kept your version as %s", kept)
	}
	if err := step.WriteFile(target, original); err != nil {
		return err
	}
	a.say("Restored %s. If it is open in the lab, choose File > Reload Notebook from Disk.", target)
	return nil
}

func unusedName(stem string) string {
	name := stem + extension
	for n := 2; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
}
