package patches

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/nb/data"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

func builtIn(t *testing.T) *Set {
	t.Helper()
	train, test := data.Photographs()
	s, err := Cut(train, test, Options{Size: 4, Components: 9, Train: 2000, Test: 100})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// On a blank photograph the patches are the noise alone: 64 pixels of variance q = 1/(12·256²), less
// their mean. The first 63 then have the covariance q(I − 11ᵀ/64), whose determinant is q⁶³/64.
func TestBenchmarkIsInTheUnitsOf63Pixels(t *testing.T) {
	blank := data.Photos{Pictures: []*mat.Dense{mat.NewDense(8, 8, slices.Repeat([]float64{0.3}, 64))}}
	s, err := Benchmark(blank, blank, 10_000, 10)
	if err != nil {
		t.Fatal(err)
	}
	near(t, "the log volume", s.LogVolume, (63*math.Log(12*256*256)+math.Log(64))/2, 0.25)
	if _, width := s.Test.Dims(); width != 63 || s.Brightness != nil {
		t.Errorf("the patches have %d columns, and the brightness %v", width, s.Brightness)
	}
}

func TestContrastLeavesOutBrightness(t *testing.T) {
	s := builtIn(t)
	pixels, _ := s.Whitener.Invert(s.Test)
	floats.AddConst(0.4, pixels.RawMatrix().Data)
	brighter, _ := s.Whitener.Apply(pixels)
	if !floats.EqualApprox(s.Contrasts(brighter), s.Contrasts(s.Test), 1e-9) {
		t.Error("brighter patches have other contrasts")
	}
	near(t, "a picture's mean", floats.Sum(s.Pictures(brighter, 500).RawRowView(99)), 0, 1e-9)
	near(t, "the distance from itself", s.ContrastDistance(s.Train).Value, 0, 0)
	brighter.Scale(1e6, brighter)
	near(t, "the distance from far stronger patches", s.ContrastDistance(brighter).Value, 1, 1e-9)

	halves, sorted := s.ByContrast(s.Contrasts(s.Test), 2), slices.Sorted(slices.Values(s.Contrasts(s.Test)))
	near(t, "the flatter half", halves[0].Value, floats.Sum(sorted[:50])/50, 1e-12)
	near(t, "the stronger half", halves[1].Value, floats.Sum(sorted[50:])/50, 1e-12)
}

func TestCutPassesOnErrors(t *testing.T) {
	train, test := data.Photographs()
	for _, bad := range []Options{{Size: 5000}, {Train: -1}, {Size: 2, Components: 4, RemoveMean: true}} {
		if _, err := Cut(train, test, bad); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}

// ramps are 6×6 pictures that rise along these angles.
func ramps(angles ...float64) *mat.Dense {
	m := mat.NewDense(len(angles), 36, nil)
	m.Apply(func(i, k int, _ float64) float64 {
		return float64(k%6)*math.Cos(angles[i]) + float64(k/6)*math.Sin(angles[i])
	}, m)
	return m
}

func TestOrientations(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 20 {
		a, b := 7*rng.Float64(), 7*rng.Float64()
		near(t, "a ramp's strength", Oriented(ramps(a)).Value, 1, 1e-12)
		near(t, "the agreement", Agreement(ramps(a, b)), math.Cos(2*(a-b)), 1e-12)
	}
	blobAndBlank := mat.NewDense(2, 9, nil)
	blobAndBlank.Set(0, 4, 1)
	near(t, "a blob's and a blank's strength", Oriented(blobAndBlank).Value, 0, 1e-12)
}

func TestStrongest(t *testing.T) {
	filters := mat.NewDense(3, 1, []float64{1, -3, 2})
	if got := Strongest(filters, nil, 5).RawMatrix().Data; !slices.Equal(got, []float64{-3, 2, 1}) {
		t.Errorf("by length: %v", got)
	}
	if got := Strongest(filters, []float64{-9, 0, 1}, 2).RawMatrix().Data; !slices.Equal(got, []float64{1, 2}) {
		t.Errorf("by weight: %v", got)
	}
}
