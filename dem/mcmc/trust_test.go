package mcmc_test

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

var (
	problems    = flag.Int("problems", 16, "how many targets TestCalibration draws")
	problemSeed = flag.Uint64("problem-seed", 1, "the seed from which it draws them")
)

// randomProblem is by turns a mixture and a badly scaled Gaussian, in two or five dimensions. An easy
// mixture has modes of like widths, and an easy Gaussian has axes within a thousandfold.
func randomProblem(i int, rng *rand.Rand) (target mcmc.Target, logZ float64, easy bool) {
	dim, easy := []int{2, 5}[i/2%2], i/4%2 == 0
	logUniform := func(n int, low, high float64) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = low * math.Pow(high/low, rng.Float64())
		}
		return values
	}
	if i%2 == 1 {
		ratio := map[bool]float64{true: 1e3, false: 1e5}[easy]
		target, logZ = stretched(rng, logUniform(dim, 1/math.Sqrt(ratio), math.Sqrt(ratio))...)
		return target, logZ, easy
	}
	const slots = 6 // Every mixture has as many, so that all share one graph.
	weights, ratio := logUniform(slots, 1, 10), map[bool]float64{true: 1.5, false: 4}[easy]
	for k := 2 + rng.IntN(slots-1); k < slots; k++ {
		weights[k] = 1e-300
	}
	width, spread := logUniform(1, 0.05, 1)[0], logUniform(1, 2, 20)[0]
	return mixture(normal(rng.Uint64(), spread, slots, dim), logUniform(slots, width, ratio*width), weights), 0, easy
}

// The truth is within three standard errors, or there is a warning, and few easy targets warn.
func TestCalibration(t *testing.T) {
	if testing.Short() {
		t.Skip("many estimates")
	}
	ctx, rng := devicetest.Go(t), rand.New(rand.NewPCG(*problemSeed, 0))
	var silent, warned, easies, easyWarned int
	for i := range *problems {
		target, exact, easy := randomProblem(i, rng)
		z := device.Must(mcmc.AIS(ctx, target, mcmc.Annealing{Runs: 256, Temperatures: 30, Leapfrogs: 5, Seed: rng.Uint64()}))
		wrong := !(math.Abs(z.Value-exact) <= 3*z.StdErr)
		if wrong || len(z.Warnings) > 0 {
			t.Logf("problem %d (easy: %v) is off by %.4f ± %.4f, with warnings %q", i, easy, z.Value-exact, z.StdErr, z.Warnings)
		}
		count := func(counter *int, happened bool) {
			if happened {
				*counter++
			}
		}
		count(&silent, wrong && len(z.Warnings) == 0)
		count(&warned, len(z.Warnings) > 0)
		count(&easies, easy)
		count(&easyWarned, easy && len(z.Warnings) > 0)
	}
	summary := fmt.Sprintf("of %d estimates %d are wrong in silence and %d warn; of the %d easy ones %d warn", *problems, silent, warned, easies, easyWarned)
	if t.Log(summary); 50*silent > *problems || 10*easyWarned > easies {
		t.Error(summary)
	}
}

func TestDefaultAISOnTargetsThatMisleadAGaussianBase(t *testing.T) {
	ctx := devicetest.Go(t)
	for name, c := range map[string]struct {
		mcmc.Target
		logZ float64
	}{"far modes": {farModes, 0}, "axes 10,000-fold apart": {gaussian(0.01, 100), gaussianLogZ(0.01, 100)}} {
		z := device.Must(mcmc.AIS(ctx, c.Target, mcmc.Annealing{Runs: 256, Temperatures: 100}))
		near(t, "log Z of "+name, z.Value, c.logZ, 3*z.StdErr)
		if z.StdErr > 0.03 || len(z.Warnings) > 0 {
			t.Errorf("%s: %v, warnings %q", name, z.Estimate, z.Warnings)
		}
	}
}

func summed(dim int, f func(v *Node) *Node) mcmc.Target {
	return mcmc.Target{Dim: dim, Energy: func(v *Node, _ []*Node) *Node { return ReduceSum(f(v), 1) }}
}

