package dem_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

func gaussianRows(n, dim int, seed uint64) *mat.Dense {
	return array.Normal(rand.New(rand.NewPCG(seed, 0)), 1, n, dim).Matrix()
}

func mapped(x *mat.Dense, f func(i, j int, v float64) float64) *mat.Dense {
	var out mat.Dense
	out.Apply(f, x)
	return &out
}

// inTableUnits makes one column a price near a billion, which float32 cannot resolve, and the other tiny.
func inTableUnits(x *mat.Dense) *mat.Dense {
	return mapped(x, func(_, j int, v float64) float64 { return []float64{1e9, 0}[j] + []float64{8, 1.0 / 1024}[j]*v })
}

func TestAScaledModelReportsInTheDatasUnits(t *testing.T) {
	ctx, logVolume := devicetest.Go(t), math.Log(8.0/1024)
	cfg := dem.Paper(dem.Config{Hidden: []int{6}, Steps: 100, Batch: 64, Leapfrogs: 5, Snapshots: 1, Optimizer: learn.Optimizer{Rate: 0.05}, Scaling: dem.Standardized})
	table := inTableUnits(plane)
	var m dem.Model
	content := device.Must(device.Must(dem.Fit(ctx, cfg, table)).MarshalBinary())
	if err := m.UnmarshalBinary(content); err != nil {
		t.Fatal(err)
	}
	twin := device.Must(dem.Fit(ctx, cfg, plane))
	_, exact := quadrature(ctx, twin)
	exact -= logVolume

	ais := mcmc.Annealing{Temperatures: 50, Runs: 300, Leapfrogs: 3, Frames: 1, Base: device.Must(mcmc.FitGaussian(table))}
	score := device.Must(m.LogLikelihood(ctx, table, ais))
	near(t, "the likelihood", score.Value, exact, 0.1)
	near(t, "a snapshot's energy", device.Must(m.Snapshots()[1].FreeEnergy(ctx, table))[0], device.Must(twin.FreeEnergy(ctx, plane))[0]+logVolume, 0.01)
	for name, rows := range map[string]*mat.Dense{"samples": device.Must(m.Sample(ctx, 100, 1)), "chains": m.Chains(),
		"AIS runs": device.Must(m.LogZ(ctx, ais)).Frames[1].Points} {
		near(t, "the mean price of the "+name, stat.Mean(mat.Col(nil, 0, rows), nil), 1e9, 5)
		near(t, "the spread of the tiny column of the "+name, 1024*stat.StdDev(mat.Col(nil, 1, rows), nil), 1.1, 0.4)
	}

	p := m.Parameters()
	v := floats.DivTo(make([]float64, 2), floats.SubTo(make([]float64, 2), table.RawRowView(0), p.Mean), p.Scale)
	want, _ := byHand(dem.SPoT, p, v)
	near(t, "F", device.Must(m.FreeEnergy(ctx, table))[0], want+math.Log(p.Scale[0]*p.Scale[1]), 1e-3)
	if more := device.Must(dem.Fit(ctx, dem.Paper(dem.Config{Start: &m, Steps: 1}), table.Slice(0, 50, 0, 2).(*mat.Dense))); !slices.Equal(more.Parameters().Scale, p.Scale) {
		t.Error("more training must keep the Start model's scaling")
	}

	// Target is in the data's units too, with the same Z.
	if !floats.EqualApprox(device.Must(twin.Target().Energies(ctx, plane)), device.Must(twin.FreeEnergy(ctx, plane)), 1e-4) {
		t.Error("Target's energy is not FreeEnergy")
	}
	plain := twin.Target()
	plain.Gradient = nil
	end := func(target mcmc.Target) *mat.Dense {
		return device.Must(mcmc.Leapfrog(ctx, target, []float64{1, 0}, []float64{0, 1}, 0.1, 3)).Momenta
	}
	if !mat.EqualApprox(end(twin.Target()), end(plain), 1e-4) {
		t.Error("Target's gradient is not that of its energy")
	}
}

