package anneal

import (
	"math"
	"math/rand/v2"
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

// Log weights that are N(log Z − s²/2, s²) have the mean weight Z. With s² = 9, each direction alone is far off.
func TestBennettIsUnbiasedWhereEachDirectionIsNot(t *testing.T) {
	const logZ, variance, trials = 7, 9, 200
	rng := rand.New(rand.NewPCG(1, 0))
	draw := func(n int, logMean float64) (logWeights []float64) {
		for range n {
			logWeights = append(logWeights, logMean-variance/2.0+math.Sqrt(variance)*rng.NormFloat64())
		}
		return logWeights
	}
	var joined, alone float64
	for range trials {
		forward := draw(60, logZ)
		joined, alone = joined+Bennett(forward, draw(20, -logZ))/trials, alone+Summarise(forward).LogMean/trials
	}
	if math.Abs(joined-logZ) > 0.1 || alone > logZ-0.5 {
		t.Errorf("log Z is %v by both directions and %v forwards, want %v", joined, alone, logZ)
	}
}
