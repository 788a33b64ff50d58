package baseline

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
	"github.com/manymodes/manymodes/sfnn"
)

type fitter func(ctx context.Context, steps int, o learn.Optimizer, p learn.Pairs) (predict.Model, error)

// fitters has a small one of every conditional model.
var fitters = map[string]fitter{
	"Gaussian": func(ctx context.Context, _ int, _ learn.Optimizer, p learn.Pairs) (predict.Model, error) {
		return FitGaussian(ctx, GaussianConfig{}, p)
	},
	"MFA": func(ctx context.Context, _ int, _ learn.Optimizer, p learn.Pairs) (predict.Model, error) {
		return FitMFA(ctx, MFAConfig{Factors: 1}, p)
	},
	"MDN": func(ctx context.Context, steps int, o learn.Optimizer, p learn.Pairs) (predict.Model, error) {
		return FitMDN(ctx, MDNConfig{Hidden: []int{8}, Components: 3, Steps: steps, Batch: 32, Optimizer: o}, p)
	},
	"flow": func(ctx context.Context, steps int, o learn.Optimizer, p learn.Pairs) (predict.Model, error) {
		return FitFlow(ctx, FlowConfig{Hidden: []int{8}, Splines: 1, Bins: 4, Steps: steps, Batch: 32, Optimizer: o}, p)
	},
	"C-GRBM": func(ctx context.Context, steps int, o learn.Optimizer, p learn.Pairs) (predict.Model, error) {
		return FitCGRBM(ctx, CGRBMConfig{Hidden: 2, GibbsSteps: 1, Steps: steps, Batch: 32, Optimizer: o}, p)
	},
	"SFNN": func(ctx context.Context, steps int, o learn.Optimizer, p learn.Pairs) (predict.Model, error) {
		return sfnn.Fit(ctx, sfnn.Config{Hidden: []int{8, 8}, Stochastic: []int{2, 0}, Samples: 4, Steps: steps, Batch: 32, Optimizer: o}, p)
	},
}

// table has 500 cases from row, which is given an x that five cases share, as the MFA needs.
func table(row func(i int, x, noise float64) (float64, float64)) learn.Pairs {
	rng, p, x := rand.New(rand.NewPCG(1, 0)), learn.Pairs{X: mat.NewDense(500, 1, nil), Y: mat.NewDense(500, 1, nil)}, 0.0
	for i := range p.Len() {
		if i%5 == 0 {
			x = rng.NormFloat64()
		}
		x, y := row(i, x, rng.NormFloat64())
		p.X.Set(i, 0, x)
		p.Y.Set(i, 0, y)
	}
	return p
}

func firstOr(i int, first, others float64) float64 {
	if i == 0 {
		return first
	}
	return others
}

// threeTenths alternates between two roundings of 0.3.
func threeTenths(i int) float64 { return math.Nextafter(0.3, 0.3+float64(i%2)) }

func TestEveryModelWarnsOfBadData(t *testing.T) {
	for _, c := range []struct {
		want string
		row  func(i int, x, noise float64) (float64, float64)
	}{
		{"", func(_ int, x, noise float64) (float64, float64) { return x, x + 0.3*noise }},
		{"column 0 of x has a value 1e+06", func(i int, x, noise float64) (float64, float64) { return firstOr(i, 999999, x), x + 0.3*noise }},
		{"column 0 of x has a value", func(i int, x, noise float64) (float64, float64) { return firstOr(i, 99, x), x + 0.3*noise }},
		{"is constant", func(i int, x, _ float64) (float64, float64) { return x, threeTenths(i) }},
		{"learn.BinaryColumn in", func(_ int, x, noise float64) (float64, float64) { return x, max(0, math.Copysign(1, x+noise)) }},
		{"with that Step", func(_ int, x, noise float64) (float64, float64) { return x, math.Round(math.Abs(3 * (x + noise))) }},
		{"among its Atoms", func(_ int, x, noise float64) (float64, float64) { return x, max(0, x+noise-0.35) }},
		{"variance floor", func(_ int, x, _ float64) (float64, float64) { return x, x }},
	} {
		for name, fit := range fitters {
			ctx, p := devicetest.Go(t), table(c.row)
			m := device.Must(fit(ctx, 2, learn.Optimizer{}, p))
			score, prediction := device.Must(m.LogProb(ctx, p)), device.Must(m.Predict(ctx, p.Head(3).X))
			for _, warnings := range [][]string{score.Warnings, prediction.Warnings} {
				if got := strings.Join(warnings, "\n"); !strings.Contains(got, c.want) || (c.want == "" && got != "") {
					t.Errorf("%s warns %q, want %q", name, got, c.want)
				}
			}
			if score.Value > 7 {
				t.Errorf("%s scores %v, above what the floor allows", name, score)
			}
		}
	}
}

