package predict

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/learn"
)

func warped(text string, knee float64) Output {
	w := &Warp{Support: must(learn.ParseSupport(text)), Knee: knee, Gap: 1}
	if knee > 0 && (w.Support.Step > 0 || w.Support.Atoms != nil) {
		w.Shift = 0.5
	}
	return Output{Warp: w}
}

func TestKnownWarps(t *testing.T) {
	one := func(location, scale float64, o Output) Marginal {
		return mixture([]float64{1}, []float64{location}, []float64{scale}, o).Marginal(0)
	}
	half, unit := one(0, 1, warped("positive", 0)), distuv.UnitNormal
	near(t, "half-normal", 1e-9, []float64{half.Mean(), half.Quantile(0.5), half.LogProb(1), half.Modes(0.05)[0].Value, half.Region(0.9)[0].High},
		math.Sqrt(2/math.Pi), unit.Quantile(0.75), math.Ln2+unit.LogProb(1), 0, unit.Quantile(0.95))

	got, want := one(1, 0.5, warped("positive", 1e6)), distuv.LogNormal{Mu: 1, Sigma: 0.5}
	near(t, "log-normal", 1e-6, []float64{got.Mean(), got.Quantile(0.05), got.LogProb(2), got.Modes(0.05)[0].Value}, want.Mean(), want.Quantile(0.05), want.LogProb(2), want.Mode())

	tobit := one(0.5, 1, warped("positive atom 0", 0))
	near(t, "an atom", 1e-5, append(peaks(tobit.Modes(0.05)), tobit.Quantile(0.2), tobit.Mean()), 0.5, unit.CDF(0.5), 0, unit.CDF(-0.5), 0, 0.5*unit.CDF(0.5)+unit.Prob(0.5))

	north := one(359, 10, warped("circular", 0))
	near(t, "a circle", 1e-5, append(peaks(north.Modes(0.05)), north.Mean(), north.Quantile(0.05), north.Quantile(0.95), north.LogProb(9), north.CRPS(-1)),
		359, 1, 359, 359-10*unit.Quantile(0.95), 10*unit.Quantile(0.95)-1, unit.LogProb(1)-math.Log(10), 10*(math.Sqrt2-1)/math.SqrtPi)

	beyond := one(-100, 1, warped("positive", 0)) // All but an exponential of rate 100.
	near(t, "far beyond the bound", 1e-3, []float64{100 * beyond.Mean(), 100 * beyond.Quantile(0.5)}, 1, math.Ln2)
}

func TestRandomMixturesKeepToTheirSupports(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, o := range []Output{warped("-1..2", 0), warped("positive", 20), warped("positive atom 0", 20), warped("real atom 1", 0), warped("-1..2 atom 2", 0),
		warped("real grid 0.1", 0), warped("0..3 grid 0.5", 0), warped("positive grid 1", 20), warped("circular 0..4", 0), warped("circular 0..4 grid 0.5", 0)} {
		for round := range 4 {
			o.Logistic = round == 0
			locations, scales := []float64{rng.NormFloat64(), 3 * rng.Float64(), 1}, []float64{0.2 + rng.Float64(), 0.2 + rng.Float64(), 0.3}
			whole, s := mixture([]float64{1, 2, rng.Float64()}, locations, scales, o), o.Warp.Support
			if round == 1 && o.Warp.Knee > 0 { // Members of an ensemble may differ in their warps.
				whole = must(Average(whole, mixture([]float64{1}, []float64{2}, []float64{1}, Output{Warp: &Warp{Support: s}})))
			}
			m, mass := whole.Marginal(0), 0.0
			m.integrate(func(_, own float64) { mass += own })
			var draws, pit []float64
			for range 1000 {
				y := whole.Rand(rng)[0]
				from, to := m.step(y)
				draws, pit = append(draws, y), append(pit, from+rng.Float64()*(to-from))
			}
			near(t, s.String()+": mass and density", 2e-3, []float64{mass, whole.LogProb(draws[:1])}, 1, m.LogProb(draws[0]))
			slices.Sort(pit)
			if gap := stat.KolmogorovSmirnov(pit, nil, floats.Span(make([]float64, 1000), 0, 1), nil); gap > 0.07 {
				t.Errorf("%v: the draws are %v from the CDF", s, gap)
			}
			if mean := learn.Mean(draws); !s.Circular && math.Abs(m.Mean()-mean.Value) > 4.5*mean.StdErr {
				t.Errorf("%v: the mean is %v, and the draws' %v", s, m.Mean(), mean)
			}
			weight := 0.0
			for _, p := range m.Modes(0.05) {
				draws, weight = append(draws, p.Value), weight+p.Weight
			}
			for _, level := range []float64{1e-4, 0.3, 0.9999} {
				q := m.Quantile(level)
				if from, to := m.step(q); from > level+1e-9 || to < level-1e-9 {
					t.Errorf("%v: the CDF steps from %v to %v at the %v quantile", s, from, to, level)
				}
				draws = append(draws, q)
			}
			low, high := s.Bounds()
			if slices.ContainsFunc(append(draws, ends(m.Region(0.9))...), func(y float64) bool {
				return !(low <= y && y <= high) || (s.Step > 0 && math.Abs(math.Remainder(y, s.Step)) > 1e-12)
			}) || math.Abs(weight-1) > 1e-9 {
				t.Errorf("%v: a value lies outside, or the modes %v do not sum to 1", s, m.Modes(0.05))
			}
		}
	}
}

