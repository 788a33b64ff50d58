package sfnn

import (
	"context"
	"errors"
	"fmt"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/learn"
)

// An Enumeration lists both factors of eq. 2, with a row for each case and a column for each hidden
// state. In column k, stochastic unit i is on if bit i of k is set.
type Enumeration struct {
	LogPrior      *mat.Dense // log p(h|x)
	LogLikelihood *mat.Dense // log p(y|h, x), in the data's units
}

// Enumerate visits every hidden state of a small net. For the sum alone, which takes less memory,
// use [Inference.Exact].
func (m *Model) Enumerate(ctx context.Context, data learn.Pairs) (e Enumeration, err error) {
	defer device.Catch(&err)
	cases, states, err := m.enumerable(data)
	if err != nil {
		return e, err
	}
	block := max(1, blockValues/(states*m.arch.widest(EM, 0)))
	if err := errors.Join(checkMemory(data.Len(), states, 8), checkMemory(block, states, m.arch.widest(EM, 0))); err != nil {
		return e, err
	}
	program := m.programs.Get(ctx, "enumerate", func(in []*Node) []*Node {
		n, in := m.bind(in)
		prior, likelihood := n.enumerate(in[0], in[1])
		return []*Node{prior, likelihood}
	})
	out := m.mapRows(ctx, program, block, nil, cases...)
	floats.AddConst(-m.arch.Scaler.LogVolume(), out[1].Values)
	return Enumeration{out[0].Matrix(), out[1].Matrix()}, nil
}

func (m *Model) enumerable(data learn.Pairs) (cases []array.Array, states int, err error) {
	if cases, err = m.standardCases(data, nil); err != nil {
		return nil, 0, err
	}
	if m.arch.allUnits() == 0 {
		return nil, 0, errors.New("the net has no stochastic unit to enumerate")
	}
	states, err = m.arch.statesToVisit(true, 0)
	return cases, states, err
}

// enumerate returns log p(h|x) and log p(y|h, x), as [cases, states].
func (n network) enumerate(x, y *Node) (prior, likelihood *Node) {
	index := Iota(x.Graph(), ops.Like(x, ops.Dim(x, 0), 1<<n.allUnits()), 1)
	p := n.forward(x, n.given(binaryDigits(index, n.allUnits())))
	return p.logPrior(), n.logLikelihood(n.target(y, nil), p)
}

// ExactGradient returns the gradient of the mean of log p(y|x) over the cases, by enumeration.
// Its entries follow [Model.Parameters], each matrix row by row.
func (m *Model) ExactGradient(ctx context.Context, data learn.Pairs) (gradient []float64, err error) {
	defer device.Catch(&err)
	cases, states, err := m.enumerable(data)
	if err != nil {
		return nil, err
	}
	if err := checkMemory(data.Len(), states, m.arch.widest(EM, 0)); err != nil {
		return nil, err
	}
	return device.Must(m.programs.Get(ctx, "exact gradient", func(in []*Node) []*Node {
		n, in := m.bind(in)
		return []*Node{n.flatGradient(ReduceAllMean(ops.LogSumExp(Add(n.enumerate(in[0], in[1])), -1)))}
	}).Call(slices.Concat(m.params, cases)...))[0].Values, nil
}

// GradientDraws says which estimates of the gradient to draw.
type GradientDraws struct {
	Estimator Estimator
	Samples   int // M; default 30
	Draws     int // default 1
	Seed      uint64
}

// Gradients returns independent estimates of [Model.ExactGradient], one a row, each as training
// would compute it with these cases as its batch. Their mean and spread show an estimator's bias
// and variance.
func (m *Model) Gradients(ctx context.Context, data learn.Pairs, how GradientDraws) (gradients *mat.Dense, err error) {
	defer device.Catch(&err)
	cases, err := m.standardCases(data, nil)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(check.Setting("Samples", &how.Samples, 30), check.Setting("Draws", &how.Draws, 1), how.Estimator.check(how.Samples),
		checkMemory(data.Len(), how.Samples, m.arch.widest(how.Estimator, how.Samples))); err != nil {
		return nil, err
	}
	if how.Estimator == WakeSleep && m.arch.Recognition == 0 {
		return nil, errors.New("the model has no recognition network: fit it with the Estimator WakeSleep")
	}
	program := m.programs.Get(ctx, fmt.Sprint("gradient", how.Estimator, how.Samples), func(in []*Node) []*Node {
		n, in := m.bind(in)
		surrogate, _ := n.objective(how.Estimator, in[0], in[1], how.Samples, ops.NewRand(in[2], in[4]))
		return []*Node{InsertAxes(n.flatGradient(surrogate), 0)}
	})
	return m.mapRows(ctx, program, 1, append(cases, ops.Seed(how.Seed)), array.Zeros(how.Draws))[0].Matrix(), nil
}

// flatGradient lays the gradients of the generative net's parameters end to end.
func (n network) flatGradient(objective *Node) *Node {
	gradients := Gradient(objective, n.params[:n.noiseIndex()+1]...)
	for i, g := range gradients {
		gradients[i] = Reshape(g, g.Shape().Size())
	}
	return Concatenate(gradients, 0)
}
