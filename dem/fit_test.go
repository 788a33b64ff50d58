package dem_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/store"
	"github.com/manymodes/manymodes/learn"
)

func tiny(plan string) dem.Config {
	return dem.Paper(dem.Config{Hidden: []int{5, 4, 3}, Plan: plan, Steps: 6, Batch: 16, Leapfrogs: 2, Rescalings: 1})
}

func TestGreedyStagesFreezeAndJointOnesFree(t *testing.T) {
	ctx := devicetest.Go(t)
	filters := func(plan string) *mat.Dense {
		return device.Must(dem.Fit(ctx, tiny(plan), plane)).Parameters().Weights[0]
	}
	if first := filters("M1"); !mat.Equal(first, filters("M1-M2-M3")) || mat.Equal(first, filters("M1-M2-M12")) {
		t.Error("the first layer must change in a joint stage, and only there")
	}
	cfg := tiny("")
	cfg.Stages, cfg.Snapshots = map[string]dem.Stage{"M12": {Steps: 10}}, 2
	m := device.Must(dem.Fit(ctx, cfg, plane))
	if m.String() != "SPoT M1-M2-M12-M3-M123" || m.Step() != 34 || len(m.Curves()) != 5 || len(m.Snapshots()) != 15 || m.Snapshots()[4].Plan() != "M1-M2" {
		t.Errorf("%v has %d steps, %d curves and %d snapshots", m, m.Step(), len(m.Curves()), len(m.Snapshots()))
	}
	all, second := device.Must(m.Features(ctx, plane)), device.Must(m.Features(ctx, plane, 2))
	if _, width := all.Dims(); width != 12 || !mat.Equal(all.Slice(0, 400, 5, 9), second) {
		t.Errorf("the features of all layers are %d wide, or do not hold the second's", width)
	}
}

func TestOnlyWhatChangedIsTrainedAgain(t *testing.T) {
	ctx := store.WithDir(devicetest.Go(t), t.TempDir())
	stages := func(cfg dem.Config, x *mat.Dense) int64 {
		before := device.Compilations()
		device.Must(dem.Fit(ctx, cfg, x))
		return device.Compilations() - before
	}
	custom := func(scale float64) dem.Config { return dem.Paper(dem.Config{Custom: bumps(scale), Steps: 3}) }
	other, _ := clusters(400, 2, 0.4, 2)
	got := []int64{stages(tiny("M1-M2"), plane), stages(tiny("M1-M2-M12-M3"), plane), stages(tiny("M1-M2-M3"), plane), stages(tiny("M1"), other),
		stages(custom(1), plane), stages(custom(1), plane), stages(custom(1.001), plane)}
	if want := []int64{2, 2, 1, 1, 1, 0, 1}; !reflect.DeepEqual(got, want) {
		t.Errorf("trained %v stages, want %v", got, want)
	}
}

// stopAfter ends once Err has been asked a number of times.
type stopAfter struct {
	context.Context
	checks *int
}

func (s stopAfter) Err() error {
	if *s.checks--; *s.checks < 0 {
		return context.Canceled
	}
	return nil
}

// Equality to the last bit needs the chains, fast weights, optimiser, step size and random state.
func TestInterruptedTrainingResumesExactly(t *testing.T) {
	ctx, cfg := devicetest.Go(t), tiny("M1-M2")
	want := device.Must(dem.Fit(ctx, cfg, plane))
	ctx, checks := store.WithDir(ctx, t.TempDir()), 10
	if _, err := dem.Fit(stopAfter{ctx, &checks}, cfg, plane); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "M1-M2 stopped at step 3") {
		t.Fatalf("an interrupted run returned %v", err)
	}
	got := device.Must(dem.Fit(ctx, cfg, plane))
	if !reflect.DeepEqual(got.Parameters(), want.Parameters()) || !mat.Equal(got.Chains(), want.Chains()) {
		t.Error("the resumed run differs from the unbroken one")
	}
	cfg.NoFastWeights = true
	if mat.Equal(device.Must(dem.Fit(ctx, cfg, plane)).Chains(), want.Chains()) {
		t.Error("the fast weights do not reach the chains")
	}
}

func TestFitsThatRunAtOnceEndAsTheyWouldAlone(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		plans := []string{"M1", "M1", "M1-M2"}
		shared, got := store.WithDir(ctx, t.TempDir()), make([]*dem.Model, len(plans))
		var all sync.WaitGroup
		for i, plan := range plans {
			all.Go(func() { got[i] = device.Must(dem.Fit(shared, tiny(plan), plane)) })
		}
		all.Wait()
		for i, plan := range plans {
			want := device.Must(dem.Fit(ctx, tiny(plan), plane))
			if !reflect.DeepEqual(got[i].Parameters(), want.Parameters()) || !mat.Equal(got[i].Chains(), want.Chains()) {
				t.Errorf("%s differs when it trains beside others", plan)
			}
		}
	})
}

