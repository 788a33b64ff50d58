package tabular

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
)

func drawn(n int, draw func() float64) (values []float64) {
	for range n {
		values = append(values, draw())
	}
	return values
}

func TestOnlyFarLoneValuesAreOutliers(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		n := 30 + rng.IntN(2000)
		typo, rareMode, sparse := drawn(n, rng.NormFloat64), drawn(n, rng.NormFloat64), make([]float64, n)
		typo[7], typo[8], sparse[3] = 999999, math.NaN(), 5
		for i := range 3 + n/30 {
			rareMode[i] += 100
		}
		if got := Outlying(typo); !slices.Equal(got, []int{7}) {
			t.Errorf("of %d values, %v are outliers", n, got)
		}
		if got := slices.Concat(Outlying(drawn(n, rng.NormFloat64)), Outlying(rareMode), Outlying(sparse)); got != nil {
			t.Errorf("of %d sound values, %v are outliers", n, got)
		}
	}
}

func TestATailIsShortenedUnlessYFollowsIt(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	z, x := drawn(500, rng.NormFloat64), make([]float64, 500)
	for i := range x {
		x[i] = math.Exp(2 * z[i])
	}
	tail, found := FindTail(x, z)
	if step := tail.Shorten(math.E*math.E) - tail.Shorten(1); !found || math.Abs(step-2) > 1e-3 {
		t.Errorf("a log-normal input has the tail %+v", tail)
	}
	_, ofItself := FindTail(x, x)
	if _, ofNormal := FindTail(z, z); ofItself || ofNormal {
		t.Errorf("a tail is shortened where y follows it (%v), or where there is none (%v)", ofItself, ofNormal)
	}
}

func TestTheScreeningFindsWhatTells(t *testing.T) {
	const n, d, levels = 1200, 60, 150
	rng := rand.New(rand.NewPCG(1, 0))
	x, effects, y, f := array.Normal(rng, 1, n, d).Matrix(), drawn(levels, rng.NormFloat64), make([]float64, n), Factor{levels, make([]float64, n)}
	var blocks [][]int
	for i := range n {
		f.Level[i], blocks = float64(i%levels), append(blocks, []int{i})
		y[i] = x.At(i, 0) + math.Cos(2.5*x.At(i, 1)) + 2*effects[i%levels] + math.Exp(x.At(i, 2)/3)*rng.NormFloat64()
	}
	a := FitAdditive(x, []Factor{f}, y, blocks)
	if others := slices.DeleteFunc(slices.Clone(a.Telling[3:]), func(tells bool) bool { return !tells }); slices.Contains(a.Telling[:3], false) || len(others) > 1 {
		t.Errorf("these tell: %v", a.Telling)
	}
	e := a.Effects[0]
	if _, unseen := e.Posterior(math.NaN()); math.Abs(e.Between-4) > 1 || math.Abs(e.Within-1.25) > 0.2 || unseen != e.Between {
		t.Errorf("the variances are %v between the levels and %v within", e.Between, e.Within)
	}

	// Eight copies of each row are no more evidence than one.
	copies, rows, inBlocks := mat.NewDense(8*levels, d, nil), make([]float64, 8*levels), make([][]int, levels)
	for i := range rows {
		copies.SetRow(i, x.RawRowView(i/8))
		rows[i], inBlocks[i/8] = effects[i/8], append(inBlocks[i/8], i)
	}
	if a := FitAdditive(copies, nil, rows, inBlocks); len(slices.DeleteFunc(a.Telling, func(tells bool) bool { return !tells })) > 3 {
		t.Errorf("of repeated rows, these tell: %v", a.Telling)
	}
}
