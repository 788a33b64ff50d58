package mcmc_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

// gaussian is the target with these deviations and mean zero.
func gaussian(deviations ...float64) mcmc.Target {
	return mcmc.Target{Dim: len(deviations), Params: []*mat.Dense{mat.NewDense(1, len(deviations), deviations)},
		Energy: func(v *Node, p []*Node) *Node { return MulScalar(ReduceSum(Square(Div(v, p[0])), 1), 0.5) }}
}

var (
	quartic = mcmc.Target{Dim: 1, Energy: func(v *Node, _ []*Node) *Node { return ReduceSum(Square(Square(v)), 1) }}
	gamma2  = mcmc.Target{Dim: 1, Energy: func(v *Node, _ []*Node) *Node { return ReduceSum(Sub(v, Log(v)), 1) }}
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

func warns(warnings []string, text string) bool {
	return strings.Contains(strings.Join(warnings, "\n"), text)
}

func TestLeapfrogIsReversibleAndOfSecondOrder(t *testing.T) {
	ctx, target := devicetest.Go(t), gaussian(1, 0.5)
	rng := rand.New(rand.NewPCG(1, 0))
	for range 10 {
		v, p := array.Normal(rng, 1, 2).Values, array.Normal(rng, 1, 2).Values
		drift := func(steps int) float64 {
			h := device.Must(mcmc.Leapfrog(ctx, target, v, p, 2/float64(steps), steps)).Hamiltonian
			return slices.Max(h) - slices.Min(h)
		}
		near(t, "the gain from halving the step", drift(20)/drift(40), 4, 0.2)

		out := device.Must(mcmc.Leapfrog(ctx, target, v, p, 0.1, 20))
		floats.Scale(-1, out.Momenta.RawRowView(20))
		back := device.Must(mcmc.Leapfrog(ctx, target, out.Positions.RawRowView(20), out.Momenta.RawRowView(20), 0.1, 20))
		near(t, "the distance after a round trip", floats.Distance(back.Positions.RawRowView(20), v, 2), 0, 1e-5)
	}
}

func TestAdaptationRecoversFromAnyStepSize(t *testing.T) {
	for _, step := range []float64{1000, 1e-6} {
		c := device.Must(mcmc.Sample(devicetest.XLA(t), quartic, mcmc.HMC{StepSize: step, Draws: 100}))
		near(t, "the acceptance", c.Acceptance, 0.9, 0.03)
		near(t, "the variance", stat.Variance(c.Samples.RawMatrix().Data, nil), math.Gamma(0.75)/math.Gamma(0.25), 0.02)
	}
}

func TestNonFiniteProposalsAreRejectedAndCounted(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		c := device.Must(mcmc.Sample(ctx, gamma2, mcmc.HMC{Start: mat.NewDense(1, 1, []float64{0.01}), Warmup: 200, Draws: 100, Chains: 100, StepSize: 1}))
		near(t, "the mean", stat.Mean(c.Samples.RawMatrix().Data, nil), 2, 0.07)
		if c.Divergences == 0 || !warns(c.Warnings, "diverged") || !(mat.Min(c.Samples) > 0) {
			t.Errorf("%d divergences, least sample %v, warnings %q", c.Divergences, mat.Min(c.Samples), c.Warnings)
		}
	})
}

func TestFrozenStepKeepsItsAcceptanceAndDoesNotResonate(t *testing.T) {
	ctx := devicetest.XLA(t)
	for _, deviations := range [][]float64{floats.Span(make([]float64, 10), 0.5, 2), slices.Repeat([]float64{1}, 10)} {
		c := device.Must(mcmc.Sample(ctx, gaussian(deviations...), mcmc.HMC{Seed: 1}))
		near(t, "the acceptance", c.Acceptance, 0.9, 0.02)
		for d, want := range deviations {
			near(t, "a deviation", stat.StdDev(mat.Col(nil, d, c.Samples), nil)/want, 1, 0.04)
		}
		if len(c.Warnings) > 0 || slices.Max(c.RankRHat) > 1.005 || slices.Min(c.ESS) < 40_000 {
			t.Errorf("R-hat %v, ESS %v, warnings %q", c.RHat, c.ESS, c.Warnings)
		}
	}
	// Without jitter, 20 steps of this size are one whole orbit, and the chains would never leave 0.
	c := device.Must(mcmc.Sample(ctx, gaussian(1), mcmc.HMC{Start: mat.NewDense(100, 1, nil), StepSize: 2 * math.Sin(math.Pi/20), FixedStep: true, Warmup: 10, Draws: 100}))
	near(t, "the deviation at the resonant step", stat.StdDev(c.Samples.RawMatrix().Data, nil), 1, 0.04)
}

