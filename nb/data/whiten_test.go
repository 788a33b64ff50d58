package data

import (
	"bytes"
	"encoding/gob"
	"math"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// correlated returns cases far from the origin, with neighbouring columns alike.
func correlated(n, d int, seed uint64) *mat.Dense {
	random, x := newRandom(seed, 0), mat.NewDense(n, d, nil)
	for i := range n {
		walk := 1000.0
		for j := range d {
			walk += random.NormFloat64()
			x.Set(i, j, walk)
		}
	}
	return x
}

func isWhite(t *testing.T, z *mat.Dense) {
	t.Helper()
	n, k := z.Dims()
	var moment mat.Dense
	moment.Mul(z.T(), z)
	for j := range k {
		moment.Set(j, j, moment.At(j, j)-float64(n))
	}
	near(t, "distance from unit covariance", mat.Norm(&moment, 2)/float64(n), 0, 1e-8)
	near(t, "mean", mat.Sum(z)/float64(n), 0, 1e-8)
}

func TestWhiteningIsWhiteAndInverts(t *testing.T) {
	for seed := range uint64(6) {
		d := 1 + 5*int(seed)
		x := correlated(1500, d, seed)
		w := must(FitWhitener(x, WhitenOptions{ZCA: seed%2 == 1}))
		z := must(w.Apply(x))
		isWhite(t, z)
		equal(t, "inverse", mat.EqualApprox(must(w.Invert(z)), x, 1e-11), true)
		var cov mat.SymDense
		stat.CovarianceMatrix(&cov, x, nil)
		cov.ScaleSym(1499.0/1500, &cov)
		logDet, _ := mat.LogDet(&cov)
		near(t, "LogDet", w.LogDet(), -logDet/2, 1e-8)

		weights := correlated(1, d, 9)
		centred := floats.SubTo(make([]float64, d), x.RawRowView(0), w.Mean)
		near(t, "filter's response", floats.Dot(must(w.Filters(weights)).RawRowView(0), centred),
			floats.Dot(weights.RawRowView(0), z.RawRowView(0)), 1e-6)
	}
}

func TestZCAIsSymmetric(t *testing.T) {
	m := must(FitWhitener(correlated(200, 5, 1), WhitenOptions{ZCA: true})).transform(-0.5)
	equal(t, "symmetric", mat.EqualApprox(m, m.T(), 1e-12), true)
}

func TestTwoOfThreeComponentsProject(t *testing.T) {
	x := mat.NewDense(6, 3, []float64{3, 0, 7, -3, 0, 7, 0, 2, 7, 0, -2, 7, 0, 0, 8, 0, 0, 6})
	want := mat.NewDense(6, 3, []float64{3, 0, 7, -3, 0, 7, 0, 2, 7, 0, -2, 7, 0, 0, 7, 0, 0, 7})
	for _, options := range []WhitenOptions{{Components: 2}, {Components: 2, ZCA: true}, {Variance: 0.9}} {
		w := must(FitWhitener(x, options))
		equal(t, "projection", mat.EqualApprox(must(w.Invert(must(w.Apply(x)))), want, 1e-12), true)
		near(t, "kept", w.Kept, 13.0/14, 1e-12)
	}
}

func TestSubspaceIterationFindsTheLeadingAxes(t *testing.T) {
	x := correlated(100, 420, 1)
	w := must(FitWhitener(x, WhitenOptions{Components: 20}))
	isWhite(t, must(w.Apply(x)))
	var exact stat.PC
	exact.PrincipalComponents(x, nil)
	for j, v := range exact.VarsTo(nil)[:20] {
		near(t, "variance", w.Variances[j]/(0.99*v), 1, 1e-6)
	}
	_, err := FitWhitener(correlated(10, 420, 1), WhitenOptions{Components: 20})
	refused(t, err, "rank 9")
}

func TestWhiteningRefuses(t *testing.T) {
	photos, _ := Photographs()
	_, err := FitWhitener(must(photos.Patches(PatchOptions{Count: 2000, RemoveMean: true})).Pixels, WhitenOptions{})
	refused(t, err, "rank 255")
	x := correlated(10, 3, 1)
	for phrase, options := range map[string]WhitenOptions{
		"from 1 to 3": {Components: 4}, "between 0 and 1": {Variance: 99}, "not both": {Components: 1, Variance: 0.5},
	} {
		_, err = FitWhitener(x, options)
		refused(t, err, phrase)
	}
	_, err = must(FitWhitener(x, WhitenOptions{})).Apply(correlated(2, 4, 1))
	refused(t, err, "4 columns, not 3")
	for phrase, bad := range map[string]*mat.Dense{
		"two cases": nil, "rank 0": mapped(x, func(float64) float64 { return 0.1 }), "NaN": mapped(x, func(float64) float64 { return math.NaN() }),
	} {
		_, err = FitWhitener(bad, WhitenOptions{})
		refused(t, err, phrase)
	}
}

func TestWhiteningTellsRoundingFromSignal(t *testing.T) {
	printed := func(format byte, digits, bits int) func(float64) float64 {
		return func(v float64) float64 {
			return must(strconv.ParseFloat(strconv.FormatFloat(v, format, digits, bits), 64))
		}
	}
	for name, round := range map[string]func(float64) float64{
		"float32": func(v float64) float64 { return float64(float32(v)) }, "float32 in a CSV file": printed('g', -1, 32),
		"three decimals": printed('f', 3, 64), "six digits": printed('g', 6, 64),
	} {
		for _, centre := range []float64{0, 100} {
			for noise, rank := range map[float64]int{0: 3, 0.01: 4} {
				random, x := newRandom(1, 0), mat.NewDense(500, 4, nil)
				for i := range 500 {
					a, b, c := random.NormFloat64(), random.NormFloat64(), random.NormFloat64()
					x.SetRow(i, []float64{a, b, c, a + b - c + noise*random.NormFloat64()})
				}
				x = mapped(x, func(v float64) float64 { return round(centre + v) })
				equal(t, name, len(must(FitWhitener(x, WhitenOptions{Variance: 1})).Variances), rank)
				if _, err := FitWhitener(x, WhitenOptions{}); rank == 3 {
					refused(t, err, "rank 3")
				}
			}
		}
	}
	rare := mat.NewDense(100, 2, nil) // a coarse grid is the data itself
	rare.Set(0, 0, 1)
	rare.Set(1, 1, 1)
	isWhite(t, must(must(FitWhitener(rare, WhitenOptions{})).Apply(rare)))
}

func TestChunksPoolToTheWholeCovariance(t *testing.T) {
	x := correlated(2*chunkRows+1, 3, 1)
	var whole mat.SymDense
	stat.CovarianceMatrix(&whole, x, nil)
	whole.ScaleSym(2*chunkRows/(2*chunkRows+1.0), &whole)
	equal(t, "covariance", mat.EqualApprox(covariance(x, must(FitWhitener(x, WhitenOptions{})).Mean), &whole, 1e-12), true)
}

func survivesGob[T any](t *testing.T, v T) {
	t.Helper()
	var b bytes.Buffer
	var back T
	must(0, gob.NewEncoder(&b).Encode(v))
	must(0, gob.NewDecoder(&b).Decode(&back))
	equal(t, "after gob", back, v)
}

func TestValuesSurviveGob(t *testing.T) {
	survivesGob(t, must(FitWhitener(correlated(20, 3, 1), WhitenOptions{ZCA: true})))
	survivesGob(t, ORL().Head(2))
	survivesGob(t, Photos{"a", []string{"b"}, []*mat.Dense{correlated(2, 3, 1)}})
	survivesGob(t, must(ExampleTable().Select("", "")))
}

func BenchmarkWhitenPatches(b *testing.B) { benchmarkWhiten(b, 100_000, 256, 142) }
func BenchmarkWhitenStereo(b *testing.B)  { benchmarkWhiten(b, 60_000, 2048, 176) }

func benchmarkWhiten(b *testing.B, n, d, keep int) {
	x := correlated(n, d, 1)
	for b.Loop() {
		must(must(FitWhitener(x, WhitenOptions{Components: keep})).Apply(x))
	}
}
