package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
	"github.com/manymodes/manymodes/sfnn/baseline"
)

// leaves returns each field of some settings by its path, such as "Optimizer.Rate".
func leaves(v reflect.Value, prefix string, into map[string]reflect.Value) map[string]reflect.Value {
	for field, value := range v.Fields() {
		if value.Kind() == reflect.Struct && field.Name != "Validation" && field.Name != "Shape" {
			leaves(value, prefix+field.Name+".", into)
		} else {
			into[prefix+field.Name] = value
		}
	}
	return into
}

func leavesOf[C any](cfg *C) map[string]reflect.Value {
	return leaves(reflect.ValueOf(cfg).Elem(), "", map[string]reflect.Value{})
}

// A change is a field's new value, with the fields that cannot stay as they were beside it.
type change struct {
	field  string
	value  any
	forces []string
}

func to(field string, value any, forces ...string) change { return change{field, value, forces} }

// expectOneChangeAtATime sets one field of base at a time, and compares the settings that the models tell.
// Every field must be changed, or be listed as unable to change alone.
func expectOneChangeAtATime[C any, M interface{ Settings() (C, error) }](t *testing.T, base C, fit func(C) (M, error), notAlone string, changes ...change) {
	t.Helper()
	before := device.Must(device.Must(fit(base)).Settings())
	if again := device.Must(device.Must(fit(before)).Settings()); !reflect.DeepEqual(again, before) {
		t.Errorf("%+v trained as %+v", before, again)
	}
	for _, c := range changes {
		cfg := base
		field := leavesOf(&cfg)[c.field]
		field.Set(reflect.ValueOf(c.value).Convert(field.Type()))
		model, err := fit(cfg)
		if err != nil {
			t.Errorf("%s: %v", c.field, err)
			continue
		}
		after, moved := device.Must(model.Settings()), false
		for name, got := range leavesOf(&after) {
			same := reflect.DeepEqual(got.Interface(), leavesOf(&before)[name].Interface())
			if moved = moved || !same; name == c.field && !slices.Contains(c.forces, name) && !reflect.DeepEqual(got.Interface(), field.Interface()) {
				t.Errorf("%s was set to %v, and is %v", name, c.value, got)
			} else if name != c.field && same == slices.Contains(c.forces, name) {
				t.Errorf("with %s set to %v, %s is %v; it was %v", c.field, c.value, name, got, leavesOf(&before)[name])
			}
		}
		if !moved && !slices.Contains(c.forces, c.field) {
			t.Errorf("%s is %v already", c.field, c.value)
		}
	}
	for name := range leavesOf(&base) {
		if !slices.ContainsFunc(changes, func(c change) bool { return c.field == name }) && !slices.Contains(strings.Fields(notAlone), name) {
			t.Errorf("nothing changes %s", name)
		}
	}
}

func trainingChanges(more ...change) []change {
	return append(more, to("Steps", 3), to("Batch", 7), to("Seed", 5), to("Stopping", learn.AllSteps),
		to("Regularization.WeightPrior", 0.5), to("Regularization.InputNoise", 0.01), to("Regularization.InputNoise", learn.Off),
		to("Optimizer.Rate", 0.003), to("Optimizer.Schedule", learn.Constant), to("Optimizer.WeightDecay", 0.1), to("Optimizer.Warmup", 2),
		to("Optimizer.Beta1", 0.8), to("Optimizer.Beta2", 0.9), to("Optimizer.Epsilon", 1e-6), to("Optimizer.ClipNorm", learn.Off),
		to("Optimizer.TF32", true), to("Optimizer.CustomSchedule", learn.CustomSchedule("[1,0]")))
}

const needSGD = "Optimizer.Momentum Optimizer.FinalMomentum "

// unitPairs has two columns on each side, with values from 0 to 1.
func unitPairs(n int, seed uint64) learn.Pairs {
	rng, p := rand.New(rand.NewPCG(seed, 0)), learn.Pairs{X: mat.NewDense(n, 2, nil), Y: mat.NewDense(n, 2, nil)}
	for _, m := range []*mat.Dense{p.X, p.Y} {
		m.Apply(func(_, _ int, _ float64) float64 { return rng.Float64() }, m)
	}
	return p
}

func conditionalChanges(unchained []string, more ...change) []change {
	return trainingChanges(append(more, to("Optimizer.Method", learn.SGD), to("Validation", unitPairs(5, 2), "Validation"),
		to("Scaling.MinDeviation", 0.01), to("Scaling.Whiten", false), to("Scaling.Robust", true), to("Stopping", learn.Refit), to("ShapePrior", learn.Off),
		to("Scaling.Shared", true, append(unchained, "Scaling.Whiten")...))...)
}

