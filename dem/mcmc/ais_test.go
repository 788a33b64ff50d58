package mcmc_test

import (
	"context"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

func standard(dim int) *mcmc.Gaussian { return &mcmc.Gaussian{Mean: make([]float64, dim)} }

func normal(seed uint64, deviation float64, rows, columns int) *mat.Dense {
	return array.Normal(rand.New(rand.NewPCG(seed, 0)), deviation, rows, columns).Matrix()
}

func TestPaperSchedule(t *testing.T) {
	betas := mcmc.PaperSchedule(28000)
	for k, want := range map[int]float64{0: 0, 1500: 0.25, 3000: 0.5, 12000: 0.9, 20000: 0.98, 24000: 0.99, 28000: 1} {
		near(t, "β", betas[k], want, 1e-12)
	}
	for k := 1; k < 300; k++ {
		if b := mcmc.PaperSchedule(k); len(b) != k+1 || b[0] != 0 || b[k] != 1 || !slices.IsSorted(b) {
			t.Fatalf("the schedule of length %d is %v", k, b)
		}
	}
}

func TestTargetEqualToTheBaseHasRatioOne(t *testing.T) {
	base := &mcmc.Gaussian{Mean: []float64{1, -2}, Covariance: mat.NewDense(2, 2, []float64{2, -1, -1, 1})}
	target := mcmc.Target{Dim: 2, Params: []*mat.Dense{mat.NewDense(1, 2, base.Mean), mat.NewDense(2, 2, []float64{1, 1, 1, 2})},
		Energy: func(v *Node, p []*Node) *Node {
			return MulScalar(ReduceSum(Mul(Sub(v, p[0]), MatMul(Sub(v, p[0]), p[1])), 1), 0.5)
		}}
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		z := device.Must(mcmc.AIS(ctx, target, mcmc.Annealing{Runs: 60, Temperatures: 200, Base: base, Frames: 2}))
		near(t, "the log ratio", z.Value-base.LogZ(), 0, 1e-5)
		near(t, "log Z", z.Value, math.Log(2*math.Pi), 1e-5)
		near(t, "the effective runs", z.EffectiveRuns, 60, 1e-3)
		if len(z.Frames) != 3 || z.Frames[2].Beta != 1 || len(z.Warnings) > 0 {
			t.Errorf("%d frames, warnings %q", len(z.Frames), z.Warnings)
		}
	})
}

// With so few temperatures, a weight taken on the wrong side of a transition would show.
func TestThreeTemperaturesAreUnbiased(t *testing.T) {
	ctx := devicetest.XLA(t)
	cfg := mcmc.Annealing{Runs: 3000, Schedule: []float64{0, 0.5, 1}, Base: standard(1)}
	z := device.Must(mcmc.AIS(ctx, gaussian(0.5), cfg))
	near(t, "the log ratio", z.Value-cfg.Base.LogZ(), -math.Ln2, 0.025)
	if exact := cfg.Base.LogZ() - math.Ln2; z.Low > exact || z.High < exact || len(z.LogWeights) != 3000 {
		t.Errorf("[%v, %v] from %d runs misses %v", z.Low, z.High, len(z.LogWeights), exact)
	}
}

func TestCorrelatedBaseIsDrawnCorrectly(t *testing.T) {
	base := &mcmc.Gaussian{Mean: []float64{0.3, 0}, Covariance: mat.NewDense(2, 2, []float64{4, 1.5, 1.5, 2})}
	z := device.Must(mcmc.AIS(devicetest.Go(t), gaussian(1, 0.5), mcmc.Annealing{Runs: 20000, Temperatures: 1, Leapfrogs: 1, Base: base}))
	near(t, "log Z by plain importance sampling", z.Value, math.Log(math.Pi), 0.03)
}

func TestSupportSmallerThanTheBases(t *testing.T) {
	z := device.Must(mcmc.AIS(devicetest.XLA(t), gamma2, mcmc.Annealing{Runs: 1000, Temperatures: 100, Near: mat.NewDense(1, 1, []float64{1})}))
	near(t, "log Γ(2)", z.Value, 0, 0.05)
}

// pot is a complete product of Student-t with α = 3, its exact log Z, and exact samples.
func pot(dim, samples int) (mcmc.Target, float64, *mat.Dense) {
	const alpha = 3
	w := normal(1, 0.5/math.Sqrt(float64(dim)), dim, dim)
	for i := range dim {
		w.Set(i, i, w.At(i, i)+1)
	}
	logDet, _ := mat.LogDet(w)
	student := distuv.StudentsT{Sigma: 1 / math.Sqrt(2*alpha-1), Nu: 2*alpha - 1, Src: rand.NewPCG(2, 0)}
	v := mat.NewDense(samples, dim, nil)
	v.Apply(func(int, int, float64) float64 { return student.Rand() }, v)
	var inverse mat.Dense
	_ = inverse.Inverse(w)
	v.Mul(v, &inverse)
	return mcmc.Target{Dim: dim, Params: []*mat.Dense{w}, Energy: func(v *Node, p []*Node) *Node {
		return MulScalar(ReduceSum(Log1p(Square(MatMul(v, p[0]))), 1), alpha)
	}}, float64(dim)*math.Log(math.Sqrt(math.Pi)*math.Gamma(alpha-0.5)/math.Gamma(alpha)) - logDet, v
}

