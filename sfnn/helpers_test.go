package sfnn

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/learn"
)

var must = device.Must[learn.Estimate]

// randomPairs has columns of unlike scales, or for Bernoulli outputs a y of 0 and 1.
func randomPairs(cfg Config, cases, inputs, outputs int) learn.Pairs {
	rng := rand.New(rand.NewPCG(cfg.Seed, 7))
	p := learn.Pairs{X: array.Normal(rng, 3, cases, inputs).Matrix(), Y: mat.NewDense(cases, outputs, nil)}
	p.Y.Apply(func(_, j int, _ float64) float64 {
		switch {
		case cfg.Output == Bernoulli:
			return float64(rng.IntN(2))
		case cfg.SigmoidMean:
			return rng.Float64()
		}
		return 5 + float64(j+1)*rng.NormFloat64()
	}, p.Y)
	return p
}

// randomModel is an untrained net whose parameters are all in general position.
func randomModel(t *testing.T, cfg Config, p learn.Pairs) *Model {
	t.Helper()
	cfg = device.Must(cfg.withDefaults())
	arch, _, err := newArchitecture(cfg, p)
	if err != nil {
		t.Fatal(err)
	}
	rng := rand.New(rand.NewPCG(cfg.Seed, 1))
	params := arch.initial(rng, array.Zeros(1, arch.Scaler.Outputs()), 0)
	for i, shape := range params {
		params[i] = array.Normal(rng, 0.7, shape.Dims...)
	}
	floats.Scale(0.3, params[arch.noiseIndex()].Values)
	return &Model{arch: arch, params: params, programs: &device.Programs{}}
}

func sigmoid(a float64) float64 { return 1 / (1 + math.Exp(-a)) }

// state is one hidden state of one case, worked out with no graph.
type state struct {
	prior      float64
	mean, each []float64 // μ(h, x), and each output's log density; both in the data's units
}

// byHand follows the paper's definitions in plain Go, for each hidden state of case i.
func byHand(m *Model, p learn.Pairs, i int) (states []state) {
	a, s := m.arch, m.arch.Scaler
	layer := func(l int, below []float64) []float64 {
		var out mat.VecDense
		out.MulVec(m.params[2*l].Matrix().T(), mat.NewVecDense(len(below), below))
		floats.Add(out.RawVector().Data, m.params[2*l+1].Values)
		return out.RawVector().Data
	}
	for bits := range 1 << a.allUnits() {
		h := floats.SubTo(make([]float64, s.Inputs()), p.X.RawRowView(i), s.XMean)
		floats.Div(h, s.XScale)
		one := state{prior: 1}
		for l := range a.Hidden {
			h = layer(l, h)
			for u := range h {
				if h[u] = sigmoid(h[u]); u < a.Stochastic[l] {
					on := float64(bits >> (a.units(l) + u) & 1)
					one.prior, h[u] = one.prior*(on*h[u]+(1-on)*(1-h[u])), on
				}
			}
		}
		for j, mean := range layer(len(a.Hidden), h) {
			if a.meanIsSquashed() {
				mean = sigmoid(mean)
			}
			if mean = mean*s.YScale[j] + s.YMean[j]; s.Skip {
				mean += p.X.At(i, j)
			}
			sigma := s.YScale[j] * math.Sqrt(s.Floor[j]*s.Floor[j]+math.Exp(m.params[a.noiseIndex()].Values[j]))
			noise := map[Output]distuv.LogProber{Gaussian: distuv.Normal{Mu: mean, Sigma: sigma},
				StudentT: distuv.StudentsT{Mu: mean, Sigma: sigma, Nu: a.Degrees}, Bernoulli: distuv.Bernoulli{P: mean}}[a.Output]
			one.mean, one.each = append(one.mean, mean), append(one.each, noise.LogProb(p.Y.At(i, j)))
		}
		states = append(states, one)
	}
	return states
}

func likelihoodByHand(m *Model, p learn.Pairs) []float64 {
	cases := make([]float64, p.Len())
	for i := range cases {
		for _, s := range byHand(m, p, i) {
			cases[i] += s.prior * math.Exp(floats.Sum(s.each))
		}
		cases[i] = math.Log(cases[i])
	}
	return cases
}

// finiteDifferences returns the gradient of f in the order of ExactGradient.
func finiteDifferences(m *Model, step float64, f func() float64) (gradient []float64) {
	for _, p := range m.params[:m.arch.noiseIndex()+1] {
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

func exactByHand(m *Model, p learn.Pairs) []float64 {
	return finiteDifferences(m, 1e-5, func() float64 { return stat.Mean(likelihoodByHand(m, p), nil) })
}

func expectNear(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, tolerance) {
		t.Errorf("%s:\n got %.5g\nwant %.5g", what, got, want)
	}
}

// nets covers each kind of layer and output. Five outputs over four top units take the Gram path.
var nets = map[string]Config{
	"hybrid":       {Hidden: []int{3, 4, 4, 4}, Stochastic: []int{0, 2, 2, 0}},
	"sbn":          {Hidden: []int{2, 3}, Stochastic: []int{2, 3}, Output: Bernoulli, Seed: 1},
	"student":      {Hidden: []int{4, 3, 6}, Stochastic: []int{2, 0, 2}, Output: StudentT, Skip: true, Seed: 2},
	"sigmoid mean": {Hidden: []int{4, 3}, Stochastic: []int{3, 0}, SigmoidMean: true, Seed: 3},
	"direct":       {Hidden: []int{3, 6}, Stochastic: []int{1, 2}, Scaling: learn.Scaling{Shared: true}, Seed: 4},
}
