package dem_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

// clusters draws cases around (−1, …, −1) and (1, …, 1), labelled 0 and 1.
func clusters(n, dim int, deviation float64, seed uint64) (*mat.Dense, []int) {
	x, labels := array.Normal(rand.New(rand.NewPCG(seed, 0)), deviation, n, dim).Matrix(), make([]int, n)
	for i := range labels {
		labels[i] = i % 2
		floats.AddConst(float64(2*labels[i]-1), x.RawRowView(i))
	}
	return x, labels
}

var plane, _ = clusters(400, 2, 0.4, 1)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

// quadrature returns a 2-D model's log Z, and its likelihood on plane.
func quadrature(ctx context.Context, m *dem.Model) (logZ, logLikelihood float64) {
	const side, spacing = 161, 0.1
	grid := mat.NewDense(side*side, 2, nil)
	for i := range side * side {
		grid.SetRow(i, []float64{spacing * float64(i%side-side/2), spacing * float64(i/side-side/2)})
	}
	f := device.Must(m.FreeEnergy(ctx, grid))
	floats.Scale(-1, f)
	logZ = floats.LogSumExp(f) + 2*math.Log(spacing)
	return logZ, device.Must(m.LogLikelihoodGiven(ctx, plane, learn.Estimate{Value: logZ})).Value
}

func bumps(scale float64) *dem.Custom {
	return &dem.Custom{Params: []dem.Param{{Rows: 2, Columns: 6, Deviation: 1}, {Rows: 1, Columns: 6, Deviation: 0.1}},
		H: func(v *Node, p []*Node) *Node { return ReduceSum(Mul(p[1], Cos(MulScalar(MatMul(v, p[0]), scale))), 1) }}
}

// experts is a PoT with features, written as a user would.
func experts(inputs, units int) *dem.Custom {
	features := func(v *Node, p []*Node) *Node { return Log1p(Square(Add(MatMul(v, p[0]), p[1]))) }
	return &dem.Custom{Features: features, H: func(v *Node, p []*Node) *Node { return ReduceSum(Mul(features(v, p), Exp(p[2])), 1) },
		Params: []dem.Param{{Rows: inputs, Columns: units, Deviation: 0.7}, {Rows: 1, Columns: units, Deviation: 1}, {Rows: 1, Columns: units, Mean: -1}}}
}

// kinds has a small model of every kind.
var kinds = map[string]dem.Config{
	"spot":    dem.Paper(dem.Config{Hidden: []int{6, 4}}),
	"sigmoid": dem.Paper(dem.Config{Family: dem.Sigmoid, Hidden: []int{6, 4}}),
	"crbm":    dem.Paper(dem.Config{Family: dem.CRBM, Hidden: []int{6, 4}}),
	"mcrbm":   dem.Paper(dem.Config{Family: dem.MCRBM, Hidden: []int{6, 4}}),
	"custom":  dem.Paper(dem.Config{Custom: bumps(1)}),
	"mlp":     dem.Paper(dem.Config{Family: dem.MLP, Hidden: []int{6, 4}}),
	"conv":    dem.Paper(dem.Config{Family: dem.Conv, Hidden: []int{6, 4}, Shape: learn.Shape{Height: 1, Width: 2}}),
	"normal":  dem.Paper(dem.Config{Family: dem.Normalized, Hidden: []int{6, 4}}),
	"stacked": dem.Paper(dem.Config{Custom: experts(2, 6), Hidden: []int{4}}),
}

