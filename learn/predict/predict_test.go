package predict

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/learn"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return v
}

func mixture(weights, locations, scales []float64, outputs ...Output) *Mixture {
	k := len(weights)
	return must(NewMixture(Components{Weights: weights, Locations: mat.NewDense(k, len(locations)/k, locations),
		Scales: mat.NewDense(k, len(scales)/k, scales), Outputs: outputs}))
}

func near(t *testing.T, what string, tolerance float64, got []float64, want ...float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, tolerance) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func flatten[T any](items []T, fields func(T) []float64) (flat []float64) {
	for _, item := range items {
		flat = append(flat, fields(item)...)
	}
	return flat
}

func peaks(p []Peak) []float64 {
	return flatten(p, func(p Peak) []float64 { return []float64{p.Value, p.Weight} })
}

func ends(r []Interval) []float64 {
	return flatten(r, func(in Interval) []float64 { return []float64{in.Low, in.High} })
}

func joint(m *Mixture, least float64) []float64 {
	return flatten(must(m.Modes(least)), func(m Mode) []float64 { return append(slices.Clone(m.Value), m.Weight) })
}

func ExampleMarginal_Modes() {
	m, err := NewMixture(Components{Weights: []float64{0.3, 0.7},
		Locations: mat.NewDense(2, 1, []float64{-4, 4}), Scales: mat.NewDense(2, 1, []float64{1, 1})})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("modes %.2f\n90%% region %.1f\n", m.Marginal(0).Modes(0.05), m.Marginal(0).Region(0.9))
	// Output:
	// modes [{4.00 0.70} {-4.00 0.30}]
	// 90% region [{-5.3 -2.7} {2.1 5.9}]
}

func TestOneComponentIsItsOwnDistribution(t *testing.T) {
	for degrees, want := range map[float64]distuv.Quantiler{0: distuv.Normal{Mu: 1e6, Sigma: 2}, 3: distuv.StudentsT{Mu: 1e6, Sigma: 2, Nu: 3}} {
		m := mixture([]float64{5}, []float64{1e6}, []float64{2}, Output{Degrees: degrees}).Marginal(0)
		for _, p := range []float64{1e-6, 0.3, 0.999} {
			near(t, "quantile", 1e-6, []float64{m.Quantile(p) - 1e6}, want.Quantile(p)-1e6)
		}
		near(t, "region", 1e-10, ends(m.Region(0.8)), want.Quantile(0.1), want.Quantile(0.9))
		near(t, "mode", 1e-12, peaks(m.Modes(0)), 1e6, 1)
	}
}

func TestModesOfKnownMixtures(t *testing.T) {
	pair := func(d float64) Marginal {
		return mixture([]float64{1, 1}, []float64{-d, d}, []float64{1, 1}).Marginal(0)
	}
	near(t, "two components, one mode", 1e-7, peaks(pair(0.99).Modes(0)), 0, 1)
	y := 1.0
	for range 2000 { // The modes of this pair solve y = d·tanh(d·y).
		y = 1.1 * math.Tanh(1.1*y)
	}
	got := pair(1.1).Modes(0)
	near(t, "just two modes", 1e-6, []float64{float64(len(got)), math.Abs(got[0].Value), got[0].Weight}, 2, y, 0.5)

	far := mixture([]float64{0.6, 0.39, 0.01}, []float64{0, 1e4, 1e4 + 1}, []float64{1, 1e-3, 1e-6}).Marginal(0)
	near(t, "far and narrow", 1e-9, peaks(far.Modes(0)), 0, 0.6, 1e4, 0.39, 1e4+1, 0.01)
	near(t, "the lightest merged", 1e-9, peaks(far.Modes(0.05)), 0, 0.6, 1e4, 0.4)
}

// gaussianCRPS is E|Y − y| − E|Y − Y′|/2, in closed form.
func gaussianCRPS(m Marginal, y float64) (score float64) {
	meanAbs := func(mu, sigma float64) float64 {
		return 2*sigma*distuv.UnitNormal.Prob(mu/sigma) + mu*(2*distuv.UnitNormal.CDF(mu/sigma)-1)
	}
	for _, a := range m.parts {
		score += a.weight * meanAbs(a.location-y, a.scale)
		for _, b := range m.parts {
			score -= a.weight * b.weight * meanAbs(a.location-b.location, math.Hypot(a.scale, b.scale)) / 2
		}
	}
	return score
}

