package mcmc_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npz"
	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/dem/mcmc/logp"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

// The exact values are from quadrature.
func TestEightSchools(t *testing.T) {
	y, σ := []float64{28, 8, -3, 7, -1, 1, 18, 12}, []float64{15, 10, 16, 11, 9, 11, 10, 18}
	schools := mcmc.Model{
		Params: []mcmc.Param{{Name: "mu"}, {Name: "tau", Bounds: mcmc.Positive}, {Name: "theta", Shape: []int{8}}},
		LogDensity: func(get func(string) *Node) *Node {
			μ, τ, θ := get("mu"), get("tau"), get("theta")
			return logp.Sum(logp.Normal(μ, 0, 5), logp.HalfCauchy(τ, 5), logp.Normal(θ, μ, τ), logp.Normal(y, θ, σ))
		}}
	p := device.Must(schools.Infer(devicetest.XLA(t), mcmc.Precision{Error: 0.01}))
	t.Log(p)
	near(t, "the log evidence", p.Evidence.Value, -31.311, 3*p.Evidence.StdErr)
	near(t, "E μ", p.Summary[0].Mean, 4.397, 0.1)
	near(t, "E τ", p.Summary[1].Mean, 3.598, 0.1)
	near(t, "P(τ < 0.5)", float64(floats.Count(func(τ float64) bool { return τ < 0.5 }, p.Draws["tau"].RawMatrix().Data))/32000, 0.101, 0.01)
	if p.Evidence.StdErr > 0.0101 || p.Summary[9].Name != "theta[7]" || slices.ContainsFunc(p.Summary, func(s mcmc.Statistics) bool { return s.RHat > 1.01 || s.BulkESS < 1000 }) {
		t.Error(p)
	}
}

// priors has every kind of bound, and no data, so its evidence is 1.
var priors = mcmc.Model{
	Params: []mcmc.Param{{Name: "rate", Bounds: mcmc.Positive}, {Name: "share", Bounds: mcmc.Interval(2, 6)},
		{Name: "debt", Bounds: mcmc.Interval(math.Inf(-1), 1)}, {Name: "mix", Shape: []int{2, 3}, Bounds: mcmc.Simplex}},
	Data: map[string]*mat.Dense{"counts": mat.NewDense(1, 3, []float64{2, 3, 5})},
	LogDensity: func(get func(string) *Node) *Node {
		return logp.Sum(logp.Gamma(get("rate"), 3, 2), logp.Uniform(get("share"), 2, 6), logp.Exponential(OneMinus(get("debt")), 0.5), logp.Dirichlet(get("mix"), get("counts")))
	}}

func TestBoundsHaveTheirJacobians(t *testing.T) {
	ctx := devicetest.Go(t)
	z := device.Must(mcmc.EstimateLogZ(ctx, priors.Target(), mcmc.Precision{Error: 0.02}))
	near(t, "the log evidence", z.Value, 0, 0.05)
	p := device.Must(priors.Posterior(ctx, &mcmc.Chains{Samples: z.Samples, Count: 4}))
	for i, want := range []float64{1.5, 4, -1, 0.2, 0.3, 0.5, 0.2, 0.3, 0.5} {
		near(t, "the mean of "+p.Summary[i].Name, p.Summary[i].Mean, want, 0.08*p.Summary[i].StdDev)
	}
	near(t, "the 95% quantile", p.Summary[1].Q95, 5.8, 0.05)
	near(t, "the sum of a simplex", floats.Sum(p.Draws["mix"].RawRowView(7)[3:]), 1, 1e-12)
	if p.Summary[6].Name != "mix[1,0]" || !strings.Contains(p.String(), "mix[1,2]") {
		t.Error(p)
	}
}

func TestDrawsAreSavedByChainAndThenByDraw(t *testing.T) {
	p, path := device.Must(priors.Posterior(devicetest.Go(t), &mcmc.Chains{Samples: normal(1, 1, 20, 7), Count: 4})), filepath.Join(t.TempDir(), "draws.npz")
	if err := p.Save(path); err != nil {
		t.Fatal(err)
	}
	file := device.Must(npz.Open(path))
	defer func() { _ = file.Close() }()
	var mix []float64
	if err := file.Read("mix.npy", &mix); err != nil {
		t.Fatal(err)
	}
	const chain, draw = 3, 2
	if shapes := fmt.Sprint(file.Header("rate.npy").Descr.Shape, file.Header("mix.npy").Descr.Shape); shapes != "[4 5] [4 5 2 3]" ||
		!slices.Equal(mix[(chain*5+draw)*6:][:6], p.Draws["mix"].RawRowView(draw*4+chain)) {
		t.Errorf("the shapes are %s, and mix is %v", shapes, mix)
	}
}

func TestBadModelsAreExplained(t *testing.T) {
	standard := func(get func(string) *Node) *Node { return logp.Normal(get("x"), 0, 1) }
	one := []mcmc.Param{{Name: "x"}}
	for want, m := range map[string]mcmc.Model{
		"needs Params":             {LogDensity: standard},
		"needs a Name":             {Params: []mcmc.Param{{}}, LogDensity: standard},
		`two things named "x"`:     {Params: []mcmc.Param{{Name: "x"}, {Name: "x"}}, LogDensity: standard},
		"make each size positive":  {Params: []mcmc.Param{{Name: "x", Shape: []int{2, 0}}}, LogDensity: standard},
		"lower bound first":        {Params: []mcmc.Param{{Name: "x", Bounds: mcmc.Interval(1, 0)}}, LogDensity: standard},
		"is a simplex":             {Params: []mcmc.Param{{Name: "x", Bounds: mcmc.Simplex}}, LogDensity: standard},
		`its names are ["y"]`:      {Params: []mcmc.Param{{Name: "y"}}, LogDensity: standard},
		`Data["y"]`:                {Params: one, Data: map[string]*mat.Dense{"y": nil}, LogDensity: standard},
		"one value for each row":   {Params: one, LogDensity: func(get func(string) *Node) *Node { return ReduceAllSum(get("x")) }},
		"each size must match":     {Params: one, LogDensity: func(get func(string) *Node) *Node { return logp.Normal([]float64{1, 2}, get("x"), []float64{1, 2, 3}) }},
		"argument 1 of a log dens": {Params: one, LogDensity: func(get func(string) *Node) *Node { return logp.Poisson([]string{"1"}, get("x")) }},
	} {
		_, inferring := m.Infer(devicetest.Go(t), mcmc.Precision{})
		_, sampling := mcmc.Sample(devicetest.Go(t), m.Target(), mcmc.HMC{})
		if !strings.Contains(fmt.Sprint(inferring), want) || !strings.Contains(fmt.Sprint(sampling), want) {
			t.Errorf("got %v and %v, want errors with %q", inferring, sampling, want)
		}
	}
	if _, err := priors.Posterior(devicetest.Go(t), &mcmc.Chains{Samples: normal(1, 1, 20, 3), Count: 4}); !strings.Contains(fmt.Sprint(err), "7 columns") {
		t.Errorf("another model's chains give %v", err)
	}
}
