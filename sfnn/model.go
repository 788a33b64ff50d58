package sfnn

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// A Model is a trained net, from [Fit] or [Load]. It never changes, and is safe for concurrent use.
type Model struct {
	arch      *architecture
	run       *regress.Evaluator // holds the parameters
	history   train.History
	snapshots []train.Snapshot
}

// Curves returns the training log-likelihood, and then the validation one if there was any.
func (m *Model) Curves() []learn.Curve { return m.history.CopyOfCurves() }

// Step returns the number of updates behind these parameters.
func (m *Model) Step() int { return m.history.Step }

// Seconds returns the time that training took.
func (m *Model) Seconds() float64 { return m.history.Seconds }

// Warnings returns the doubts about the training data and the run. Each log-likelihood and
// prediction carries them too.
func (m *Model) Warnings() []string { return slices.Clone(m.history.Warnings) }

// Columns returns the names and codings of the training table, or nil if it had none.
func (m *Model) Columns() *learn.Columns {
	if m.ready() != nil {
		return nil
	}
	return m.arch.Scaler.CopyOfColumns()
}

// Parameters returns a copy of each layer's weights [below, units] and biases [1, units], from the
// input to the output, and last the logarithm of each output's variance above its floor. They act
// on standardised data, and a layer's stochastic units are its first. A custom layer's parameters
// stand in its place, and a custom output's shared ones in that of the variances. With
// VaryingNoise the output layer is twice as wide, and its second half adds to those logarithms.
func (m *Model) Parameters() []*mat.Dense {
	if m.ready() != nil {
		return nil
	}
	var matrices []*mat.Dense
	for _, p := range unflatten(m.arch, m.run.Params).generative(m.arch) {
		width := p.Dims[len(p.Dims)-1]
		matrices = append(matrices, mat.NewDense(len(p.Values)/width, width, slices.Clone(p.Values)))
	}
	return matrices
}

// Snapshots returns the model as it was at the start and at [Config.Snapshots] later steps.
func (m *Model) Snapshots() []*Model {
	models := make([]*Model, len(m.snapshots))
	for i, s := range m.snapshots {
		models[i] = &Model{arch: m.arch, run: m.run.With(s.Arrays), history: train.History{Step: s.Step, Seconds: s.Seconds}}
	}
	return models
}

// String describes the net and its training, with any warnings.
func (m *Model) String() string {
	if m.ready() != nil {
		return "an empty SFNN"
	}
	a := m.arch
	return a.Scaler.Describe(fmt.Sprintf("%s with layers %v, of which %v are stochastic", a.kind(), a.Hidden, a.Stochastic), m.history)
}

func (m *Model) ready() error {
	if m == nil || m.arch == nil {
		return errors.New("the model is empty: get one from sfnn.Fit or sfnn.Load")
	}
	return nil
}