func TestRandomMixturesAgreeWithAFineGrid(t *testing.T) {
	rng, grid := rand.New(rand.NewPCG(1, 1)), floats.Span(make([]float64, 20001), -20, 20)
	for range 25 {
		var weights, locations, scales []float64
		for range 1 + rng.IntN(6) {
			weights, locations, scales = append(weights, rng.Float64()), append(locations, 10*rng.Float64()-5), append(scales, 0.05*math.Pow(40, rng.Float64()))
		}
		m, y := mixture(weights, locations, scales).Marginal(0), 30*rng.Float64()-15
		near(t, "CRPS", 1e-6, []float64{m.CRPS(y)}, gaussianCRPS(m, y))
		near(t, "quantile", 1e-9, []float64{m.CDF(m.Quantile(0.37))}, 0.37)

		var density []float64
		maxima := 0
		for i, y := range grid {
			if density = append(density, math.Exp(m.LogProb(y))); i > 1 && density[i-1] > max(density[i-2], density[i]) {
				maxima++
			}
		}
		if got := m.Modes(0); len(got) != maxima {
			t.Errorf("%v has %d modes, and got %v", m.parts, maxima, got)
		}
		slices.Sort(density)
		shortest, length, mass := 0.0, 0.0, 0.0
		for i, held := len(density)-1, 0.0; held < 0.9; i-- {
			held, shortest = held+0.002*density[i], shortest+0.002
		}
		for _, in := range m.Region(0.9) {
			length, mass = length+in.High-in.Low, mass+m.CDF(in.High)-m.CDF(in.Low)
		}
		near(t, "the region's mass", 1e-8, []float64{mass}, 0.9)
		near(t, "the region's length", 0.01, []float64{length}, shortest)
	}
}

func TestCountsAgreeWithTheirProbabilities(t *testing.T) {
	for _, scale := range []float64{0.2, 1.5, 12} {
		m := mixture([]float64{0.3, 0.7}, []float64{-0.2, 300.2}, []float64{scale, scale}, Output{Kind: learn.CountColumn}).Marginal(0)
		total, mean, crps := 0.0, 0.0, 0.0
		for k := 0.0; k < 1000; k++ {
			p := math.Exp(m.LogProb(k))
			total, mean = total+p, mean+k*p
			near(t, "CDF", 1e-12, []float64{m.CDF(k + 0.5)}, total)
			crps += math.Pow(total-max(0, math.Copysign(1, k-7)), 2)
		}
		near(t, "mass, mean and CRPS", 1e-7, []float64{total, m.Mean(), m.CRPS(7)}, 1, mean, crps)
		near(t, "modes", 1e-4, peaks(m.Modes(0)), 300, 0.7, 0, 0.3)
		if q := m.Quantile(0.6); m.CDF(q) < 0.6 || m.CDF(q-1) >= 0.6 {
			t.Errorf("the quantile is %v", q)
		}
	}
	narrow := mixture([]float64{1, 1, 2}, []float64{2, 3, 9}, []float64{0.01, 0.01, 0.01}, Output{Kind: learn.CountColumn}).Marginal(0)
	near(t, "region", 0, ends(narrow.Region(0.9)), 2, 3, 9, 9)
}

func TestBinaryAndCategoryOutputs(t *testing.T) {
	binary := mixture([]float64{1, 1}, []float64{0.9, 0.5}, []float64{0, 0}, Output{Kind: learn.BinaryColumn})
	near(t, "binary", 1e-12, append(joint(binary, 0), binary.Marginal(0).CRPS(1)), 1, 0.7, 0, 0.3, 0.09)
	category := mixture([]float64{1}, []float64{0.2, 0.5, 0.3}, make([]float64, 3), Output{Kind: learn.CategoryColumn, Levels: 3})
	near(t, "category", 1e-12, append(joint(category, 0.25), category.LogProb([]float64{0, 0, 1})), 0, 1, 0, 0.7, 0, 0, 1, 0.3, math.Log(0.3))
}

func TestJointModes(t *testing.T) {
	// Two components share a peak at the origin, and one stands apart. The third output is binary.
	m := mixture([]float64{0.3, 0.3, 0.38, 0.02}, []float64{-0.5, 0, 1, 0.5, 0, 0, 20, 3000, 1, 20, 5000, 0},
		slices.Repeat([]float64{1, 100, 0}, 4), Output{}, Output{}, Output{Kind: learn.BinaryColumn})
	near(t, "modes", 1e-5, joint(m, 0), 0, 0, 0.5, 0.6, 20, 3000, 1, 0.38, 20, 5000, 0, 0.02)
	near(t, "merged", 1e-5, joint(m, 0.05), 0, 0, 0.5, 0.6, 20, 3000, 0.95, 0.4)
}

