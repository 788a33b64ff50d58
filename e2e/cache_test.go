package e2e

import (
	"encoding/json"
	"strings"
	"testing"
)

func codeCells(t *testing.T, parts ...string) (sources []string) {
	var notebook struct {
		Cells []struct {
			Type   string `json:"cell_type"`
			Source []string
		}
	}
	must(t, json.Unmarshal([]byte(readFile(t, parts...)), &notebook))
	for _, cell := range notebook.Cells {
		if cell.Type == "code" {
			sources = append(sources, strings.Join(cell.Source, ""))
		}
	}
	return sources
}

func TestTheCacheIsNeverStale(t *testing.T) {
	in := needSetUp(t)
	t.Parallel()
	dir, out := t.TempDir(), t.TempDir()
	const all = `fmt.Println(nb.Cache(sum, 0), nb.Cache(corner, 0), nb.Cache(entry, 0), nb.Cache(shared, 0), nb.Cache(read, 0), nb.Cache(size, sizer(unit{})))`
	finish(t, in.command(t, "run", "--out", out, writeNotebook(t, dir, "stale", `
var w, m, table = []float64{1, 2}, mat.NewDense(1, 1, []float64{4}), map[string]int{"a": 5}
var once = sync.OnceValue(func() []int { return []int{6} })
type sizer interface{ Size() int }
type unit struct{}
func (unit) Size() int { return 8 }
func ran[T any](v T) (T, error) { fmt.Print("*"); return v, nil }
func sum(context.Context, int) (float64, error) { return ran(floats.Sum(w)) }
func corner(context.Context, int) (float64, error) { return ran(m.At(0, 0)) }
func entry(context.Context, int) (int, error) { return ran(table["a"]) }
func shared(context.Context, int) (int, error) { return ran(once()[0]) }
func read(context.Context, int) (string, error) { return ran(string(nb.Must(os.ReadFile("a.txt"))) + os.Getenv("SUFFIX")) }
func size(_ context.Context, s sizer) (int, error) { return ran(s.Size()) }
func fill(into map[string]int) { into["a"] = 50 }
%%
os.WriteFile("a.txt", []byte("7"), 0o644)
fmt.Print("first ")
`+all,
		"%%\nfmt.Print(\"again \")\n"+all,
		`func (unit) Size() int { return 80 }
%%
floats.Scale(10, w); m.Set(0, 0, 40); fill(table); copy(once(), []int{60}); os.Setenv("SUFFIX", "0")
fmt.Print("changed ")
`+all,
		`kept := []float64{1, 2}
func total(context.Context, int) (float64, error) { return ran(floats.Sum(kept)) }
fmt.Println("kept", nb.Cache(total, 0), nb.Cache(total, 0))`,
		`kept[0] = 9
fmt.Println("kept", nb.Cache(total, 0), nb.Cache(func(context.Context, int) (float64, error) { return kept[0], nil }, 0))`,
		`func draw() float64 { return rand.Float64() }
func same(_ context.Context, x float64) (float64, error) { return x, nil }
_ = nb.Cache(same, draw())`)), 0)
	outputs := outputsOf(t, out, "stale.ipynb")
	contains(t, outputs, "first ******3 4 5 6 7 8", "again 3 4 5 6 7 8", "changed ******30 40 50 60 70 80", `"*kept 3 3`, `"*kept 11 9`,
		"rand.Float64 gives other numbers")
	if strings.Contains(outputs, "not cached") {
		t.Errorf("something was not cached:\n%s", outputs)
	}
}
