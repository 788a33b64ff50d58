package sfnn

import (
	"context"
	"errors"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

// predictSamples is how many hidden states stand for a net that has too many to list.
const predictSamples = 1000

// Predict returns p(y|x) for each row of x, as the mixture of eq. 1: over every state of up to ten
// stochastic units, and otherwise over 1,000 states drawn from p(h|x). For a custom output it is a
// mixture of Gaussians fitted to 1,024 draws, with a warning. For a chain it is that of [predict.Chained].
func (m *Model) Predict(ctx context.Context, x *mat.Dense) (predict.Prediction, error) {
	if err := m.ready(); err != nil {
		return predict.Prediction{}, err
	}
	if m.isChain() {
		return predict.Chained(ctx, m, x, m.fit.Coding.Outputs())
	} else if m.arch.CustomOutput {
		return m.predictCustom(ctx, x)
	}
	return m.fit.Predict(ctx, x, m.predictor())
}

func (m *Model) predictor() regress.Predictor {
	a := m.arch
	p := regress.Predictor{Components: predictSamples, Outputs: regress.Families(a.Coding, a.degrees()),
		Mixture: func(in regress.Feed) (*Node, regress.Head) { return a.bind(in.Params).mixture(in.X, in.Rand) }}
	if a.allUnits() <= cheapUnits {
		p.Components = 1 << a.allUnits()
	}
	if a.Output == Bernoulli {
		p.Outputs = slices.Repeat([]predict.Output{{Kind: learn.BinaryColumn}}, a.Coding.Outputs())
	}
	p.Block = blockValues / (p.Components * max(a.widest(), a.Coding.Outputs()))
	return p
}

func (m *Model) predictCustom(ctx context.Context, x *mat.Dense) (predict.Prediction, error) {
	if !m.arch.distribution().Standardized() {
		return predict.Prediction{}, errors.New("a custom output that is not standardised may be discrete or bounded, so Gaussians cannot stand for it: use Sample and LogProb")
	}
	cases, err := m.arch.Coding.X(x)
	if err != nil {
		return predict.Prediction{}, err
	}
	return regress.PredictFromDraws(ctx, m, x, "a custom output", m.fit.PredictionWarnings(cases))
}

// mixture returns log p(h|x) and p(y|h, x), for the states that Predict uses.
func (n network) mixture(x *Node, rng *ops.Rand) (logWeights *Node, head regress.Head) {
	if units := n.allUnits(); units > 0 && units <= cheapUnits {
		p := n.everyState(x)
		return p.logPrior(), n.outputHead(p.top)
	}
	head = n.outputHead(n.forward(x, fromPrior(rng, predictSamples)).top)
	return regress.EqualWeights(head), head
}

// outputHead returns a built-in output's location and variance. A Bernoulli's location is its probability.
func (n network) outputHead(top *Node) regress.Head {
	if d, ok := n.distribution().(columns); ok {
		return d.head(n.given(top))
	}
	return regress.Head{Coding: n.Coding, Degrees: n.degrees(), Location: n.mean(top), Variance: ops.Row(regress.NoiseVariance(n.Coding.Floor, n.shared), top)}
}
