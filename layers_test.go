package main

import (
	"go/types"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

func TestImportsPointOneWay(t *testing.T) {
	listed, err := exec.Command("go", "list", "-f", "{{.ImportPath}}{{range .Deps}} {{.}}{{end}}", "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for importers, barred := range map[string]string{
		`^internal/`:                         `^(nb|sfnn|dem|kernel|compute|tools)(/|$)`,
		`^internal/engine/`:                  `^internal/(tabular|results|formats)`,
		`^sfnn(/|$)`:                         `^(nb|dem|kernel)(/|$)`,
		`^dem(/|$)`:                          `^(nb|sfnn|kernel)(/|$)`,
		`^(learn|nb|nb/fig|nb/data|kernel)$`: `^github.com/gomlx/`,
		`^nb$`:                               `^go/types$`,
		`^nb/fig$`:                           `^internal/cell/keep$`,
	} {
		for line := range strings.Lines(strings.ReplaceAll(string(listed), "github.com/manymodes/manymodes/", "")) {
			paths := strings.Fields(line)
			if !regexp.MustCompile(importers).MatchString(paths[0]) {
				continue
			}
			if i := slices.IndexFunc(paths[1:], regexp.MustCompile(barred).MatchString); i >= 0 {
				t.Errorf("%s links %s", paths[0], paths[1+i])
			}
		}
	}
}

// The compiler builds every method of each generic type that a program's types lead to. A cell is a program, so with a
// model in it that would take five times as long as the rest of its compilation.
func TestAnSFNNLeadsToNoGenericMethods(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedTypes}, "./sfnn")
	if err != nil || len(loaded) != 1 {
		t.Fatal(loaded, err)
	}
	seen, small := map[types.Type]bool{}, regexp.MustCompile(`^(sync/atomic|github.com/manymodes/manymodes/internal/engine/flat)\.`)
	var visit func(from types.Type, path string)
	visit = func(from types.Type, path string) {
		if from = types.Unalias(from); seen[from] {
			return
		}
		seen[from] = true
		switch from := from.(type) {
		case *types.Named:
			if path += " > " + from.Obj().Name(); from.TypeArgs().Len() > 0 && from.NumMethods() > 0 && !small.MatchString(from.String()) {
				t.Errorf("%s is generic: make functions of its methods", path)
				return
			}
			visit(from.Underlying(), path)
			for method := range from.Methods() {
				visit(method.Signature(), path+"."+method.Name())
			}
		case *types.Signature:
			for _, v := range slices.AppendSeq(slices.Collect(from.Params().Variables()), from.Results().Variables()) {
				visit(v.Type(), path)
			}
		case *types.Struct:
			for field := range from.Fields() {
				visit(field.Type(), path+"."+field.Name())
			}
		case interface{ Elem() types.Type }:
			visit(from.Elem(), path)
		}
	}
	for _, name := range []string{"Model", "Config"} {
		visit(loaded[0].Types.Scope().Lookup(name).Type(), "sfnn")
	}
}
