package dem

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/learn"
)

// Target returns the model's density for package mcmc, with its closed-form gradient. The layout
// of its Params is the model's own affair: see Parameters for the weights.
func (m *Model) Target() mcmc.Target {
	if m.empty() {
		return mcmc.Target{}
	}
	a, params := m.arch, withTransposes(m.arch, m.params, transposeArray).flatten()
	onMatrices := func(build graphFunc) func(*graph.Node, []*graph.Node) *graph.Node {
		return func(v *graph.Node, matrices []*graph.Node) *graph.Node {
			flat := make([]*graph.Node, len(params))
			for i := range flat {
				flat[i] = graph.Reshape(matrices[i], params[i].Dims...)
			}
			return build(v, unflattenParams(a, flat))
		}
	}
	t := mcmc.Target{Name: m.String(), Dim: a.Dim, Energy: onMatrices(a.freeEnergy), Gradient: onMatrices(a.gradient)}
	for _, p := range params {
		t.Params = append(t.Params, p.Clone().Matrix())
	}
	return t
}

// Sample draws n samples as the paper does: each is a chain of its own, started from N(0, I) and
// run for 500 HMC transitions. For other settings and for diagnostics, pass Target to mcmc.Sample.
func (m *Model) Sample(ctx context.Context, n int, seed uint64) (*mat.Dense, error) {
	if m.empty() {
		return nil, errEmpty
	}
	if n < 1 {
		return nil, fmt.Errorf("cannot draw %d samples: ask for at least one", n)
	}
	rng, blocks := rand.New(rand.NewPCG(seed, 0)), (n+blockRows-1)/blockRows
	var values []float64
	for range blocks {
		chains, err := mcmc.Sample(ctx, m.Target(), mcmc.HMC{Chains: (n + blocks - 1) / blocks, Draws: 1,
			StepSize: math.Exp(m.logStep.Values[0]), Seed: rng.Uint64()})
		if err != nil {
			return nil, err
		}
		values = append(values, chains.Samples.RawMatrix().Data...)
	}
	return mat.NewDense(n, m.arch.Dim, values[:n*m.arch.Dim]), nil
}

// LogZ estimates the logarithm of the partition function by AIS. Unless the settings say
// otherwise, the samples that its base is fitted to continue the model's persistent chains.
func (m *Model) LogZ(ctx context.Context, ais mcmc.Annealing) (*mcmc.LogZ, error) {
	if m.empty() {
		return nil, errEmpty
	}
	if ais.Near == nil {
		ais.Near = m.Chains()
	}
	return mcmc.AIS(ctx, m.Target(), ais)
}

// LogLikelihood returns the mean of log p(v) = −F(v) − log Z over the rows of data, in nats, with
// log Z from AIS. It carries the uncertainty and the warnings of that estimate.
func (m *Model) LogLikelihood(ctx context.Context, data *mat.Dense, ais mcmc.Annealing) (learn.Estimate, error) {
	if m.empty() {
		return learn.Estimate{}, errEmpty
	}
	if err := check.Matrix("data", data, m.arch.Dim); err != nil {
		return learn.Estimate{}, err
	}
	z, err := m.LogZ(ctx, ais)
	if err != nil {
		return learn.Estimate{}, err
	}
	return m.LogLikelihoodGiven(ctx, data, z.Estimate)
}

// LogLikelihoodGiven is LogLikelihood with a log Z that you have already: merged, reverse or exact.
func (m *Model) LogLikelihoodGiven(ctx context.Context, data *mat.Dense, logZ learn.Estimate) (learn.Estimate, error) {
	cases, err := m.FreeEnergy(ctx, data)
	if err != nil {
		return learn.Estimate{}, err
	}
	for i, f := range cases {
		cases[i] = -f - logZ.Value
	}
	e := learn.Mean(cases)
	e.StdErr, e.Warnings = math.Hypot(e.StdErr, logZ.StdErr), slices.Clone(logZ.Warnings)
	return e, nil
}
