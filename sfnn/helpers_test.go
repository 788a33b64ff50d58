package sfnn

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/tabular/regress"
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

// RandomPairs is for the tests outside the package.
var RandomPairs = randomPairs

// randomModel is an untrained net whose parameters are all in general position.
func randomModel(t *testing.T, cfg Config, p learn.Pairs) *Model {
	t.Helper()
	cfg.Steps = 1
	start := device.Must(newTrainer(Paper(cfg), p))
	rng, params := rand.New(rand.NewPCG(cfg.Seed, 1)), start.start
	for i, shape := range params {
		params[i] = array.Normal(rng, 0.7, shape.Dims...)
	}
	floats.Scale(0.3, unflatten(start.arch, params).shared.Values)
	return &Model{arch: start.arch, fit: regress.Fitted{Coding: start.arch.Coding, Run: regress.NewEvaluator(params)}}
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
