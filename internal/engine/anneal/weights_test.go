package anneal

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestSummarise(t *testing.T) {
	s := Summarise([]float64{1000, 1000 + math.Log(3)}) // weights of 1 and 3, times e¹⁰⁰⁰
	if got := []float64{s.LogMean, s.StdErr, s.Effective}; !floats.EqualApprox(got, []float64{1000 + math.Ln2, 0.5, 1.6}, 1e-12) || !s.TooFew() {
		t.Errorf("%+v", s)
	}
	if even := Summarise(make([]float64, 10)); even.TooFew() || even.StdErr > 1e-15 {
		t.Errorf("ten equal weights give %+v", even)
	}
}
