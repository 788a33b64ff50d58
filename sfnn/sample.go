package sfnn

import (
	"context"
	"errors"
	"fmt"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn/predict"
)

// sampleBlock is the most rows in one forward pass.
const sampleBlock = 1024

// Sample draws one exact sample of p(y|x) for each row of x. For several, repeat the row.
func (m *Model) Sample(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	if m.isChain() {
		return m.chain.Sample(ctx, x, seed)
	} else if m.ready() == nil && m.arch.Coding.Framed() {
		return regress.Draw(x, seed, func(x *mat.Dense, seed uint64) (predict.Prediction, error) {
			return m.fit.Predict(ctx, x, m.oneState(seed))
		})
	}
	return m.generate(ctx, x, regress.Query{Name: "sample", Seed: seed}, func(n network, in regress.Feed) *Node {
		return n.draw(n.forward(in.X, fromPrior(in.Rand, 1)).top, in.Rand)
	})
}

// oneState predicts p(y|h, x) for one h from the prior.
func (m *Model) oneState(seed uint64) regress.Predictor {
	p := m.predictor()
	p.Components, p.Block, p.Seed = 1, sampleBlock, seed
	p.Mixture = func(in regress.Feed) (*Node, regress.Head) {
		n := m.arch.bind(in.Params)
		head := n.outputHead(n.forward(in.X, fromPrior(in.Rand, 1)).top)
		return regress.EqualWeights(head), head
	}
	return p
}

// SampleMeans is Sample without the output's noise: it draws h, and returns μ(h, x). Samples of
// pictures are shown this way.
func (m *Model) SampleMeans(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	if m.isChain() {
		return m.chain.Walk(x, func(j int, inputs *mat.Dense) (*mat.Dense, error) {
			return m.Links()[j].SampleMeans(ctx, inputs, regress.LinkSeed(seed, j))
		})
	}
	return m.generate(ctx, x, regress.Query{Name: "sample means", Seed: seed}, func(n network, in regress.Feed) *Node {
		return n.mean(n.forward(in.X, fromPrior(in.Rand, 1)).top)
	})
}

// Decode returns μ(h, x) with the stochastic units set by hand, laid out as [Posterior.Units].
// Values between 0 and 1 are allowed: the paper denoises by decoding the posterior's means.
func (m *Model) Decode(ctx context.Context, x, units *mat.Dense) (*mat.Dense, error) {
	if err := m.ready(); err != nil {
		return nil, err
	} else if m.isChain() {
		return m.chainDecode(ctx, x, units)
	}
	if err := errors.Join(check.Shape("X", x, check.AnyWidth), check.Matrix("units", units, m.arch.allUnits())); err != nil {
		return nil, err
	}
	if have, want := units.RawMatrix().Rows, x.RawMatrix().Rows; have != want {
		return nil, fmt.Errorf("units has %d rows and X has %d: give each case one row in both", have, want)
	}
	return m.generate(ctx, x, regress.Query{Name: "decode", Units: array.FromMatrix(units)}, func(n network, in regress.Feed) *Node {
		return n.mean(n.forward(in.X, n.fixedTo(InsertAxes(in.Units, 1))).top)
	})
}

// generate maps rows of x to outputs in the data's units.
func (m *Model) generate(ctx context.Context, x *mat.Dense, query regress.Query, build func(network, regress.Feed) *Node) (*mat.Dense, error) {
	if err := m.ready(); err != nil {
		return nil, err
	}
	query.Block = sampleBlock
	return m.fit.Generate(ctx, x, query, func(in regress.Feed) *Node { return build(m.arch.bind(in.Params), in) })
}
