package sfnn

import (
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

func TestExactGradientMatchesFiniteDifferences(t *testing.T) {
	eachNet(t, func(t *testing.T, ctx context.Context, m *Model, p learn.Pairs) {
		expectNear(t, "gradient", device.Must(m.ExactGradient(ctx, p)), exactByHand(m, p), 2e-4)
	})
}

// worstError returns the largest gap between a column's mean and its target, in standard errors.
func worstError(draws *mat.Dense, want []float64) (worst float64) {
	for j, target := range want {
		got := learn.Mean(mat.Col(nil, j, draws))
		worst = max(worst, math.Abs(got.Value-target)/(got.StdErr+1e-4))
	}
	return worst
}

func TestEMAndWakeSleepReachTheExactGradient(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		cfg := nets["hybrid"]
		cfg.Estimator, cfg.Recognition = WakeSleep, 3
		p := randomPairs(cfg, 3, 2, 5)
		m := randomModel(t, cfg, p)
		for _, e := range []Estimator{EM, WakeSleep} {
			draws := device.Must(m.Gradients(ctx, p, GradientDraws{Estimator: e, Samples: 600, Draws: 30}))
			if worst := worstError(draws, exactByHand(m, p)); worst > 5 {
				t.Errorf("%v is %.1f standard errors from the exact gradient", e, worst)
			}
		}
	})
}

// MissOfBoundGradient returns how many standard errors an estimator is from the gradient of L₂.
func MissOfBoundGradient(t *testing.T, ctx context.Context, how GradientDraws) float64 {
	cfg := Config{Hidden: []int{3, 2}, Stochastic: []int{2, 1}}
	p := randomPairs(cfg, 5, 1, 2)
	m := randomModel(t, cfg, p)
	floats.Scale(4, m.fit.Run.Params[4].Values)                 // The states must explain y unequally, or any estimator would do.
	want := finiteDifferences(m, 1e-5, func() (bound float64) { // over every pair of states
		states := byHand(m, p, 0)
		for _, a := range states {
			for _, b := range states {
				bound += a.prior * b.prior * math.Log((math.Exp(floats.Sum(a.each))+math.Exp(floats.Sum(b.each)))/2)
			}
		}
		return bound
	})
	how.Samples, how.Draws = 2, 100
	return worstError(device.Must(m.Gradients(ctx, p.Rows(make([]int, 500)...), how)), want)
}

func TestVIMCOIsUnbiasedForItsBoundAndEMIsNot(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		vimco, em := MissOfBoundGradient(t, ctx, GradientDraws{Estimator: VIMCO}), MissOfBoundGradient(t, ctx, GradientDraws{Estimator: EM})
		if vimco > 4.5 || em < 10 {
			t.Errorf("VIMCO is %.1f standard errors from the bound's gradient, and EM %.1f", vimco, em)
		}
	})
}

// With one unit and one sample, both pathwise estimators have expectations that can be written down.
func TestPathwiseEstimatorsMatchTheirExpectations(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		cfg := Config{Hidden: []int{1}, Stochastic: []int{1}}
		p := randomPairs(cfg, 5, 1, 1)
		m := randomModel(t, cfg, p)
		cases := device.Must(m.arch.Coding.Cases(p, nil))
		xs, ys := cases.X, cases.Y
		param := func(i int) float64 { return m.fit.Run.Params[i].Values[0] }
		logit := func() float64 { return xs.Values[0]*param(0) + param(1) }
		score := func(h float64) float64 {
			return -0.5 * (math.Pow(ys.Values[0]-h*param(2)-param(3), 2)/math.Exp(param(4)) + param(4))
		}
		on := sigmoid(logit())
		objectives := map[Estimator]func() float64{
			Gumbel: func() (mean float64) {
				for _, u := range floats.Span(make([]float64, 2000), 0.00025, 0.99975) {
					mean += score(sigmoid((logit()+math.Log(u/(1-u)))/0.5)) / 2000
				}
				return mean
			},
			StraightThrough: func() float64 {
				shift := sigmoid(logit()) - on
				return on*score(1+shift) + (1-on)*score(shift)
			},
		}
		for e, objective := range objectives {
			draws := device.Must(m.Gradients(ctx, p.Rows(make([]int, 500)...), GradientDraws{Estimator: e, Samples: 1, Draws: 100}))
			if worst := worstError(draws, finiteDifferences(m, 1e-5, objective)); worst > 4.5 {
				t.Errorf("%v is %.1f standard errors from its expectation", e, worst)
			}
		}
	})
}

// The net has what fast.go rearranges: hybrid layers, and more outputs than top units.
func TestFastAlgebraMatchesTheTextbook(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		for activation := range plainActivations {
			if activation == 0 || (activation != learn.Sigmoid && device.From(ctx).Kind != "go") {
				continue
			}
			t.Run(activation.String(), func(t *testing.T) {
				cfg := Config{Hidden: []int{4, 5, 5, 4}, Stochastic: []int{0, 2, 2, 0}, Activation: activation}
				if m := ExpectDefinition(t, ctx, cfg, Twin{}, randomPairs(cfg, 5, 3, 12)); !m.arch.usesGram() {
					t.Error("the net does not use the Gram matrix")
				}
			})
		}
	})
}
