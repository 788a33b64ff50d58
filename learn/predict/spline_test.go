package predict

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
)

func flowOf(kind learn.ColumnKind, location, scale float64, splines ...Spline) (*Mixture, error) {
	return NewMixture(Components{Weights: []float64{1}, Locations: mat.NewDense(1, 1, []float64{location}),
		Scales: mat.NewDense(1, 1, []float64{scale}), Outputs: []Output{{Kind: kind}}, Flow: splines})
}

func TestAnIdentityFlowIsLogistic(t *testing.T) {
	identity := Spline{[]float64{-3, 1, 3}, []float64{-3, 1, 3}, []float64{1, 1, 1}}
	m := must(flowOf(learn.RealColumn, 5, 2, identity)).Marginal(0)
	region := m.Region(0.9)[0]
	near(t, "real", 1e-6, []float64{m.Mean(), m.LogProb(5), m.Quantile(0.75), m.CRPS(5), m.Modes(0)[0].Value, region.Low, region.High},
		5, -math.Log(8), 5+2*math.Log(3), 2*(2*math.Ln2-1), 5, 5-2*math.Log(19), 5+2*math.Log(19))

	count := Output{Kind: learn.CountColumn}
	got, want := must(flowOf(count.Kind, 2, 1.5, identity)).Marginal(0), mixture([]float64{1}, []float64{2}, []float64{1.5}, count).Marginal(0)
	near(t, "count", 1e-6, []float64{got.Mean(), got.LogProb(0), got.LogProb(4), got.CDF(3.5)}, want.Mean(), want.LogProb(0), want.LogProb(4), want.CDF(3.5))
}

func TestAFlatStretchOfASplinePartsTwoModes(t *testing.T) {
	z := math.Log(3) // The valley has 75% of the mass below it.
	m := must(flowOf(learn.RealColumn, 0, 1, Spline{[]float64{-6, -1, 3, 6}, []float64{-6, z - 1e-4, z + 1e-4, 6}, []float64{1, 1e-4, 1e-4, 1}})).Marginal(0)
	modes := m.Modes(0.05)
	if len(modes) != 2 || len(m.Region(0.9)) != 2 {
		t.Fatalf("the modes are %v, and the region is %v", modes, m.Region(0.9))
	}
	near(t, "weights", 1e-3, []float64{modes[0].Weight, modes[1].Weight}, 0.75, 0.25)
}

func TestRandomFlowsAgreeWithAFineSum(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	knots := func() []float64 { return []float64{-4, rng.Float64() - 3, rng.Float64() - 0.5, 3 - rng.Float64(), 4} }
	spline := func() Spline {
		return Spline{knots(), knots(), []float64{1, math.Exp(rng.NormFloat64()), math.Exp(rng.NormFloat64()), math.Exp(rng.NormFloat64()), 1}}
	}
	for range 5 {
		m := must(flowOf(learn.RealColumn, 1, 0.5, spline(), spline())).Marginal(0)
		const step = 5e-4
		var mass, mean, crps, top, peak float64
		for _, y := range floats.Span(make([]float64, 40000), -9+step/2, 11-step/2) {
			p := math.Exp(m.LogProb(y))
			if y < 1.5 {
				mass, crps = mass+p*step, crps+math.Pow(m.CDF(y), 2)*step
			} else {
				crps += math.Pow(1-m.CDF(y), 2) * step
			}
			if mean += y * p * step; p > top {
				top, peak = p, y
			}
		}
		near(t, "CDF, mean, CRPS and highest peak", 1e-3, []float64{m.CDF(1.5), m.Mean(), m.CRPS(1.5), m.Modes(1)[0].Value}, mass, mean, crps, peak)
	}
}

func TestFalseFlowsAreRefused(t *testing.T) {
	ends := []float64{-1, 1}
	for _, s := range []Spline{{}, {ends, []float64{-1, 2}, []float64{1, 1}}, {ends, ends, []float64{1, 0}}, {ends, ends, []float64{1}}} {
		if _, err := flowOf(learn.RealColumn, 0, 1, s); err == nil {
			t.Errorf("%v was taken", s)
		}
	}
	if _, err := flowOf(learn.BinaryColumn, 0, 1, Spline{ends, ends, []float64{1, 1}}); err == nil {
		t.Error("a binary output took a flow")
	}
}
