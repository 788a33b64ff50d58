package sfnn

import (
	"context"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

func eachNet(t *testing.T, test func(t *testing.T, ctx context.Context, m *Model, p learn.Pairs)) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		for name, cfg := range nets {
			if testing.Short() && name != "hybrid" && device.From(ctx).Kind != "go" {
				continue
			}
			t.Run(name, func(t *testing.T) {
				p := randomPairs(cfg, 4, 5, 5)
				test(t, ctx, randomModel(t, cfg, p), p)
			})
		}
	})
}

func TestLikelihoodMatchesTheDefinition(t *testing.T) {
	eachNet(t, func(t *testing.T, ctx context.Context, m *Model, p learn.Pairs) {
		want := likelihoodByHand(m, p)
		expectNear(t, "enumerated", must(m.LogLikelihood(ctx, p, Inference{Exact: true})).Cases, want, 1e-4)
		expectNear(t, "eq. 3", must(m.LogLikelihood(ctx, p, Inference{Samples: 20050})).Cases, want, 0.02)
		table := device.Must(m.Enumerate(ctx, p))
		for k, s := range byHand(m, p, 2) {
			expectNear(t, "one state", []float64{table.LogPrior.At(2, k), table.LogLikelihood.At(2, k)},
				[]float64{math.Log(s.prior), floats.Sum(s.each)}, 1e-4)
		}
	})
}

func TestPosteriorIntegratesOutMissingValues(t *testing.T) {
	eachNet(t, func(t *testing.T, ctx context.Context, m *Model, p learn.Pairs) {
		mask := []float64{1, 0, 1, 1, 0}
		total, units, mean := 0.0, make([]float64, m.arch.allUnits()), make([]float64, len(mask))
		for bits, s := range byHand(m, p, 1) {
			w := s.prior * math.Exp(floats.Dot(s.each, mask))
			total += w
			floats.AddScaled(mean, w, s.mean)
			for u := range units {
				units[u] += w * float64(bits>>u&1)
			}
		}
		floats.Scale(1/total, units)
		floats.Scale(1/total, mean)
		p.Y.Set(1, 1, math.NaN())
		how := Inference{Exact: true, Known: mat.NewDense(p.Len(), len(mask), slices.Repeat(mask, p.Len()))}
		got := device.Must(m.Posterior(ctx, p, how))
		expectNear(t, "units", got.Units.RawRowView(1), units, 1e-4)
		expectNear(t, "mean", got.Mean.RawRowView(1), mean, 1e-4)
		expectNear(t, "marginal", must(m.LogLikelihood(ctx, p, how)).Cases[1:2], []float64{math.Log(total)}, 1e-4)
	})
}

func TestSamplesHaveTheModelsMean(t *testing.T) {
	eachNet(t, func(t *testing.T, ctx context.Context, m *Model, p learn.Pairs) {
		states := byHand(m, p, 0)
		samples := device.Must(m.Sample(ctx, learn.Rows(p.X, make([]int, 5000)...), 1))
		for j := range 5 {
			want := 0.0
			for _, s := range states {
				want += s.prior * s.mean[j]
			}
			if got := learn.Mean(mat.Col(nil, j, samples)); math.Abs(got.Value-want) > 4*got.StdErr {
				t.Errorf("output %d has the mean %v, want %v", j, got, want)
			}
		}
		allOn := mat.NewDense(1, m.arch.allUnits(), slices.Repeat([]float64{1}, m.arch.allUnits()))
		expectNear(t, "decoded", device.Must(m.Decode(ctx, p.Head(1).X, allOn)).RawRowView(0), states[len(states)-1].mean, 1e-4)
	})
}

// The samples' distribution function must be the integral of the density, which must reach 1.
func TestSamplesFollowTheDensity(t *testing.T) {
	ctx := devicetest.Go(t)
	for _, output := range []Output{Gaussian, StudentT} {
		cfg := Config{Hidden: []int{3}, Stochastic: []int{2}, Output: output}
		p := randomPairs(cfg, 9, 1, 1)
		m, ys := randomModel(t, cfg, p), floats.Span(make([]float64, 4001), -35, 45)
		x := learn.Rows(p.X, make([]int, len(ys))...)
		samples := slices.Sorted(slices.Values(device.Must(m.Sample(ctx, x, 3)).RawMatrix().Data))
		mass := 0.0
		for i, logDensity := range must(m.LogLikelihood(ctx, learn.Pairs{X: x, Y: mat.NewDense(len(ys), 1, ys)}, Inference{Exact: true})).Cases {
			mass += 0.02 * math.Exp(logDensity)
			if share := stat.CDF(ys[i]+0.01, stat.Empirical, samples, nil); math.Abs(share-mass) > 0.03 {
				t.Fatalf("output %d: %v of the samples lie under %v, and %v of the mass", output, share, ys[i], mass)
			}
		}
		expectNear(t, "total mass", []float64{mass}, []float64{1}, 1e-3)
	}
}

func TestRecognitionNetworkLeavesTheEstimateUnbiased(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		cfg := nets["hybrid"]
		cfg.Estimator, cfg.Recognition = WakeSleep, 3
		p := randomPairs(cfg, 4, 2, 2)
		m := randomModel(t, cfg, p)
		expectNear(t, "with q", must(m.LogLikelihood(ctx, p, Inference{Samples: 50000})).Cases, likelihoodByHand(m, p), 0.02)
	})
}

func TestLoopsCompileNothingNew(t *testing.T) {
	ctx, p := devicetest.Go(t), randomPairs(Config{}, 64, 2, 2)
	m := randomModel(t, nets["hybrid"], p)
	var before int64
	for n := 33; n <= 64; n += 5 {
		must(m.LogLikelihood(ctx, p.Head(n), Inference{Samples: 7 * n, Seed: uint64(n)}))
		device.Must(m.Sample(ctx, p.Head(n).X, uint64(n)))
		if n == 33 {
			before = device.Compilations()
		}
	}
	if extra := device.Compilations() - before; extra != 0 {
		t.Errorf("%d more graphs were compiled", extra)
	}
}