func TestRateTenDiverges(t *testing.T) {
	for name, cfg := range kinds {
		for _, method := range []learn.Method{learn.Adam, learn.SGD} {
			dir := t.TempDir()
			ctx := store.WithDir(devicetest.Go(t), dir)
			cfg.Plan, cfg.Steps, cfg.Batch, cfg.Leapfrogs = "M1", 2, 32, 3
			good := device.Must(dem.Fit(ctx, cfg, plane))
			_, err := dem.Fit(ctx, dem.Config{Start: good, Batch: 32, Leapfrogs: 3, Optimizer: learn.Optimizer{Method: method, Rate: 10}}, plane)
			if err == nil || !regexp.MustCompile(`diverged at step \d+ .* lower the learning rate`).MatchString(err.Error()) {
				t.Errorf("%s, method %d: got %v", name, method, err)
			}
			if files := device.Must(os.ReadDir(dir)); len(files) != 1 {
				t.Errorf("%s: %d checkpoints, want the good one alone", name, len(files))
			}
		}
	}
}

func TestBadInputIsExplained(t *testing.T) {
	ctx := devicetest.Go(t)
	m := device.Must(dem.Fit(ctx, tiny("M1"), plane))
	fit := func(cfg dem.Config) error { return second(dem.Fit(ctx, cfg, plane)) }
	for want, err := range map[string]error{
		"data is empty":         second(dem.Fit(ctx, dem.Config{}, nil)),
		"NaN at row 1":          second(dem.Fit(ctx, dem.Config{}, mat.NewDense(2, 1, []float64{0, math.NaN()}))),
		"column 1 of the data":  second(dem.Fit(ctx, dem.Config{}, mat.NewDense(3, 2, []float64{0, 0.1, 1, 0.1, 2, 0.1}))),
		`"X2" is not a stage`:   fit(tiny("M1-X2")),
		`"M21" is not a stage`:  fit(tiny("M21")),
		`"" is not a stage`:     fit(tiny("M1-")),
		"put M2 first":          fit(tiny("M1-M3")),
		"has only 3":            fit(tiny("M1234")),
		"only SPoT and Sigmoid": fit(dem.Config{Family: dem.CRBM, Plan: "M1-M2"}),
		"at most 2 numbers":     fit(dem.Config{Family: dem.CRBM, Hidden: []int{2, 2, 2}}),
		"at least one":          fit(dem.Config{Hidden: []int{0}}),
		"unknown Family(9)":     fit(dem.Config{Family: 9}),
		"Steps is -1":           fit(dem.Paper(dem.Config{Stages: map[string]dem.Stage{"M1": {Steps: -1}}})),
		"one-layer SPoT only":   fit(dem.Config{Hidden: []int{2, 2}, Objective: dem.ScoreMatching}),
		"must begin with them":  fit(dem.Config{Start: m, Hidden: []int{4, 4}}),
		"one energy a case":     fit(dem.Config{Custom: &dem.Custom{H: func(v *Node, _ []*Node) *Node { return ReduceAllSum(v) }}}),
		"in the custom energy":  fit(dem.Config{Custom: &dem.Custom{H: func(_ *Node, p []*Node) *Node { return p[3] }}}),
		"needs 2 columns":       second(m.FreeEnergy(ctx, mat.NewDense(1, 3, nil))),
		"layers are 1 to 1":     second(m.Features(ctx, plane, 0)),
		"ask for at least one":  second(m.Sample(ctx, 0, 1)),
		"model is empty":        second(new(dem.Model).Posterior(ctx, plane)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func second[T any](_ T, err error) error { return err }

func TestEvaluationCompilesOnceForAnyLargeSize(t *testing.T) {
	ctx := devicetest.Go(t)
	m := device.Must(dem.Fit(ctx, tiny("M1"), plane))
	before := device.Compilations()
	for _, n := range []int{1500, 2049, 15000} {
		if x, _ := clusters(n, 2, 1, 1); len(device.Must(m.FreeEnergy(ctx, x))) != n {
			t.Errorf("not %d energies", n)
		}
	}
	if compiled := device.Compilations() - before; compiled != 1 {
		t.Errorf("compiled %d graphs", compiled)
	}
}

// An mcRBM contains the cRBM. It falls far behind if its mean units dig wells that no chain finds.
func TestMeanUnitsDoNoHarmOnHeavyTails(t *testing.T) {
	if testing.Short() {
		t.Skip("trains and anneals two models")
	}
	rng := rand.New(rand.NewPCG(1, 0))
	x := array.Normal(rng, 1, 4000, 32).Matrix()
	for i := range 4000 {
		floats.Scale(math.Exp(rng.NormFloat64()-1), x.RawRowView(i))
	}
	ctx := devicetest.XLA(t)
	score := func(family dem.Family) learn.Estimate {
		cfg := dem.Paper(dem.Config{Family: family, Hidden: []int{48}, Steps: 1000, Batch: 64, Leapfrogs: 5, Rescalings: 1, Optimizer: learn.Optimizer{Rate: 0.03}})
		ais := mcmc.Annealing{Temperatures: 500, Runs: 64, Leapfrogs: 5, Rescalings: 2}
		return device.Must(device.Must(dem.Fit(ctx, cfg, x)).LogLikelihood(ctx, x, ais))
	}
	if lead := score(dem.MCRBM).Minus(score(dem.CRBM)); lead.Value < -2 {
		t.Errorf("the mcRBM less the cRBM is %v nats", lead)
	}
}
