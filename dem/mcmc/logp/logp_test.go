package logp_test

import (
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/dem/mcmc/logp"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A pair is one density of x in (0, 1) and a, b and c in (1, 5), in a graph and from gonum.
type pair struct {
	ours   func(x, a, b, c *Node) *Node
	theirs func(x, a, b, c float64) float64
}

func row(values ...*Node) *Node { return Concatenate(values, 1) }

var pairs = map[string]pair{
	"Normal": {func(x, a, b, _ *Node) *Node { return logp.Normal(x, a, b) },
		func(x, a, b, _ float64) float64 { return distuv.Normal{Mu: a, Sigma: b}.LogProb(x) }},
	"HalfNormal": {func(x, a, _, _ *Node) *Node { return logp.HalfNormal(x, a) },
		func(x, a, _, _ float64) float64 { return math.Ln2 + distuv.Normal{Sigma: a}.LogProb(x) }},
	"LogNormal": {func(x, a, b, _ *Node) *Node { return logp.LogNormal(x, a, b) },
		func(x, a, b, _ float64) float64 { return distuv.LogNormal{Mu: a, Sigma: b}.LogProb(x) }},
	"Cauchy": {func(x, a, b, _ *Node) *Node { return logp.Cauchy(x, a, b) },
		func(x, a, b, _ float64) float64 { return distuv.StudentsT{Mu: a, Sigma: b, Nu: 1}.LogProb(x) }},
	"HalfCauchy": {func(x, a, _, _ *Node) *Node { return logp.HalfCauchy(x, a) },
		func(x, a, _, _ float64) float64 { return math.Ln2 + distuv.StudentsT{Sigma: a, Nu: 1}.LogProb(x) }},
	"StudentT": {func(x, a, b, c *Node) *Node { return logp.StudentT(x, c, a, b) },
		func(x, a, b, c float64) float64 { return distuv.StudentsT{Mu: a, Sigma: b, Nu: c}.LogProb(x) }},
	"Laplace": {func(x, a, b, _ *Node) *Node { return logp.Laplace(x, a, b) },
		func(x, a, b, _ float64) float64 { return distuv.Laplace{Mu: a, Scale: b}.LogProb(x) }},
	"Uniform": {func(x, a, b, _ *Node) *Node { return logp.Uniform(x, Neg(a), b) },
		func(x, a, b, _ float64) float64 { return distuv.Uniform{Min: -a, Max: b}.LogProb(x) }},
	"Exponential": {func(x, a, _, _ *Node) *Node { return logp.Exponential(x, a) },
		func(x, a, _, _ float64) float64 { return distuv.Exponential{Rate: a}.LogProb(x) }},
	"Gamma": {func(x, a, b, _ *Node) *Node { return logp.Gamma(x, a, b) },
		func(x, a, b, _ float64) float64 { return distuv.Gamma{Alpha: a, Beta: b}.LogProb(x) }},
	"InverseGamma": {func(x, a, b, _ *Node) *Node { return logp.InverseGamma(x, a, b) },
		func(x, a, b, _ float64) float64 { return distuv.InverseGamma{Alpha: a, Beta: b}.LogProb(x) }},
	"Beta": {func(x, a, b, _ *Node) *Node { return logp.Beta(x, a, b) },
		func(x, a, b, _ float64) float64 { return distuv.Beta{Alpha: a, Beta: b}.LogProb(x) }},
	"Dirichlet": {func(x, a, b, c *Node) *Node {
		return logp.Dirichlet(row(MulScalar(x, 0.25), MulScalar(x, 0.75), OneMinus(x)), row(a, b, c))
	},
		func(x, a, b, c float64) float64 {
			return distmv.NewDirichlet([]float64{a, b, c}, nil).LogProb([]float64{0.25 * x, 0.75 * x, 1 - x})
		}},
	"MultivariateNormal": {func(x, a, b, c *Node) *Node {
		return logp.MultivariateNormal(mat.NewDense(2, 2, []float64{1, 2, -1, 0}), row(c, x), Reshape(row(a, x, x, b), -1, 2, 2))
	}, func(x, a, b, c float64) float64 {
		normal, _ := distmv.NewNormal([]float64{c, x}, mat.NewSymDense(2, []float64{a, x, x, b}), nil)
		return normal.LogProb([]float64{1, 2}) + normal.LogProb([]float64{-1, 0})
	}},
	"BernoulliLogit": {func(_, a, _, _ *Node) *Node { return logp.BernoulliLogit([]float64{0, 1, 1}, a) },
		func(_, a, _, _ float64) float64 {
			coin := distuv.Bernoulli{P: 1 / (1 + math.Exp(-a))}
			return coin.LogProb(0) + 2*coin.LogProb(1)
		}},
	"BinomialLogit": {func(_, a, _, _ *Node) *Node { return logp.BinomialLogit(3, 10, a) },
		func(_, a, _, _ float64) float64 { return distuv.Binomial{N: 10, P: 1 / (1 + math.Exp(-a))}.LogProb(3) }},
	"Binomial": {func(x, _, _, _ *Node) *Node { return logp.Binomial([]int{0, 40}, 90, x) },
		func(x, _, _, _ float64) float64 {
			return distuv.Binomial{N: 90, P: x}.LogProb(0) + distuv.Binomial{N: 90, P: x}.LogProb(40)
		}},
	"Poisson": {func(_, a, _, _ *Node) *Node { return logp.Poisson([]float64{0, 7}, a) },
		func(_, a, _, _ float64) float64 {
			return distuv.Poisson{Lambda: a}.LogProb(0) + distuv.Poisson{Lambda: a}.LogProb(7)
		}},
	"NegativeBinomial": {func(_, a, b, _ *Node) *Node { return logp.NegativeBinomial(4, a, b) },
		func(_, a, b, _ float64) float64 { // It is a Poisson whose mean has a gamma density, so Bayes's rule holds at any mean.
			return distuv.Poisson{Lambda: 1}.LogProb(4) + distuv.Gamma{Alpha: b, Beta: b / a}.LogProb(1) - distuv.Gamma{Alpha: b + 4, Beta: b/a + 1}.LogProb(1)
		}},
	"Categorical": {func(x, _, _, _ *Node) *Node { return logp.Categorical([]int{1, 0, 1}, row(x, OneMinus(x))) },
		func(x, _, _, _ float64) float64 {
			die := distuv.NewCategorical([]float64{x, 1 - x}, nil)
			return die.LogProb(0) + 2*die.LogProb(1)
		}},
}

func evaluate(t *testing.T, p pair, at array.Array) []array.Array {
	return device.Must(device.Eval(devicetest.Go(t), func(in []*Node) []*Node {
		column := func(j int) *Node { return ops.Columns(in[0], j, j+1) }
		value := p.ours(column(0), column(1), column(2), column(3))
		return []*Node{value, Gradient(ReduceAllSum(value), in[0])[0]}
	}, at))
}

func TestValuesAndGradientsAreGonums(t *testing.T) {
	rng, at := rand.New(rand.NewPCG(1, 0)), array.Zeros(20, 4)
	for i := range at.Values {
		if at.Values[i] = 1 + 4*rng.Float64(); i%4 == 0 {
			at.Values[i] = 0.05 + 0.9*rng.Float64()
		}
	}
	for name, p := range pairs {
		out, theirs := evaluate(t, p, at), func(v []float64) float64 { return p.theirs(v[0], v[1], v[2], v[3]) }
		for i, got := range out[0].Values {
			v := at.Matrix().RawRowView(i)
			want := append(fd.Gradient(nil, theirs, v, &fd.Settings{Formula: fd.Central}), theirs(v))
			if got := append(mat.Row(nil, i, out[1].Matrix()), got); !floats.EqualApprox(got, want, 1e-4) {
				t.Errorf("%s at %v has the gradient and value %v, want %v", name, v, got, want)
			}
		}
	}
}

func TestOutsideItsSupportADensityIsZero(t *testing.T) {
	for _, name := range []string{"HalfNormal", "LogNormal", "HalfCauchy", "Uniform", "Exponential", "Gamma", "InverseGamma", "Beta", "Dirichlet"} {
		if got := evaluate(t, pairs[name], array.Array{Dims: []int{1, 4}, Values: []float64{-3, 2, 2, 2}})[0].Values[0]; !math.IsInf(got, -1) {
			t.Errorf("%s gives %v", name, got)
		}
	}
}

func TestNoSuccessesAreCertainAtAProbabilityOfZero(t *testing.T) {
	never := pair{ours: func(x, _, _, _ *Node) *Node { return logp.Sum(logp.Binomial(0, 5, x), logp.Poisson(0, x)) }}
	if got := evaluate(t, never, array.Zeros(1, 4))[0].Values[0]; math.Abs(got) > 1e-6 {
		t.Errorf("the log probability is %v", got)
	}
}
