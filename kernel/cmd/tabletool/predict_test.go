package main

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/kernel/internal/request"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

func TestARowListsAMixturesQuantilesAndModes(t *testing.T) {
	const far = 1e6 // from zero, so that a fixed number of digits would hide the spread
	mixture := device.Must(predict.NewMixture(predict.Components{Weights: []float64{0.3, 0.7},
		Locations: mat.NewDense(2, 1, []float64{far - 2, far + 2}), Scales: mat.NewDense(2, 1, []float64{0.1, 0.1})}))
	w := writer{Predict: request.Predict{Quantiles: []float64{0.15, 0.65}, Modes: 3}, outputs: []output{{Column: learn.Column{Name: "y"}}}}
	if err := w.describe(mixture); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(w.names, ",") + "\n" + strings.Join(w.cells, ",")
	if want := "y_mean,y_q15,y_q65,y_mode1,y_weight1,y_mode2,y_weight2,y_mode3,y_weight3\n1000000.8,999998,1000002,1000002,0.7,999998,0.3,,"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTextCannotBecomeAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+A1": "'+A1", "-2+3": "'-2+3", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "\t=1": "'\t=1", "＝1": "'＝1", "-inf": "'-inf",
		"a;=1": "a;'=1", "a\n\"=1": "a\n'\"=1", "-2.5": "-2.5", "-1e-07": "-1e-07", "well-known": "well-known", "a=b": "a=b", "": "",
	} {
		if got := inert([]string{text})[0]; got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestRoundingLosesLittleOfTheSpread(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		v := rng.NormFloat64() * math.Pow(10, float64(rng.IntN(40)-20))
		spread := math.Abs(v) * math.Pow(10, float64(rng.IntN(12)-9))
		if got, err := strconv.ParseFloat(rounded(v, spread, csvDigits), 64); err != nil || math.Abs(got-v) > 1e-3*spread {
			t.Fatalf("%v ± %v was written as %v: %v", v, spread, got, err)
		}
	}
}

// The advice would go on naming Go's fields, in silence, if the library reworded it.
func TestEachRewordedPhraseIsStillTheLibrarys(t *testing.T) {
	var source []byte
	for _, dir := range []string{"nb/data", "nb/data/tables", "internal/formats/sheet", "internal/tabular", "internal/tabular/regress"} {
		for _, file := range device.Must(filepath.Glob("../../../" + dir + "/*.go")) {
			source = append(source, device.Must(os.ReadFile(file))...)
		}
	}
	for pair := range slices.Chunk(flagWords, 2) {
		if !strings.Contains(string(source), pair[0]) {
			t.Errorf("no message says %q", pair[0])
		}
	}
}
