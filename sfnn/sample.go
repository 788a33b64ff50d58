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
)

// sampleBlock is the most rows in one forward pass.
const sampleBlock = 1024

// Sample draws one exact sample of p(y|x) for each row of x. For several, repeat the row.
func (m *Model) Sample(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	return m.generate(ctx, x, regress.Query{Name: "sample", Seed: seed}, func(n network, in regress.Feed) *Node {
		return n.draw(n.forward(in.X, fromPrior(in.Rand, 1)).top, in.Rand)
	})
}

// SampleMeans is Sample without the output's noise: it draws h, and returns μ(h, x). Samples of
// pictures are shown this way.
func (m *Model) SampleMeans(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	return m.generate(ctx, x, regress.Query{Name: "sample means", Seed: seed}, func(n network, in regress.Feed) *Node {
		return n.mean(n.forward(in.X, fromPrior(in.Rand, 1)).top)
	})
}

// Decode returns μ(h, x) with the stochastic units set by hand, laid out as [Posterior.Units].
// Values between 0 and 1 are allowed: the paper denoises by decoding the posterior's means.
func (m *Model) Decode(ctx context.Context, x, units *mat.Dense) (*mat.Dense, error) {
	if err := m.ready(); err != nil {
		return nil, err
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
