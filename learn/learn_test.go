package learn

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func ExampleEstimate_Minus() {
	ours, rival := Mean([]float64{11, 22, 33, 42}), Mean([]float64{10, 20, 30, 40})
	fmt.Println(ours, "less", rival, "is", ours.Minus(rival))
	// Output: 27.0 ± 6.7 less 25.0 ± 6.5 is 2.00 ± 0.41
}

func TestMinusKeepsErrorThatIsNotFromTheCases(t *testing.T) {
	plain := Mean([]float64{1, 2, 3})
	withLogZ := plain
	withLogZ.StdErr, withLogZ.Warnings = math.Hypot(plain.StdErr, 0.5), []string{"doubt"}
	if got := withLogZ.Minus(plain); math.Abs(got.StdErr-0.5) > 1e-9 || len(got.Warnings) != 1 {
		t.Errorf("got %+v", got)
	}
	if got := (Estimate{Value: 1, StdErr: 3}).Minus(Estimate{StdErr: 4}); got.StdErr != 5 {
		t.Errorf("independent errors add to %v", got.StdErr)
	}
}

func TestMinusTurnsWarningsRound(t *testing.T) {
	exact, bound := Estimate{}, Estimate{Warnings: []string{"may be too low"}}
	for want, got := range map[string]Estimate{
		"may be too low":                bound.Minus(exact),
		ofSubtracted + "may be too low": exact.Minus(bound),
		ofBoth + "may be too low":       exact.Minus(bound.Minus(bound)),
	} {
		if !slices.Equal(got.Warnings, []string{want}) {
			t.Errorf("got the warnings %q, want %q", got.Warnings, want)
		}
	}
	if got := exact.Minus(exact.Minus(bound)).Warnings; !slices.Equal(got, bound.Warnings) {
		t.Errorf("subtracted twice, the warning is %q", got)
	}
}

func TestSplitKeepsEachCaseWholeAndOnce(t *testing.T) {
	p := Pairs{X: mat.NewDense(5, 1, []float64{0, 1, 2, 3, 4}), Y: mat.NewDense(5, 1, []float64{0, 1, 2, 3, 4})}
	for seed := range uint64(20) {
		part, rest := p.Split(0.4, seed)
		all := slices.Sorted(slices.Values(slices.Concat(mat.Col(nil, 0, part.X), mat.Col(nil, 0, rest.X))))
		if part.Len() != 2 || !mat.Equal(part.X, part.Y) || !slices.Equal(all, p.X.RawMatrix().Data) {
			t.Fatalf("seed %d gave %v and %v", seed, part.X, rest.X)
		}
	}
}
