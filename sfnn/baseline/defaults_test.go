package baseline

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
	"github.com/manymodes/manymodes/sfnn"
)

// noisy is a table that invites overfitting: y is the first of eight inputs, plus as much noise.
func noisy(n int, seed uint64) learn.Pairs {
	rng := rand.New(rand.NewPCG(seed, 0))
	p := learn.Pairs{X: array.Normal(rng, 1, n, 8).Matrix(), Y: array.Normal(rng, 1, n, 1).Matrix()}
	p.Y.Add(p.Y, p.X.ColView(0))
	return p
}

func TestDefaultsAreSafeOnSmallNoisyTables(t *testing.T) {
	const tables = 3
	ctx, release := device.SharePrograms(devicetest.XLA(t))
	defer release()
	test, truth, stopped := noisy(2000, 0), -0.5*math.Log(2*math.Pi*math.E), false
	type curved interface {
		predict.Model
		Curves() []learn.Curve
	}
	var scores, covered [2]float64
	for seed := range uint64(tables) {
		data := noisy(300, seed+1)
		for k, m := range []curved{device.Must(sfnn.Fit(ctx, sfnn.Config{}, data)), device.Must(FitMDN(ctx, MDNConfig{}, data))} {
			score, held := device.Must(m.LogProb(ctx, test)), m.Curves()[1].Values
			scores[k] += score.Value / tables
			covered[k] += device.Must(device.Must(m.Predict(ctx, test.X)).Coverage(0, test.Y, 0.9)).Value / tables
			if want := min(100, floats.MaxIdx(held)+1+40); len(held) < want || len(score.Warnings) > 0 {
				t.Errorf("%T stopped after %d scores, want %d or more, and warns %q", m, len(held), want, score.Warnings)
			}
			stopped = stopped || len(held) < 100
		}
	}
	if slices.Min(scores[:]) < truth-0.1 || !floats.EqualApprox(covered[:], []float64{0.9, 0.9}, 0.035) || !stopped {
		t.Errorf("they score %v of %.2f and cover %v; one stopped early: %v", scores, truth, covered, stopped)
	}
}

// One broad mode would score −2.3 nats here, and the truth scores −1.3.
func TestEverySeedFindsEveryMode(t *testing.T) {
	ctx, release := device.SharePrograms(devicetest.XLA(t))
	defer release()
	data := table(func(i int, x, noise float64) (float64, float64) { return x, x + float64(3*(i%3)) + 0.3*noise })
	for seed := range uint64(3) {
		m := device.Must(sfnn.Fit(ctx, sfnn.Config{Seed: seed}, data.Head(160)))
		if got := device.Must(m.LogProb(ctx, data)); got.Value < -1.7 {
			t.Errorf("seed %d scores %v", seed, got)
		}
	}
}

func TestAllStepsWarnsOfOverfitting(t *testing.T) {
	ctx := devicetest.Go(t)
	m := device.Must(FitMDN(ctx, PaperMDN(MDNConfig{Hidden: []int{16}, Components: 1, Steps: 500, Batch: 30}), noisy(30, 1)))
	got := strings.Join(device.Must(m.LogProb(ctx, noisy(500, 2))).Warnings, "\n")
	if !strings.Contains(got, "none held out") || !strings.Contains(got, "below the training cases") {
		t.Errorf("it warns %q", got)
	}
}

func TestAHandfulOfCasesGivesAModelAndAWarning(t *testing.T) {
	for _, n := range []int{1, 12} {
		ctx := devicetest.Go(t)
		m := device.Must(FitMDN(ctx, MDNConfig{Hidden: []int{4}, Components: 2}, noisy(n, 1)))
		if got := device.Must(m.Predict(ctx, mat.NewDense(1, 8, nil))).Warnings; !strings.Contains(strings.Join(got, ""), "too few to hold") {
			t.Errorf("with %d cases it warns %q", n, got)
		}
	}
}

func TestVaryingNoiseFollowsX(t *testing.T) {
	ctx, p := devicetest.Go(t), table(func(_ int, x, noise float64) (float64, float64) { return x, noise * math.Exp(x/2) })
	cfg := sfnn.Paper(sfnn.Config{Hidden: []int{4}, Stochastic: []int{0}, Activation: learn.Tanh, VaryingNoise: true, Steps: 600, Optimizer: learn.Optimizer{Rate: 0.03}})
	quantiles := device.Must(device.Must(device.Must(sfnn.Fit(ctx, cfg, p)).Predict(ctx, mat.NewDense(2, 1, []float64{-1, 1}))).Quantiles(0, 0.1587, 0.8413))
	for i, want := range []float64{math.Exp(-0.5), math.Exp(0.5)} {
		if got := (quantiles.At(i, 1) - quantiles.At(i, 0)) / 2; math.Abs(got/want-1) > 0.2 {
			t.Errorf("the deviation is %v, want %v", got, want)
		}
	}
}

// BenchmarkDefaultFit includes compiling. Its table has little noise, so training does not stop early.
func BenchmarkDefaultFit(b *testing.B) {
	ctx, data := devicetest.XLA(b), noisy(1000, 1)
	data.Y.Apply(func(i, _ int, y float64) float64 { return math.Sin(2*data.X.At(i, 0)) + 0.05*y }, data.Y)
	for b.Loop() {
		b.ReportMetric(slices.Max(device.Must(sfnn.Fit(ctx, sfnn.Config{}, data)).Curves()[0].Steps), "steps")
	}
}

// The two clouds have one mean, so at first no unit helps, and plain rectified ones can all die.
func TestAClassifierDoesNotCollapse(t *testing.T) {
	ctx, release := device.SharePrograms(devicetest.XLA(t))
	defer release()
	for seed := range uint64(3) {
		rng := rand.New(rand.NewPCG(seed, 0))
		data := learn.Labelled{X: mat.NewDense(2000, 2, nil), Labels: make([]int, 2000)}
		for i := range data.Labels {
			data.Labels[i] = i % 2
			centre, deviation := float64(2*rng.IntN(2)-1), 0.05+0.1*float64(i%2)
			data.X.SetRow(i, []float64{centre + deviation*rng.NormFloat64(), centre + deviation*rng.NormFloat64()})
		}
		m := device.Must(FitClassifier(ctx, ClassifierConfig{Hidden: []int{20, 20}, Steps: 2000, Optimizer: learn.Optimizer{Rate: 0.01}, Seed: seed}, data))
		if got := device.Must(m.Accuracy(ctx, data.X, data.Labels)); got.Value < 0.78 { // The best is 0.838.
			t.Errorf("seed %d reaches %v", seed, got)
		}
	}
}
