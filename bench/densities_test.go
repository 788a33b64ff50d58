package bench

import (
	"flag"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/baseline"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/tabular"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/data"
)

var tablesFolder = flag.String("tables", "", "the data `folder` in which TestDensitiesOfTables finds uci")

// TestDensitiesOfTables scores the first split, with the target as one more column and all standardised by the training rows.
func TestDensitiesOfTables(t *testing.T) {
	if *tablesFolder == "" {
		t.Skip("needs -tables")
	}
	ctx := devicetest.XLA(t)
	for name, columns := range map[string]int{"power-plant": 3, "protein-tertiary-structure": 10} {
		b := device.Must(data.UCI(*tablesFolder, name))
		var all mat.Dense
		all.Augment(b.Pairs.X, b.Pairs.Y)
		n, dim := all.Dims()
		last := mat.DenseCopyOf(all.Slice(0, n, dim-columns, dim))
		units, _, _, err := tabular.ForDensity(learn.Rows(last, b.Train[0]...))
		if err != nil {
			t.Fatal(err)
		}
		standard := device.Must(units.Standardize(name, last)).Matrix()
		train, test := learn.Rows(standard, b.Train[0]...), learn.Rows(standard, b.Test[0]...)
		mixture := func(components int) learn.Estimate {
			m := device.Must(baseline.FitGaussianMixture(ctx, baseline.GaussianMixtureConfig{Components: components}, train))
			return device.Must(m.LogLikelihood(ctx, test))
		}
		small, chosen := mixture(32), mixture(0)
		t.Logf("%s: 32 Gaussians %v, as many as held-out rows choose %v", name, small, chosen)
		for _, family := range []dem.Family{dem.SPoT, dem.MLP} {
			began := time.Now()
			m := device.Must(dem.Fit(ctx, dem.Config{Family: family}, train))
			score := device.Must(m.LogLikelihood(ctx, test, mcmc.Annealing{}))
			t.Logf("%s: %v on %d components %v in %.0f s, %v over the chosen mixture, warnings %q", name, family,
				len(m.Parameters().Components), score, time.Since(began).Seconds(), score.Minus(chosen), score.Warnings)
			if score.Value < small.Value {
				t.Errorf("%s: the %v is below 32 Gaussians", name, family)
			}
		}
	}
}