func TestScalingIsAutomaticUnlessTheUserAsksOtherwise(t *testing.T) {
	ctx := devicetest.Go(t)
	wide, far := mapped(plane, func(_, _ int, v float64) float64 { return 5 * v }), mapped(plane, func(_, _ int, v float64) float64 { return 100 * v })
	for name, c := range map[string]struct {
		cfg    dem.Config
		x      *mat.Dense
		scaled bool
	}{
		"standard data":   {dem.Config{}, plane, false},
		"wide data":       {dem.Config{}, wide, true},
		"far data":        {dem.Config{}, far, true},
		"a Noise":         {dem.Config{Noise: 10}, far, true},
		"Unscaled":        {dem.Config{Scaling: dem.Unscaled}, far, false},
		"the paper's":     {dem.Paper(dem.Config{}), far, false},
		"a custom energy": {dem.Config{Custom: bumps(0.01)}, far, false},
	} {
		c.cfg.Hidden, c.cfg.Steps, c.cfg.Batch, c.cfg.Objective = []int{2}, 1, 4, dem.DenoisingScoreMatching
		notes := ""
		m := device.Must(dem.Fit(learn.WithProgress(ctx, func(p learn.Progress) { notes += p.Note }), c.cfg, c.x))
		if scale := m.Parameters().Scale; (scale != nil) != c.scaled {
			t.Errorf("%s: the scale is %v", name, scale)
		}
		if warned := strings.Contains(notes, "far from zero mean"); warned != (c.x == far && !c.scaled) {
			t.Errorf("%s: the notes are %q", name, notes)
		}
	}
	cfg := kinds["conv"]
	cfg.Steps, cfg.Batch, cfg.Leapfrogs, cfg.Scaling = 1, 4, 1, dem.Standardized
	if p := device.Must(dem.Fit(ctx, cfg, mapped(far, func(_, j int, v float64) float64 { return v * float64(1+j) }))).Parameters(); p.Scale[0] != p.Scale[1] {
		t.Errorf("the pixels of a picture must share one scale, not %v", p.Scale)
	}
}

func TestAClassifierScalesATable(t *testing.T) {
	ctx := devicetest.Go(t)
	_, y := clusters(400, 2, 0.4, 1)
	cfg := dem.ClassifierConfig{Model: dem.Paper(dem.Config{Hidden: []int{8}, Steps: 1, Batch: 32, Leapfrogs: 1, Scaling: dem.Standardized}), Optimizer: learn.Optimizer{Rate: 0.03}}
	c := device.Must(dem.FitClassifier(ctx, cfg, learn.Labelled{X: inTableUnits(plane), Labels: y}))
	near(t, "the accuracy", device.Must(c.Accuracy(ctx, inTableUnits(plane), y)).Value, 1, 0.03)
	if steps := c.Model().Curves()[1].Steps; slices.Max(steps) >= 1000 {
		t.Error("training on labels that are soon learned must stop early")
	}
}

// The true density of eight standard normals scores −11.35.
func TestDefaultsStopBeforeOverfittingAndAllStepsWarns(t *testing.T) {
	ctx, x, test := devicetest.XLA(t), gaussianRows(60, 8, 1), gaussianRows(500, 8, 2)
	cfg := dem.Config{Batch: 64, Leapfrogs: 5}
	score := func(m *dem.Model) learn.Estimate {
		return device.Must(m.LogLikelihood(ctx, test, mcmc.Annealing{Temperatures: 300, Leapfrogs: 5, Base: device.Must(mcmc.FitGaussian(x))}))
	}
	safe := device.Must(dem.Fit(ctx, cfg, x))
	if got, taken := score(safe), slices.Max(safe.Curves()[0].Steps); got.Value < -12.5 || taken > 1000 || len(safe.Warnings()) > 0 {
		t.Errorf("the defaults score %v after %v steps, with %q", got, taken, safe.Warnings())
	}
	cfg.Steps = 1000
	cfg = dem.Paper(cfg)
	unchecked := device.Must(dem.Fit(ctx, cfg, x))
	cfg.Validation = test
	checked := device.Must(dem.Fit(ctx, cfg, x))
	if got := score(unchecked); got.Value > -13 || !strings.Contains(fmt.Sprint(got.Warnings), "may have overfitted") {
		t.Errorf("1,000 steps score %v, with %q", got, got.Warnings)
	}
	if got := score(checked); got.Value < score(unchecked).Value+1 || checked.Step() == 1000 || slices.Max(checked.Curves()[0].Steps) != 1000 {
		t.Errorf("with Validation it must take every step and keep the best, but it kept step %d, which scores %v", checked.Step(), got)
	}
}

