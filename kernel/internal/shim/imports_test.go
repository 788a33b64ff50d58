package main

import (
	"bytes"
	"go/parser"
	"go/token"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/kernel/internal/prelude"
)

func importsOf(t *testing.T, source []byte) string {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), "", source, 0)
	if err != nil {
		t.Fatalf("%v in\n%s", err, source)
	}
	var names []string
	for _, spec := range file.Imports {
		names = append(names, localName(spec)+"="+strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), prelude.Module))
	}
	return strings.Join(names, " ")
}

var cells = []struct{ name, body, want string }{
	{"prelude", `func main() { nb.Show(data.SetA, rand.IntN(2)) }`, "data=/nb/data nb=/nb rand=math/rand/v2"},
	{"a local of the same name", `func f(data T) { plot := data.X; plot.Y() }`, ""},
	{"a global of the same name", `func f() { _ = fig.X }; var fig T`, ""},
	{"shadowed only in one place", `func f(data data.Images) { _ = data.X }`, "data=/nb/data"},
	{"the user's own import wins", `import "math/rand"; var _ = rand.Int`, "rand=math/rand"},
	{"and so does a versioned one", `import "example.com/plot/v3"; var _ = plot.X`, "plot=example.com/plot/v3"},
	{"other names are left", `var _ = utf8.RuneLen`, ""},
	{"a dot import in use", `import . "g"; func f(x *Node) {}`, ".=g"},
	{"an idle dot import", `import . "g"; type T struct{ X int }; var _ = T{X: len("")}`, "idleDotImport=g"},
}

func TestWithPrelude(t *testing.T) {
	for _, cell := range cells {
		if got := importsOf(t, withPrelude([]byte("package main\n"+cell.body))); got != cell.want {
			t.Errorf("%s: got %q, want %q", cell.name, got, cell.want)
		}
	}
}

func TestForeignImports(t *testing.T) {
	source := `package main; import ("fmt"; "net/http"; "gonum.org/v1/plot"; "example.com/a"; "` + prelude.Module + `/typo")`
	if got := foreignImports([]byte(source)); !slices.Equal(got, []string{"example.com/a"}) {
		t.Errorf("got %q", got)
	}
}

func TestPreludeIsKeptInGoMod(t *testing.T) {
	keep, err := os.ReadFile("../prelude/keep.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, pkg := range prelude.Packages {
		if own, ok := strings.CutPrefix(pkg, prelude.Module); ok {
			if _, err := os.Stat("../../.." + own); err != nil {
				t.Errorf("the prelude names %s: %v", pkg, err)
			}
		} else if strings.Contains(pkg, ".") && !bytes.Contains(keep, []byte(`"`+pkg+`"`)) {
			t.Errorf("keep.go does not import %s", pkg)
		}
	}
}

// Error messages give line numbers, so no line may move; and what parsed must still parse.
func FuzzWithPrelude(f *testing.F) {
	for _, cell := range cells {
		f.Add("package main\n" + cell.body)
	}
	f.Add("package main\nimport \"\"")
	f.Fuzz(func(t *testing.T, source string) {
		edited := withPrelude([]byte(source))
		if _, err := parser.ParseFile(token.NewFileSet(), "", source, 0); err == nil {
			importsOf(t, edited)
		} else if string(edited) != source {
			t.Error("source that does not parse was edited")
		}
		if bytes.Count(edited, []byte("\n")) != strings.Count(source, "\n") {
			t.Error("lines moved")
		}
	})
}
