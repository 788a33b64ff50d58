// Package toolchain finds the packages that cells import, and builds cells.
//
// Two fifths of the time of `go build` goes on proving that a cell's packages are up to date. So
// the go command is asked once for the compiled packages, and again only when a file of theirs
// changes; in between, the compiler and the linker are run directly.
package toolchain

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/manymodes/manymodes/kernel/internal/prelude"
)

// A Toolchain works in one module. Its methods must be called between Lock and Unlock.
type Toolchain struct {
	Root      string   // GOROOT
	Dir       string   // the module's folder
	Link      []string // the linker's flags; if there are none, the go command builds every cell
	Flags     []string // the user's own, for go build
	Work      string   // set by a kernel: what its cells add to go.work. They also get prelude.Flags.
	Positions *token.FileSet

	turn     chan struct{}
	packages map[string]*listing
	stamps   map[string]stamp // of the files that the listings depend on
	importer types.Importer
	byName   map[string][]string
}

// A listing is what `go list` says of a package.
type listing struct {
	ImportPath, Dir, Export string
	Deps, EmbedFiles        []string
	Module                  *debug.Module
	Error                   *struct{ Err string }
}

type stamp struct{ size, time int64 }

func stampOf(file string) stamp {
	info, err := os.Stat(file)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

// New returns a toolchain for the module in dir.
func New(root, dir string, link []string) *Toolchain {
	t := &Toolchain{Root: root, Dir: dir, Link: link, turn: make(chan struct{}, 1)}
	t.Forget()
	return t
}

// Lock waits for the toolchain, and drops what it knows if any source has changed.
func (t *Toolchain) Lock(ctx context.Context) error {
	select {
	case t.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	for file, then := range t.stamps {
		if stampOf(file) != then {
			t.Forget()
			break
		}
	}
	return nil
}

// Unlock undoes Lock.
func (t *Toolchain) Unlock() { <-t.turn }

// Forget drops all that is known of packages.
func (t *Toolchain) Forget() {
	t.packages, t.stamps, t.Positions = map[string]*listing{}, map[string]stamp{}, token.NewFileSet()
	t.importer = importer.ForCompiler(t.Positions, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(t.packages[path].Export)
	})
	t.watch(t.Dir, "go.mod", "go.work")
}

func (t *Toolchain) watch(dir string, names ...string) {
	for _, name := range names {
		t.stamps[filepath.Join(dir, name)] = stampOf(filepath.Join(dir, name))
	}
}

// run returns a program's output, or its complaints as the error. It ends at once with ctx.
func (t *Toolchain) run(ctx context.Context, dir, program string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	// These programs live for a moment, much of which would go on collecting garbage.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "PWD="+dir, "GOGC="+cmp.Or(os.Getenv("GOGC"), "1600"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if t.Work != "" && filepath.Base(program) == "go" {
		workspace, err := t.writeWorkspace()
		if err != nil {
			return nil, err
		}
		cmd.Env = append(cmd.Env, "GOWORK="+workspace, "GOFLAGS="+prelude.Flags+" "+os.Getenv("GOFLAGS"))
	}
	var out, complaints bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &complaints
	err := cmd.Run()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if text := strings.TrimSpace(out.String() + complaints.String()); err != nil && text != "" {
		return nil, errors.New(text)
	}
	return out.Bytes(), err
}

// writeWorkspace copies go.work as it now is, since the user may edit it.
func (t *Toolchain) writeWorkspace() (string, error) {
	content, err := os.ReadFile(filepath.Join(t.Dir, "go.work"))
	if err != nil {
		return "", err
	}
	file := filepath.Join(t.Dir, "cells.work")
	return file, os.WriteFile(file, fmt.Append(content, "\n", t.Work), 0o600)
}

// Go runs the go command in the module.
func (t *Toolchain) Go(ctx context.Context, args ...string) ([]byte, error) {
	return t.run(ctx, t.Dir, filepath.Join(t.Root, "bin", "go"), args...)
}

