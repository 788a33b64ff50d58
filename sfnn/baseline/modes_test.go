package baseline

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
	"github.com/manymodes/manymodes/sfnn"
)

var modeSeed = flag.Uint64("mode-seed", 0, "the first seed of BenchmarkModes")

// A noise has modes that lie 7 apart, each with the same shape.
type noise struct {
	modes int
	draw  func(*rand.Rand) float64
}

var noises = map[string]noise{
	"Gaussian": {1, (*rand.Rand).NormFloat64}, "two": {2, (*rand.Rand).NormFloat64}, "three": {3, (*rand.Rand).NormFloat64},
	"flat":   {1, func(r *rand.Rand) float64 { return 6*r.Float64() - 3 }},
	"skewed": {1, func(r *rand.Rand) float64 { return r.ExpFloat64() + r.ExpFloat64() }},
	"heavy":  {1, func(r *rand.Rand) float64 { return distuv.StudentsT{Sigma: 1, Nu: 3, Src: r}.Rand() }},
}

// rightShare fits a random table, and returns the share of fresh rows that get just the true modes, with weights within 0.1.
func (k noise) rightShare(ctx context.Context, rows int, seed uint64, fit func(context.Context, learn.Pairs) (predict.Model, error)) (share float64) {
	rng := rand.New(rand.NewPCG(seed, uint64(rows)))
	slope, wave, weights := 1+2*rng.Float64(), 1+1.5*rng.Float64(), []float64{1}
	for range k.modes - 1 {
		w := (0.5 + 0.5*rng.Float64()) / float64(k.modes)
		weights = append(weights, w)
		weights[0] -= w
	}
	draw := func(n int) learn.Pairs {
		p := learn.Pairs{X: mat.NewDense(n, 2, nil), Y: mat.NewDense(n, 1, nil)}
		for i := range n {
			a, b := rng.NormFloat64(), rng.NormFloat64()
			p.X.SetRow(i, []float64{a, b})
			p.Y.Set(i, 0, slope*a+math.Sin(wave*b)+k.draw(rng)+7*distuv.NewCategorical(weights, rng).Rand())
		}
		return p
	}
	const fresh = 300
	for _, c := range device.Must(device.Must(fit(ctx, draw(rows))).Predict(ctx, draw(fresh).X)).Cases {
		modes := slices.SortedFunc(slices.Values(c.Marginal(0).Modes(0.05)), func(a, b predict.Peak) int { return cmp.Compare(a.Value, b.Value) })
		if slices.EqualFunc(modes, weights, func(p predict.Peak, w float64) bool { return math.Abs(p.Weight-w) <= 0.1 }) {
			share += 1.0 / fresh
		}
	}
	return share
}

func (k noise) holds(share float64) bool { return share >= 0.95 || (k.modes > 1 && share >= 0.9) }

func defaultSFNN(ctx context.Context, p learn.Pairs) (predict.Model, error) {
	return sfnn.Fit(ctx, sfnn.Config{}, p)
}

func TestTheDefaultSFNNReportsTheModesThatThereAre(t *testing.T) {
	ctx, release := device.SharePrograms(devicetest.XLA(t))
	defer release()
	for name, k := range noises {
		if share := k.rightShare(ctx, 400, 1, defaultSFNN); !k.holds(share) {
			t.Errorf("%s: %.0f%% of the rows are right", name, 100*share)
		}
	}
}

// BenchmarkModes fits a fresh table for each iteration, and reports the share of tables that hold and of rows that are right.
func BenchmarkModes(b *testing.B) {
	ctx, release := device.SharePrograms(devicetest.XLA(b))
	defer release()
	for _, rows := range []int{200, 1000, 5000} {
		for _, name := range slices.Sorted(maps.Keys(noises)) {
			b.Run(fmt.Sprint(rows, "/", name), func(b *testing.B) {
				var tables, held, right float64
				for ; b.Loop(); tables++ {
					share := noises[name].rightShare(ctx, rows, *modeSeed+uint64(tables), defaultSFNN)
					if right += share; noises[name].holds(share) {
						held++
					}
				}
				b.ReportMetric(held/tables, "tables-hold")
				b.ReportMetric(right/tables, "rows-right")
			})
		}
	}
}
