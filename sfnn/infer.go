package sfnn

import (
	"context"
	"errors"
	"fmt"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/learn"
)

const (
	maxExactUnits = 20
	maxSamples    = 1 << 23 // Counts are exact in float32 up to here.
	fewEffective  = 2
)

// Inference says how to sum over the hidden states. The zero value is the paper's: eq. 3 with
// 1,000 samples.
type Inference struct {
	Samples int
	Seed    uint64

	// Exact visits every state once, in place of sampling. It takes up to 20 stochastic units.
	Exact bool
	// FromPrior samples from p(h|x) even if the model has a recognition network.
	FromPrior bool
	// Known, if given, has the shape of Y, with 1 for each value that is seen and 0 for each that
	// is missing. Missing values are integrated out, and samples then come from p(h|x).
	Known *mat.Dense
}

// A Posterior describes p(h|x, y). Each field has a row or an entry for each case.
type Posterior struct {
	// Units is the probability that each stochastic unit is on, the lowest layer's first. These are
	// the paper's features. It is nil for a net that has none.
	Units *mat.Dense
	// Mean is the posterior mean of the output's mean: y without its noise, and with its gaps filled.
	Mean *mat.Dense
	// EffectiveSamples is (Σw)²/Σw²: how many of the states carry the weight.
	EffectiveSamples []float64
}

// LogLikelihood returns the mean of log p(y|x) over the cases, in nats and the data's own units.
//
// The standard error is over the cases, and so includes the sampling's noise. Eq. 3 is unbiased for
// p, so its logarithm errs low; a warning says when few samples carry the weight.
func (m *Model) LogLikelihood(ctx context.Context, data learn.Pairs, how Inference) (learn.Estimate, error) {
	sums, err := m.infer(ctx, data, how, false)
	if err != nil {
		return learn.Estimate{}, err
	}
	warnings := m.history.Warnings
	counts := slices.Sorted(slices.Values(sums[effective].Values))
	if !how.Exact && m.arch.allUnits() > 0 && counts[len(counts)/2] < fewEffective {
		warnings = append(slices.Clone(warnings), "fewer than two samples carry the weight in most cases, so this is a lower bound that more samples may raise")
	}
	return m.arch.Scaler.LogLikelihood(sums[logTotal].Values, how.Known, warnings...)
}

// Posterior infers the hidden units from x and y, by the weights of eq. 7.
func (m *Model) Posterior(ctx context.Context, data learn.Pairs, how Inference) (Posterior, error) {
	sums, err := m.infer(ctx, data, how, true)
	if err != nil {
		return Posterior{}, err
	}
	if !array.Finite(sums...) {
		return Posterior{}, errors.New("a case lies too far from the training data for its posterior to be computed: check its units")
	}
	p := Posterior{Mean: m.arch.Scaler.Restore(sums[meanY], data.X), EffectiveSamples: sums[effective].Values}
	if m.arch.allUnits() > 0 {
		p.Units = sums[meanState].Matrix()
	}
	return p, nil
}

func (m *Model) infer(ctx context.Context, data learn.Pairs, how Inference, posterior bool) (sums []array.Array, err error) {
	defer device.Catch(&err)
	cases, err := m.standardCases(data, how.Known)
	if err != nil {
		return nil, err
	}
	a, masked := m.arch, how.Known != nil
	plan := weighing{chunk: chunkSamples, exact: how.Exact, posterior: posterior, recognise: a.Recognition > 0 && !how.FromPrior && !how.Exact && !masked}
	if a.allUnits() == 0 {
		plan.chunk, plan.exact = 1, true
	}
	count, err := a.statesToVisit(plan.exact, how.Samples)
	if err != nil {
		return nil, err
	}
	program := m.programs.Get(ctx, fmt.Sprint("weigh", plan, masked), func(in []*Node) []*Node {
		n, in := m.bind(in)
		seed, count, x, y, block := in[0], in[1], in[2], in[3], in[len(in)-1]
		var known *Node
		if masked {
			known = in[4]
		}
		return n.weigh(plan, x, y, known, count, ops.NewRand(seed, block))
	})
	width := a.widest(EM, 0)
	if masked {
		width = max(width, a.Scaler.Outputs()/4)
	}
	fixed := []array.Array{ops.Seed(how.Seed), array.Full(float64(count))}
	return m.mapRows(ctx, program, max(1, blockValues/(plan.chunk*width)), fixed, cases...), nil
}

// standardCases returns x and y in standard units, and the mask if there is one.
func (m *Model) standardCases(data learn.Pairs, known *mat.Dense) (cases []array.Array, err error) {
	if err := m.ready(); err != nil {
		return nil, err
	}
	if known != nil {
		if data, err = m.arch.Scaler.Hide(data, known); err != nil {
			return nil, err
		}
		cases = []array.Array{array.FromMatrix(known)}
	}
	x, y, err := m.arch.Scaler.Pairs(data)
	if err != nil {
		return nil, err
	}
	return append([]array.Array{x, y}, cases...), m.arch.checkRange(y, false)
}

func (a *architecture) statesToVisit(exact bool, samples int) (int, error) {
	switch err := check.Setting("Samples", &samples, 1000); {
	case err != nil:
		return 0, err
	case exact && a.allUnits() > maxExactUnits:
		return 0, fmt.Errorf("the net has %d stochastic units, and enumeration takes up to %d: sample, or use fewer", a.allUnits(), maxExactUnits)
	case exact:
		return 1 << a.allUnits(), nil
	case samples > maxSamples:
		return 0, fmt.Errorf("%d samples are too many for one call: use up to %d", samples, maxSamples)
	}
	return samples, nil
}
