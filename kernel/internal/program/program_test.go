package program

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/toolchain"
)

var tools = toolchain.New(build.Default.GOROOT, "../../..", nil)

// compose checks the program of each cell in turn, as if the ones before had run. It returns the last.
func compose(t *testing.T, texts ...string) (p *Program) {
	t.Helper()
	state := NewState()
	for i, text := range texts {
		c, err := cells.Parse(fmt.Sprintf("cell [%d]", i+1), text)
		if err == nil {
			p, err = Prepare(t.Context(), tools, state, c, Options{})
		}
		if err == nil {
			err = tools.Load(t.Context(), p.Imports...)
		}
		if err != nil {
			t.Fatal(err)
		}
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, "", p.Source(), 0)
		if err == nil {
			_, err = (&types.Config{Importer: tools}).Check("main", positions, []*ast.File{file}, nil)
		}
		if err != nil {
			t.Fatalf("%v in\n%s", err, p.Source())
		}
		state = p.afterKeepingAll()
	}
	return p
}

func TestAwkwardCellsBecomeValidPrograms(t *testing.T) {
	for _, notebook := range [][]string{
		{"a, err := 1, error(nil)\nb, err := strconv.Atoi(\"2\")\norder, c := binary.BigEndian, a+b\norder.Uint16(nil)", "a, c := c, \"s\""},
		{"var x float64\nx, y := 1, 2\nx := \"s\"\nx := 2.5\nvar x = x + 1", "var x = x * 2", "x"},
		{"func model() int { return 1 }", "model := model()", "model + 1"},
		{"var n, m = 1, 2\nfunc f() int { return n + m }", "n := 5\nf()", "f()"},
		{"func f() int { return k }\nk := 3\ng := func() func() int { return func() int { return k } }", "f() + g()()"},
		{"func f(p learn.Pairs) float64 { return stat.Mean(fig.Col(p.X, 0), nil) }", "stat, fig := 1, fig.New(\"\", \"\", \"\")", "fig.Size(stat, 2)\nf(learn.Pairs{})"},
		{"max, len, new, flag, nb := 1, 2, 3, 4, 5", "max + len + new + flag + nb"},
		{"for i, v := range []int{1} {}\nif v := 1; true { w := 2 }\nswitch { case true: u := 1 }\ngo func() { t := 1 }()"},
		{"m := map[string]struct{ A int `json:\"a.b\"` }{}\nc := make(chan func(...int))", "v, ok := m[\"\"]\n<-c"},
		{"func id[T any](v T) func() T { return func() T { return slices.Clone([]T{v})[0] } }\ns := id(1)", "s()", "strconv.Atoi(\"1\")", "os.Remove(\"\");"},
		{"defer func() { recover() }()\nif rand.N(2) == 0 { return }\nlog.Fatal(\"a\", 1)\nos.Exit(2)", "func() int { return 1 }"},
		{"func scaled(k float64, call []int) func(float64) func() float64 { const third, r, s = 1.0 / 3, 'x', time.Second; return func(x float64) func() float64 { k++; return func() float64 { _, _, _ = call, string(r), s.Hours(); return third * k * x } } }", "f := scaled(2, nil)"},
		{"n := 1\nf := func() int { return n }\nn := \"s\"\nfor i := range 2 { g := func() { switch v := any(i).(type) { case int: _ = func() { v++ } } }; g() }"},
		{"func local[T any](v T, n int) (func() T, func() int, func() any) { type t int; var u t; return func() T { return v }, func() int { return n }, func() any { return u } }", "a, b, c := local(1, 2)"},
		{"func all(n int) (sum int) { for i := range func(yield func(int) bool) { yield(n) } { sum += i }; defer func() { sum++ }(); order := binary.BigEndian; _ = func() { order.Uint16(nil) }; return }", "all(1)"},
		{"var b, a = a + 1, 2\nvar done = make(chan bool)", "var c = a * b\nfunc init() { println(a) }\n%%\nprintln(c)", "var a = a + 1", "w := os.Stdout\n<-done"},
		{"import . \"strings\"\nimport r \"math/rand\"", "r.Int()", "ToUpper(\"a\")", "1 << 3"},
	} {
		t.Run("", func(t *testing.T) { compose(t, notebook...) })
	}
}

func TestAProgramHoldsOnlyWhatItsCellReaches(t *testing.T) {
	p := compose(t, "big, small := mat.NewDense(1, 1, nil), 2\nfunc heavy() *sfnn.Model { return nil }\nfunc twice(big int) int { return 2 * big }", "println(twice(small))")
	if source := string(p.Source()); strings.Contains(source, "&big") || !strings.Contains(source, "&small") ||
		slices.ContainsFunc(p.Imports, func(path string) bool { return strings.HasSuffix(path, "sfnn") || strings.HasSuffix(path, "mat") }) {
		t.Error(source)
	}
}

func TestOnlyAClosureThatMayBeKeptIsRewritten(t *testing.T) {
	p := compose(t, "func f(k int) func() int { step := func() { k += 11 }; step(); held := func() int { return k + 22 }; return func() int { return held() } }\ng := f(1)")
	if source := string(p.Source()); !strings.Contains(source, "k += 11") || strings.Contains(source, "k + 22") {
		t.Error(source)
	}
}

func TestEveryCellOfTheCourseBecomesAValidProgram(t *testing.T) {
	files, _ := filepath.Glob("../../../notebooks/*.ipynb")
	if len(files) == 0 {
		t.Fatal("there are no notebooks")
	}
	for _, file := range files {
		var notebook struct {
			Cells []struct {
				Type   string `json:"cell_type"`
				Source []string
			}
		}
		content, err := os.ReadFile(file)
		if err != nil || json.Unmarshal(content, &notebook) != nil {
			t.Fatal(file, err)
		}
		var texts []string
		for _, c := range notebook.Cells {
			if c.Type == "code" {
				texts = append(texts, strings.Join(c.Source, ""))
			}
		}
		t.Run(filepath.Base(file), func(t *testing.T) { compose(t, texts...) })
	}
}
