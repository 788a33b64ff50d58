// Package site makes a static web site of executed notebooks, with Sphinx and MyST-NB.
package site

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

//go:embed sphinx
var project embed.FS

var packages = []string{"python=3.12", "sphinx=8", "myst-nb=1", "furo", "mathjax=3"}

// stamp is a file that Sphinx leaves in every site.
const stamp = ".buildinfo"

// Build writes a site into the folder out, from notebooks by name. It installs the generator on
// first use. Sphinx's warnings, as of a broken link, go to progress.
func Build(ctx context.Context, progress io.Writer, notebooks map[string][]byte, out string) error {
	if err := checkFolder(out); err != nil {
		return err
	}
	if _, taken := notebooks["index"]; taken {
		return errors.New("a notebook is named index, which is the site's front page: rename it")
	}
	generator := filepath.Join(env.Home(), "site")
	if err := step.EnsureConda(ctx, progress, "Installing Sphinx from conda-forge", generator, packages...); err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "manymodes-site-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work) //nolint:errcheck // Scratch.
	source := filepath.Join(work, "sphinx")
	err = errors.Join(os.CopyFS(work, project), step.WriteFile(filepath.Join(source, "index.md"), frontPage(slices.Sorted(maps.Keys(notebooks)))))
	for name, content := range notebooks {
		err = errors.Join(err, step.WriteFile(filepath.Join(source, name+".ipynb"), content))
	}
	if err != nil {
		return err
	}
	sphinx := step.Command(ctx, nil, filepath.Join(generator, "bin", "python"), "-I", "-m", "sphinx", "build",
		"--quiet", "--no-color", "--doctree-dir", filepath.Join(work, "state", "doctrees"), source, filepath.Join(work, "html"))
	complaints, err := sphinx.CombinedOutput()
	_, _ = io.WriteString(progress, strings.ReplaceAll(string(complaints), source+string(filepath.Separator), ""))
	if err != nil {
		return fmt.Errorf("the site could not be built: %w", err)
	}
	return copyOver(os.DirFS(filepath.Join(work, "html")), out)
}

func checkFolder(out string) error {
	entries, err := os.ReadDir(out)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == stamp }) {
		return fmt.Errorf("%s holds files that are not a site, which could be overwritten: choose another folder", out)
	}
	return nil
}

// copyOver is os.CopyFS, but replaces the files that are there.
func copyOver(files fs.FS, dir string) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		return step.WriteFile(filepath.Join(dir, name), content)
	})
}

// The parts of the course, in order.
const (
	lessons = "Lessons"
	nets    = "Stochastic feedforward nets"
	deep    = "Deep energy models"
	others  = "Applications"
)

func partOf(name string) string {
	switch {
	case strings.IndexAny(name, "0123456789") == 0:
		return lessons
	case strings.HasPrefix(name, "sfnn-"):
		return nets
	case strings.HasPrefix(name, "dem-"):
		return deep
	}
	return others
}

// frontPage lists the notebooks by part. Sphinx makes each page's navigation from these lists.
func frontPage(names []string) []byte {
	page := []byte("# manymodes\n\nA course on models with many modes: stochastic feedforward nets and deep energy models, in Go.\n" +
		"These pages are notebooks with their saved outputs. To run them and answer the exercises, use `manymodes lab`.\n")
	for _, part := range []string{lessons, nets, deep, others} {
		members := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return partOf(name) != part })
		if len(members) > 0 {
			page = fmt.Appendf(page, "\n```{toctree}\n:caption: %s\n:maxdepth: 1\n\n%s.ipynb\n```\n", part, strings.Join(members, ".ipynb\n"))
		}
	}
	return page
}
