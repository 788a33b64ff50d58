package codehash

import (
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
)

type module struct{ path, dir string }

var moduleLine = regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`)

// moduleOf finds the module that holds a file; the zero module if there is none.
func moduleOf(file string) module {
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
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

// addImport adds a package's source if its module is followed, and otherwise its version.
func (d *digest) addImport(importPath string) error {
	if d.visited[importPath] {
		return nil
	}
	d.visited[importPath] = true
	d.add(importPath)
	for _, m := range d.modules {
		if rest, ok := within(importPath, m.path); ok {
			return d.addPackage(filepath.Join(m.dir, rest))
		}
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range build.Deps {
			if _, ok := within(importPath, dependency.Path); ok {
				d.add(dependency.Version)
			}
		}
	}
	return nil
}

func (d *digest) addPackage(dir string) error {
	files, err := sourceFiles(dir)
	if err != nil {
		return err
	}
	_, ours := within(filepath.ToSlash(dir), filepath.ToSlash(d.modules[0].dir))
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		d.addTokens(source, !ours)
		parsed, err := parser.ParseFile(token.NewFileSet(), file, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			if err := d.addImport(strings.Trim(spec.Path.Value, "\"`")); err != nil {
				return err
			}
		}
	}
	return nil
}

func sourceFiles(dir string) (files []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if name := e.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files, err
}