func TestTheValidationCurveIsTheHeldOutLikelihood(t *testing.T) {
	ctx := devicetest.Go(t)
	x, _ := clusters(1000, 2, 0.4, 2)
	m := device.Must(dem.Fit(ctx, dem.Config{Hidden: []int{4}, Batch: 16, Leapfrogs: 2, Validation: plane, Scaling: dem.Standardized}, x))
	_, exact := quadrature(ctx, m)
	near(t, "the best validation score", slices.Max(m.Curves()[1].Values), exact, 0.15)
}

func TestBadDataIsRefusedOrWarnedOf(t *testing.T) {
	ctx, x := devicetest.Go(t), gaussianRows(500, 2, 1)
	secondColumn := func(f func(i int, v float64) float64) *mat.Dense {
		return mapped(x, func(i, j int, v float64) float64 {
			if j == 1 {
				return f(i, v)
			}
			return v
		})
	}
	outlier := mat.DenseCopyOf(x)
	outlier.Set(7, 1, 999999)
	said := func(data *mat.Dense, rate float64) string {
		m, err := dem.Fit(ctx, dem.Paper(dem.Config{Hidden: []int{2}, Steps: 2, Batch: 8, Leapfrogs: 1, Optimizer: learn.Optimizer{Rate: rate}}), data)
		if err != nil {
			return err.Error()
		}
		var loaded dem.Model
		return fmt.Sprint(loaded.UnmarshalBinary(device.Must(m.MarshalBinary())), device.Must(loaded.LogLikelihoodGiven(ctx, data, learn.Estimate{})).Warnings)
	}
	for want, got := range map[string]string{
		"<nil> []": said(x, 0),
		"column 1 of the data (counted from 0) has a value 1e+06": said(outlier, 0),
		"column 1 of the data (counted from 0) is constant":       said(secondColumn(func(i int, _ float64) float64 { return math.Nextafter(0.3, float64(i%2)) }), 0),
		"learn.BinaryColumn in":                                   said(secondColumn(func(i int, _ float64) float64 { return float64(i % 2) }), 0),
		"add noise as wide as its steps":                          said(secondColumn(func(_ int, v float64) float64 { return math.Round(v * v) }), 0),
		"is 0 in 60% of the cases":                                said(secondColumn(func(i int, v float64) float64 { return v * float64(i%5/3) }), 0),
		"linear function":                                         said(secondColumn(func(i int, _ float64) float64 { return x.At(i, 0) }), 0),
		"overflows":                                               said(secondColumn(func(_ int, v float64) float64 { return 1e200 * v }), 0),
		"diverged":                                                said(x, 10),
		"too high":                                                said(x, 0.7),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	m, huge := device.Must(dem.Load("testdata/spot.model")), mat.NewDense(1, 2, []float64{0, 1e40})
	for _, err := range []error{second(m.FreeEnergy(ctx, huge)), second(m.Features(ctx, huge)), second(m.Anomalies(ctx, huge, dem.Sampling{})),
		second(m.Condition(ctx, mat.NewDense(1, 2, []float64{math.NaN(), 1e40}), dem.Sampling{})),
		second(device.Must(dem.LoadClassifier("testdata/classifier.model")).Probabilities(ctx, huge))} {
		if err == nil || !strings.Contains(err.Error(), "1e+40 at row 0, column 1") {
			t.Errorf("a value of 1e40 gave %v", err)
		}
	}
}
