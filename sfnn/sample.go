package sfnn

import (
	"context"
	"errors"
	"fmt"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/ops"
)

// sampleBlock is the most rows in one forward pass.
const sampleBlock = 1024

// Sample draws one exact sample of p(y|x) for each row of x. For several, repeat the row.
func (m *Model) Sample(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	return m.generate(ctx, "sample", x, nil, seed, func(n network, x, _ *Node, rng *ops.Rand) *Node {
		return n.draw(n.forward(x, fromPrior(rng, 1)).top, rng)
	})
}

// SampleMeans is Sample without the output's noise: it draws h, and returns μ(h, x). Samples of
// pictures are shown this way.
func (m *Model) SampleMeans(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	return m.generate(ctx, "sample means", x, nil, seed, func(n network, x, _ *Node, rng *ops.Rand) *Node {
		return n.mean(n.forward(x, fromPrior(rng, 1)).top)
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
	return m.generate(ctx, "decode", x, units, 0, func(n network, x, units *Node, _ *ops.Rand) *Node {
		return n.mean(n.forward(x, n.given(InsertAxes(units, 1))).top)
	})
}

// generate maps rows of x, and of units if given, to outputs in the data's units.
func (m *Model) generate(ctx context.Context, name string, x, units *mat.Dense, seed uint64,
	build func(n network, x, units *Node, rng *ops.Rand) *Node) (y *mat.Dense, err error) {
	defer device.Catch(&err)
	if err := m.ready(); err != nil {
		return nil, err
	}
	standard, err := m.arch.Scaler.X(x)
	if err != nil {
		return nil, err
	}
	cases := []array.Array{standard}
	if units != nil {
		cases = append(cases, array.FromMatrix(units))
	}
	program := m.programs.Get(ctx, name, func(in []*Node) []*Node {
		n, in := m.bind(in)
		return []*Node{build(n, in[1], in[2], ops.NewRand(in[0], in[len(in)-1]))}
	})
	return m.arch.Scaler.Restore(m.mapRows(ctx, program, sampleBlock, []array.Array{ops.Seed(seed)}, cases...)[0], x), nil
}