func TestImproperTargetsAreNamed(t *testing.T) {
	ctx, brief := devicetest.Go(t), mcmc.Annealing{Runs: 20, Temperatures: 5, Leapfrogs: 2}
	const improper = "Z may be infinite"
	for name, target := range map[string]mcmc.Target{
		"softplus":    summed(1, func(v *Node) *Node { return ops.Log1pExp(Neg(v)) }),
		"heavy tails": summed(3, func(v *Node) *Node { return MulScalar(Log1p(Square(v)), 0.4) }),
		"a slope":     summed(1, func(v *Node) *Node { return v }),
		"a flat axis": summed(2, func(v *Node) *Node { return Square(ops.Columns(v, 0, 1)) }),
	} {
		z, err := mcmc.AIS(ctx, target, brief)
		if (err != nil && !warns([]string{err.Error()}, improper)) || (err == nil && !warns(z.Warnings, improper)) {
			t.Errorf("%s gives %v, %v", name, z, err)
		}
	}
	brief.Base = standard(3)
	cauchy := summed(3, func(v *Node) *Node { return Log1p(Square(v)) })
	if z := device.Must(mcmc.AIS(ctx, cauchy, brief)); warns(z.Warnings, improper) {
		t.Errorf("a product of Cauchy densities is proper, but warns %q", z.Warnings)
	}
}

func TestRoundingWarningSurvivesSavingAndMerging(t *testing.T) {
	ctx, lifted := devicetest.Go(t), summed(1, func(v *Node) *Node { return AddScalar(DivScalar(Square(v), 2), 1e8) })
	z := device.Must(mcmc.AIS(ctx, lifted, mcmc.Annealing{Temperatures: 10, Leapfrogs: 2}))
	near(t, "log Z", z.Value, gaussianLogZ(1)-1e8, 3*z.StdErr)
	path := filepath.Join(t.TempDir(), "z")
	if err := z.Save(path); err != nil {
		t.Fatal(err)
	}
	chains := device.Must(mcmc.Sample(ctx, lifted, mcmc.HMC{Warmup: 5, Draws: 1, Leapfrogs: 2}))
	for _, warnings := range [][]string{z.Warnings, device.Must(mcmc.Merge(device.Must(mcmc.LoadLogZ(path)))).Warnings, chains.Warnings} {
		if !warns(warnings, "float32") {
			t.Errorf("the warnings are %q", warnings)
		}
	}
}

func TestMergeWarnsOfPartsThatFoundDifferentModes(t *testing.T) {
	part := func(mean float64, seed uint64) *mcmc.LogZ {
		uneven := mixture(mat.NewDense(2, 1, []float64{0, 30}), []float64{1, 1}, []float64{1, 3})
		return device.Must(mcmc.AIS(devicetest.Go(t), uneven, mcmc.Annealing{Base: &mcmc.Gaussian{Mean: []float64{mean}}, Temperatures: 3, Leapfrogs: 1, Seed: seed}))
	}
	if z := device.Must(mcmc.Merge(part(0, 1), part(30, 2))); !warns(z.Warnings, "missed a mode") {
		t.Errorf("%v, with warnings %q", z.Estimate, z.Warnings)
	}
}

// hiddenMode holds nine tenths of its mass in a well that no random start would find.
var hiddenMode = mixture(mat.NewDense(2, 3, []float64{0, 0, 0, 6, 6, 6}), []float64{1, 0.005}, []float64{1, 9})

func TestNearRevealsAHiddenMode(t *testing.T) {
	z := device.Must(mcmc.AIS(devicetest.Go(t), hiddenMode, mcmc.Annealing{Near: mat.NewDense(1, 3, []float64{6, 6, 6}), Temperatures: 20, Leapfrogs: 5}))
	near(t, "log Z", z.Value, 0, min(0.1, 3*z.StdErr))
}

func TestEstimateReachesItsErrorOnAwkwardTargets(t *testing.T) {
	ridge := func(v *Node, shift float64) *Node {
		a, b := AddScalar(ops.Columns(v, 0, 1), shift), AddScalar(ops.Columns(v, 1, 2), shift)
		return Reshape(MulScalar(Add(Square(a), MulScalar(Square(Sub(b, Square(a))), 10)), -0.5), -1)
	}
	for name, c := range map[string]struct {
		mcmc.Target
		logZ float64
	}{
		"a bounded support": {gamma2, 0},
		"hard walls":        {summed(2, func(v *Node) *Node { return MulScalar(Sqrt(OneMinus(Square(v))), 1e-9) }), math.Log(4)},
		"two far ridges": {mcmc.Target{Dim: 2, Energy: func(v *Node, _ []*Node) *Node { return Neg(LogAddExp(ridge(v, 20), ridge(Neg(v), 20))) }},
			math.Ln2 + gaussianLogZ(1, math.Sqrt(0.1))},
	} {
		z := device.Must(mcmc.EstimateLogZ(devicetest.Go(t), c.Target, mcmc.Precision{Error: 0.02, Budget: time.Hour}))
		near(t, "log Z of "+name, z.Value, c.logZ, 0.01+3*z.StdErr)
		near(t, "the reverse estimate of "+name, z.Reverse.Value, c.logZ, 0.15)
		if z.StdErr > 0.0202 || len(z.Warnings) > 0 {
			t.Errorf("%s: %v", name, z)
		}
	}
}

