package exercise

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// A mutant is a solution with one small change.
type mutant struct {
	exercise, change string
	answer           any
}

// compiled is filled only in the program that TestEveryMutantFails builds.
var compiled []mutant

// TestEveryMutantFails changes each solution in every small way that compiles, and builds this package's
// tests once more with all those mutants. That program judges them.
func TestEveryMutantFails(t *testing.T) {
	if compiled != nil {
		judgeMutants(t)
		return
	} else if testing.Short() {
		t.Skip("links a second program")
	}
	dir := t.TempDir()
	source, overlay := filepath.Join(dir, "mutants.go"), filepath.Join(dir, "overlay.json")
	mapping := must(json.Marshal(map[string]any{"Replace": map[string]string{must(filepath.Abs("mutants_test.go")): source}}))
	for name, content := range map[string][]byte{source: []byte(mutantsFile(t)), overlay: mapping} {
		if err := os.WriteFile(name, content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	out, err := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-ldflags=-s -w", "-count=1", "-v", "-run", t.Name()).CombinedOutput()
	if t.Logf("%s", out); err != nil || !strings.Contains(string(out), "mutants fail") {
		t.Fatal("the program of mutants failed: ", err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func judgeMutants(t *testing.T) {
	all, failed, passed := exercises(), map[string]int{}, map[string][]string{}
	for _, m := range compiled {
		err := all[m.exercise].judge(m.answer)
		switch isRight := slices.Contains(equivalent[m.exercise], m.change); {
		case err == nil && isRight:
			passed[m.exercise] = append(passed[m.exercise], m.change)
		case err == nil:
			t.Errorf("%s passes with %q", m.exercise, m.change)
		default:
			failed[m.exercise]++
		}
	}
	total := 0
	for name := range all {
		if total += failed[name]; failed[name] < 5 && !slices.Contains(open, name) {
			t.Errorf("%s has only %d mutants that fail", name, failed[name])
		}
		for _, change := range equivalent[name] {
			if !slices.Contains(passed[name], change) {
				t.Errorf("%s is right with %q, but that is refused or not tried", name, change)
			}
		}
	}
	t.Logf("%d of %d mutants fail", total, len(compiled))
}

// open exercises take any valid idea, so most changes to their solutions are right too.
var open = []string{"myEnergy", "myJump"}

// mutantsFile returns Go source that fills compiled.
func mutantsFile(t *testing.T) string {
	files := token.NewFileSet()
	file := must(parser.ParseFile(files, "solutions.go", solutions, 0))
	head := solutions[:file.Decls[0].End()-file.FileStart] + "\n"
	var entries []string
	for _, decl := range file.Decls[1:] {
		if f := decl.(*ast.FuncDecl); !slices.Contains(open, f.Name.Name) {
			for _, m := range (mutator{file.FileStart}).mutate(f) {
				entries = append(entries, fmt.Sprintf("{%q, %q, %s},\n", f.Name.Name, m.change, m.answer))
			}
		}
	}
	assemble := func(entries []string, declared string) string {
		return head + declared + "var _, _ = shapes.Make, compute.Seed\nfunc init() { compiled = []mutant{\n" + strings.Join(entries, "") + "} }\n"
	}

	// A mutant that does not compile is no answer at all.
	var paths []string
	for _, spec := range file.Imports {
		paths = append(paths, must(strconv.Unquote(spec.Path.Value)))
	}
	imported := importer{}
	for _, p := range must(packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, paths...)) {
		imported[p.PkgPath] = p.Types
	}
	draft := assemble(entries, "type mutant struct{ exercise, change string; answer any }\nvar compiled []mutant\n")
	parsed := must(parser.ParseFile(files, "mutants.go", draft, 0))
	var faults []int
	config := types.Config{Importer: imported, Error: func(err error) { faults = append(faults, int(err.(types.Error).Pos-parsed.FileStart)) }}
	_, _ = config.Check("exercise", files, []*ast.File{parsed}, nil) // Error has them all.
	end := strings.Index(draft, entries[0])
	return assemble(slices.DeleteFunc(entries, func(entry string) bool {
		start := end
		end += len(entry)
		return slices.ContainsFunc(faults, func(at int) bool { return start <= at && at < end })
	}), "")
}

type importer map[string]*types.Package

func (i importer) Import(path string) (*types.Package, error) { return i[path], nil }

// confused lists what a student might write for a name or an operator.
var confused = map[string][]string{
	"+": {"-", "*"}, "-": {"+"}, "*": {"/", "+"}, "/": {"*"}, "<": {">"}, "+=": {"-=", "="}, "min": {"max"},
	"Add": {"Sub", "Mul"}, "Sub": {"Add"}, "Mul": {"Div", "Add"}, "Div": {"Mul"}, "MatMul": {"Mul"},
	"AddScalar": {"SubScalar", "MulScalar"}, "MulScalar": {"DivScalar", "AddScalar"}, "LessThan": {"GreaterThan"},
	"ReduceSum": {"ReduceMean", "ReduceMax"}, "ReduceAllMean": {"ReduceAllSum"}, "Square": {"Abs"}, "Log1p": {"Log"},
	"Softmax": {"LogSoftmax"}, "LogSoftmax": {"Softmax"}, "Softplus": {"Sigmoid", "Exp"}, "compute.LogSumExp": {"ReduceSum", "ReduceMax"},
	"math.Cos": {"math.Sin"}, "math.Sin": {"math.Cos"}, "slices.Max": {"slices.Min"}, "floats.SubTo": {"floats.AddTo"},
	"rng.NormFloat64": {"rng.Float64"}, "rng.Float64": {"rng.NormFloat64"}, "stat.MeanStdDev": {"stat.MeanVariance"},
}

var commutative = []string{"+", "*", "min", "Add", "Mul", "floats.Distance"}

// A mutator edits the text of solutions, whose first byte is at base.
type mutator struct{ base token.Pos }

func (m mutator) span(from, to token.Pos) string { return solutions[from-m.base : to-m.base] }

func (m mutator) text(n ast.Node) string { return m.span(n.Pos(), n.End()) }

// mutate returns f's mutants, whose answers are source text. Each is named by the line as it has become.
func (m mutator) mutate(f *ast.FuncDecl) (mutants []mutant) {
	var variables []string
	used := map[token.Pos]string{} // where to say that a variable is used, so that its last real use may be dropped
	for n := range ast.Preorder(f) {
		var declared []ast.Expr
		at := n.End()
		switch n := n.(type) {
		case *ast.AssignStmt:
			if n.Tok == token.DEFINE && !strings.HasSuffix(m.span(f.Pos(), n.Pos()), "for ") {
				declared = n.Lhs
			}
		case *ast.RangeStmt:
			declared, at = []ast.Expr{n.Key, n.Value}, n.Body.Lbrace+1
		case *ast.Ident:
			if n.Obj != nil && n.Obj.Kind == ast.Var && !slices.Contains(variables, n.Name) { //nolint:staticcheck // Syntax is enough for locals.
				variables = append(variables, n.Name)
			}
		}
		for _, e := range declared {
			if e != nil && m.text(e) != "_" {
				used[at] += "; _ = " + m.text(e) + ";"
			}
		}
	}
	marked := func(from, to token.Pos) (code string) {
		for at := from; at < to; at++ {
			code += used[at] + m.span(at, at+1)
		}
		return code
	}
	replace := func(n ast.Node, with string) {
		before, after := m.span(f.Pos(), n.Pos()), m.span(n.End(), f.End())
		after, _, _ = strings.Cut(after, "\n")
		line, _, _ := strings.Cut(before[strings.LastIndex(before, "\n")+1:]+with+after, " //")
		if with == "" {
			line = "without " + m.text(n)
		}
		code := "func" + marked(f.Name.End(), n.Pos()) + with + marked(n.End(), f.End())
		if with != m.text(n) && !slices.ContainsFunc(mutants, func(old mutant) bool { return old.answer == code }) {
			mutants = append(mutants, mutant{f.Name.Name, strings.TrimSpace(line), code})
		}
	}
	ast.Inspect(f.Body, func(n ast.Node) bool {
		if _, endless := n.(*ast.IncDecStmt); endless || n == nil {
			return false
		}
		for _, with := range m.changes(n, variables) {
			replace(n, with)
		}
		return true
	})
	return mutants
}

// changes returns what may stand in the place of a node.
func (m mutator) changes(n ast.Node, variables []string) (changes []string) {
	switch n := n.(type) {
	case *ast.Ident: // the wrong variable
		if slices.Contains(variables, n.Name) && n.Obj != nil && n.Obj.Pos() != n.Pos() { //nolint:staticcheck // As above.
			return variables
		}
	case *ast.BasicLit: // the wrong axis, index or constant
		if n.Kind == token.INT {
			return []string{"0", "1", "2"}
		}
		if n.Value == "0.0" {
			return []string{"1.0"}
		}
		return []string{"(0.9*" + n.Value + ")", "0.0"}
	case *ast.UnaryExpr: // a flipped sign, or the wrong axis
		if m.text(n) == "-1" {
			return []string{"0", "1", "-2"}
		}
		return []string{m.text(n.X)}
	case *ast.BinaryExpr: // a dropped term, swapped operands, or the wrong operator
		x, y, op := m.text(n.X), m.text(n.Y), n.Op.String()
		if changes = []string{x, y}; !slices.Contains(commutative, op) {
			changes = append(changes, "("+y+") "+op+" ("+x+")")
		}
		for _, other := range confused[op] {
			changes = append(changes, "("+x+" "+other+" "+y+")")
		}
	case *ast.CallExpr: // a dropped call or argument, swapped arguments, or the wrong function
		name, args := m.text(n.Fun), []string{}
		for _, arg := range n.Args {
			args = append(args, m.text(arg))
		}
		call := func(name string, args []string) string { return name + "(" + strings.Join(args, ", ") + ")" }
		for i, arg := range args {
			changes = append(changes, "("+arg+")")
			for j := range i {
				if swapped := slices.Clone(args); !slices.Contains(commutative, name) {
					swapped[i], swapped[j] = args[j], args[i]
					changes = append(changes, call(name, swapped))
				}
			}
		}
		if len(args) > 1 {
			changes = append(changes, call(name, args[:len(args)-1]))
		}
		for _, other := range confused[name] {
			changes = append(changes, call(other, args))
		}
	case *ast.ExprStmt: // a dropped step
		return []string{""}
	case *ast.AssignStmt:
		if n.Tok != token.DEFINE {
			changes = []string{""}
		}
		for _, other := range confused[n.Tok.String()] {
			changes = append(changes, m.text(n.Lhs[0])+" "+other+" "+m.text(n.Rhs[0]))
		}
	}
	return changes
}
