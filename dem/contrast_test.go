package dem_test

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

const flatShare, flatScale, patchDim = 0.3, 0.1, 9

var firstColumn = append([]float64{2}, make([]float64, patchDim-1)...)

// flatAndTextured draws standard normals, and shrinks all but the first column in a share of the rows.
// It also returns their exact mean log density.
func flatAndTextured(n int, seed uint64) (x *mat.Dense, logDensity float64) {
	x, rng := gaussianRows(n, patchDim, seed), rand.New(rand.NewPCG(seed, 1))
	for i := range n {
		row := x.RawRowView(i)
		if rng.Float64() < flatShare {
			floats.Scale(flatScale, row[1:])
		}
		square := floats.Dot(row[1:], row[1:])
		flat := flatShare * math.Exp(-square/2/flatScale/flatScale) / math.Pow(flatScale, patchDim-1)
		logDensity += math.Log(flat+(1-flatShare)*math.Exp(-square/2)) - row[0]*row[0]/2 - patchDim*math.Log(2*math.Pi)/2
	}
	return x, logDensity / float64(n)
}

// The best Gaussian is 3 nats short of this mixture, and two sigmoid units cannot make up for that.
func TestAContrastTermWeighsFlatAndTexturedCasesRightly(t *testing.T) {
	ctx := devicetest.XLA(t)
	x, _ := flatAndTextured(20_000, 1)
	test, exact := flatAndTextured(5000, 2)
	m := device.Must(dem.Fit(ctx, dem.Paper(dem.Config{Family: dem.Sigmoid, Hidden: []int{2}, Contrast: &dem.Contrast{Axis: firstColumn},
		Steps: 800, Leapfrogs: 3, Restarts: 0.01}), x))
	score := device.Must(dem.Scores(ctx, mcmc.Precision{Error: 0.03}, test, m))[0]
	near(t, "the log-likelihood", score.Forward.Value, exact, 0.12)
	if score.Forward.Warnings != nil {
		t.Errorf("it warns: %v", score.Forward.Warnings)
	}
	for source, samples := range map[string]*mat.Dense{"annealing": score.LogZ.Samples, "chains": device.Must(m.Sample(ctx, 400, 1))} {
		var flat float64
		n, _ := samples.Dims()
		for i := range n {
			if floats.Norm(samples.RawRowView(i)[1:], 2) < 0.7 {
				flat++
			}
		}
		near(t, "the share of flat samples from "+source, flat/float64(n), flatShare, 0.08)
	}
}

func TestAContrastTermIsSavedAndPassedOn(t *testing.T) {
	ctx := devicetest.Go(t)
	x, _ := flatAndTextured(200, 1)
	plain := device.Must(dem.Fit(ctx, dem.Paper(dem.Config{Hidden: []int{3}, Steps: 2, Batch: 8, Leapfrogs: 1}), x))
	cfg := dem.Paper(dem.Config{Start: plain, Contrast: &dem.Contrast{Axis: firstColumn}, Steps: 3, Batch: 10, Leapfrogs: 1, Snapshots: 1})
	m, path := device.Must(dem.Fit(ctx, cfg, x)), filepath.Join(t.TempDir(), "model")
	if err := m.Save(path); err != nil {
		t.Fatal(err)
	}
	loaded := device.Must(dem.Load(path))
	if !slices.Equal(device.Must(loaded.FreeEnergy(ctx, x)), device.Must(m.FreeEnergy(ctx, x))) || loaded.Snapshots()[0].Parameters().Slopes == nil {
		t.Error("the loaded model differs from the saved one")
	}
	if z := device.Must(m.LogZ(ctx, mcmc.Annealing{Runs: 4, Temperatures: 2, Leapfrogs: 1, Base: &mcmc.Gaussian{Mean: firstColumn}})); !strings.Contains(strings.Join(z.Warnings, ""), "dem.Scores") {
		t.Errorf("plain AIS warns only of %v", z.Warnings)
	}
	cfg.Start, cfg.Contrast, cfg.Hidden, cfg.Plan = loaded, nil, []int{3, 2}, "M2"
	before, after := m.Parameters(), device.Must(dem.Fit(ctx, cfg, x)).Parameters()
	if plain.Parameters().Knots != nil || len(before.Knots) == 0 || !slices.Equal(after.Knots, before.Knots) || slices.Equal(after.Slopes, before.Slopes) {
		t.Errorf("going on should weigh the contrasts again, but led from %+v to %+v", before, after)
	}
}

func TestAContrastRefusesWhatItCannotUse(t *testing.T) {
	ctx := devicetest.Go(t)
	x, _ := flatAndTextured(50, 1)
	blank := mat.DenseCopyOf(x)
	clear(blank.RawRowView(3)[1:])
	for want, change := range map[string]func(*dem.Config, **mat.Dense){
		"9 finite numbers":    func(c *dem.Config, _ **mat.Dense) { c.Contrast.Axis = []float64{1} },
		"dem.Likelihood":      func(c *dem.Config, _ **mat.Dense) { c.Objective = dem.ScoreMatching },
		"leave Kernel":        func(c *dem.Config, _ **mat.Dense) { c.Kernel = mcmc.Radial{} },
		"set Batch alone":     func(c *dem.Config, _ **mat.Dense) { c.Chains = 7 },
		"takes all its Steps": func(c *dem.Config, _ **mat.Dense) { c.Stopping = learn.StopEarly },
		"leave Scaling":       func(c *dem.Config, _ **mat.Dense) { c.Scaling = dem.Standardized },
		"no contrast at all":  func(_ *dem.Config, data **mat.Dense) { *data = blank },
		"two or more":         func(c *dem.Config, data **mat.Dense) { c.Contrast.Axis, *data = nil, gaussianRows(50, 1, 1) },
	} {
		cfg, data := dem.Config{Contrast: &dem.Contrast{Axis: firstColumn}, Steps: 1}, x
		change(&cfg, &data)
		if _, err := dem.Fit(ctx, cfg, data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("wanted an error with %q, got %v", want, err)
		}
	}
	cfg := dem.ClassifierConfig{Model: dem.Paper(dem.Config{Contrast: &dem.Contrast{}, Steps: 1})}
	if _, err := dem.FitClassifier(ctx, cfg, learn.Labelled{X: x, Labels: slices.Repeat([]int{0, 1}, 25)}); err == nil || !strings.Contains(err.Error(), "Contrast") {
		t.Errorf("a classifier with a Contrast gave %v", err)
	}
}