func TestEstimateDependsOnItsSeedAlone(t *testing.T) {
	run := func(cores int) *mcmc.Bracket {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		return device.Must(mcmc.EstimateLogZ(devicetest.Go(t), quartic, mcmc.Precision{Temperatures: 5, Budget: time.Hour}))
	}
	if one, four := run(1), run(4); one.Value != four.Value || !mat.Equal(one.Samples, four.Samples) || one.Temperatures < 5 {
		t.Errorf("one core gives %v, and four %v", one, four)
	}
}

// Below zero the automatic gradient is NaN, from the branch that is not taken.
func TestANaNGradientLosesNoMass(t *testing.T) {
	branch := summed(1, func(v *Node) *Node {
		return Where(GreaterThan(v, ZerosLike(v)), Mul(v, Sqrt(v)), MulScalar(Square(v), 0.5))
	})
	ctx := devicetest.Go(t)
	z, population := device.Must(mcmc.EstimateLogZ(ctx, branch, mcmc.Precision{})), device.Must(mcmc.SMC(ctx, branch, mcmc.Resampling{}))
	near(t, "log Z", z.Value, 0.768, 0.02)
	near(t, "SMC's log Z", population.LogZ.Value, 0.768, 0.02)
	for name, samples := range map[string]*mat.Dense{"EstimateLogZ": z.Samples, "SMC": population.Samples,
		"Sample":    device.Must(mcmc.Sample(ctx, branch, mcmc.HMC{Warmup: 100, Draws: 200, Leapfrogs: 5})).Samples,
		"tempering": device.Must(mcmc.ParallelTempering(ctx, branch, mcmc.Tempering{Rungs: 3, Warmup: 62, Draws: 400})).Samples} {
		near(t, name+"'s share below zero", shareOnTheLeft(samples), 0.581, 0.03)
	}
}

func TestAMaximumKeepsANaN(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		for name, energy := range map[string]func(logs *Node) *Node{
			"ReduceMax": func(logs *Node) *Node { return ReduceMax(logs, 1) },
			"ReduceMin": func(logs *Node) *Node { return ReduceMin(logs, 1) },
			"Max":       func(logs *Node) *Node { return ReduceSum(Max(logs, ZerosLike(logs)), 1) },
			"Min":       func(logs *Node) *Node { return ReduceSum(Min(ZerosLike(logs), logs), 1) },
		} {
			target := mcmc.Target{Dim: 3, Energy: func(v *Node, _ []*Node) *Node { return energy(Log(v)) }}
			if got := device.Must(target.Energies(ctx, mat.NewDense(1, 3, []float64{2, -1, 3})))[0]; !math.IsNaN(got) {
				t.Errorf("%s gives %v", name, got)
			}
		}
	})
}

func TestEstimateSaysWhenItsBudgetRanOut(t *testing.T) {
	z := device.Must(mcmc.EstimateLogZ(devicetest.Go(t), quartic, mcmc.Precision{Error: 1e-9, Budget: time.Nanosecond}))
	near(t, "log Z", z.Value, math.Log(math.Gamma(0.25)/2), 0.03)
	if !warns(z.Warnings, "budget ran out") || z.Reverse == nil || !slices.Equal(z.Forward.Seeds, []uint64{0}) {
		t.Error(z)
	}
}

func TestABudgetWithAPaceIsCountedAndNotTimed(t *testing.T) {
	runs := func(budget, pace time.Duration) int {
		return len(device.Must(mcmc.EstimateLogZ(devicetest.Go(t), quartic, mcmc.Precision{Error: 1e-9, Budget: budget, Pace: pace})).Forward.LogWeights)
	}
	if quick, slow, twice := runs(50*time.Microsecond, time.Nanosecond), runs(50_000*time.Hour, time.Hour), runs(100*time.Microsecond, time.Nanosecond); quick != slow || twice <= quick {
		t.Errorf("one count of transitions gave %d and %d runs, and twice that count %d", quick, slow, twice)
	}
}
