package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestKernel gives each part a kernel of its own, in one lab.
func TestKernel(t *testing.T) {
	in := needSetUp(t)
	t.Parallel()
	dir := t.TempDir()
	lab := startLab(t, in.command(t, "lab", dir))
	for name, test := range map[string]func(*testing.T, *session){
		"variables": testVariables, "redeclaring": testRedeclaring, "limits": testWhatIsNotKept, "library": testLibraryTypes,
		"errors": testErrors, "interrupt": testInterrupt, "restore": testRestore, "assistance": testAssistance, "commands": testCommands,
		"closures": testClosures, "values": testValuesStayRight, "stuck": testStuckCells,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			writeNotebook(t, dir, name, "unrun := 1", "unrun + 1")
			s := openSession(t, lab, name+".ipynb")
			test(t, s)
		})
	}
}

func testVariables(t *testing.T, s *session) {
	s.silent(`type point struct { x float64; next *point }
type shape interface{ area() float64 }
func (p point) area() float64 { return p.x * scale }
scale, words := 2.0, map[string][]int{"a": {1}}
p := &point{x: 1}
q, shapes := p, []shape{point{x: 3}, p}
m := mat.NewDense(2, 2, nil)
row := m.RawRowView(1)
var total float64
for i, v := range []float64{1, 2} { total += v }
areaOfP := shapes[1].area
double := func(v float64) float64 { return scale * v }
ctx, random := nb.Context(), rand.New(rand.NewPCG(1, 2))
random.Uint64();`)
	s.silent("q.x, q.next = 5, q\nrow[0] = 7\nwords[\"b\"] = nil\nscale = 10")
	s.runs(`fresh := rand.New(rand.NewPCG(1, 2))
fresh.Uint64()
fmt.Println(p.x, p.next == p, shapes[0].area(), areaOfP(), m.At(1, 0), len(words), total, double(2), ctx.Err(), random.Uint64() == fresh.Uint64())`,
		"5 true 30 50 7 2 3 20 <nil> true\n")
	s.fails("total, p.x = -1, -1\nadded := 1\npanic(0)")
	s.runs("%%\nlocal := total\ntotal++\nfmt.Println(local, p.x)", "3 5\n")
	if listed := s.runs("%who", "*point", "2×2"); strings.Contains(listed, "added") || strings.Contains(listed, "local") {
		t.Error(listed)
	}
	s.runs("total", "4\n")
}

func testRedeclaring(_ *testing.T, s *session) {
	s.silent("type pair struct{ a, b int }\nfunc twice(v int) int { return 2 * v }\nn := 1\nn := \"three\"\nv, f := pair{1, 2}, twice\ndata := data.SetA.Draw(5, 1)")
	s.runs("n := len(n)\ndata := data.SetA.Draw(n+1, 1)\ndata.X", "⎡")
	s.silent("type pair struct{ a, b int } // The same again.")
	s.runs("type pair struct{ b, a int }", "v is gone, because it was made with an earlier pair. Run cell [1] again.")
	s.fails("v.a", "undefined: v", "earlier pair")
	s.runs("func twice(v int) int { return 3 * v }", "f was made with an earlier twice")
	s.runs("var w = n * 2\nfmt.Println(w, f(1), len(fig.Col(data.X, 0)))", "10 3 6")

	s.silent(`type A[T any] struct{}
func (A[T]) String() string { return "a" }
type B[T any] struct{}
func (B[T]) String() string { return "b" }
const ( _ = iota; One; _; Three )`)
	s.runs("const One = 11\n%%\nfmt.Println(A[int]{}, B[int]{}, One, Three)", "a b 11 3")
}

func testWhatIsNotKept(_ *testing.T, s *session) {
	s.silent("var count = 0\nvar errOdd = errors.New(\"odd\")\n%%")
	s.runs(`type job struct { id int; done chan bool }
file, j, next, order := nb.Must(os.Open(".")), job{1, make(chan bool)}, strings.Lines(""), binary.BigEndian
err := fmt.Errorf("wrapped: %w", errOdd)
count++`,
		"file is not kept after cell [2]: it holds an open file. Make it in each cell", "j is not kept after cell [2]: it holds a channel, in the field done",
		"next is not kept after cell [2]: it holds a closure that a library made", "order is not kept", "The change to count will be lost")
	s.fails("j.id", "undefined: j", "a channel")
	s.runs("%%\ncount++\nfmt.Println(count, errors.Is(err, errOdd))", "1 true\n")
}

