package exercise

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
)

func TestEachCheckPassesTheSolutionAndFailsTheBlankAndAMistake(t *testing.T) {
	for name, e := range exercises() {
		t.Run(name, func(t *testing.T) {
			if err := e.judge(e.solution); err != nil {
				t.Errorf("the solution fails: %v", err)
			}
			signature := reflect.TypeOf(e.solution)
			blank := reflect.MakeFunc(signature, func([]reflect.Value) (zeros []reflect.Value) {
				for result := range signature.Outs() {
					zeros = append(zeros, reflect.Zero(result))
				}
				return zeros
			})
			if err := e.judge(blank.Interface()); !errors.Is(err, errBlank) {
				t.Errorf("the blank gets %v", err)
			}
			if len(mistakes[name]) == 0 {
				t.Error("no mistake is tried")
			}
			for want, answer := range mistakes[name] {
				if err := e.judge(answer); err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want %q", err, want)
				}
			}
		})
	}
}

func TestOtherRightAnswersPass(t *testing.T) {
	for name, e := range exercises() {
		if len(alternatives[name]) == 0 {
			t.Errorf("%s is tried in no other form", name)
		}
		for i, answer := range alternatives[name] {
			if err := e.judge(answer); err != nil {
				t.Errorf("%s, form %d: %v", name, i+1, err)
			}
		}
	}
}

func TestTheSolutionShownIsTheOneTested(t *testing.T) {
	files := token.NewFileSet()
	source, err := parser.ParseFile(files, "solutions.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	text := func(signature *ast.FuncType, body *ast.BlockStmt) string {
		var out strings.Builder
		if err := printer.Fprint(&out, token.NewFileSet(), &ast.FuncLit{Type: signature, Body: body}); err != nil {
			t.Fatal(err)
		}
		return strings.Join(strings.Fields(out.String()), "")
	}
	declared := map[string]string{}
	for _, decl := range source.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok {
			declared[f.Name.Name] = text(f.Type, f.Body)
		}
	}
	for name, e := range exercises() {
		if tested := runtime.FuncForPC(reflect.ValueOf(e.solution).Pointer()).Name(); !strings.HasSuffix(tested, "."+name) {
			t.Errorf("%s is tested with %s", name, tested)
		}
		call, err := parser.ParseExpr(strings.TrimPrefix(solutionCell(name), name+" := "))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		shown := call.(*ast.CallExpr).Args[1].(*ast.FuncLit)
		if got := text(shown.Type, shown.Body); got != declared[name] {
			t.Errorf("%s is shown as %s", name, got)
		}
		for node := range ast.Preorder(shown) {
			if used, ok := node.(*ast.Ident); ok && declared[used.Name] != "" {
				t.Errorf("%s uses %s, which a cell may not have", name, used.Name)
			}
		}
	}
}

// printed returns what work writes to standard output.
func printed(t *testing.T, work func()) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	stdout := os.Stdout
	os.Stdout = file
	work()
	os.Stdout = stdout
	out, err := os.ReadFile(file.Name())
	if err = errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestCheckGoesOnWithARightFunction(t *testing.T) {
	calls := 0
	for want, answer := range map[string]func(current, proposed float64) float64{
		"That is right":    func(a, b float64) float64 { calls++; return acceptance(a, b) },
		"Not answered":     func(_, _ float64) float64 { return 0 },
		"cannot exceed 1":  func(a, b float64) float64 { return a / b },
		"an error: broken": func(_, _ float64) float64 { panic(fmt.Errorf("broken")) },
	} {
		var chosen func(current, proposed float64) float64
		out := printed(t, func() { chosen = Check("acceptance", answer) })
		calls = 0
		right := want == "That is right"
		if got := chosen(1, 2); got != acceptance(1, 2) || (calls == 1) != right {
			t.Errorf("%s: the lesson goes on with the wrong function", want)
		}
		hint, solution := strings.Index(out, "<summary>Hint"), strings.Index(out, "math.Exp(current-proposed)")
		if said := strings.Index(out, want); said < 0 || !right && (hint < said || solution < hint) {
			t.Errorf("want %q, a hint and the solution, in that order: %s", want, out)
		}
	}
}

func TestAgreementNeedsEveryValueWithinTheTolerance(t *testing.T) {
	for _, wrong := range [][]float64{{1, 2.2}, {math.NaN(), 2}, {1, math.Inf(1)}, {1}, nil} {
		if evidence, holds := agreement(wrong, []float64{1, 2}, 0.1); holds {
			t.Errorf("%v agrees: %s", wrong, evidence)
		}
	}
	const want = "✓ It holds: 1.05 against 1, with a tolerance of 0.1.\n"
	if got := printed(t, func() { Agree("It holds", 1.05, 1, 0.1) }); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
