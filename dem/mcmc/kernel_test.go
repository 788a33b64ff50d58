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

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

func deviation(samples *mat.Dense, d int) float64 { return stat.StdDev(mat.Col(nil, d, samples), nil) }

func TestEachKernelKeepsTheDensityAndFindsItsScales(t *testing.T) {
	ctx, scales := devicetest.Go(t), []float64{0.01, 100}
	for name, k := range map[string]struct {
		mcmc.Kernel
		acceptance float64
	}{"default": {nil, 0.9}, "ChEES": {mcmc.ChEES{}, 0.8}, "MALA": {mcmc.MALA{}, 0.574}, "a user's": {randomWalk{}, 0.3}} {
		c := device.Must(mcmc.Sample(ctx, gaussian(scales...), mcmc.HMC{Kernel: k.Kernel, Warmup: 300, Draws: 1200}))
		near(t, name+"'s acceptance", c.Acceptance, k.acceptance, 0.04)
		for d, want := range scales {
			near(t, name+"'s deviation", deviation(c.Samples, d)/want, 1, 0.04)
		}
		if len(c.Warnings) > 0 {
			t.Errorf("%s: %v", name, c)
		}
	}
}

func TestUnitMassIsThePapersAndSaysWhenItFails(t *testing.T) {
	c := device.Must(mcmc.Sample(devicetest.Go(t), gaussian(0.01, 100), mcmc.HMC{Mass: mcmc.UnitMass, Warmup: 100, Draws: 20}))
	if c.StepSize > 0.02 || deviation(c.Samples, 1) > 10 || !warns(c.Warnings, "R-hat") {
		t.Errorf("step size %v, deviation %v: %v", c.StepSize, deviation(c.Samples, 1), c)
	}
}

func TestDenseMassUndoesCorrelations(t *testing.T) {
	ctx, scales := devicetest.Go(t), floats.LogSpan(make([]float64, 6), 0.01, 100)
	target, _ := stretched(rand.New(rand.NewPCG(1, 0)), scales...)
	for _, mass := range []mcmc.Mass{mcmc.AutoMass, mcmc.DenseMass, mcmc.DiagonalMass} {
		c := device.Must(mcmc.Sample(ctx, target, mcmc.HMC{Mass: mass, Leapfrogs: 5, Warmup: 200, Draws: 50}))
		if mass == mcmc.DiagonalMass {
			if !warns(c.Warnings, "R-hat") {
				t.Errorf("a diagonal mass cannot mix here, but gave %v", c)
			}
			continue
		}
		var white mat.Dense
		white.Mul(c.Samples, target.Params[0])
		for d := range scales {
			near(t, "a whitened deviation", deviation(&white, d), 1, 0.06)
		}
	}
}

// Under unit masses the widest axis needs trajectories of about 30 steps, and ChEES starts with 3.
func TestChEESLearnsLongTrajectories(t *testing.T) {
	target := gaussian(append(slices.Repeat([]float64{1}, 9), 20)...)
	run := func(kernel mcmc.Kernel) *mcmc.Chains {
		return device.Must(mcmc.Sample(devicetest.XLA(t), target, mcmc.HMC{Kernel: kernel, Mass: mcmc.UnitMass, Chains: 50, Warmup: 300, Draws: 100}))
	}
	learned, capped := run(mcmc.ChEES{}), run(mcmc.ChEES{MaxLeapfrogs: 3})
	near(t, "the widest deviation", deviation(learned.Samples, 9), 20, 1)
	if learned.ESS[9] < 1500 || capped.ESS[9] > 300 {
		t.Errorf("of 5,000 draws %.0f are effective, and %.0f with three steps", learned.ESS[9], capped.ESS[9])
	}
}

// On N(0, 1), ULA is an autoregression whose variance is 1/(1 − ε²/4).
func TestULAHasItsKnownBiasAndWarns(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		c := device.Must(mcmc.Sample(ctx, gaussian(1), mcmc.HMC{Kernel: mcmc.ULA{}, StepSize: 1, Chains: 500, Warmup: 30, Draws: 100}))
		near(t, "the variance", math.Pow(deviation(c.Samples, 0), 2), 4.0/3, 0.04)
		if c.StepSize != 1 || !warns(c.Warnings, "biased") {
			t.Errorf("step size %v: %v", c.StepSize, c)
		}
	})
}

// counter walks along the whole numbers, by a count of its own.
type counter struct{}

func (counter) Init(start mcmc.State) mcmc.State {
	start.Own = map[string]*Node{"count": ZerosLike(start.Energy)}
	return start
}

func (counter) Step(_ mcmc.Density, state mcmc.State, _ *compute.Rand) (mcmc.State, mcmc.Info) {
	state.Own["count"] = OnePlus(state.Own["count"])
	state.Position = InsertAxes(state.Own["count"], -1)
	return state, mcmc.Info{}
}

