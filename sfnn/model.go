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
	arch      *architecture // nil in a chain
	chain     *regress.Chain
	fit       regress.Fitted
	settings  *record // nil in a model from an older file
	snapshots []train.Snapshot
}

// Curves returns the training log-likelihood, and then the validation one if there was any.
func (m *Model) Curves() []learn.Curve { return m.fit.History.CopyOfCurves() }

// Step returns the number of updates behind these parameters.
func (m *Model) Step() int { return m.fit.History.Step }

// Seconds returns the time that training took.
func (m *Model) Seconds() float64 { return m.fit.History.Seconds }

// Warnings returns the reasons to doubt the training data and the run. Each log-likelihood and
// prediction carries them too.
func (m *Model) Warnings() []string { return slices.Clone(m.fit.History.Warnings) }

// Columns returns the names and codings of the training table, or nil if it had none.
func (m *Model) Columns() *learn.Columns { return m.fit.Columns() }

// Parameters returns a copy of each layer's weights [below, units] and biases [1, units], from the
// input to the output, and last the logarithm of each output's variance above its floor. They act
// on standardised data, and a layer's stochastic units are its first. A custom layer's parameters
// stand in its place, and a custom output's shared ones in that of the variances. With
// VaryingNoise the output layer is twice as wide, and its second half adds to those logarithms.
// A chain has those of each link in turn.
func (m *Model) Parameters() []*mat.Dense {
	if m.ready() != nil {
		return nil
	}
	var matrices []*mat.Dense
	if m.isChain() {
		for _, link := range m.Links() {
			matrices = append(matrices, link.Parameters()...)
		}
		return matrices
	}
	for _, p := range generative(m.arch, unflatten(m.arch, m.fit.Run.Params)) {
		width := p.Dims[len(p.Dims)-1]
		matrices = append(matrices, mat.NewDense(len(p.Values)/width, width, slices.Clone(p.Values)))
	}
	return matrices
}

// Snapshots returns the model as it was at the start and at [Config.Snapshots] later steps.
func (m *Model) Snapshots() []*Model {
	if m.isChain() {
		return m.chainSnapshots()
	}
	models := make([]*Model, len(m.snapshots))
	for i, s := range m.snapshots {
		models[i] = &Model{arch: m.arch, settings: m.settings,
			fit: regress.Fitted{Coding: m.fit.Coding, Run: m.fit.Run.With(s.Arrays), History: train.History{Step: s.Step, Seconds: s.Seconds}}}
	}
	return models
}

// String describes the net and its training, with any warnings.
func (m *Model) String() string {
	if m.ready() != nil {
		return "an empty SFNN"
	}
	a := m.Links()[0].arch
	name := fmt.Sprintf("%s with layers %v, of which %v are stochastic", a.kind(), a.Hidden, a.Stochastic)
	if m.isChain() {
		name = fmt.Sprintf("chain of %d, each an %s", len(m.chain.Links), name)
	}
	return m.fit.Describe(name)
}

func (m *Model) ready() error {
	if m == nil || m.fit.Run == nil {
		return errors.New("the model is empty: get one from sfnn.Fit or sfnn.Load")
	}
	return nil
}
