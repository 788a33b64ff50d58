package codehash

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

type module struct{ path, dir string }

var moduleLine = regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`)

// moduleOf finds the module that holds a folder; the zero module if there is none.
func moduleOf(dir string) module {
	for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		text, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
		if match := moduleLine.FindSubmatch(text); match != nil {
			return module{string(match[1]), dir}
		}
	}
	return module{}
}

func within(importPath, modulePath string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(importPath, modulePath)
	return rest, ok && modulePath != "" && (rest == "" || rest[0] == '/')
}

const ownModule = "github.com/manymodes/manymodes"

func isOurs(pkg string) bool {
	_, ok := within(pkg, ownModule)
	return ok
}

// isBundled reports whether kernel/cmd/bundle made a package from a notebook. It lies in this module,
// but reads variables and settings as no library does.
func isBundled(pkg string) bool { return isOurs(pkg) && strings.Contains(pkg, "/_bundle") }

func isStandard(pkg string) bool {
	first, _, _ := strings.Cut(pkg, "/")
	return !strings.Contains(first, ".") && versionOf(pkg) == "" && pkg != "main"
}

// isKnown reports whether a package outside the standard library is known to read no file unseen.
func isKnown(pkg string) bool {
	return slices.ContainsFunc([]string{ownModule, "gonum.org/v1", "github.com/gomlx/gomlx/pkg/core", "github.com/janpfeifer/gonb/gonbui",
		"golang.org/x/exp", "golang.org/x/image", "golang.org/x/sync", "golang.org/x/text"}, func(known string) bool {
		_, ok := within(pkg, known)
		return ok && !strings.HasSuffix(pkg, "/numpy")
	})
}

var dependencies = sync.OnceValue(func() (modules []*debug.Module) {
	if build, ok := debug.ReadBuildInfo(); ok {
		modules = append(slices.Clone(build.Deps), &debug.Module{Path: build.Main.Path, Version: unreleased})
	}
	slices.SortFunc(modules, func(a, b *debug.Module) int { return len(b.Path) - len(a.Path) })
	return modules
})

const unreleased = "(devel)"

// versionOf returns the version of a package's module, or "" if the program has no such module.
func versionOf(pkg string) string {
	for _, m := range dependencies() {
		if _, ok := within(pkg, m.Path); ok {
			if m.Replace != nil {
				m = m.Replace
			}
			if m.Version == "" {
				return unreleased
			}
			return m.Version
		}
	}
	return ""
}

// A locator finds the source of the user's own packages, by the functions that are running.
type locator struct {
	dirs    map[string]string // by import path
	tested  map[string]bool   // packages whose tests are running
	modules []module
}

func newLocator(target function) locator {
	l := locator{dirs: map[string]string{}, tested: map[string]bool{}}
	callers := make([]uintptr, 200)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	l.note(target)
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		l.note(newFunction(frame.Function, frame.File, frame.Line))
	}
	if cellDir := os.Getenv(cellDirVar); l.dirs["main"] == "" && cellDir != "" {
		l.dirs["main"] = cellDir
	}
	if len(l.modules) > 0 {
		for _, m := range dependencies() {
			if m.Replace != nil && versionOf(m.Path) == unreleased {
				dir := m.Replace.Path
				if !filepath.IsAbs(dir) {
					dir = filepath.Join(l.modules[0].dir, dir)
				}
				l.modules = append(l.modules, module{m.Path, dir})
			}
		}
	}
	return l
}

// cellDirVar names the folder in which GoNB builds a cell.
const cellDirVar = "GONB_TMP_DIR"

func (l *locator) note(f function) {
	isTest := strings.HasSuffix(f.file, "_test.go")
	if isOurs(f.pkg) || l.dirs[f.pkg] != "" || (f.pkg != "main" && !isTest && versionOf(f.pkg) != unreleased) {
		return
	}
	if _, err := os.Stat(f.file); err != nil || !filepath.IsAbs(f.file) {
		return
	}
	l.dirs[f.pkg], l.tested[f.pkg] = filepath.Dir(f.file), isTest
	if m := moduleOf(filepath.Dir(f.file)); m.path != "" && !slices.Contains(l.modules, m) {
		l.modules = append(l.modules, m)
	}
}

var programs sync.Map // a package and its folder → its *program

// userPackage returns a package whose source the user may be editing, or nil for a library's.
func (l locator) userPackage(pkg string) (*program, error) {
	if isOurs(pkg) {
		return nil, nil
	}
	dir := l.dirs[pkg]
	for _, m := range l.modules {
		if rest, ok := within(pkg, m.path); ok && dir == "" {
			dir = filepath.Join(m.dir, rest)
		}
	}
	if dir == "" {
		if pkg == "main" || versionOf(pkg) == unreleased {
			return nil, hidden("the source of package %s, which was not found", pkg)
		}
		return nil, nil
	}
	if p, ok := programs.Load([2]string{pkg, dir}); ok {
		return p.(*program), nil
	}
	p, err := parseProgram(pkg, dir, l.tested[pkg])
	if err != nil {
		return nil, hidden("the source of package %s: %v", pkg, err)
	}
	programs.Store([2]string{pkg, dir}, p)
	return p, nil
}
