package e2e

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"
)

var latency = flag.Bool("latency", false, "time cells through the real kernel; needs an idle machine")

func TestCellLatency(t *testing.T) {
	if !*latency {
		t.Skip("runs with -latency")
	}
	in := needSetUp(t)
	const repeats = 7
	var cells []string
	add := func(kind, y string) {
		for seed := range repeats { // Each cell differs, so each is compiled and linked.
			cells = append(cells, fmt.Sprintf("d := data.SetA.Draw(3000, %d) // %s\n"+
				`fig.New("", "x", "y").Points("", fig.Col(d.X, 0), fig.Col(%s, 0))`, seed, kind, y))
		}
	}
	cells = append(cells, "model := nb.Must(sfnn.Fit(nb.Context(), sfnn.Config{Steps: 200}, data.SetA.Draw(3000, 1)))")
	add("plot", "d.Y")
	add("sample", "nb.Must(model.Sample(nb.Context(), d.X, 1))")
	cells = append(cells, "big := mat.NewDense(50000, 1000, nil)\nbig.Apply(func(i, j int, _ float64) float64 { return float64(i + j) }, big)")
	add("beside 400 MB", "d.Y")
	printed := finish(t, in.command(t, "run", "-v", "--out", t.TempDir(), writeNotebook(t, t.TempDir(), "latency", cells...)), 0)
	median := func(kind string, target float64) float64 {
		var seconds []float64
		for _, match := range regexp.MustCompile(`([\d.]+) s .* // `+kind).FindAllStringSubmatch(printed, -1) {
			value, err := strconv.ParseFloat(match[1], 64)
			must(t, err)
			seconds = append(seconds, value)
		}
		slices.Sort(seconds)
		if t.Logf("%s: median %.2f s of %v", kind, seconds[repeats/2], seconds); seconds[repeats/2] > target {
			t.Errorf("%s: the target is %.2f s", kind, target)
		}
		return seconds[repeats/2]
	}
	const noise = 1.15
	median("beside 400 MB", noise*median("plot", 0.6))
	median("sample", 1.5)
}
