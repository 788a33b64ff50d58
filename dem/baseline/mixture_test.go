package baseline_test

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/baseline"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

// A quarter of the prices lie 200 above the rest, near a billion, which float32 cannot resolve.
func TestAGaussianMixtureIsInTheDatasUnits(t *testing.T) {
	ctx, rng, x := devicetest.Go(t), rand.New(rand.NewPCG(1, 0)), mat.NewDense(2000, 2, nil)
	for i := range 2000 {
		x.SetRow(i, []float64{1e9 + 200*float64(i%4/3) + 8*rng.NormFloat64(), rng.NormFloat64() / 1000})
	}
	m := device.Must(baseline.FitGaussianMixture(ctx, baseline.GaussianMixtureConfig{Components: 2}, x))
	exact := 0.25*math.Log(0.25) + 0.75*math.Log(0.75) - 1 - math.Log(2*math.Pi*8/1000)
	if got := device.Must(m.LogLikelihood(ctx, x)); math.Abs(got.Value-exact) > 0.06 || len(got.Warnings) > 0 {
		t.Errorf("the likelihood is %v, want %v", got, exact)
	}
	if high := floats.Count(func(v float64) bool { return v > 1e9+100 }, mat.Col(nil, 0, device.Must(m.Sample(1000, 1)))); high < 245 || high > 255 {
		t.Errorf("%d of 1,000 samples are high, want 250", high)
	}
	path := filepath.Join(t.TempDir(), "model")
	if err := m.Save(path); err != nil {
		t.Fatal(err)
	}
	if loaded := device.Must(baseline.Load[baseline.GaussianMixture](path)); !reflect.DeepEqual(loaded, m) {
		t.Errorf("%+v came back as %+v", m, loaded)
	}
	few := device.Must(baseline.FitGaussianMixture(ctx, baseline.GaussianMixtureConfig{Components: 9}, x.Slice(0, 20, 0, 2).(*mat.Dense)))
	if !strings.Contains(strings.Join(few.Warnings, ""), "of the 9 components") {
		t.Errorf("nine components of 20 rows warn %q", few.Warnings)
	}
	if _, err := new(baseline.GaussianMixture).Sample(1, 1); err == nil {
		t.Error("an empty mixture was sampled")
	}
}