func with[C, D, M any](ctx context.Context, fit func(context.Context, C, D) (M, error), data D) func(C) (M, error) {
	return func(cfg C) (M, error) { return fit(ctx, cfg, data) }
}

func TestSettingOneFieldChangesThatOneThing(t *testing.T) {
	ctx, data := devicetest.Go(t), unitPairs(24, 1)
	t.Run("SFNN", func(t *testing.T) {
		expectOneChangeAtATime(t, sfnn.Config{Steps: 1, Batch: 2}, with(ctx, sfnn.Fit, data),
			needSGD+"Masks Binarise Custom.Activation Custom.Layers Custom.Output Custom.Estimator", conditionalChanges([]string{"Chain"}, to("Chain", false),
				to("Hidden", []int{8, 8, 8, 8}), to("Stochastic", []int{0, 2, 1, 0}), to("Activation", learn.Sigmoid), to("VaryingNoise", false),
				to("Estimator", sfnn.EM), to("Estimator", sfnn.WakeSleep), to("Samples", 5), to("Temperature", 0.3), to("Recognition", 4),
				to("Output", sfnn.StudentT), to("Degrees", 6), to("SigmoidMean", true, "VaryingNoise", "Chain"), to("Skip", true, "Chain"),
				to("Centred", true), to("InitialDeviation", 0.1), to("Snapshots", 1))...)
	})
	t.Run("MDN", func(t *testing.T) {
		expectOneChangeAtATime(t, baseline.MDNConfig{Steps: 1, Batch: 2}, with(ctx, baseline.FitMDN, data), needSGD,
			conditionalChanges(nil, to("Hidden", []int{4}), to("Components", 2), to("InitialVolume", 0.1), to("Skip", true))...)
	})
	t.Run("flow", func(t *testing.T) {
		expectOneChangeAtATime(t, baseline.FlowConfig{Steps: 1, Batch: 2, Splines: 1}, with(ctx, baseline.FitFlow, data), needSGD,
			conditionalChanges(nil, to("Hidden", []int{4}), to("Splines", 2), to("Bins", 3))...)
	})
	t.Run("DEM", func(t *testing.T) {
		expectOneChangeAtATime(t, dem.Config{Steps: 1, Batch: 2, Objective: dem.DenoisingScoreMatching}, with(ctx, dem.Fit, data.X),
			needSGD+"Custom Start", trainingChanges(
				to("Optimizer.Method", learn.SGD, "Optimizer.Rate"), to("Validation", unitPairs(5, 2).X, "Validation"), to("Scaling", dem.Unscaled),
				to("Family", dem.Sigmoid), to("Hidden", []int{3, 3}), to("Shape", learn.Shape{Height: 1, Width: 2}), to("Plan", "M1-M1"),
				to("Stages", map[string]dem.Stage{"M1": {Steps: 2}}), to("Objective", dem.Likelihood), to("Noise", 0.2),
				to("Kernel", mcmc.Radial{Power: 2}), to("Leapfrogs", 3, "Leapfrogs", "Kernel"), to("Rescalings", 1, "Rescalings", "Kernel"),
				to("Base", dem.Quadratic), to("Components", 2), to("Chains", 3), to("Rejection", 0.3), to("Restarts", 0.1), to("FastRate", 0.1), to("NoFastWeights", true), to("Snapshots", 1))...)
	})
}

func sameParameters(a, b *sfnn.Model) bool {
	return slices.EqualFunc(a.Parameters(), b.Parameters(), func(a, b *mat.Dense) bool { return mat.Equal(a, b) })
}

func TestStepsAloneGivesTheDefaultModel(t *testing.T) {
	ctx, release := device.SharePrograms(devicetest.XLA(t))
	defer release()
	data := unitPairs(12, 1) // So few cases take only 200 steps.
	byDefault := device.Must(sfnn.Fit(ctx, sfnn.Config{}, data))
	told := device.Must(byDefault.Settings())
	for _, cfg := range []sfnn.Config{{Steps: told.Steps}, told} {
		if !sameParameters(device.Must(sfnn.Fit(ctx, cfg, data)), byDefault) {
			t.Errorf("%+v gives another model than the defaults", cfg)
		}
	}
}

func TestAnExplicitEMIsEM(t *testing.T) {
	fit := func(e sfnn.Estimator) *sfnn.Model {
		return device.Must(sfnn.Fit(devicetest.Go(t), sfnn.Config{Estimator: e, Steps: 2, Batch: 4, Stopping: learn.AllSteps}, unitPairs(24, 1)))
	}
	if sameParameters(fit(sfnn.EM), fit(sfnn.Exact)) || !sameParameters(fit(0), fit(sfnn.Exact)) {
		t.Error("the default must train as Exact does, and EM otherwise")
	}
}

