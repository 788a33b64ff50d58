package baseline

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
	"github.com/manymodes/manymodes/sfnn"
)

// Each of these makes an output with the support from x/2 + N(0, 0.5²).
var supported = map[string]func(u float64) (y float64){
	"positive":               func(u float64) float64 { return math.Exp(2 * u) },
	"positive atom 0":        func(u float64) float64 { return max(0, u) },
	"-0.5..1":                func(u float64) float64 { return u },
	"-1..1 grid 0.5":         func(u float64) float64 { return min(max(math.Round(2*u)/2, -1), 1) },
	"circular 0..6":          func(u float64) float64 { return math.Mod(u+6, 6) },
	"circular 0..6 grid 0.5": func(u float64) float64 { return math.Mod(math.Round(2*u)/2+6, 6) },
}

// within has an output for each of the supports, which are independent given x.
func within(n int, seed uint64, supports ...string) learn.Pairs {
	rng := rand.New(rand.NewPCG(seed, 0))
	p := learn.Pairs{X: mat.NewDense(n, 1, nil), Y: mat.NewDense(n, len(supports), nil), Columns: &learn.Columns{X: []learn.Column{{Name: "x"}}}}
	for i := range n {
		p.X.Set(i, 0, 2*rng.Float64()-1)
	}
	for j, text := range supports {
		s := device.Must(learn.ParseSupport(text))
		p.Columns.Y = append(p.Columns.Y, learn.Column{Name: text, Support: s})
		for i := 0; i < n; {
			if y := supported[text](p.X.At(i, 0)/2 + rng.NormFloat64()/2); s.Low <= y && y <= s.High {
				p.Y.Set(i, j, y)
				i++
			}
		}
	}
	return p
}

// The graph's likelihood, the host's distribution and the sampler are written apart, and must agree.
func TestEveryModelKeepsToEverySupport(t *testing.T) {
	ctx := devicetest.Go(t)
	all := map[string]fitter{"Student-t": func(ctx context.Context, steps int, _ learn.Optimizer, p learn.Pairs) (predict.Model, error) {
		return sfnn.Fit(ctx, sfnn.Config{Hidden: []int{4}, Stochastic: []int{1}, Output: sfnn.StudentT, Steps: steps}, p)
	}}
	for _, name := range []string{"SFNN", "MDN", "flow", "Gaussian"} {
		all[name] = fitters[name]
	}
	for text := range supported {
		data, test := within(100, 1, text), within(20, 2, text)
		s := data.Columns.Y[0].Support
		for name, fit := range all {
			m := device.Must(fit(ctx, 3, learn.Optimizer{}, data))
			score, prediction := device.Must(m.LogProb(ctx, test)), device.Must(m.Predict(ctx, test.X))
			for i, want := range score.Cases {
				if got := prediction.Cases[i].LogProb(test.Y.RawRowView(i)); math.Abs(got-want) > 1e-3 || score.Warnings != nil {
					t.Fatalf("%s on %s predicts %v for case %d, scores %v and warns %q", name, text, got, i, want, score.Warnings)
				}
			}
			drawn := learn.Pairs{X: learn.Rows(test.X, make([]int, 500)...)}
			drawn.Y = device.Must(m.Sample(ctx, drawn.X, 1))
			covered := device.Must(predict.Prediction{Cases: slices.Repeat(prediction.Cases[:1], 500)}.Coverage(0, drawn.Y, 0.6))
			if math.Abs(covered.Value-0.6) > 0.09 || mat.Min(drawn.Y) < s.Low || mat.Max(drawn.Y) > s.High {
				t.Errorf("%s on %s draws from %v to %v, with %v in its 60%% interval", name, text, mat.Min(drawn.Y), mat.Max(drawn.Y), covered)
			}
		}
	}
}

func TestTheGaussianRecoversItsLatentLine(t *testing.T) {
	for text, warp := range supported {
		m := device.Must(FitGaussian(t.Context(), GaussianConfig{Scaling: learn.Scaling{Robust: text == "positive"}}, within(6000, 1, text)))
		var want []float64
		s, rng := m.Columns().Y[0].Support, rand.New(rand.NewPCG(2, 0))
		for len(want) < 4000 {
			if y := warp(0.4 + rng.NormFloat64()/2); s.Low <= y && y <= s.High {
				want = append(want, y)
			}
		}
		one := device.Must(m.Predict(t.Context(), mat.NewDense(1, 1, []float64{0.8}))).Cases
		pit := learn.Mean(device.Must(predict.Prediction{Cases: slices.Repeat(one, len(want))}.PIT(0, mat.NewDense(len(want), 1, want), 1)))
		if deviation := pit.StdErr * math.Sqrt(float64(len(want))); math.Abs(pit.Value-0.5) > 0.025 || math.Abs(deviation-math.Sqrt(1.0/12)) > 0.01 {
			t.Errorf("on %s, the PIT of the truth has the mean %v and the standard deviation %v", text, pit, deviation)
		}
	}
}

func TestSeveralOutputsKeepToTheirSupports(t *testing.T) {
	ctx := devicetest.Go(t)
	data, test := within(100, 1, "circular 0..6", "positive atom 0"), within(3, 2, "circular 0..6", "positive atom 0")
	for _, name := range []string{"SFNN", "MDN", "flow", "Gaussian"} {
		m := device.Must(fitters[name](ctx, 3, learn.Optimizer{}, data)).(conditional)
		loaded := emptyLike(m)
		if err := loaded.UnmarshalBinary(device.Must(m.(interface{ MarshalBinary() ([]byte, error) }).MarshalBinary())); err != nil {
			t.Fatal(err)
		}
		c := device.Must(loaded.Predict(ctx, test.X)).Cases[0]
		drawn, modes := device.Must(loaded.Sample(ctx, learn.Rows(test.X, make([]int, 2000)...), 1)), device.Must(c.Modes(0.05))
		zeros := slices.DeleteFunc(mat.Col(nil, 1, drawn), func(y float64) bool { return y != 0 })
		if got, want := c.LogProb(test.Y.RawRowView(0)), device.Must(m.LogProb(ctx, test)).Cases[0]; math.Abs(got-want) > 1e-3 || mat.Min(drawn) < 0 ||
			math.Abs(float64(len(zeros))/2000-c.Marginal(1).CDF(0)) > 0.05 || slices.Min(modes[0].Value) < 0 || !math.IsInf(c.LogProb([]float64{1, -1}), -1) {
			t.Errorf("%s predicts %v and scores %v; it draws %d zeros for the probability %v, and has the modes %v", name, got, want, len(zeros), c.Marginal(1).CDF(0), modes)
		}
		test.Y.Set(2, 1, -1)
		if _, err := m.LogProb(ctx, test); err == nil || !strings.Contains(err.Error(), "-1 at row 2, which lies outside its support") {
			t.Errorf("%s gives the error %v", name, err)
		}
		test.Y.Set(2, 1, 0)
	}
}

func TestFilesOfFormat4Open(t *testing.T) {
	test := within(50, 2, "circular 0..6 grid 0.5", "positive")
	for want, m := range map[float64]learn.LogProber{-3.096945: device.Must(sfnn.Load("testdata/format4.sfnn")), -2.792632: device.Must(Load[Gaussian]("testdata/format4.gaussian"))} {
		if got := device.Must(m.LogProb(devicetest.Go(t), test)); math.Abs(got.Value-want) > 1e-4 {
			t.Errorf("the stored %T scores %v; it scored %v when it was saved", m, got.Value, want)
		}
	}
}