func testLibraryTypes(t *testing.T, s *session) {
	const score = `fmt.Sprintln(nb.Must(net.Sample(ctx, train.X, 1)).At(0, 0), nb.Must(mdn.Sample(ctx, train.X, 1)).At(0, 0),
	nb.Must(energy.FreeEnergy(ctx, points))[0], estimate, chains.Chain(0).At(0, 0), len(nb.Must(fig.PNG(figure))), table, whitener.LogDet(), faces.Name)`
	output := s.runs(`import . "github.com/gomlx/gomlx/pkg/core/graph"
ctx, train, points, faces := nb.Context(), data.SetA.Draw(40, 1), data.Moons.Draw(40, 1), data.ORL()
net := nb.Must(sfnn.Fit(ctx, sfnn.Config{Steps: 2}, train))
mdn := nb.Must(baseline.FitMDN(ctx, baseline.MDNConfig{Steps: 2}, train))
energy := nb.Must(dem.Fit(ctx, dem.Config{Steps: 2, Custom: &dem.Custom{
	Params: []dem.Param{{Rows: 1, Columns: 2}},
	H:      func(v *Node, p []*Node) *Node { return ReduceSum(Square(Sub(v, p[0])), 1) },
}}, points))
estimate := nb.Must(net.LogLikelihood(ctx, train, sfnn.Inference{Samples: 5}))
target := energy.Target()
chains := nb.Must(mcmc.Sample(ctx, target, mcmc.HMC{}))
figure := fig.Beside(fig.New("", "x", "y").Points("", fig.Col(train.X, 0), fig.Col(train.Y, 0)), fig.NewGrid("", faces.Shape).Row("", faces.Head(2).Pixels))
table, whitener := nb.NewTable("", "a").Row(1.5), nb.Must(data.FitWhitener(points, data.WhitenOptions{}))
before := ` + score)
	if strings.Contains(output, "not kept") {
		t.Error(output)
	}
	s.runs("fmt.Println(before == "+score+", nb.Must(mcmc.Leapfrog(ctx, target, []float64{0, 0}, []float64{1, 1}, 0.1, 2)) != nil)\nnb.Show(net, train, faces.Pixels, fig.Span(0, 1, 1000), table)\nfigure",
		"true true\n", "SFNN", "40×1 matrix", "400×", "(1000 in all)", "<text/html>", "<image/png>")
}

func testErrors(t *testing.T, s *session) {
	s.fails("unrun + 1", "cell [1], line 1: undefined: unrun", "A cell above declares unrun, and has not been run")
	s.fails("for range 3 {\n\tif true {\n\t\tprintln()\n}", "cell [2], line 2: this { is never closed")
	s.silent("// at reads a row.\nfunc at(i int) float64 {\n\treturn mat.NewDense(1, 1, nil).At(i, 0)\n}")
	s.fails("\nat(4)", "cell [3], line 3: panic: mat: row index out of range", "called from cell [4], line 2")
	s.fails("\n\nnb.Must(os.ReadFile(\"nonesuch\"))", "cell [5], line 3: open nonesuch: no such file")
	s.fails("var broken = at(9)\n%%", "%rm broken")
	s.runs("%rm broken", "Removed broken")
	s.silent("func outer() int { return inner() }\nfunc inner() int { return 1 }")
	s.silent("func inner() string { return \"\" }")
	s.fails("outer()", "cell [8], line 1: cannot use inner()", "%rm outer")

	failing, queued := s.start("os.Exit(3)"), s.start("!echo never")
	if s.wait(failing).Status != "error" || s.wait(queued).Status != "aborted" || queued.output != "" {
		t.Errorf("%+v\n%+v", failing, queued)
	}
	const line = "σ² = 風速 ± ε\n"
	if printed := s.runs(fmt.Sprintf("fmt.Print(strings.Repeat(%q, 5000))\nfor range 5000 { fmt.Print(%[1]q) }", line)); printed != strings.Repeat(line, 10000) {
		t.Errorf("of 10000 lines, %d came whole", strings.Count(printed, line))
	}
}

// slowToCompile is a cell that keeps the compiler busy for many seconds: each level doubles the types.
func slowToCompile() string {
	code := "!echo begun\ntype pair[A, B any] struct{ a *A; b *B }\nfunc f0[T any]() { fmt.Sprint(new(T)) }\n"
	for level := range 15 {
		code += fmt.Sprintf("func f%d[T any]() { f%d[pair[T, int]](); f%[2]d[pair[int, T]]() }\n", level+1, level)
	}
	return code + "f15[int]()"
}

// Two seconds are promised. A busy machine gets more, but still far less than the cells would take.
const longestStop = 10 * time.Second