func TestRoundingInXIsNotMagnified(t *testing.T) {
	for name, fit := range fitters {
		ctx, p := devicetest.Go(t), table(func(i int, _, noise float64) (float64, float64) { return threeTenths(i), noise })
		m, moved := device.Must(fit(ctx, 2, learn.Optimizer{}, p)), table(func(_ int, _, noise float64) (float64, float64) { return 0.3001, noise })
		if got, want := device.Must(m.LogProb(ctx, moved)), device.Must(m.LogProb(ctx, p)); math.Abs(got.Value-want.Value) > 0.01 {
			t.Errorf("%s scores %v at a nearby x, and %v at its own", name, got, want)
		}
	}
}

func TestInputsFarOutAreErrorsOrWarnings(t *testing.T) {
	for name, fit := range fitters {
		ctx := devicetest.Go(t)
		m := device.Must(fit(ctx, 2, learn.Optimizer{}, table(func(_ int, x, noise float64) (float64, float64) { return x, x + noise })))
		far := mat.NewDense(1, 1, []float64{1e40})
		for _, err := range []error{errorOf(m.Sample(ctx, far, 0)), errorOf(m.Predict(ctx, far)), errorOf(m.LogProb(ctx, learn.Pairs{X: far, Y: far}))} {
			if err == nil || !strings.Contains(err.Error(), "too far") {
				t.Errorf("%s gives the error %v", name, err)
			}
		}
		if got := device.Must(m.Predict(ctx, mat.NewDense(1, 1, []float64{1000}))).Warnings; !strings.Contains(strings.Join(got, ""), "deviations from") {
			t.Errorf("%s extrapolates with the warnings %q", name, got)
		}
	}
}

func TestARateTooHighIsAnErrorOrAWarning(t *testing.T) {
	for _, name := range []string{"SFNN", "MDN", "flow", "C-GRBM"} {
		ctx, p := devicetest.Go(t), lines(200, 1, 1)
		m, err := fitters[name](ctx, 100, learn.Optimizer{Rate: 10}, p)
		said := ""
		if err != nil {
			said = err.Error()
		} else {
			said = strings.Join(m.(interface{ Warnings() []string }).Warnings(), "")
		}
		if !strings.Contains(said, "lower the learning rate") {
			t.Errorf("%s says %q", name, said)
		}
	}
}

func TestSampledStatesStandForTheExactMixture(t *testing.T) {
	ctx, p := devicetest.Go(t), lines(100, 0, 1)
	net := device.Must(sfnn.Fit(ctx, sfnn.Config{Hidden: []int{11}, Stochastic: []int{11}, Steps: 2}, p))
	rbm := device.Must(FitCGRBM(ctx, CGRBMConfig{Hidden: 11, GibbsSteps: 1, Steps: 2}, p))
	for _, m := range []predict.Model{net, rbm} {
		mixture := device.Must(m.Predict(ctx, p.Head(1).X)).Cases[0]
		centre := learn.Pairs{X: p.Head(1).X, Y: mat.NewDense(1, 1, mixture.Mean())}
		want := device.Must(rbm.LogProb(ctx, centre)).Value
		if m == net {
			want = device.Must(net.LogLikelihood(ctx, centre, sfnn.Inference{Exact: true})).Value
		}
		if got := mixture.LogProb(centre.Y.RawRowView(0)); math.Abs(got-want) > 0.15 {
			t.Errorf("%T predicts the log density %v, want %v", m, got, want)
		}
	}
}
