package baseline

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

func TestSplinesInvertAndKnowTheirSlope(t *testing.T) {
	const cases, bins = 200, 5
	rng := rand.New(rand.NewPCG(1, 0))
	u := array.Normal(rng, 4, cases, 1).AsDouble()
	out := device.Must(device.Eval(devicetest.Go(t), func(in []*Node) []*Node {
		s := newSpline(in[0], bins)
		z, logSlope := s.forward(in[1])
		same, _ := newSpline(ZerosLike(in[0]), bins).forward(in[1])
		return []*Node{s.inverse(z), same, Sub(logSlope, Log(Gradient(ReduceAllSum(z), in[1])[0]))}
	}, array.Normal(rng, 1.5, cases, splineReadout(bins)).AsDouble(), u))
	for i, want := range [][]float64{u.Values, u.Values, make([]float64, cases)} {
		if !floats.EqualApprox(out[i].Values, want, 1e-7) {
			t.Errorf("check %d is off by %v", i, floats.Distance(out[i].Values, want, math.Inf(1)))
		}
	}
}

func TestFlowFindsBothModesAndIsSaved(t *testing.T) {
	ctx, path := devicetest.XLA(t), filepath.Join(t.TempDir(), "flow")
	if err := device.Must(FitFlow(ctx, FlowConfig{Hidden: []int{8}, Splines: 1, Bins: 12, Steps: 1000}, lines(1000, 1, 1))).Save(path); err != nil {
		t.Fatal(err)
	}
	ctx, m := devicetest.Go(t), device.Must(Load[Flow](path))
	expectDensity(ctx, t, m, lines(1000, 1, 2), oneLineScore-math.Ln2, 0.1)
	modes := device.Must(m.Predict(ctx, mat.NewDense(1, 1, []float64{0.5}))).Cases[0].Marginal(0).Modes(0.3)
	if len(modes) != 2 || math.Abs(math.Abs(modes[0].Value-50)-100) > 25 || math.Abs(modes[0].Value+modes[1].Value-100) > 40 || modes[0].Weight > 0.56 {
		t.Errorf("the modes are %v, want -50 and 150 with equal weights", modes)
	}
}

// The graph's splines and those of package predict are written apart, and must agree.
func TestFlowScoresPredictionsAndSamplesAgree(t *testing.T) {
	ctx := devicetest.Go(t)
	for _, kind := range []learn.ColumnKind{learn.RealColumn, learn.CountColumn} {
		p := table(func(_ int, x, noise float64) (float64, float64) { return x, math.Round(math.Exp(1 + x/2 + noise/2)) })
		p.Columns = &learn.Columns{X: make([]learn.Column, 1), Y: []learn.Column{{Kind: kind}}}
		m, test := device.Must(FitFlow(ctx, FlowConfig{Hidden: []int{4}, Bins: 4, Steps: 40, Batch: 32, Optimizer: learn.Optimizer{Rate: 0.05}}, p)), p.Head(50)
		mixtures := device.Must(m.Predict(ctx, test.X)).Cases
		for i, want := range device.Must(m.LogProb(ctx, test)).Cases {
			if got := mixtures[i].LogProb(test.Y.RawRowView(i)); math.Abs(got-want) > 1e-3 {
				t.Errorf("the %q flow predicts %v for case %d, and scores %v", kind, got, i, want)
			}
		}
		samples := device.Must(m.Sample(ctx, learn.Rows(test.X, make([]int, 4000)...), 1))
		if got, want := learn.Mean(samples.RawMatrix().Data), mixtures[0].Mean()[0]; math.Abs(got.Value-want) > 4*got.StdErr {
			t.Errorf("the %q flow's samples have the mean %v, want %v", kind, got, want)
		}
	}
}

// chained has y₀ ~ N(x, 1) and y₁ ~ N(y₀, 0.2²). A share of y₀ is missing.
func chained(n int, missing float64, seed uint64) (p learn.Pairs, truth []float64) {
	rng := rand.New(rand.NewPCG(seed, 0))
	p = learn.Pairs{X: array.Normal(rng, 1, n, 1).Matrix(), Y: mat.NewDense(n, 2, nil), Columns: &learn.Columns{X: make([]learn.Column, 1), Y: make([]learn.Column, 2)}}
	normal := func(r, variance float64) float64 { return -(r*r/variance + math.Log(2*math.Pi*variance)) / 2 }
	for i := range n {
		a, b := rng.NormFloat64(), 0.2*rng.NormFloat64()
		p.Y.SetRow(i, []float64{p.X.At(i, 0) + a, p.X.At(i, 0) + a + b})
		if truth = append(truth, normal(a, 1)+normal(b, 0.04)); rng.Float64() < missing {
			p.Y.Set(i, 0, math.NaN())
			truth[i] = normal(a+b, 1.04)
		}
	}
	return p, truth
}

func TestFlowLearnsDependentOutputsWithMissingValues(t *testing.T) {
	data, _ := chained(3000, 0.3, 1)
	test, truth := chained(1000, 0.3, 2)
	cfg := FlowConfig{Hidden: []int{16}, Splines: 1, Bins: 4, Steps: 1500}
	cfg.settings().Plain()
	m := device.Must(FitFlow(devicetest.XLA(t), cfg, data))
	ctx := devicetest.Go(t)
	if gap := device.Must(m.LogProb(ctx, test)).Minus(learn.Mean(truth)); math.Abs(gap.Value) > 0.08 {
		t.Errorf("it is %v from the truth", gap)
	}
	p := device.Must(m.Predict(ctx, mat.NewDense(1, 1, []float64{1})))
	c := p.Cases[0]
	got := append(c.Mean(), c.Marginal(1).Quantile(0.8413), c.LogProb([]float64{1, 1}))
	if want := []float64{1, 1, 2.02, -math.Log(2 * math.Pi * 0.2)}; floats.Distance(got, want, math.Inf(1)) > 0.25 || p.Warnings != nil {
		t.Errorf("got %v, want %v; %v", got, want, p)
	}
}

func TestFlowRefusesWhatItCannotModel(t *testing.T) {
	ctx, small := devicetest.Go(t), FlowConfig{Hidden: []int{2}, Splines: 1, Steps: 1}
	mixed, _ := shops(30, 0, 1)
	whole, _ := chained(30, 0, 1)
	gaps, _ := chained(30, 0.5, 1)
	for want, err := range map[string]error{
		"has a binary column":   errorOf(FitFlow(ctx, small, mixed)),
		"of 1 Bins":             errorOf(FitFlow(ctx, FlowConfig{Bins: 1}, whole)),
		"never saw one missing": errorOf(device.Must(FitFlow(ctx, small, whole)).LogProb(ctx, gaps)),
		"the model is empty":    errorOf(new(Flow).Predict(ctx, whole.X)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
