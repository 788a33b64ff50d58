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
	cells := []string{"func model() *sfnn.Model { return nb.Fit(sfnn.Fit, sfnn.Config{Steps: 200}, data.SetA.Draw(3000, 1)) }\n%%\nmodel()"}
	kinds := []struct {
		name, y string
		target  float64
	}{{"plot", "d.Y", 0.7}, {"sample", "nb.Must(model().Sample(nb.Context(), d.X, 1))", 2}}
	for _, kind := range kinds {
		for seed := range repeats { // Each cell differs, so each is compiled and linked.
			cells = append(cells, fmt.Sprintf("%%%%\nd := data.SetA.Draw(3000, %d) // %s\n"+
				`nb.Show(fig.New("", "x", "y").Points("", fig.Col(d.X, 0), fig.Col(%s, 0)))`, seed, kind.name, kind.y))
		}
	}
	printed := finish(t, in.command(t, "run", "-v", "--out", t.TempDir(), writeNotebook(t, t.TempDir(), "latency", cells...)), 0)
	for _, kind := range kinds {
		var seconds []float64
		for _, match := range regexp.MustCompile(`([\d.]+) s .* // `+kind.name).FindAllStringSubmatch(printed, -1) {
			value, err := strconv.ParseFloat(match[1], 64)
			must(t, err)
			seconds = append(seconds, value)
		}
		slices.Sort(seconds)
		if t.Logf("%s: median %.2f s of %v", kind.name, seconds[repeats/2], seconds); seconds[repeats/2] > kind.target {
			t.Errorf("%s: the target is %g s", kind.name, kind.target)
		}
	}
}
