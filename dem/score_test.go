package dem_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

func TestScoresMatchQuadrature(t *testing.T) {
	ctx := devicetest.Go(t)
	cfg := dem.Paper(dem.Config{Hidden: []int{4}, Steps: 60, Batch: 32, Kernel: mcmc.Radial{Leapfrogs: 3}, Restarts: 0.05, Snapshots: 1})
	models := device.Must(dem.Fit(ctx, cfg, plane)).Snapshots()
	precision := mcmc.Precision{Kernel: mcmc.Radial{Leapfrogs: 2}, Temperatures: 8, Budget: time.Minute}
	for i, s := range device.Must(dem.Scores(ctx, precision, plane, models...)) {
		_, exact := quadrature(ctx, models[i])
		near(t, "the forward likelihood", s.Forward.Value, exact, 0.15)
		near(t, "the reverse likelihood", s.Reverse.Value, exact, 0.25)
	}
	if _, err := dem.Scores(ctx, precision, mat.NewDense(1, 3, nil), models...); err == nil {
		t.Error("data of the wrong width were scored")
	}
	if _, err := dem.Scores(ctx, precision, plane, nil); err == nil {
		t.Error("no model was scored")
	}
}

// still is a kernel that never moves.
type still struct{}

func (still) Init(start mcmc.State) mcmc.State { return start }

func (still) Step(_ mcmc.Density, state mcmc.State, _ *compute.Rand) (mcmc.State, mcmc.Info) {
	return state, mcmc.Info{}
}

// drift is a kernel that moves every chain by a hair.
type drift struct{ still }

func (drift) Step(_ mcmc.Density, state mcmc.State, _ *compute.Rand) (mcmc.State, mcmc.Info) {
	state.Position = graph.AddScalar(state.Position, 1e-5)
	return state, mcmc.Info{}
}

func TestChainsRestartOnTheDataAtTheirRate(t *testing.T) {
	ctx := devicetest.Go(t)
	cfg := dem.Paper(dem.Config{Hidden: []int{2}, Steps: 1, Chains: 1000, Kernel: drift{}})
	cfg.Start = device.Must(dem.Fit(ctx, cfg, plane))
	other, _ := clusters(50, 2, 0.4, 2)
	cfg.Restarts, cfg.Steps = 0.1, 3
	chains, restarted := device.Must(dem.Fit(ctx, cfg, other)).Chains(), 0.0
	for i := range cfg.Chains {
		for j := range 50 {
			if floats.EqualApprox(chains.RawRowView(i), other.RawRowView(j), 1e-4) {
				restarted++
			}
		}
	}
	near(t, "the share of chains on the new data", restarted/1000, 1-0.9*0.9*0.9, 0.05)
	for _, cfg.Restarts = range []float64{-0.1, 2, math.NaN()} {
		if _, err := dem.Fit(ctx, cfg, plane); err == nil || !strings.Contains(err.Error(), "give Restarts as a fraction") {
			t.Errorf("Restarts of %v gives %v", cfg.Restarts, err)
		}
	}
}
