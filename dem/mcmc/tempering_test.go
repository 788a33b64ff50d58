package mcmc_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

// lopsided has a fifth of its mass in a narrow mode on the left.
var lopsided = mixture(mat.NewDense(2, 2, []float64{-6, 0, 5, 1}), []float64{0.1, 0.5}, []float64{1, 4})

var broad = &mcmc.Gaussian{Mean: []float64{0, 0}, Covariance: mat.NewDense(2, 2, []float64{36, 0, 0, 36})}

func shareOnTheLeft(samples *mat.Dense) float64 {
	return float64(floats.Count(func(v float64) bool { return v < 0 }, mat.Col(nil, 0, samples))) / float64(samples.RawMatrix().Rows)
}

func TestTemperingWeighsTheModes(t *testing.T) {
	for _, base := range []*mcmc.Gaussian{nil, broad} {
		c := device.Must(mcmc.ParallelTempering(devicetest.XLA(t), lopsided, mcmc.Tempering{Base: base, Rungs: 7, Draws: 400, Thin: 6}))
		near(t, "the narrow mode's share", shareOnTheLeft(c.Samples), 0.2, 0.03)
		if c.RoundTrips < 500 || slices.Max(c.Swaps)-slices.Min(c.Swaps) > 0.15 || !slices.IsSorted(c.Ladder) || warns(c.Warnings, "round trips") || (base == nil && len(c.Warnings) > 0) {
			t.Errorf("%v\nladder %.3f\nswaps %.2f", c, c.Ladder, c.Swaps)
		}
	}
}

// With the target equal to the base every swap succeeds, so each ladder completes a round trip every
// second sweep. A reversible scheme would diffuse, and manage far fewer.
func TestSwapsAreNonReversible(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		c := device.Must(mcmc.ParallelTempering(ctx, gaussian(1), mcmc.Tempering{Base: standard(1), Chains: 3, Rungs: 6, Warmup: 62, Draws: 100, Kernel: mcmc.MALA{}}))
		near(t, "the round trips", float64(c.RoundTrips), 3*100/2, 0)
	})
}

func TestTooShortALadderWarns(t *testing.T) {
	c := device.Must(mcmc.ParallelTempering(devicetest.Go(t), lopsided, mcmc.Tempering{Base: broad, Rungs: 2, Chains: 4, Warmup: 10, Draws: 2, Thin: 600, Kernel: mcmc.MALA{}}))
	if rows, _ := c.Samples.Dims(); rows != 8 || !warns(c.Warnings, "round trips") {
		t.Error(c)
	}
}

func TestSMCGivesSamplesAndLogZ(t *testing.T) {
	for _, base := range []*mcmc.Gaussian{nil, broad} {
		p := device.Must(mcmc.SMC(devicetest.Go(t), lopsided, mcmc.Resampling{Base: base, Particles: 16384}))
		near(t, "the narrow mode's share", shareOnTheLeft(p.Samples), 0.2, 0.025)
		near(t, "log Z", p.LogZ.Value, 0, min(0.1, 4*p.LogZ.StdErr))
		if last := p.LogZ.Frames[len(p.LogZ.Frames)-1]; last.Beta != 1 || (base == nil && len(p.LogZ.Warnings) > 0) {
			t.Errorf("%v, ending at β = %v", p, last.Beta)
		}
	}
}

func TestSMCWarnsWhenItsIslandsDisagree(t *testing.T) {
	for seed := range uint64(3) {
		p := device.Must(mcmc.SMC(devicetest.Go(t), gaussian(4, 4, 4, 4, 4, 4), mcmc.Resampling{Base: standard(6), Particles: 512, Keep: 0.01, Seed: seed}))
		if !warns(p.LogZ.Warnings, "effective") {
			t.Errorf("%v, with %.0f effective islands", p, p.LogZ.EffectiveRuns)
		}
	}
}

func TestSMCAndTemperingReportDivergences(t *testing.T) {
	ctx, base := devicetest.Go(t), &mcmc.Gaussian{Mean: []float64{2}}
	p := device.Must(mcmc.SMC(ctx, gamma2, mcmc.Resampling{Base: base, Particles: 500}))
	c := device.Must(mcmc.ParallelTempering(ctx, gamma2, mcmc.Tempering{Base: base, Rungs: 3, Warmup: 31, Draws: 50}))
	if p.Divergences == 0 || !warns(p.LogZ.Warnings, "diverged") || c.Divergences == 0 || !warns(c.Warnings, "diverged") {
		t.Errorf("%v\n%v", p, c)
	}
}

// From N(0, 1) towards a precision of λ, the share that stays effective is √(2λ − 1)/λ.
func TestSMCStridesAsFarAsItsWeightsAllow(t *testing.T) {
	p := device.Must(mcmc.SMC(devicetest.Go(t), gaussian(0.1), mcmc.Resampling{Base: standard(1), Keep: 0.6, Moves: 2}))
	precision := 1 + 99*p.LogZ.Frames[1].Beta
	near(t, "the share kept", math.Sqrt(2*precision-1)/precision, 0.6, 0.03)
	near(t, "log Z", p.LogZ.Value, gaussianLogZ(0.1), 4*p.LogZ.StdErr)
}
