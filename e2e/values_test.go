package e2e

import (
	"strings"
	"testing"
)

func testClosures(_ *testing.T, s *session) {
	s.silent(`type settings struct { Width int; Loss func(float64) float64 }
func mlp(width int) settings {
	const half = 0.5
	scale := func(x float64) float64 { return half * x * float64(width) }
	return settings{width, func(x float64) float64 { return scale(x) + bias }}
}
func counter() (next func() int, seen *int) { n := 0; return func() int { n++; return n }, &n }
bias, t4, t8 := 1.0, mlp(4), mlp(8)
next, seen := counter()
var powers []func() int
for i := range 3 { powers = append(powers, func() int { i *= 2; return i }) }
factorial := func() (f func(int) int) { f = func(n int) int { if n == 0 { return 1 }; return n * f(n-1) }; return }()
adder := func(a int) func(int) func() int { return func(b int) func() int { return func() int { a++; return a + b } } }(10)`)
	s.runs("add := adder(100)\nfmt.Println(t4.Loss(1), t8.Loss(1), next(), powers[1](), powers[2](), factorial(5), add())", "3 5 1 2 4 120 111\n")
	s.silent("func mlp(width int) settings { return settings{} }\nbias = 2")
	s.restart()
	s.runs("%restore")
	s.runs("fmt.Println(t4.Loss(1), next(), *seen, powers[1](), add(), adder(0)())", "4 2 2 4 112 13\n")
}

func testValuesStayRight(t *testing.T, s *session) {
	s.silent(`type key struct{ name string }
began, unix := time.Now(), time.Now().UnixNano()
address, word, own, out := netip.MustParseAddr("10.0.0.1"), unique.Make("x"), unique.Make(key{"k"}), os.Stdout
negated := []bool{
!address.Is4(),
}`)
	s.silent(`var first = perm[0]
var perm = rand.Perm(20)
var count int
var word2 = word
var size = flag.Int("size", 1, "")
var once = sync.OnceValue(func() int { return count })`)
	shown := s.runs("count++\nperm")
	s.runs(`var double = 2 * count
%% -size=3
fmt.Fprintln(out, (time.Since(began) - time.Duration(time.Now().UnixNano()-unix)).Abs() < 200*time.Millisecond, address == netip.MustParseAddr("10.0.0.1"),
	word2 == unique.Make("x"), own == unique.Make(key{"k"}), negated, double, *size, once(), first == perm[0])
fmt.Println(perm)`, "true true true true [false] 2 3 1 true\n", shown)
	s.runs("var jobs = func() chan int { return make(chan int) }()", "jobs cannot be kept, since it holds a channel")
	if failure := s.fails("var broken = perm[len(perm)]", "index out of range"); strings.Contains(failure, "%rm") {
		t.Error("a var that failed is still declared: " + failure)
	}
	s.runs("[]*mat.Dense{mat.NewDense(3, 1, []float64{1, 2, 3})}", "⎢2⎥")
}

func testStuckCells(t *testing.T, s *session) {
	s.silent(`func energy(v *graph.Node, _ []*graph.Node) *graph.Node {
	g := v.Graph()
	three := graph.Const(g, [][]float32{{1, 2, 3}})
	return graph.Add(v, three)
}
func down(n int) int { var frame [1000]int; frame[n%1000] = n; return down(n+1) + frame[1] }`)
	s.fails("\nnb.Must(mcmc.Target{Dim: 2, Energy: energy}.Energies(nb.Context(), mat.NewDense(1, 2, nil)))", "cell [1], line 4: ", "called from cell [2], line 2")
	s.fails("down(0)", "cell [1], line 6: stack overflow")
	s.fails("ctx, results := nb.Context(), make(chan int)\nvar all sync.WaitGroup\nall.Go(func() { results <- 1 })\n<-results\n<-results",
		"cell [4], line 5: deadlock: this receive waits for ever")
	s.runs("done := make(chan bool)\ngo func() { time.Sleep(time.Second); done <- true }()\n<-done", "done is not kept")
	s.runs("var n int\n_, err := fmt.Scan(&n)\nerr", "EOF")
	s.runs("!cat; echo ended", "ended")
	long := s.runs("for i := range 100_000 { fmt.Println(i) }", "\n19999\n", "of its lines are left out", "\n99999\n")
	if strings.Contains(long, "\n20000\n") && strings.Contains(long, "\n30000\n") {
		t.Error("the output is not shortened")
	}
}
