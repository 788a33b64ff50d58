package sfnn

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// everyState is the forward pass with each of the 2ⁿ hidden states as a sample.
func (n network) everyState(x *Node) pass {
	index := Iota(x.Graph(), ops.Like(x, ops.Dim(x, 0), 1<<n.allUnits()), 1)
	return n.forward(x, n.fixedTo(regress.BinaryDigits(index, n.allUnits())))
}

// enumerate returns the two factors of eq. 2, log p(h|x) and log p(y|h, x), as [cases, states].
func (n network) enumerate(cases regress.Batch) (prior, likelihood *Node) {
	p := n.everyState(cases.X)
	return p.logPrior(), n.logLikelihood(n.target(cases), p)
}

// exactLogLikelihood returns the mean over the cases of eq. 1 and 2: log Σₕ p(h|x) p(y|h, x).
func (n network) exactLogLikelihood(cases regress.Batch) *Node {
	return ReduceAllMean(ops.LogSumExp(Add(n.enumerate(cases)), -1))
}

// An Enumeration lists both factors of eq. 2, with a row for each case and a column for each hidden
// state. In column k, stochastic unit i is on if bit i of k is set. In a chain, each link's prior is given the
// outputs before its own.
type Enumeration struct {
	LogPrior      *mat.Dense // log p(h|x)
	LogLikelihood *mat.Dense // log p(y|h, x), in the data's units
}

// Enumerate visits every hidden state of a small net. For the sum alone, which takes less memory,
// use [Inference.Exact].
func (m *Model) Enumerate(ctx context.Context, data learn.Pairs) (Enumeration, error) {
	if m.isChain() {
		return m.chainEnumerate(ctx, data)
	}
	cases, states, err := m.enumerable(data)
	if err != nil {
		return Enumeration{}, err
	}
	a := m.arch
	block := max(1, blockValues/(states*a.widest()))
	if err := errors.Join(checkMemory(data.Len(), states, 8), checkMemory(block, states, a.widest())); err != nil {
		return Enumeration{}, err
	}
	prior, likelihood, err := m.fit.Run.RunTwo(ctx, regress.Query{Name: "enumerate", Block: block, Cases: cases},
		func(in regress.Feed) (prior, likelihood *Node) { return a.bind(in.Params).enumerate(in.Batch) })
	if err != nil {
		return Enumeration{}, err
	}
	for i, logVolume := range a.Coding.LogVolumes(cases) {
		floats.AddConst(-logVolume, likelihood.Matrix().RawRowView(i))
	}
	return Enumeration{prior.Matrix(), likelihood.Matrix()}, nil
}

func (m *Model) enumerable(data learn.Pairs) (cases regress.Cases, states int, err error) {
	if cases, err = m.standardCases(data, nil); err != nil {
		return cases, 0, err
	}
	if m.arch.allUnits() == 0 {
		return cases, 0, errors.New("the net has no stochastic unit to enumerate")
	}
	states, err = m.arch.statesToVisit(true, 0)
	return cases, states, err
}

// ExactGradient returns the gradient of the mean of log p(y|x) over the cases, by enumeration.
// Its entries follow [Model.Parameters], each matrix row by row.
func (m *Model) ExactGradient(ctx context.Context, data learn.Pairs) (gradient []float64, err error) {
	if !m.isChain() {
		if _, _, err := m.enumerable(data); err != nil {
			return nil, err
		}
	}
	row, err := m.Gradients(ctx, data, GradientDraws{Estimator: Exact})
	if err != nil {
		return nil, err
	}
	return row.RawRowView(0), nil
}

// GradientDraws says which estimates of the gradient to draw.
type GradientDraws struct {
	Estimator Estimator // default EM
	Samples   int       // M; default 30
	Draws     int       // default 1
	Seed      uint64

	Custom GradientEstimator // in place of Estimator
}

// Gradients returns independent estimates of [Model.ExactGradient], one a row, each as training
// would compute it with these cases as its batch. Their mean and spread show an estimator's bias
// and variance.
func (m *Model) Gradients(ctx context.Context, data learn.Pairs, how GradientDraws) (*mat.Dense, error) {
	if m.isChain() {
		return m.chainGradients(ctx, data, how)
	}
	cases, err := m.standardCases(data, nil)
	if err != nil {
		return nil, err
	}
	a := m.arch
	how.Estimator = cmp.Or(how.Estimator, EM)
	if err := errors.Join(check.Setting("Samples", &how.Samples, 30), check.Setting("Draws", &how.Draws, 1),
		a.checkEstimator(how.Estimator, data.Len(), how.Samples)); err != nil {
		return nil, err
	}
	query := regress.Query{Seed: how.Seed, Cases: cases, Repeats: how.Draws}
	if how.Custom == nil {
		query.Name = fmt.Sprint("gradient", how.Estimator, how.Samples)
	}
	draws, err := m.fit.Run.RunOne(ctx, query, func(in regress.Feed) *Node {
		n := a.bind(in.Params)
		surrogate, _ := n.objective(chooseEstimator(how.Estimator, how.Custom), in.Batch, nil, how.Samples, in.Rand)
		gradients := Gradient(surrogate, generative(a, n.parameters)...)
		for i, g := range gradients {
			gradients[i] = Reshape(g, 1, g.Shape().Size())
		}
		return Concatenate(gradients, 1)
	})
	if err != nil {
		return nil, err
	}
	return draws.Matrix(), nil
}