func TestRescalingKeepsTheDensityAndCrossesScales(t *testing.T) {
	// A Student-t with ν = 4 in 50 dimensions, for which ‖v‖²/50 is F(50, 4) with median 1.175.
	student := mcmc.Target{Dim: 50, Energy: func(v *Node, _ []*Node) *Node {
		return MulScalar(Log1p(DivScalar(ReduceSum(Square(v), 1), 4)), 27)
	}}
	ctx := devicetest.Go(t)
	run := func(rescalings int) (median, memory float64) {
		c := device.Must(mcmc.Sample(ctx, student, mcmc.HMC{Warmup: 60, Draws: 60, Leapfrogs: 3, Rescalings: rescalings}))
		sizes := make([]float64, 6000)
		for i := range sizes {
			sizes[i] = math.Log(floats.Norm(c.Samples.RawRowView(i), 2))
		}
		memory = stat.Correlation(sizes[:5500], sizes[500:], nil) // over five transitions
		slices.Sort(sizes)
		return math.Exp(2*sizes[3000]) / 50, memory
	}
	median, with := run(3)
	near(t, "the median", median, 1.175, 0.07)
	if _, without := run(0); with > 0.2 || without < 0.6 {
		t.Errorf("the autocorrelation of log ‖v‖ is %v with rescaling and %v without", with, without)
	}
}

func TestEffectiveSampleSizeOfAnAutoregression(t *testing.T) {
	// One short step is nearly an autoregression, with correlation 1 − E[ε²]/2, and E[ε²] = 1.125 × 0.5².
	c := device.Must(mcmc.Sample(devicetest.XLA(t), gaussian(1), mcmc.HMC{Leapfrogs: 1, StepSize: 0.5, FixedStep: true, Draws: 1000, Warmup: 50}))
	rho := 1 - 1.125*0.25/2
	near(t, "ESS over its theory", c.ESS[0]/(1e5*(1-rho)/(1+rho)), 1, 0.15)
	if c.Chain(3).At(7, 0) != c.Samples.At(7*100+3, 0) {
		t.Error("Chain does not pick one chain's draws")
	}
}

func TestSeparateModesRaiseRHat(t *testing.T) {
	shallow := mcmc.Target{Dim: 1, Energy: func(v *Node, _ []*Node) *Node { return MulScalar(ReduceSum(Square(AddScalar(Square(v), -4)), 1), 3) }}
	if c := device.Must(mcmc.Sample(devicetest.XLA(t), shallow, mcmc.HMC{Warmup: 100, Draws: 20})); c.RHat[0] < 2 || !warns(c.Warnings, "R-hat") {
		t.Errorf("R-hat %v, warnings %q", c.RHat, c.Warnings)
	}
}

func TestLongerRunsCompileNoMore(t *testing.T) {
	ctx := devicetest.Go(t)
	compilations := func(n int) int64 {
		before := device.Compilations()
		device.Must(mcmc.AIS(ctx, quartic, mcmc.Annealing{Temperatures: n, Runs: 300 * n, Leapfrogs: 2, Base: &mcmc.Gaussian{Mean: []float64{0}}}))
		device.Must(mcmc.Sample(ctx, quartic, mcmc.HMC{Warmup: 10 * n, Draws: 10 * n, Leapfrogs: 2}))
		return device.Compilations() - before
	}
	if short, long := compilations(1), compilations(3); long != short {
		t.Errorf("%d graphs compiled for a short run, %d for a long one", short, long)
	}
}

func TestBadInputIsExplained(t *testing.T) {
	ctx := devicetest.Go(t)
	sample := func(target mcmc.Target, cfg mcmc.HMC) error { _, err := mcmc.Sample(ctx, target, cfg); return err }
	ais := func(cfg mcmc.Annealing) error { _, err := mcmc.AIS(ctx, quartic, cfg); return err }
	_, few := mcmc.ReverseAIS(ctx, quartic, mcmc.Annealing{}, mat.NewDense(8, 1, nil))
	stopped, cancel := context.WithCancel(ctx)
	cancel()
	_, cancelled := mcmc.Sample(stopped, quartic, mcmc.HMC{})
	for want, err := range map[string]error{
		"needs an Energy":       sample(mcmc.Target{Dim: 1}, mcmc.HMC{}),
		"one energy a case":     sample(mcmc.Target{Dim: 2, Energy: func(v *Node, _ []*Node) *Node { return v }}, mcmc.HMC{}),
		"set HMC.Start":         sample(gamma2, mcmc.HMC{}),
		"needs 1 columns":       sample(quartic, mcmc.HMC{Start: mat.NewDense(2, 2, nil)}),
		"fraction below 1":      sample(quartic, mcmc.HMC{Rejection: 10}),
		"Chains is -1":          sample(quartic, mcmc.HMC{Chains: -1}),
		"must start at 0":       ais(mcmc.Annealing{Schedule: []float64{0, math.NaN(), 1}}),
		"not positive definite": ais(mcmc.Annealing{Base: &mcmc.Gaussian{Mean: []float64{0}, Covariance: mat.NewDense(1, 1, nil)}}),
		"give it 1 finite":      ais(mcmc.Annealing{Base: &mcmc.Gaussian{}}),
		"too few":               few,
		"canceled":              cancelled,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
