package compute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

const (
	defaultSteps = 1000
	defaultBatch = 100
	defaultRate  = 0.01
)

// Training describes a model of your own, and how to train it. Params and Loss are required.
type Training struct {
	Name   string // for progress reports and errors
	Params Params

	// Loss builds the scalar to minimise. It is called to build a graph, and not at each step.
	Loss func(step *Step) *graph.Node

	// State is where the values start that pass from one step to the next without being trained, such
	// as persistent chains. See [Step.Keep].
	State Values

	Steps     int             // zero means 1,000
	Batch     int             // rows a step, drawn with replacement; zero means 100; all of them if there are no more
	Optimizer learn.Optimizer // its default rate is 0.01
	Seed      uint64

	// Validation, if set, has held-out cases under the data's names. The loss on all of them is measured
	// 20 times in the run, always with the same random numbers, and the result is the step with the lowest.
	Validation Values
	// Patience, if set, stops the run once that many of those in a row have not beaten the lowest.
	Patience int
}

// A Step is what a loss is built from.
type Step struct {
	Params Nodes
	Batch  Nodes // the same rows of each part of the data
	State  Nodes
	Rand   *Rand
	// Number is a float32 scalar that counts the steps from 0. In validation it is Training.Steps.
	Number *graph.Node

	next []*graph.Node
}

// Keep makes value the State of that name in the next step.
func (s *Step) Keep(name string, value *graph.Node) {
	i := s.State.index(name)
	if want := s.State.nodes[i].Shape(); !value.Shape().Equal(want) {
		panic(fmt.Errorf("state %q is %s, and Keep was given %s: keep its shape and type", name, want, value.Shape()))
	}
	s.next[i] = value
}

// Train minimises a loss by stochastic gradient descent. Each part of the data has one case a row, and
// a loss that needs no data may be given nil. The same settings and data give the same result.
//
// Like a model's Fit, it reports progress to the context, keeps checkpoints and resumes from them (see
// [learn.WithCheckpoints]), and returns [learn.ErrDiverged] if its numbers stop being finite.
func Train(ctx context.Context, t Training, data Values) (*Trained, error) {
	p, err := newProblem(t, data)
	if err != nil {
		return nil, err
	}
	result, err := train.Run(ctx, p.job())
	if err != nil {
		return nil, err
	}
	best := unflatten(p, result.Params.Arrays)
	return &Trained{Params: p.params.values(best.params), State: p.state.values(best.state),
		Step: result.Params.Step, Seconds: result.Seconds, Curves: result.Curves}, nil
}

func newProblem(t Training, data Values) (*problem, error) {
	switch {
	case t.Loss == nil:
		return nil, errors.New("there is nothing to minimise: set Training.Loss")
	case len(t.Params) == 0:
		return nil, errors.New("there is nothing to train: name the parameters in Training.Params")
	case t.Patience > 0 && len(t.Validation) == 0:
		return nil, errors.New("stopping early needs held-out cases: set Training.Validation, or leave Patience zero")
	}
	t.Name = cmp.Or(t.Name, "training")
	if err := errors.Join(check.Setting("Steps", &t.Steps, defaultSteps), check.Setting("Batch", &t.Batch, defaultBatch),
		check.Setting("Patience", &t.Patience, 0)); err != nil {
		return nil, err
	}
	p := &problem{Training: t}
	var err error
	if p.optimizer, err = train.NewOptimizer(t.Optimizer, defaultRate, t.Steps); err != nil {
		return nil, err
	}
	if p.params, err = t.Params.start(t.Seed); err != nil {
		return nil, err
	}
	if p.state, err = t.State.table("state"); err != nil {
		return nil, err
	}
	if p.data, err = cases("data", data); err != nil {
		return nil, err
	}
	if p.validation, err = cases("validation data", t.Validation); err != nil || len(t.Validation) == 0 {
		return p, err
	}
	sameWidth := func(name string) bool { return data[name].RawMatrix().Cols == t.Validation[name].RawMatrix().Cols }
	if !slices.Equal(p.data.names, p.validation.names) || slices.ContainsFunc(p.data.names, func(name string) bool { return !sameWidth(name) }) {
		return nil, fmt.Errorf("the data has %v, and the validation data has %v: give them the same names and columns", p.data, p.validation)
	}
	return p, nil
}

// cases requires the parts of a data set to have the same number of rows.
func cases(kind string, v Values) (table, error) {
	t, err := v.table(kind)
	for _, a := range t.arrays {
		if a.Dims[0] != t.arrays[0].Dims[0] {
			return t, fmt.Errorf("the %s has %v: give each case one row in every part", kind, t)
		}
	}
	return t, err
}
