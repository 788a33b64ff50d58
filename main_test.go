package main

import (
	"io/fs"
	"os/exec"
	"path"
	"strings"
	"testing"
)

// An installed binary compiles cells from what it embeds, so a folder left out of the go:embed
// line would break only there.
func TestTheBinaryHoldsTheWholeModule(t *testing.T) {
	const format = `{{$p := .ImportPath}}{{range .GoFiles}}{{$p}}/{{.}} {{end}}{{range .CgoFiles}}{{$p}}/{{.}} {{end}}` +
		`{{range .SFiles}}{{$p}}/{{.}} {{end}}{{range .EmbedFiles}}{{$p}}/{{.}} {{end}}`
	listed, err := exec.Command("go", "list", "-f", format, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	notForCells := map[string]bool{"bench": true, "docker": true, "e2e": true, "tools": true}
	for _, file := range append(strings.Fields(string(listed)), "notebooks") {
		file = strings.TrimPrefix(file, "github.com/manymodes/manymodes/")
		top, _, _ := strings.Cut(file, "/")
		if notForCells[top] || path.Ext(top) == ".go" {
			continue
		}
		if _, err := fs.Stat(source, file); err != nil {
			t.Errorf("%s is not embedded: add its folder to main.go", file)
		}
	}
}
