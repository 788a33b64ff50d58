package tabular

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestEachFaultOfAColumnIsFoundAtAnySize(t *testing.T) {
	for want, value := range map[string]func(i int, first, z float64) float64{
		"":                  func(_ int, _, z float64) float64 { return 1e9 + z },
		"constant":          func(i int, _, _ float64) float64 { return math.Nextafter(0.3, float64(i%2)) },
		"outliers":          func(i int, _, z float64) float64 { return z + 999999*float64(max(0, 1-i)) },
		"two values":        func(_ int, _, z float64) float64 { return math.Copysign(1, z) },
		"on a grid":         func(_ int, _, z float64) float64 { return math.Round(math.Abs(2 * z)) },
		"is 0 in":           func(_ int, _, z float64) float64 { return max(0, z) },
		"a linear function": func(_ int, first, _ float64) float64 { return 3*first - 2 },
	} {
		for seed, rows := range []int{100, 500, 20000} {
			rng, data := rand.New(rand.NewPCG(uint64(seed), 0)), mat.NewDense(rows, 2, nil)
			for i := range rows {
				first := rng.NormFloat64()
				data.SetRow(i, []float64{first, value(i, first, rng.NormFloat64())})
			}
			_, outliers, warnings, err := ForDensity(data)
			if err != nil {
				warnings = append(warnings, err.Error())
			}
			got := strings.Join(append(outliers, warnings...), "\n")
			if (want == "") != (got == "") || !strings.Contains(got, want) || strings.Contains(got, "column 0") {
				t.Errorf("%d rows: got %q, want %q", rows, got, want)
			}
		}
	}
}

func TestRestoreUndoesStandardize(t *testing.T) {
	for seed := range uint64(20) {
		rng, data := rand.New(rand.NewPCG(seed, 0)), mat.NewDense(30, 3, nil)
		data.Apply(func(_, j int, _ float64) float64 { return math.Pow(100, float64(j)) * (1 + rng.NormFloat64()) }, data)
		s, err := NewScaler(data, data, false)
		standard, standardErr := s.Standardize("data", data)
		if err != nil || standardErr != nil {
			t.Fatal(err, standardErr)
		}
		if mean, variance := Moments(standard.Matrix()); math.Abs(mean[2]) > 1e-12 || math.Abs(variance[2]-1) > 1e-12 {
			t.Errorf("the means are %v and the variances %v", mean, variance)
		}
		if !mat.EqualApprox(s.Restore(standard.Matrix()), data, 1e-9) {
			t.Error("the data did not come back")
		}
	}
}

func TestHoldOutPartsTheCases(t *testing.T) {
	for n, want := range map[int]int{20: 3, 1000: 150, 50000: 3000} {
		training, held := HoldOut(n, 1)
		_, others := HoldOut(n, 2)
		if all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(training, held)))); len(held) != want || len(all) != n || len(training) != n-want ||
			fmt.Sprint(held) == fmt.Sprint(others) {
			t.Errorf("of %d cases, %d train and %d are held out", n, len(training), len(held))
		}
	}
}