func TestCorrelationMatchesAMultivariateNormal(t *testing.T) {
	var correlation mat.Cholesky
	correlation.Factorize(mat.NewSymDense(2, []float64{1, 0.99, 0.99, 1}))
	at := func(location ...float64) *Mixture {
		return must(NewMixture(Components{Weights: []float64{1}, Locations: mat.NewDense(1, 2, location), Scales: mat.NewDense(1, 2, []float64{2, 3}), Correlation: &correlation}))
	}
	want, _ := distmv.NewNormal([]float64{1, 2}, mat.NewSymDense(2, []float64{4, 5.94, 5.94, 9}), nil)
	near(t, "density", 1e-10, []float64{at(1, 2).LogProb([]float64{0, 1})}, want.LogProb([]float64{0, 1}))
	near(t, "along the ridge", 1e-5, joint(must(Average(at(-1, -1.5), at(1, 1.5))), 0), 0, 0, 1)
	if across := must(must(Average(at(-1, 1.5), at(1, -1.5))).Modes(0)); len(across) != 2 {
		t.Errorf("across the ridge the modes are %v", across)
	}
}

func TestTheTrueDistributionIsCalibrated(t *testing.T) {
	const n = 4000
	rng, y := rand.New(rand.NewPCG(2, 2)), mat.NewDense(n, 2, nil)
	var p Prediction
	for i := range n {
		mu := 2 * rng.Float64()
		p.Cases = append(p.Cases, mixture([]float64{1}, []float64{mu, mu}, []float64{2, 0.5}, Output{}, Output{Kind: learn.CountColumn}))
		y.SetRow(i, []float64{mu + 2*rng.NormFloat64(), max(0, math.Round(distuv.Logistic{Mu: mu, S: 0.5}.Quantile(rng.Float64())))})
	}
	y.Set(0, 0, math.NaN())
	for output := range 2 {
		pit := slices.Sorted(slices.Values(must(p.PIT(output, y, 1))))
		if gap := stat.KolmogorovSmirnov(pit, nil, floats.Span(make([]float64, n), 0, 1), nil); gap > 0.03 {
			t.Errorf("output %d: the PIT is %v from uniform", output, gap)
		}
		if got := must(p.Coverage(output, y, 0.9)); math.Abs(got.Value-0.9) > 3*got.StdErr || len(got.Warnings) != 1-output {
			t.Errorf("output %d: covers %v, with the warnings %q", output, got, got.Warnings)
		}
	}
	if got := must(p.CRPS(0, y)); math.Abs(got.Value-2/math.SqrtPi) > 3*got.StdErr {
		t.Errorf("the CRPS is %v, want σ/√π", got)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestErrorsSayWhatToChange(t *testing.T) {
	one := mat.NewDense(1, 1, []float64{1})
	p := Prediction{Cases: []*Mixture{mixture([]float64{1}, []float64{0}, []float64{1})}}
	for want, err := range map[string]error{
		"needs Weights":     errorOf(NewMixture(Components{})),
		"make them agree":   errorOf(NewMixture(Components{Weights: []float64{1, 1}, Locations: one, Scales: one})),
		"make it positive":  errorOf(NewMixture(Components{Weights: []float64{1}, Locations: one, Scales: mat.NewDense(1, 1, nil)})),
		"not negative":      errorOf(NewMixture(Components{Weights: []float64{-1}, Locations: one, Scales: one})),
		"such as 0.9":       errorOf(p.Coverage(0, one, 90)),
		"no output 1":       errorOf(p.Quantiles(1, 0.5)),
		"of the same cases": errorOf(p.CRPS(0, mat.NewDense(2, 1, nil))),
		"is empty":          errorOf(Prediction{}.PIT(0, one, 0)),
		"different outputs": errorOf(Average(p.Cases[0], mixture([]float64{1}, []float64{0, 0}, []float64{1, 1}))),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

// Two unit Gaussians 2.1 apart have two peaks, with a dip of under 1% between; 3 apart, one of 36%.
func TestAShallowDipIsARipple(t *testing.T) {
	for _, c := range []struct {
		apart, least float64
		want         int
	}{{2.1, 0, 2}, {2.1, 0.05, 1}, {3, 0.05, 2}} {
		m, err := NewMixture(Components{Weights: []float64{1, 1}, Locations: mat.NewDense(2, 1, []float64{0, c.apart}), Scales: mat.NewDense(2, 1, []float64{1, 1})})
		if err != nil {
			t.Fatal(err)
		}
		if got := m.Marginal(0).Modes(c.least); len(got) != c.want || math.Abs(got[0].Weight*float64(c.want)-1) > 1e-6 {
			t.Errorf("%+v has the modes %v", c, got)
		}
	}
}