// Load compiles the packages that are not known yet. A package's own errors come from Import.
func (t *Toolchain) Load(ctx context.Context, paths ...string) error {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		p := t.packages[path]
		if p == nil || p.Export == "" {
			return p != nil
		}
		return stampOf(p.Export) != stamp{} // The build cache may have been emptied.
	})
	if len(paths) == 0 {
		return nil
	}
	const fields = "-json=ImportPath,Dir,Export,Deps,EmbedFiles,Module,Error"
	out, err := t.Go(ctx, slices.Concat([]string{"list", "-e", "-deps", "-export", fields}, tags(t.Flags), []string{"--"}, paths)...)
	if err != nil {
		return err
	}
	for listings := json.NewDecoder(bytes.NewReader(out)); listings.More(); {
		p := new(listing)
		if err := listings.Decode(p); err != nil {
			return err
		}
		t.packages[p.ImportPath] = p
		if p.Module != nil && (p.Module.Version == "" || p.Module.Replace != nil) {
			t.watchPackage(p)
		}
	}
	return nil
}

func tags(flags []string) []string {
	if i := slices.Index(flags, "-tags"); i >= 0 {
		return flags[i:min(i+2, len(flags))]
	}
	return slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !strings.HasPrefix(flag, "-tags=") })
}

// watchPackage notes the files of a package that is outside the module cache, and so can be edited.
func (t *Toolchain) watchPackage(p *listing) {
	entries, _ := os.ReadDir(p.Dir) // If it is gone, its own stamp says so.
	t.watch(p.Dir, append(p.EmbedFiles, ".")...)
	for _, entry := range entries {
		if entry.Type().IsRegular() && !strings.HasSuffix(entry.Name(), "_test.go") {
			t.watch(p.Dir, entry.Name())
		}
	}
}

// Fetch downloads the modules of those packages that the workspace cannot supply.
func (t *Toolchain) Fetch(ctx context.Context, paths ...string) error {
	if err := t.Load(ctx, paths...); err != nil {
		return err
	}
	missing := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		host, _, _ := strings.Cut(path, "/")
		p := t.packages[path]
		return !strings.Contains(host, ".") || strings.HasPrefix(path+"/", prelude.Module+"/") || p == nil || p.Export != ""
	})
	if len(missing) == 0 {
		return nil
	}
	defer t.Forget()
	_, err := t.Go(ctx, append([]string{"get", "--"}, missing...)...)
	return err
}

// Import returns the types of a package that has been loaded.
func (t *Toolchain) Import(path string) (*types.Package, error) {
	p := t.packages[path]
	switch {
	case path == "unsafe":
		return types.Unsafe, nil
	case p == nil:
		return nil, fmt.Errorf("there is no package %s", path)
	case p.Export != "":
		return t.importer.Import(path)
	}
	for _, dep := range append([]string{path}, p.Deps...) {
		if broken := t.packages[dep]; broken != nil && broken.Error != nil {
			return nil, errors.New(strings.TrimSpace(broken.Error.Err))
		}
	}
	return nil, fmt.Errorf("package %s does not compile", path)
}

var (
	majorVersion = regexp.MustCompile(`/v[0-9]+$`)
	notForCells  = regexp.MustCompile(`(^|/)(internal|vendor|kernel|e2e|bench|docker|cells)(/|$)`)
)

// Named lists the packages of the standard library and of manymodes that have a name, the one with
// the shortest path first.
func (t *Toolchain) Named(ctx context.Context, name string) []string {
	if t.byName == nil {
		out, err := t.Go(ctx, "list", "-e", "-find", "std", prelude.Module+"/...")
		if err != nil {
			return nil
		}
		paths := slices.DeleteFunc(strings.Fields(string(out)), notForCells.MatchString)
		slices.SortStableFunc(paths, func(a, b string) int { return len(a) - len(b) })
		t.byName = map[string][]string{}
		for _, importPath := range paths {
			base := path.Base(majorVersion.ReplaceAllString(importPath, ""))
			t.byName[base] = append(t.byName[base], importPath)
		}
	}
	return t.byName[name]
}
