package e2e

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestFitAndPredictFindBothModes(t *testing.T) {
	installed, dir := needSetUp(t), t.TempDir()
	rng, table := rand.New(rand.NewPCG(1, 0)), "x,y\n"
	// y is x + 5 three times in four, and otherwise x − 5. With fewer rows, chance alone would move the mean past its tolerance.
	for i := range 1500 {
		x := rng.Float64()
		table += fmt.Sprintf("%.4f,%.4f\n", x, x+[]float64{5, 5, 5, -5}[i%4]+0.5*rng.NormFloat64())
	}
	file := writeFile(t, dir+"/two.csv", []byte(table))
	contains(t, finish(t, installed.command(t, "fit", file, "--x", "x", "--y", "y", "--models", "linear,mdn", "--out", dir+"/fit"), 0), "300 held-out rows")
	contains(t, readFile(t, dir, "fit", "report.html"), "<b>The mixture density network</b>")

	fresh := writeFile(t, dir+"/new.csv", []byte("x\n0.5\n"))
	finish(t, installed.command(t, "predict", dir+"/fit", fresh, "--quantiles", "0.625", "--modes", "2", "--out", dir+"/out.csv"), 0)
	rows, err := csv.NewReader(strings.NewReader(readFile(t, dir, "out.csv"))).ReadAll()
	must(t, err)
	contains(t, strings.Join(rows[0], ","), "x,y_mean,y_q62.5,y_mode1,y_weight1,y_mode2,y_weight2")
	for j, want := range []float64{0.5, 3, 5.5, 5.5, 0.75, -4.5, 0.25} {
		if got, err := strconv.ParseFloat(rows[1][j], 64); err != nil || math.Abs(got-want) > 0.1+0.15*math.Abs(want) {
			t.Errorf("%s is %s, want %v", rows[0][j], rows[1][j], want)
		}
	}
	contains(t, finish(t, installed.command(t, "predict", fresh, fresh), 1), "new.csv")
}
