package inverse

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
	"github.com/manymodes/manymodes/sfnn/baseline"
)

// sum observes a + b with noise, so its posterior is a Gaussian with a correlation of −0.96.
var sum = Problem{Parameters: []Parameter{{Name: "a", Prior: distuv.UnitNormal}, {Name: "b", Prior: distuv.UnitNormal}},
	Simulator: func(θ []float64, rng *rand.Rand) ([]float64, error) {
		return []float64{θ[0] + θ[1] + 0.2*rng.NormFloat64()}, nil
	}}

func TestSimulationsAreSeededAndFailuresCounted(t *testing.T) {
	p := Problem{Parameters: []Parameter{Uniform("u", 0, 1), {Prior: distuv.LogNormal{Sigma: 1}}}, Simulator: func(θ []float64, rng *rand.Rand) ([]float64, error) {
		switch u := θ[0]; {
		case u < 0.1:
			return nil, errors.New("stiff")
		case u < 0.2:
			panic("overflow")
		case u < 0.3:
			return []float64{math.NaN()}, nil
		}
		return []float64{θ[0] + rng.Float64()}, nil
	}}
	many, few := device.Must(p.Simulate(t.Context(), 2000, 1)), device.Must(p.Simulate(t.Context(), 100, 1))
	if math.Abs(float64(many.Failed)-600) > 80 || many.Len()+many.Failed != 2000 || !mat.Equal(many.Head(few.Len()).X, few.X) || mat.Min(many.Y.ColView(0)) < 0.3 {
		t.Errorf("got %v, and %v", many, few)
	}
	if got := fmt.Sprint(many.Columns.Y[0].Support, ", ", many.Columns.Y[1].Support); got != "0..1, positive" {
		t.Errorf("the supports are %s", got)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	_, errStopped := p.Simulate(stopped, 10, 1)
	with := func(first Parameter, simulator func([]float64, *rand.Rand) ([]float64, error)) error {
		_, err := Problem{Parameters: []Parameter{first}, Simulator: simulator}.Simulate(t.Context(), 50, 1)
		return err
	}
	for want, err := range map[string]error{
		"canceled": errStopped, "needs Parameters": with(Uniform("u", 0, 1), nil), "lower end first": with(Uniform("u", 1, 0), p.Simulator),
		"has no Prior": with(Parameter{}, p.Simulator), "all 50 simulations failed, the first with: stiff": with(Uniform("u", 0, 0.1), p.Simulator),
		"as many each time": with(Uniform("u", 0, 1), func(_ []float64, rng *rand.Rand) ([]float64, error) { return make([]float64, 1+rng.IntN(2)), nil }),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
}

func TestCheckPassesTheTruthAndSeesWhatIsWrong(t *testing.T) {
	ctx := t.Context()
	train, fresh := device.Must(sum.Simulate(ctx, 20000, 1)), device.Must(sum.Simulate(ctx, 500, 2))
	check := func() Calibration {
		return device.Must(Check(ctx, device.Must(baseline.FitGaussian(ctx, baseline.GaussianConfig{Scaling: learn.Scaling{Robust: false}}, train.Pairs)), fresh, 1))
	}
	if c := check(); c.Warnings != nil || math.Abs(c.Coverage(0.9).Value-0.9) > 0.04 {
		t.Errorf("the exact family: %v", c)
	}
	for i := range train.Len() { // Each marginal stays as it was, and the correlation changes its sign.
		train.Y.Set(i, 1, 2*train.X.At(i, 0)/2.04-train.Y.At(i, 1))
	}
	if c := check(); len(c.Warnings) != 1 || !strings.Contains(c.String(), "the joint ranks are not uniform") || c.Coverage(0.9).Value > 0.5 {
		t.Errorf("the wrong correlation: %v", c)
	}
}

func TestC2STReachesKnownAccuracies(t *testing.T) {
	ctx, release := device.SharePrograms(devicetest.XLA(t))
	defer release()
	const n = 2000
	rng, observation := rand.New(rand.NewPCG(1, 0)), []float64{-0.6, 0.15}
	normal := func() *mat.Dense { return array.Normal(rng, 1, n, 2).Matrix() }
	shifted, blurred := normal(), device.Must(TwoMoonsPosterior(observation, n, 1))
	for i := range n {
		shifted.Set(i, 0, shifted.At(i, 0)+2)
	}
	blurred.Add(blurred, array.Normal(rng, 0.03, n, 2).Matrix())
	for _, c := range []struct {
		name             string
		draws, reference *mat.Dense
		want             float64
	}{
		{"alike", normal(), normal(), 0.5}, {"shifted", shifted, normal(), distuv.UnitNormal.CDF(1)},
		// A net can stall on these, whose means and spreads agree. Across the crescent they are N(0, 1) and N(0, 10).
		{"blurred", blurred, device.Must(TwoMoonsPosterior(observation, n, 2)), 0.752},
	} {
		if got := device.Must(C2ST(ctx, c.draws, c.reference, 1)); math.Abs(got.Value-c.want) > 0.05 {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestTheExactTwoMoonsAreCalibrated(t *testing.T) {
	s := device.Must(TwoMoons().Simulate(t.Context(), 400, 1))
	var ranks []float64
	for i := range s.Len() {
		draws, under := device.Must(TwoMoonsPosterior(s.X.RawRowView(i), 50, uint64(i))), 0.0
		for k := range 50 {
			if math.Abs(draws.At(k, 0)+draws.At(k, 1)) < math.Abs(s.Y.At(i, 0)+s.Y.At(i, 1)) {
				under += 1.0 / 50
			}
		}
		ranks = append(ranks, under)
	}
	if mean, variance := stat.MeanVariance(ranks, nil); math.Abs(mean-0.5) > 0.05 || math.Abs(variance-1.0/12) > 0.015 {
		t.Errorf("the ranks have the mean %v and the variance %v", mean, variance)
	}
	if _, err := TwoMoonsPosterior([]float64{5, 5}, 1, 1); err == nil {
		t.Error("an impossible observation has draws")
	}
}

func TestThePosteriorOfTwoMoonsHasTwoModes(t *testing.T) {
	ctx, observation := devicetest.XLA(t), []float64{-0.4, 0.1}
	posterior := device.Must(Fit(ctx, sfnn.Config{Steps: 2500}, device.Must(TwoMoons().Simulate(ctx, 2000, 1))))
	modes := device.Must(device.Must(posterior.Predict(ctx, mat.NewDense(1, 2, observation))).Cases[0].Modes(0.05))
	draws, near := device.Must(Draw(ctx, posterior, observation, 1000, 1)), 0
	for i := range 1000 { // Undoing the simulator should leave a radius of 0.1 ± 0.01.
		a, b := draws.At(i, 0), draws.At(i, 1)
		if math.Abs(math.Hypot(observation[0]+math.Abs(a+b)/math.Sqrt2-0.25, observation[1]-(b-a)/math.Sqrt2)-0.1) < 0.03 {
			near++
		}
	}
	if len(modes) != 2 || modes[0].Weight > 0.6 || near < 800 {
		t.Errorf("the modes are %.2f, and %d draws lie on the crescents", modes, near)
	}
}

func TestTheMembersDifferAndWarmUpWithinTheirSteps(t *testing.T) {
	posterior := device.Must(Fit(devicetest.XLA(t), sfnn.Config{Steps: 20, Seed: 2, Hidden: []int{4}, Chain: false}, device.Must(TwoMoons().Simulate(t.Context(), 10, 1))))
	var got []string
	for _, member := range posterior.Members {
		cfg := device.Must(member.Settings())
		got = append(got, fmt.Sprint(cfg.Seed, cfg.Optimizer.Warmup))
	}
	if !slices.Equal(got, []string{"6 2", "7 2", "8 2"}) {
		t.Errorf("the members' seeds and warm-ups are %q", got)
	}
}
