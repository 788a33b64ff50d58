package sfnn

import (
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/learn"
)

// This file follows the paper's definitions in float64. It reads a model's numbers, in the order of
// format 1, and calls none of the package's code.

// A Twin is a net's custom parts in float64.
type Twin struct {
	Activation func(a float64) float64
	Layers     map[int]func(below []float64, params []*mat.Dense) []float64 // each with two parameters
	Output     func(mean, scale, shared float64) distuv.LogProber
}

func sigmoid(a float64) float64 { return 1 / (1 + math.Exp(-a)) }

var plainActivations = map[learn.Activation]func(float64) float64{0: sigmoid, learn.Sigmoid: sigmoid, learn.Tanh: math.Tanh,
	learn.ReLU: func(a float64) float64 { return max(a, 0) }, learn.Swish: func(a float64) float64 { return a * sigmoid(a) }}

// state is one hidden state of one case.
type state struct {
	prior      float64
	mean, each []float64 // μ(h, x), and each output's log density; both in the data's units
}

func (twin Twin) logits(m *Model, l int, below []float64) []float64 {
	w, b := m.fit.Run.Params[2*l], m.fit.Run.Params[2*l+1]
	if custom := twin.Layers[l]; custom != nil {
		return custom(below, []*mat.Dense{w.Matrix(), b.Matrix()})
	}
	logits := append([]float64{}, b.Values...)
	for i, v := range below {
		floats.AddScaled(logits, v, w.Values[i*len(logits):(i+1)*len(logits)])
	}
	return logits
}

func (twin Twin) noise(m *Model, j int, mean float64) distuv.LogProber {
	a, s := m.arch, m.arch.Coding
	shared := m.fit.Run.Params[2*len(a.Hidden)+2].Values[j]
	sigma := s.YScale[j] * math.Sqrt(s.Floor[j]*s.Floor[j]+math.Exp(shared))
	switch {
	case twin.Output != nil:
		return twin.Output(mean, s.YScale[j], shared)
	case a.Output == StudentT:
		return distuv.StudentsT{Mu: mean, Sigma: sigma, Nu: a.Degrees}
	case a.Output == Bernoulli:
		return distuv.Bernoulli{P: mean}
	}
	return distuv.Normal{Mu: mean, Sigma: sigma}
}

// states lists each hidden state of case i.
func (twin Twin) states(m *Model, p learn.Pairs, i int) (states []state) {
	a, s, units := m.arch, m.arch.Coding, 0
	for _, count := range a.Stochastic {
		units += count
	}
	if twin.Activation == nil {
		twin.Activation = plainActivations[a.Activation]
	}
	for bits := range 1 << units {
		h := floats.SubTo(make([]float64, len(s.XMean)), p.X.RawRowView(i), s.XMean)
		floats.Div(h, s.XScale)
		one := state{prior: 1}
		for l := range a.Hidden {
			h = twin.logits(m, l, h)
			for u, logit := range h {
				if h[u] = twin.Activation(logit); u < a.Stochastic[l] {
					h[u], bits = float64(bits&1), bits>>1
					one.prior *= sigmoid((2*h[u] - 1) * logit)
				}
			}
		}
		for j, mean := range twin.logits(m, len(a.Hidden), h) {
			if a.SigmoidMean || a.Output == Bernoulli {
				mean = sigmoid(mean)
			}
			if mean = mean*s.YScale[j] + s.YMean[j]; s.Skip {
				mean += p.X.At(i, j)
			}
			one.mean, one.each = append(one.mean, mean), append(one.each, twin.noise(m, j, mean).LogProb(p.Y.At(i, j)))
		}
		states = append(states, one)
	}
	return states
}

func (twin Twin) likelihood(m *Model, p learn.Pairs) []float64 {
	cases := make([]float64, p.Len())
	for i := range cases {
		var terms []float64
		for _, s := range twin.states(m, p, i) {
			terms = append(terms, math.Log(s.prior)+floats.Sum(s.each))
		}
		cases[i] = floats.LogSumExp(terms)
	}
	return cases
}

func (twin Twin) gradient(m *Model, p learn.Pairs) []float64 {
	return finiteDifferences(m, 1e-5, func() float64 { return stat.Mean(twin.likelihood(m, p), nil) })
}

var byHand, likelihoodByHand, exactByHand = Twin{}.states, Twin{}.likelihood, Twin{}.gradient

// finiteDifferences returns the gradient of f in the order of ExactGradient.
func finiteDifferences(m *Model, step float64, f func() float64) (gradient []float64) {
	for _, p := range m.fit.Run.Params[:2*len(m.arch.Hidden)+3] {
		for i, v := range p.Values {
			p.Values[i] = v + step
			above := f()
			p.Values[i] = v - step
			gradient = append(gradient, (above-f())/(2*step))
			p.Values[i] = v
		}
	}
	return gradient
}

// ExpectDefinition compares a random net's likelihood, gradient and posterior mean with its twin's.
func ExpectDefinition(t *testing.T, ctx context.Context, cfg Config, twin Twin, p learn.Pairs) *Model {
	t.Helper()
	m, exact := randomModel(t, cfg, p), Inference{Exact: true}
	want := twin.likelihood(m, p)
	expectNear(t, "likelihood", must(m.LogLikelihood(ctx, p, exact)).Cases, want, 1e-4)
	expectNear(t, "gradient", device.Must(m.ExactGradient(ctx, p)), twin.gradient(m, p), 5e-4)
	mean := make([]float64, p.Y.RawMatrix().Cols)
	for _, s := range twin.states(m, p, 0) {
		floats.AddScaled(mean, s.prior*math.Exp(floats.Sum(s.each)-want[0]), s.mean)
	}
	expectNear(t, "posterior mean", device.Must(m.Posterior(ctx, p, exact)).Mean.RawRowView(0), mean, 1e-4)
	return m
}
