package mcmc_test

import (
	"context"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

var smallRBM = mcmc.RBM{Weights: normal(1, 1, 6, 4), VisibleBias: normal(2, 1, 1, 6).RawRowView(0), HiddenBias: normal(3, 1, 1, 4).RawRowView(0)}

// enumerate returns every v, and log Σₕ exp(vᵀWh + bᵀv + cᵀh) for each.
func enumerate(r mcmc.RBM) (*mat.Dense, []float64) {
	states := func(units int) *mat.Dense {
		all := mat.NewDense(1<<units, units, nil)
		all.Apply(func(i, j int, _ float64) float64 { return float64(i >> j & 1) }, all)
		return all
	}
	v, h := states(len(r.VisibleBias)), states(len(r.HiddenBias))
	var joint mat.Dense
	joint.Product(v, r.Weights, h.T())
	joint.Apply(func(i, j int, x float64) float64 {
		return x + floats.Dot(v.RawRowView(i), r.VisibleBias) + floats.Dot(h.RawRowView(j), r.HiddenBias)
	}, &joint)
	logMasses := make([]float64, v.RawMatrix().Rows)
	for i := range logMasses {
		logMasses[i] = floats.LogSumExp(joint.RawRowView(i))
	}
	return v, logMasses
}

func TestRBMAgainstEnumeration(t *testing.T) {
	v, logMasses := enumerate(smallRBM)
	exact, probabilities := floats.LogSumExp(logMasses), make([]float64, len(logMasses))
	for i, logMass := range logMasses {
		probabilities[i] = math.Exp(logMass - exact)
	}
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		chains := device.Must(smallRBM.Gibbs(ctx, mcmc.HMC{Chains: 200, Warmup: 20, Draws: 100}))
		for d := range 6 {
			near(t, "a unit's rate", stat.Mean(mat.Col(nil, d, chains.Samples), nil), stat.Mean(mat.Col(nil, d, v), probabilities), 0.02)
		}
		z := device.Must(smallRBM.LogZ(ctx, mcmc.Annealing{Runs: 1500, Temperatures: 30, Near: v}))
		near(t, "log Z", z.Value, exact, min(0.06, 3*z.StdErr))
		score := device.Must(smallRBM.LogLikelihood(ctx, v, learn.Estimate{Value: exact}))
		near(t, "the total probability", floats.LogSumExp(score.Cases), 0, 1e-5)
		if len(chains.Warnings)+len(z.Warnings) > 0 {
			t.Errorf("warnings %q and %q", chains.Warnings, z.Warnings)
		}
	})
	z := device.Must(smallRBM.LogZ(devicetest.Go(t), mcmc.Annealing{}))
	near(t, "log Z from a base of Gibbs samples", z.Value, exact, 0.03)
}

func TestBadRBMInputIsExplained(t *testing.T) {
	ctx := devicetest.Go(t)
	_, grey := smallRBM.LogLikelihood(ctx, normal(1, 1, 2, 6), learn.Estimate{})
	_, turned := mcmc.RBM{Weights: normal(1, 1, 4, 6), VisibleBias: smallRBM.VisibleBias, HiddenBias: smallRBM.HiddenBias}.Gibbs(ctx, mcmc.HMC{})
	_, steps := smallRBM.LogZ(ctx, mcmc.Annealing{Leapfrogs: 3})
	for want, err := range map[string]error{"units are 0 or 1": grey, "a row for each visible unit": turned, "takes only": steps} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
