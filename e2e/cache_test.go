package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/env"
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

func TestASecondRunIsAsIfNothingWereCached(t *testing.T) {
	in := needSetUp(t)
	t.Parallel()
	dir, cache := t.TempDir(), env.CacheVar+"="+t.TempDir()
	notebook := writeNotebook(t, dir, "effects", `func measure(_ context.Context, id string) (int, error) {
	fmt.Print("measured ")
	nb.Record(nb.Result{ID: id})
	return 0, nil
}
func aside(ctx context.Context, id string) (int, error) {
	var other sync.WaitGroup
	other.Go(func() { nb.Record(nb.Result{ID: id}) })
	other.Wait()
	return 0, nil
}
func write(_ context.Context, text string) (int, error) { return 0, os.WriteFile("a.txt", []byte(text), 0o644) }
func writeTo(_ context.Context, name string) (int, error) { return 0, os.WriteFile(name, nil, 0o644) }
func draw(_ context.Context, name string) (int, error) { return 0, fig.Save(name, fig.New("", "x", "y"), fig.SaveOptions{DPI: 72}) }
func uniform(context.Context, int) (float64, error) { return rand.Float64(), nil }
func normal(_ context.Context, n distuv.Normal) (float64, error) { return n.Rand(), nil }
draws := map[float64]bool{}
for range 3 { draws[nb.Cache(uniform, 0)], draws[nb.Cache(normal, distuv.Normal{Sigma: 1})] = true, true }
_ = nb.Cache(measure, "inside") + nb.Cache(aside, "aside") + nb.Cache(write, "a") + nb.Cache(write, "b") + nb.Cache(write, "a") + nb.Cache(writeTo, "b.txt") + nb.Cache(draw, "c.png")
fmt.Println(len(draws), "draws")`)
	for run := range 2 {
		out := t.TempDir()
		cmd := in.command(t, "run", "--out", out, notebook)
		cmd.Env = append(cmd.Env, cache)
		finish(t, cmd, 0)
		outputs, recorded := outputsOf(t, out, "effects.ipynb"), readResults(t, out).Results
		if contains(t, outputs, "6 draws"); len(recorded) != 2 || readFile(t, dir, "a.txt") != "a" || strings.Contains(outputs, "measured") != (run == 0) {
			t.Errorf("run %d recorded %+v, and showed %s", run+1, recorded, outputs)
		}
		for _, name := range []string{"a.txt", "b.txt", "c.png"} {
			must(t, os.Remove(filepath.Join(dir, name)))
		}
	}
}