func TestLogProbIsLogLikelihoodAtItsDefaults(t *testing.T) {
	ctx, data := devicetest.Go(t), unitPairs(4, 1)
	for _, units := range []int{3, 11} {
		m := device.Must(sfnn.Fit(ctx, sfnn.Paper(sfnn.Config{Hidden: []int{units}, Stochastic: []int{units}, Steps: 1}), data))
		got := device.Must(m.LogProb(ctx, data)).Cases
		if !slices.Equal(got, device.Must(m.LogLikelihood(ctx, data, sfnn.Inference{})).Cases) ||
			slices.Equal(got, device.Must(m.LogLikelihood(ctx, data, sfnn.Inference{Exact: true})).Cases) != (units <= 10) {
			t.Errorf("with %d units, LogProb gives %v", units, got)
		}
	}
}

// The true density of ten standard normals scores −14.19, and the paper's recipe about −25.
func TestADEMWithStepsIsStillRegularised(t *testing.T) {
	ctx, normal := devicetest.XLA(t), func(n int, seed uint64) *mat.Dense {
		return array.Normal(rand.New(rand.NewPCG(seed, 0)), 1, n, 10).Matrix()
	}
	m := device.Must(dem.Fit(ctx, dem.Config{Steps: 1000}, normal(60, 1)))
	score := device.Must(m.LogLikelihood(ctx, normal(500, 2), mcmc.Annealing{Temperatures: 300, Leapfrogs: 5, Base: &mcmc.Gaussian{Mean: make([]float64, 10)}}))
	if t.Log(score); math.Abs(score.Value+14.19) > 1.5 {
		t.Errorf("it scores %v", score)
	}
}

func TestLeapfrogsAreThoseOfAnyKernel(t *testing.T) {
	for _, c := range []struct{ given, want mcmc.Kernel }{
		{nil, mcmc.Hamiltonian{Leapfrogs: 3}}, {mcmc.Hamiltonian{Leapfrogs: 9, Rescalings: 1}, mcmc.Hamiltonian{Leapfrogs: 3, Rescalings: 1}},
		{mcmc.Radial{Power: 2}, mcmc.Radial{Leapfrogs: 3, Power: 2}}, {mcmc.ChEES{}, mcmc.ChEES{MaxLeapfrogs: 3}},
	} {
		if got := device.Must(mcmc.KernelWith(c.given, 3, 0)); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%#v became %#v", c.given, got)
		}
	}
}

type (
	ownKernel    struct{ mcmc.MALA }
	ownEstimator struct{}
)

func (ownEstimator) Objective(b sfnn.Batch) (_, _ *graph.Node) { return sfnn.EM.Objective(b) }

func errorOf[T any](_ T, err error) error { return err }

func TestSettingsThatCannotHoldAreErrors(t *testing.T) {
	ctx, data := devicetest.Go(t), unitPairs(12, 1)
	net := device.Must(sfnn.Fit(ctx, sfnn.Config{Steps: 1, Batch: 2, Custom: sfnn.Custom{Estimator: ownEstimator{}}}, data))
	energy := device.Must(dem.Fit(ctx, dem.Config{Steps: 1, Kernel: ownKernel{}}, data.X))
	for want, err := range map[string]error{
		"set Custom.Estimator again": errorOf(sfnn.Fit(ctx, device.Must(net.Settings()), data)),
		"set Kernel again":           errorOf(dem.Fit(ctx, device.Must(energy.Settings()), data.X)),
		"true or false":              errorOf(sfnn.Fit(ctx, sfnn.Config{VaryingNoise: "yes"}, data)),
		"unknown Stopping":           errorOf(baseline.FitMDN(ctx, baseline.MDNConfig{Stopping: 7}, data)),
		"InputNoise is -2":           errorOf(dem.Fit(ctx, dem.Config{Regularization: learn.Regularization{InputNoise: -2}}, data.X)),
		"has no Leapfrogs":           errorOf(dem.Fit(ctx, dem.Config{Kernel: mcmc.MALA{}, Leapfrogs: 3}, data.X)),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
	for _, err := range []error{
		errorOf(device.Must(sfnn.Load("sfnn/testdata/format1.model")).Settings()), errorOf(device.Must(dem.Load("dem/testdata/spot.model")).Settings()),
		errorOf(device.Must(baseline.Load[baseline.MDN]("sfnn/baseline/testdata/format1.mdn")).Settings()),
	} {
		if !errors.Is(err, train.ErrNoSettings) {
			t.Errorf("a file with no settings gives %v", err)
		}
	}
}