// byHand is eq. 4 in plain Go, from a model's exported parameters.
func byHand(family dem.Family, p dem.Parameters, v []float64) (f float64, posterior []float64) {
	layer := func(l int, x []float64, unit func(float64) float64) (a []float64) {
		for i := range p.Weights[l].RawMatrix().Rows {
			z := floats.Dot(p.Weights[l].RawRowView(i), x)
			if p.Biases[l] != nil {
				z += p.Biases[l][i]
			}
			a = append(a, unit(z))
		}
		return a
	}
	sigmoid := func(z float64) float64 { return 1 / (1 + math.Exp(-z)) }
	f, a := floats.Dot(v, v)/(p.Sigma*p.Sigma)-floats.Dot(p.B, v), v
	switch family {
	case dem.SPoT:
		for l := range p.Weights {
			a = layer(l, a, func(z float64) float64 { return math.Log(1 + z*z) })
		}
		for i, alpha := range p.Alpha {
			posterior = append(posterior, alpha*math.Exp(-a[i]))
		}
		return f + floats.Dot(p.Alpha, a), posterior
	case dem.MLP:
		for l := range p.Weights {
			a = layer(l, a, func(z float64) float64 { return z * sigmoid(z) })
		}
		return f + floats.Dot(p.Readout, a), nil
	case dem.Normalized:
		dim := float64(len(v))
		contrast := math.Log(floats.Dot(v, v)/dim+1e-5) / 2
		pattern := floats.ScaleTo(make([]float64, len(v)), math.Exp(-contrast), v)
		all := layer(0, pattern, func(z float64) float64 { return math.Log(1 + z*z) })
		a = slices.Concat(all, pattern, []float64{contrast})
		for l := 1; l < len(p.Weights); l++ {
			a = layer(l, a, func(z float64) float64 { return z * sigmoid(z) })
			all = append(all, a...)
		}
		return f + dim*contrast + contrast*contrast/8 + floats.Dot(p.Readout, all), nil
	case dem.Sigmoid:
		for l := range p.Weights {
			a = layer(l, a, sigmoid)
		}
	default:
		if a = layer(1, layer(0, v, func(z float64) float64 { return z * z }), sigmoid); family == dem.MCRBM {
			a = append(a, layer(2, v, sigmoid)...)
		}
	}
	for _, on := range a {
		f += math.Log(1 - on) // −log(1 + eᶻ)
	}
	return f, a
}

func TestEveryKindLearnsAndMatchesItsEquations(t *testing.T) {
	for name, cfg := range kinds {
		t.Run(name, func(t *testing.T) {
			devicetest.Both(t, func(t *testing.T, ctx context.Context) {
				if testing.Short() && device.From(ctx).Kind != "go" {
					t.Skip("compiles for seconds")
				}
				cfg.Steps, cfg.Batch, cfg.Leapfrogs, cfg.Snapshots, cfg.Optimizer.Rate = 100, 64, 5, 1, 0.05
				m := device.Must(dem.Fit(ctx, cfg, plane))
				_, before := quadrature(ctx, m.Snapshots()[0])
				logZ, after := quadrature(ctx, m)
				if after < before+0.3 {
					t.Errorf("the exact likelihood went from %v to %v", before, after)
				}
				ais := mcmc.Annealing{Temperatures: 50, Runs: 300, Leapfrogs: 3, Base: device.Must(mcmc.FitGaussian(plane))}
				near(t, "AIS's log Z", device.Must(m.LogZ(ctx, ais)).Value, logZ, 0.1)
				if cfg.Custom != nil || cfg.Family == dem.Conv {
					return
				}
				f := device.Must(m.FreeEnergy(ctx, plane))
				for i := range 20 {
					wantF, wantPosterior := byHand(cfg.Family, m.Parameters(), plane.RawRowView(i))
					near(t, "F", f[i], wantF, 1e-3)
					if wantPosterior != nil {
						near(t, "the posterior's error", floats.Distance(device.Must(m.Posterior(ctx, plane)).RawRowView(i), wantPosterior, 2), 0, 1e-3)
					}
				}
			})
		})
	}
}

func TestOneSmallUpdateRaisesTheExactLikelihood(t *testing.T) {
	ctx := devicetest.Go(t)
	for seed := range uint64(3) {
		// A first stage that barely moves the weights brings the chains to the model's density.
		cfg := dem.Paper(dem.Config{Hidden: []int{6}, Steps: 30, Batch: 1000, Leapfrogs: 10, Seed: seed, Optimizer: learn.Optimizer{Rate: 1e-9}})
		cfg.Start = device.Must(dem.Fit(ctx, cfg, plane))
		cfg.Steps, cfg.Optimizer = 1, dem.PaperOptimizer()
		_, before := quadrature(ctx, cfg.Start)
		if _, after := quadrature(ctx, device.Must(dem.Fit(ctx, cfg, plane))); after <= before {
			t.Errorf("seed %d: the likelihood went from %v to %v", seed, before, after)
		}
	}
}

