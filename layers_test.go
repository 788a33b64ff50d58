package main

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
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