func testInterrupt(t *testing.T, s *session) {
	s.silent("kept := 1")
	for _, code := range []string{
		"signal.Ignore(os.Interrupt)\nkept = 2\nfmt.Println(\"begun\")\ntime.Sleep(time.Hour)",
		"kept = 2\nstop := nb.Context().Done()\nfmt.Println(\"begun\")\n<-stop;",
		"!trap '' INT; echo begun; sleep 3600",
		"fmt.Println(\"begun\")\nfor i := 0; ; i++ { fmt.Println(i) }",
		"!yes begun",
		slowToCompile(),
	} {
		running, queued := s.start(code), s.start("kept = 3")
		s.until(func() bool { return running.replied || strings.Contains(running.output, "begun") })
		if contains(t, strings.Join(s.atEnd("complete_request", "%wh").Matches, " "), "%who"); running.replied {
			t.Fatalf("it ended by itself: %s", running.output)
		}
		start := time.Now()
		s.lab.request(t, "POST", s.kernel+"/interrupt", nil)
		if s.wait(running).Status != "error" || s.wait(queued).Status != "aborted" || time.Since(start) > longestStop {
			t.Errorf("after %v: %+v\n%+v", time.Since(start), running, queued)
		}
		t.Logf("stopped in %v", time.Since(start))
		if contains(t, running.output, "Interrupted"); len(running.output) > 2<<20 {
			t.Errorf("%d bytes were shown", len(running.output))
		}
	}
	s.runs("fmt.Println(kept)", "1\n")
}

func testRestore(t *testing.T, s *session) {
	s.silent("type box struct{ v []int }\na := &box{[]int{1}}\nb, c := a, \"old\"")
	s.restart()
	s.runs("%who", "no variables", "%restore")
	s.fails("a", "undefined: a", "%restore brings back")
	s.silent("c := \"new\"")
	s.restart()
	s.runs("%restore", "Restored a, b, c.")
	s.runs("a.v[0]++\nfmt.Println(b.v, c)", "[2] new")

	s.lab.request(t, "PATCH", "api/contents/restore.ipynb", map[string]string{"path": "renamed.ipynb"})
	s.lab.request(t, "PATCH", s.path, map[string]string{"path": "renamed.ipynb", "name": "renamed.ipynb"})
	s.restart()
	s.lab.request(t, "PUT", "api/contents/restore.ipynb", map[string]any{"type": "notebook", "content": json.RawMessage(notebookJSON())})
	openSession(t, s.lab, "restore.ipynb").runs("%restore", "nothing to restore")
	s.runs("%restore", "Restored a, b, c.")
}

func testAssistance(t *testing.T, s *session) {
	s.silent("var model *sfnn.Model\ntype row struct{ Weight, height int }\nr := row{}")
	for code, want := range map[string]string{
		"model.": "Sample", `fig.New("σ", "x", "y").`: "Points", "nb.Must(model.Sam": "SampleMeans", "sfnn.Config{Steps: 3, ": "Hidden",
		"if r.": "height", "for range 3 {\n\tutf8.Rune": "RuneLen", "mod": "model", "%%\nd := data.SetA.Draw(1, 1)\nd.": "X", "sfnn.": "Fit",
	} {
		matches := s.atEnd("complete_request", code).Matches
		isTest := func(name string) bool { return strings.HasPrefix(name, "Test") || strings.HasPrefix(name, "Example") }
		if !slices.Contains(matches, want) || len(slices.Compact(slices.Sorted(slices.Values(matches)))) != len(matches) || slices.ContainsFunc(matches, isTest) {
			t.Errorf("%q completes to %v", code, matches)
		}
	}
	for code, want := range map[string]string{
		"nb.Must(sfnn.Fit(nb.Context(), ": "func sfnn.Fit(ctx", "model.Sample(": "Sample", "mat.NewDense(2, 3": "NewDense creates", "sfnn.Config{": "Hidden",
	} {
		contains(t, fmt.Sprint(s.atEnd("inspect_request", code).Data["text/plain"]), want)
	}
}

func testCommands(_ *testing.T, s *session) {
	s.runs("%%writefile greeting.txt\ngood day")
	s.runs(`%env WORD "a b"
//go:embed greeting.txt
var greeting string
var size = flag.Int("size", 1, "")
func init_banner() { fmt.Print("banner ") }
%% -size=4
gonbui.DisplayHTML("<b>bold</b>")
fmt.Println(os.Getenv("WORD"), *size, greeting)`, "banner ", "a b 4 good day", "<text/html>")
	s.runs("%ls", "init_banner", "greeting")
	s.fails("func TestSum(t *testing.T) {\n\tt.Error(\"wrong\")\n}\n%test", "cell [4], line 2: wrong", "the tests failed")
	s.fails("%nonesuch", "line 1: %nonesuch is not a command")
}