func TestCompletePoTFromBothSides(t *testing.T) {
	ctx := devicetest.XLA(t)
	target, exact, samples := pot(24, 208)
	cfg := mcmc.Annealing{Runs: 200, Temperatures: 500, Leapfrogs: 10}
	for _, z := range []*mcmc.LogZ{device.Must(mcmc.AIS(ctx, target, cfg)), device.Must(mcmc.ReverseAIS(ctx, target, cfg, samples))} {
		near(t, "log Z", z.Value, exact, 0.1)
		if len(z.Warnings) > 0 || z.Low > exact || z.High < exact {
			t.Errorf("[%v, %v] for %v, warnings %q", z.Low, z.High, exact, z.Warnings)
		}
	}
}

func TestHurriedAnnealingWarnsAndBrackets(t *testing.T) {
	ctx := devicetest.Go(t)
	target, exact, samples := pot(60, 58)
	cfg := mcmc.Annealing{Runs: 50, Temperatures: 2, Base: standard(60)}
	forward, reverse := device.Must(mcmc.AIS(ctx, target, cfg)), device.Must(mcmc.ReverseAIS(ctx, target, cfg, samples))
	if !(forward.Value < exact && exact < reverse.Value) || !warns(forward.Warnings, "effective") || !math.IsInf(forward.Low, -1) {
		t.Errorf("%v to %v for %v; low %v, warnings %q", forward.Value, reverse.Value, exact, forward.Low, forward.Warnings)
	}
}

func TestMergePoolsSavedRuns(t *testing.T) {
	ctx := devicetest.Go(t)
	run := func(target mcmc.Target, runs int, seed uint64) *mcmc.LogZ {
		return device.Must(mcmc.AIS(ctx, target, mcmc.Annealing{Runs: runs, Temperatures: 5, Base: standard(1), Frames: 1, Seed: seed}))
	}
	a, b := run(gaussian(0.5), 100, 1), run(gaussian(0.5), 300, 2)
	path := filepath.Join(t.TempDir(), "a.logz")
	if err := a.Save(path); err != nil {
		t.Fatal(err)
	}
	loaded := device.Must(mcmc.LoadLogZ(path))
	if !reflect.DeepEqual(loaded.LogWeights, a.LogWeights) || loaded.Value != a.Value || len(loaded.Frames) != 2 {
		t.Errorf("saved %v, loaded %v", a, loaded)
	}
	all := device.Must(mcmc.Merge(loaded, b))
	near(t, "the pooled Z", math.Exp(all.Value), (math.Exp(a.Value)+3*math.Exp(b.Value))/4, 1e-12)
	for _, other := range []*mcmc.LogZ{a, run(gaussian(0.6), 100, 3), nil} {
		if _, err := mcmc.Merge(all, other); err == nil {
			t.Errorf("merged with %v", other)
		}
	}
}

func TestLogZOfFormat1Opens(t *testing.T) {
	z := device.Must(mcmc.LoadLogZ("testdata/format1.logz")) // of exp(−2v²)
	near(t, "log Z", z.Value, math.Log(math.Pi/2)/2, 3*z.StdErr)
}

func TestLogZOfFormat2OpensWithItsWarning(t *testing.T) {
	z := device.Must(mcmc.LoadLogZ("testdata/format2.logz")) // of exp(−v² − 10⁷)
	near(t, "log Z", z.Value, math.Log(math.Pi)/2-1e7, 1)
	if len(z.Warnings) != 1 || !strings.Contains(z.Warnings[0], "leave the constant out") {
		t.Errorf("its warnings are %q", z.Warnings)
	}
}

func TestParzen(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		for _, dim := range []int{1, 50} {
			samples, test := normal(1, 1, 1000, dim), normal(3, 1, 100, dim)
			got, width, err := mcmc.Parzen(ctx, samples, normal(2, 1, 100, dim), test)
			if err != nil {
				t.Fatal(err)
			}
			kernels := make([]float64, 1000)
			for i := range kernels {
				kernels[i] = -math.Pow(floats.Distance(samples.RawRowView(i), test.RawRowView(0), 2)/width, 2) / 2
			}
			near(t, "the first case", got.Cases[0], floats.LogSumExp(kernels)-math.Log(1000)-float64(dim)*math.Log(2*math.Pi*width*width)/2, 1e-3)
			loss := -math.Pow(mat.Norm(test, 2), 2)/200 - standard(dim).LogZ() - got.Value
			if (dim == 1 && (math.Abs(loss) > 0.05 || len(got.Warnings) > 0)) || (dim == 50 && (loss < 3 || len(got.Warnings) == 0)) {
				t.Errorf("in %d dimensions Parzen is %v nats low, with warnings %q", dim, loss, got.Warnings)
			}
		}
	})
}
