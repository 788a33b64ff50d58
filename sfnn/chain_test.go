package sfnn

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

// linked has a ~ N(x, 1), b ~ N(a, 0.2²), and a category that is the sign of b nine times in ten. It returns the
// true log-likelihood too. A share of a is missing.
func linked(n int, missing float64, seed uint64) (p learn.Pairs, truth []float64) {
	rng := rand.New(rand.NewPCG(seed, 0))
	p = learn.Pairs{X: mat.NewDense(n, 1, nil), Y: mat.NewDense(n, 4, nil), Columns: &learn.Columns{X: make([]learn.Column, 1),
		Y: []learn.Column{{Name: "a"}, {Name: "b"}, {Name: "sign", Kind: learn.CategoryColumn, Levels: []string{"-", "+"}}}}}
	normal := func(r, variance float64) float64 { return -(r*r/variance + math.Log(2*math.Pi*variance)) / 2 }
	for i := range n {
		x, a, b, chance := rng.NormFloat64(), rng.NormFloat64(), 0.2*rng.NormFloat64(), 0.9
		y, positive := p.Y.RawRowView(i), x+a+b > 0
		if y[0], y[1] = x+a, x+a+b; rng.Float64() > chance {
			positive, chance = !positive, 0.1
		}
		if y[2] = 1; positive {
			y[2], y[3] = 0, 1
		}
		p.X.Set(i, 0, x)
		if truth = append(truth, normal(a, 1)+normal(b, 0.04)+math.Log(chance)); rng.Float64() < missing {
			y[0], truth[i] = math.NaN(), normal(a+b, 1.04)+math.Log(chance)
		}
	}
	return p, truth
}

func TestAChainLearnsOutputsThatDependOnOneAnother(t *testing.T) {
	data, _ := linked(3000, 0.2, 1)
	test, truth := linked(400, 0.3, 2)
	ctx := devicetest.XLA(t)
	m := device.Must(Fit(ctx, Config{Hidden: []int{16, 16}, Stochastic: []int{1, 0}, Steps: 1500}, data))
	if gap := device.Must(m.LogProb(ctx, test)).Minus(learn.Mean(truth)); math.Abs(gap.Value) > 0.1 || len(m.Links()) != 3 {
		t.Errorf("%v is %v from the truth", m, gap)
	}
	// Given b = 2 at x = 0, the missing a has the mean 2/1.04.
	one := learn.Pairs{X: mat.NewDense(1, 1, nil), Y: mat.NewDense(1, 4, []float64{math.NaN(), 2, 0, 1})}
	c := device.Must(m.Predict(ctx, one.X)).Cases[0]
	modes := device.Must(c.Modes(0.05))
	got := []float64{c.Marginal(1).Quantile(0.8413), c.Mean()[3], float64(len(modes)), device.Must(m.Posterior(ctx, one, Inference{})).Mean.At(0, 1)}
	if want := []float64{1.02, 0.5, 1, 2 / 1.04}; !floats.EqualApprox(got, want, 0.12) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEveryMethodOfAChainAgreesWithItsLinks(t *testing.T) {
	ctx := devicetest.Go(t)
	data, _ := linked(40, 0, 1)
	test := data.Head(3)
	trained := device.Must(Fit(ctx, Config{Hidden: []int{4, 3}, Stochastic: []int{1, 0}, Steps: 4, Snapshots: 2}, data))
	m := new(Model)
	if err := m.UnmarshalBinary(device.Must(trained.MarshalBinary())); err != nil || m.String() != trained.String() || device.Must(m.Settings()).Chain != true {
		t.Fatalf("%v came back as %v: %v", trained, m, err)
	}
	want := device.Must(trained.LogProb(ctx, test)).Cases
	all, bracket := device.Must(m.Enumerate(ctx, test)), device.Must(m.Bracket(ctx, test, Inference{Temperatures: 20, Samples: 32}))
	all.LogPrior.Add(all.LogPrior, all.LogLikelihood)
	for i, c := range device.Must(m.Predict(ctx, test.X)).Cases {
		if got := []float64{floats.LogSumExp(all.LogPrior.RawRowView(i)), c.LogProb(test.Y.RawRowView(i))}; !floats.EqualApprox(got, []float64{want[i], want[i]}, 1e-4) {
			t.Errorf("case %d sums to and predicts %v, and scores %v", i, got, want[i])
		}
	}
	if !floats.EqualApprox(bracket.Lower.Cases, want, 0.15) || device.Must(m.BracketSamples(ctx, test.X, Inference{Temperatures: 20})).Gap().Value > 0.5 {
		t.Errorf("it anneals to %v, and scores %v", bracket, want)
	}
	weights := 0
	for _, p := range m.Parameters() {
		weights += len(p.RawMatrix().Data)
	}
	units := device.Must(m.Posterior(ctx, test, Inference{})).Units
	decoded := device.Must(m.Decode(ctx, test.X, units))
	if first := device.Must(m.Links()[0].Decode(ctx, test.X, mat.DenseCopyOf(units.ColView(0)))); !mat.Equal(first, decoded.ColView(0)) ||
		len(device.Must(m.ExactGradient(ctx, test))) != weights || len(m.Snapshots()) != 3 || len(m.Curves()) != 2 {
		t.Errorf("it decodes %v, and has %d weights, %d snapshots and %d curves", decoded, weights, len(m.Snapshots()), len(m.Curves()))
	}
	_, errPaper := device.Must(Fit(ctx, Paper(Config{Hidden: []int{2}, Steps: 1}), data)).PredictNext(ctx, test.X, nil)
	_, errAmid := m.PredictNext(ctx, test.X, mat.NewDense(3, 3, nil))
	_, errSkip := Fit(ctx, Config{Chain: true, SigmoidMean: true}, data)
	for want, err := range map[string]error{"no chain": errPaper, "amid a category": errAmid, "a Chain needs": errSkip} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
}
