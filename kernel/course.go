package kernel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/manymodes/manymodes/kernel/internal/setup"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

// workFolder returns where the user's copy of the course is: dir, or else the default.
func workFolder(install *setup.Install, dir string) (string, error) {
	if dir == "" && install.Checkout {
		return filepath.Join(install.Module, defaultLabDir), nil
	}
	return filepath.Abs(cmp.Or(dir, defaultLabDir))
}

// copyCourse adds to dir those files of the course that it lacks.
func (a app) copyCourse(install *setup.Install, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	course := a.courseFiles(install)
	copied, kept := 0, 0
	err := fs.WalkDir(course, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return nil
		case err != nil:
			return err
		case entry.Name()[0] == '.' && entry.IsDir():
			return fs.SkipDir
		case entry.Name()[0] == '.' || !entry.Type().IsRegular():
			return nil
		}
		content, err := fs.ReadFile(course, name)
		if err != nil {
			return err
		}
		target := filepath.Join(dir, name)
		if _, err := os.Lstat(target); errors.Is(err, fs.ErrNotExist) {
			copied++
			return step.WriteFile(target, content)
		}
		if there, _ := os.ReadFile(target); !bytes.Equal(there, content) {
			kept++
		}
		return nil
	})
	if copied > 0 {
		a.warn("Copied %d of the course's files into %s", copied, dir)
	}
	if kept > 0 {
		a.warn("Kept your own version of %d of the course's files; `manymodes restore NAME` brings an original back", kept)
	}
	return err
}

// trustCourse makes the saved sliders of the course's own notebooks work before any cell has run.
// A notebook that is not exactly as shipped is left to Jupyter's usual rules.
func (a app) trustCourse(ctx context.Context, w workspace, dir string) {
	args := []string{w.file("driver.py"), "trust"}
	for _, name := range notebookNames(a.courseFiles(w.Install)) {
		shipped, err := fs.ReadFile(a.courseFiles(w.Install), name)
		if w.Checkout {
			// A checkout's folder may hold anybody's notebooks, so only committed ones count.
			shipped, err = step.Command(ctx, nil, "git", "-C", w.Module, "cat-file", "blob", "HEAD:./"+courseDir+"/"+name).Output()
		}
		file := filepath.Join(dir, name)
		if there, _ := os.ReadFile(file); err == nil && bytes.Equal(there, shipped) {
			args = append(args, file)
		}
	}
	if len(args) > 2 && step.Run(w.python(ctx, args...)) != nil && ctx.Err() == nil {
		a.warn("The course could not be marked as trusted, so a slider will move only once its cell has run")
	}
}
