package mcmc

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"
)

// diagnosed returns the diagnostics of 4 chains of 2,000 draws.
func diagnosed(draw func(chain int) float64) *Chains {
	c := &Chains{Samples: mat.NewDense(8000, 1, nil), Count: 4, Acceptance: 1}
	c.Samples.Apply(func(i, _ int, _ float64) float64 { return draw(i % 4) }, c.Samples)
	c.diagnose(8000, false)
	return c
}

func TestRanksSeeWhatMomentsMiss(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	cauchy := distuv.StudentsT{Sigma: 1, Nu: 1, Src: rng}
	for name, c := range map[string]*Chains{
		"a narrow chain":         diagnosed(func(chain int) float64 { return rng.NormFloat64() * min(1, 0.1+float64(chain)) }),
		"a shifted Cauchy chain": diagnosed(func(chain int) float64 { return cauchy.Rand() + 5*float64(chain/3) }),
	} {
		if c.RHat[0] > 1.01 || c.RankRHat[0] < 1.1 || len(c.Warnings) == 0 {
			t.Errorf("%s has R-hat %v, and by ranks %v", name, c.RHat, c.RankRHat)
		}
	}
	c := diagnosed(func(int) float64 { return cauchy.Rand() })
	if c.RankRHat[0] > 1.002 || math.Abs(c.BulkESS[0]/8000-1) > 0.1 || math.Abs(c.TailESS[0]/8000-1) > 0.1 {
		t.Errorf("independent draws give %v", c)
	}
}

func TestAnRHatJustAboveTheLimitWarns(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 0))
	if c := diagnosed(func(chain int) float64 { return rng.NormFloat64() + 0.4*float64(chain/3) }); c.worstRHat() > 1.03 || len(c.Warnings) != 1 {
		t.Error(c)
	}
}

// A chain that redraws with probability ¼ has autocorrelations ¾ᵗ for every function of it.
func TestTailESSOfALazyChain(t *testing.T) {
	rng, last := rand.New(rand.NewPCG(2, 0)), make([]float64, 4)
	c := diagnosed(func(chain int) float64 {
		if last[chain] == 0 || rng.Float64() < 0.25 {
			last[chain] = rng.ExpFloat64()
		}
		return last[chain]
	})
	if want := 8000.0 / 7; math.Abs(c.TailESS[0]/want-1) > 0.25 || math.Abs(c.BulkESS[0]/want-1) > 0.15 {
		t.Errorf("want %.0f effective draws: %v", want, c)
	}
}