func TestOnlyTheValleysThatTheDataHasAreModes(t *testing.T) {
	var rng *rand.Rand
	of := func(ripple float64) Marginal { // Two far hills, of which the first is split in two.
		return mixture([]float64{1, 1, 2}, []float64{-0.9, 0.9, 12}, []float64{0.6, 0.6, 1}, Output{Ripple: ripple}).Marginal(0)
	}
	for want, draw := range map[int]func() float64{
		1: func() float64 { return 15*rng.Float64() - 2 },
		2: func() float64 { return 1.1*rng.NormFloat64() + 12*float64(rng.IntN(2)) },
		3: func() float64 { return of(0).Quantile(rng.Float64()) },
	} {
		rng = rand.New(rand.NewPCG(1, 1))
		y := make([]float64, 4000)
		for i := range y {
			y[i] = draw()
		}
		if got := of(Ripple(slices.Repeat([]Marginal{of(0)}, len(y)), y, 8)).Modes(0.05); len(got) != want {
			t.Errorf("data with %d modes gives %v", want, got)
		}
	}
}

// A fakeChain's links are functions of the earlier outputs.
type fakeChain []func(earlier []float64) *Mixture

func (c fakeChain) PredictNext(_ context.Context, x, earlier *mat.Dense) (p Prediction, _ error) {
	for i := range x.RawMatrix().Rows {
		var y []float64
		if earlier != nil {
			y = earlier.RawRowView(i)
		}
		p.Cases = append(p.Cases, c[len(y)](y))
	}
	return p, nil
}

func (c fakeChain) LogProb(_ context.Context, p learn.Pairs) (learn.Estimate, error) {
	cases := make([]float64, p.Len())
	for i := range cases {
		for j, link := range c {
			cases[i] += link(p.Y.RawRowView(i)[:j]).LogProb(p.Y.RawRowView(i)[j : j+1])
		}
	}
	return learn.Mean(cases), nil
}

func (c fakeChain) mixture(t *testing.T) *Mixture {
	return must(Chained(t.Context(), c, mat.NewDense(1, 1, nil), len(c))).Cases[0]
}

func normal(location, scale float64) *Mixture {
	return mixture([]float64{1}, []float64{location}, []float64{scale})
}

func TestAChainOfGaussiansIsOne(t *testing.T) {
	m := fakeChain{func([]float64) *Mixture { return normal(1, 1) }, func(y []float64) *Mixture { return normal(2*y[0], 0.001) },
		func(y []float64) *Mixture { return normal(y[0], 1) }}.mixture(t)
	near(t, "means", 0.02, m.Mean(), 1, 2, 1)
	near(t, "quantiles", 0.03, []float64{m.Marginal(1).Quantile(0.8413), m.Marginal(2).Quantile(0.8413)}, 4, 1+math.Sqrt2)
	near(t, "density", 1e-9, []float64{m.LogProb([]float64{1, 2, 1})}, -math.Log(0.001)-3*logRoot2Pi)
	near(t, "mode", 0.15, joint(m, 0.05), 1, 2, 1, 1)
	if got := m.Marginal(1).Modes(0.05); len(got) != 1 {
		t.Errorf("an output that the first fixes has the modes %v", got)
	}
}

func TestJointModesOfAChain(t *testing.T) {
	unit := func([]float64) *Mixture { return normal(0, 1) }
	ridges := func(y []float64) *Mixture { // Two curved ridges, which overlap in every marginal.
		return mixture([]float64{0.7, 0.3}, []float64{y[0] * y[0], y[0]*y[0] + 2}, []float64{0.2, 0.2})
	}
	near(t, "ridges", 0.1, joint(fakeChain{unit, ridges}.mixture(t), 0.05), 0, 0, 0.7, 0, 2, 0.3)
	pair := func([]float64) *Mixture { return mixture([]float64{1, 1}, []float64{-4, 4}, []float64{1, 1}) }
	for want, c := range map[int]fakeChain{1: slices.Repeat(fakeChain{unit}, 8), 2: append(slices.Repeat(fakeChain{unit}, 6), pair), 4: {unit, unit, pair, pair, unit}} {
		modes := must(c.mixture(t).Modes(0.05))
		if len(modes) != want || math.Abs(modes[0].Weight-1/float64(want)) > 0.05 {
			t.Errorf("got %.2f, want %d equal modes", modes, want)
		}
	}
}
