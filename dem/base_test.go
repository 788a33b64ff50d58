package dem_test

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

func onAMixture(cfg dem.Config) dem.Config {
	return dem.Config{Family: cfg.Family, Hidden: cfg.Hidden, Shape: cfg.Shape, Plan: cfg.Plan, Components: 2, Steps: 4, Batch: 8, Leapfrogs: 1,
		Stopping: learn.AllSteps}
}

func TestEachFamilyOnAMixtureIsNormalisedAndSaved(t *testing.T) {
	ctx := devicetest.Go(t)
	for name, kind := range kinds {
		if kind.Custom != nil {
			continue
		}
		var m dem.Model
		trained := device.Must(dem.Fit(ctx, onAMixture(kind), plane))
		if err := m.UnmarshalBinary(device.Must(trained.MarshalBinary())); err != nil || !reflect.DeepEqual(m.Parameters(), trained.Parameters()) {
			t.Errorf("%s came back different: %v", name, err)
		}
		logZ, _ := quadrature(ctx, &m)
		near(t, "the log Z of "+name, logZ, 0, 0.06)
	}
}

func TestAMixturesEnergyIsThatOfItsParameters(t *testing.T) {
	ctx := devicetest.Go(t)
	m := device.Must(dem.Load("testdata/mixture.model"))
	p, v := m.Parameters(), plane.RawRowView(0)
	h, _ := byHand(dem.MLP, p, v)
	h -= floats.Dot(v, v)/(p.Sigma*p.Sigma) - floats.Dot(p.B, v)
	var base float64
	for _, c := range p.Components {
		var covariance mat.SymDense
		covariance.SymOuterK(1, c.Root.T())
		gaussian, _ := distmv.NewNormal(c.Mean, &covariance, nil)
		base += math.Exp(c.LogWeight + gaussian.LogProb(v))
	}
	near(t, "F", device.Must(m.FreeEnergy(ctx, plane))[0], h-math.Log(base), 1e-4)

	plain := m.Target()
	plain.Gradient = nil
	end := func(target mcmc.Target) *mat.Dense {
		return device.Must(mcmc.Leapfrog(ctx, target, []float64{0.2, 0}, []float64{0, 1}, 0.1, 3)).Momenta
	}
	if !mat.EqualApprox(end(m.Target()), end(plain), 1e-4) {
		t.Error("Target's gradient is not that of its energy")
	}
}

func TestFilesOfFormat4Open(t *testing.T) {
	_, got := quadrature(devicetest.Go(t), device.Must(dem.Load("testdata/mixture.model")))
	near(t, "the likelihood", got, -1.7224, 1e-3)
	wells := mat.NewDense(3, 2, []float64{-1, -1, 1.5, -0.5, 0, 2})
	energies := device.Must(device.Must(threeWells.Load("testdata/balanced.model")).FreeEnergy(devicetest.Go(t), wells))
	near(t, "the largest change in a balanced model's energies", floats.Distance(energies, []float64{-1.7189, -0.4589, 0.2611}, math.Inf(1)), 0, 1e-3)
}

func TestAStoredContrastTermStillScoresAndTrains(t *testing.T) {
	ctx, m := devicetest.Go(t), device.Must(dem.Load("testdata/contrast.model"))
	_, exact := quadrature(ctx, m)
	near(t, "the likelihood", device.Must(dem.Scores(ctx, mcmc.Precision{Error: 0.05, Temperatures: 16}, plane, m))[0].Forward.Value, exact, 0.15)
	if more := device.Must(dem.Fit(ctx, dem.Paper(dem.Config{Start: m, Steps: 2, Leapfrogs: 1}), plane)); more.Parameters().Knots == nil {
		t.Error("more training dropped the term")
	}
}

func TestGoingOnGivesTheComponentsTheNewDatasShares(t *testing.T) {
	ctx, start := devicetest.Go(t), device.Must(dem.Load("testdata/mixture.model"))
	var rows []int
	for i := range 400 {
		if i%2 == 0 || i%8 == 1 {
			rows = append(rows, i)
		}
	}
	m := device.Must(dem.Fit(ctx, dem.Config{Start: start, Steps: 2, Batch: 8, Stopping: learn.AllSteps}, learn.Rows(plane, rows...)))
	upper := floats.Count(func(v float64) bool { return v > 0 }, mat.Col(nil, 0, device.Must(m.Sample(ctx, 500, 1))))
	near(t, "the upper cluster's share", float64(upper)/500, 0.2, 0.03)

	for want, cfg := range map[string]dem.Config{
		"Start model's base":    {Start: start, Base: dem.Quadratic},
		"unknown Base 9":        {Base: 9},
		"needs a chain":         {Components: 9, Batch: 8},
		"Components is -1":      {Components: -1},
		"weighed by its chains": {Base: dem.Mixture, Objective: dem.ScoreMatching},
	} {
		if _, err := dem.Fit(ctx, cfg, plane); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestWideTablesGetDiagonalComponents(t *testing.T) {
	ctx := devicetest.Go(t)
	x, _ := clusters(120, 257, 0.5, 1)
	m := device.Must(dem.Fit(ctx, dem.Config{Family: dem.MLP, Hidden: []int{2}, Steps: 2, Batch: 8, Stopping: learn.AllSteps, Optimizer: learn.Optimizer{Rate: 1e-4}}, x))
	row := mapped(x.Slice(1, 2, 0, 257).(*mat.Dense), func(_, j int, v float64) float64 { return []float64{v, gap}[min(1, j/200)] })
	given := device.Must(m.Condition(ctx, row, dem.Sampling{Temperatures: 4}))
	near(t, "the mean of the filled values", stat.Mean(given.Mean.RawRowView(0)[200:], nil), 1, 0.1)
	if components := m.Parameters().Components; len(components) != 2 || components[0].Root.RawMatrix().Rows != 1 {
		t.Errorf("two clusters get %d components", len(components))
	}
}