func TestAISOnAGaussianRBMMatchesEnumeration(t *testing.T) {
	const dim, units = 20, 8
	ctx := devicetest.Go(t)
	x, _ := clusters(1000, dim, 1, 2)
	m := device.Must(dem.Fit(ctx, dem.Paper(dem.Config{Family: dem.Sigmoid, Hidden: []int{units}, Steps: 200, Batch: 64, Leapfrogs: 5}), x))
	p, terms := m.Parameters(), make([]float64, 1<<units)
	for h := range terms {
		field := append([]float64(nil), p.B...)
		for i := range units {
			if h>>i&1 == 1 {
				floats.Add(field, p.Weights[0].RawRowView(i))
				terms[h] += p.Biases[0][i]
			}
		}
		terms[h] += p.Sigma*p.Sigma*floats.Dot(field, field)/4 + dim*math.Log(math.Pi*p.Sigma*p.Sigma)/2
	}
	got := device.Must(m.LogLikelihood(ctx, x, mcmc.Annealing{Temperatures: 300, Leapfrogs: 5}))
	exact := -stat.Mean(device.Must(m.FreeEnergy(ctx, x)), nil) - floats.LogSumExp(terms)
	near(t, "the likelihood", got.Value, exact, 0.1)
	if len(got.Warnings) > 0 || len(got.Cases) != 1000 || got.StdErr <= learn.Mean(got.Cases).StdErr {
		t.Errorf("%v with %d cases and warnings %q", got, len(got.Cases), got.Warnings)
	}
}

func TestScoreMatchingRecoversAKnownPoT(t *testing.T) {
	const dim, n = 6, 20000
	filters := array.Normal(rand.New(rand.NewPCG(1, 0)), 0.25, dim, dim).Matrix()
	for i := range dim {
		filters.Set(i, i, 1)
	}
	student := distuv.StudentsT{Sigma: 1 / math.Sqrt(4), Nu: 4, Src: rand.NewPCG(2, 0)} // α = 2.5
	responses := mat.NewDense(dim, n, nil)
	responses.Apply(func(int, int, float64) float64 { return student.Rand() }, responses)
	var x mat.Dense
	if err := x.Solve(filters, responses); err != nil {
		t.Fatal(err)
	}
	for _, objective := range []dem.Objective{dem.ScoreMatching, dem.DenoisingScoreMatching} {
		cfg := dem.Paper(dem.Config{Hidden: []int{dim}, Objective: objective, Steps: 4000, Optimizer: learn.Optimizer{Rate: 0.02}})
		p := device.Must(dem.Fit(devicetest.XLA(t), cfg, mat.DenseCopyOf(x.T()))).Parameters()
		for i := range dim {
			best, truth := 0.0, filters.RawRowView(i)
			for j := range dim {
				found := p.Weights[0].RawRowView(j)
				best = max(best, math.Abs(floats.Dot(found, truth))/floats.Norm(found, 2)/floats.Norm(truth, 2))
			}
			near(t, "the best cosine with a true filter", best, 1, 0.01)
		}
		near(t, "the mean α", stat.Mean(p.Alpha, nil), 2.5, 0.5)
	}
}

func TestDenoisingTrainsAnyEnergyAndWarmStarts(t *testing.T) {
	ctx := devicetest.Go(t)
	for name, cfg := range kinds {
		cfg.Objective, cfg.Noise, cfg.Steps, cfg.Batch, cfg.Snapshots, cfg.Optimizer.Rate = dem.DenoisingScoreMatching, 0.3, 100, 64, 1, 0.05
		m := device.Must(dem.Fit(ctx, cfg, plane))
		_, before := quadrature(ctx, m.Snapshots()[0])
		if _, after := quadrature(ctx, m); after < before+0.2 {
			t.Errorf("%s: the exact likelihood went from %v to %v", name, before, after)
		}
		next := device.Must(dem.Fit(ctx, dem.Paper(dem.Config{Start: m, Steps: 2, Snapshots: 1}), plane))
		first := next.Snapshots()[len(m.Snapshots())]
		if next.Step() != m.Step()+2 || !floats.Equal(device.Must(first.FreeEnergy(ctx, plane)), device.Must(m.FreeEnergy(ctx, plane))) {
			t.Errorf("%s: %v does not go on from %v", name, next, m)
		}
	}
}