func TestAKernelsOwnValuesAreCarried(t *testing.T) {
	c := device.Must(mcmc.Sample(devicetest.Go(t), gaussian(1), mcmc.HMC{Kernel: counter{}, Chains: 1, Warmup: 5, Draws: 3, Thin: 2}))
	if got := c.Samples.RawMatrix().Data; !slices.Equal(got, []float64{7, 9, 11}) {
		t.Errorf("the draws are %v", got)
	}
}

// byHand is randomWalk with its own Metropolis test, so its Point does not come from the library.
type byHand struct{ randomWalk }

func (byHand) Step(density mcmc.Density, state mcmc.State, rng *compute.Rand) (mcmc.State, mcmc.Info) {
	to := density.At(Add(state.Position, Mul(state.StepSize(), rng.Normal(state.Position.Shape()))))
	acceptance := MinScalar(Exp(Sub(state.Energy, to.Energy)), 1)
	state.Position = Where(LessThan(rng.Uniform(acceptance.Shape()), acceptance), to.Position, state.Position)
	return state, mcmc.Info{Acceptance: acceptance}
}

func TestAISTakesAnyKernel(t *testing.T) {
	for _, kernel := range []mcmc.Kernel{randomWalk{}, byHand{}, mcmc.MALA{}, mcmc.ChEES{MaxLeapfrogs: 8}} {
		z := device.Must(mcmc.AIS(devicetest.Go(t), gaussian(0.2, 0.3), mcmc.Annealing{Kernel: kernel, Base: standard(2), Runs: 1000, Temperatures: 50}))
		near(t, "log Z", z.Value, gaussianLogZ(0.2, 0.3), 3*z.StdErr)
		if z.StdErr > 0.08 {
			t.Errorf("%T gives %v", kernel, z.Estimate)
		}
	}
}

type forgetful struct{ randomWalk }

func (forgetful) Step(mcmc.Density, mcmc.State, *compute.Rand) (mcmc.State, mcmc.Info) {
	return mcmc.State{}, mcmc.Info{}
}

func TestBadKernelsAndSettingsAreExplained(t *testing.T) {
	ctx := devicetest.Go(t)
	sample := func(cfg mcmc.HMC) error { _, err := mcmc.Sample(ctx, quartic, cfg); return err }
	_, keep := mcmc.SMC(ctx, quartic, mcmc.Resampling{Keep: 90})
	_, rungs := mcmc.ParallelTempering(ctx, quartic, mcmc.Tempering{Rungs: 1})
	_, precision := mcmc.EstimateLogZ(ctx, quartic, mcmc.Precision{Error: -1})
	_, support := mcmc.AIS(ctx, mcmc.Target{Dim: 1, Energy: func(v *Node, _ []*Node) *Node { return ReduceSum(Log(Neg(OnePlus(Square(v)))), 1) }}, mcmc.Annealing{})
	for want, err := range map[string]error{
		"forgetful.Step must return a Position": sample(mcmc.HMC{Kernel: forgetful{}}),
		"has no Leapfrogs":                      sample(mcmc.HMC{Kernel: mcmc.MALA{}, Leapfrogs: 3}),
		"MaxLeapfrogs is -1":                    sample(mcmc.HMC{Kernel: mcmc.ChEES{MaxLeapfrogs: -1}}),
		"unknown Mass":                          sample(mcmc.HMC{Mass: 9}),
		"fraction below 1":                      keep,
		"at least two Rungs":                    rungs,
		"Error is -1":                           precision,
		"set Near":                              support,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// Half the mass is in a Gaussian thirty times narrower than the other half's. Each chain keeps to
// one, and without local steps those in the wide one crawl.
func TestLocalStepsKeepTheDensityAndSuitEachWidth(t *testing.T) {
	const dim = 20
	target, start := mixture(mat.NewDense(2, dim, nil), []float64{0.1, 3}, []float64{1, 1}), normal(1, 1, 40, dim)
	start.Apply(func(i, _ int, z float64) float64 { return z * []float64{0.1, 3}[i%2] }, start)
	run := func(local bool) (wide, memory float64) {
		c := device.Must(mcmc.Sample(devicetest.Go(t), target, mcmc.HMC{Start: start, Mass: mcmc.UnitMass, Warmup: 60, Draws: 60,
			Kernel: mcmc.ChEES{MaxLeapfrogs: 6, LocalSteps: local}}))
		var draws, next []float64
		for chain := 1; chain < 40; chain += 2 {
			values := c.Chain(chain).RawMatrix().Data
			draws, next = append(draws, values[:len(values)-dim]...), append(next, values[dim:]...)
		}
		return stat.StdDev(draws, nil), stat.Correlation(draws, next, nil)
	}
	wide, with := run(true)
	near(t, "the wide deviation", wide, 3, 0.07)
	if _, without := run(false); with > 0.7 || without < 0.95 {
		t.Errorf("the autocorrelation is %v with local steps and %v without", with, without)
	}
}
