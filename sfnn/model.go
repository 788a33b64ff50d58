package sfnn

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/internal/regress"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

// A Model is a trained net, from [Fit] or [Load]. It never changes, and is safe for concurrent use.
type Model struct {
	arch      *architecture
	params    []array.Array
	history   train.History
	snapshots []train.Snapshot
	programs  *device.Programs // shared with the snapshots, since parameters are inputs
	resident  device.Resident
}

// Curves returns the training log-likelihood, and then the validation one if there was any.
func (m *Model) Curves() []learn.Curve { return m.history.CopyOfCurves() }

// Step returns the number of updates behind these parameters.
func (m *Model) Step() int { return m.history.Step }

// Seconds returns the time that training took.
func (m *Model) Seconds() float64 { return m.history.Seconds }

// Parameters returns a copy of each layer's weights [below, units] and biases [1, units], from the
// input to the output, and last the logarithm of each output's variance above its floor. They act
// on standardised data, and a layer's stochastic units are its first.
func (m *Model) Parameters() []*mat.Dense {
	if m.ready() != nil {
		return nil
	}
	var matrices []*mat.Dense
	for _, p := range m.params[:m.arch.noiseIndex()+1] {
		width := p.Dims[len(p.Dims)-1]
		matrices = append(matrices, mat.NewDense(len(p.Values)/width, width, slices.Clone(p.Values)))
	}
	return matrices
}

// Snapshots returns the model as it was at the start and at [Config.Snapshots] later steps.
func (m *Model) Snapshots() []*Model {
	models := make([]*Model, len(m.snapshots))
	for i, s := range m.snapshots {
		models[i] = &Model{arch: m.arch, params: s.Arrays, history: train.History{Step: s.Step, Seconds: s.Seconds}, programs: m.programs}
	}
	return models
}

func (m *Model) ready() error {
	if m == nil || m.arch == nil {
		return errors.New("the model is empty: get one from sfnn.Fit or sfnn.Load")
	}
	return nil
}

// mapRows is device.MapRows with the parameters before the fixed inputs; bind parts them again.
func (m *Model) mapRows(ctx context.Context, p *device.Program, block int, fixed []array.Array, cases ...array.Array) []array.Array {
	return device.Must(device.MapRowsAfter(ctx, p, block, m.resident.Tensors(ctx, m.params), fixed, cases...))
}

func (m *Model) bind(inputs []*graph.Node) (network, []*graph.Node) {
	return network{m.arch, inputs[:len(m.params)]}, inputs[len(m.params):]
}

const fileKind = "sfnn"

// description is the file's header. Its arrays are the parameters, then each snapshot's.
type description struct {
	Architecture *architecture    `json:"architecture"`
	History      train.History    `json:"history"`
	Snapshots    []train.Snapshot `json:"snapshots"`
}

// Save writes the whole model to a file that every later release can read.
func (m *Model) Save(path string) error { return modelfile.Save(path, m) }

// Load reads a model that Save wrote.
func Load(path string) (*Model, error) {
	m := &Model{}
	if err := modelfile.Load(path, m); err != nil {
		return nil, err
	}
	return m, nil
}

// MarshalBinary returns what Save writes.
func (m *Model) MarshalBinary() ([]byte, error) {
	if err := m.ready(); err != nil {
		return nil, err
	}
	arrays := slices.Clone(m.params)
	for _, s := range m.snapshots {
		arrays = append(arrays, s.Arrays...)
	}
	return modelfile.Encode(fileKind, description{m.arch, m.history, m.snapshots}, arrays)
}

// UnmarshalBinary reads what MarshalBinary returned.
func (m *Model) UnmarshalBinary(file []byte) error {
	var d description
	arrays, err := modelfile.Decode(file, fileKind, &d)
	if err != nil {
		return err
	}
	a := d.Architecture
	if a == nil || !a.Scaler.Whole() || checkLayers(a.Hidden, a.Stochastic) != nil || a.Recognition < 0 ||
		regress.CheckWidths(a.Scaler.Inputs(), append([]int{max(a.Recognition, 1)}, a.Hidden...), a.Scaler.Outputs()) != nil {
		return regress.ErrInconsistent
	}
	shapes := a.initial(rand.New(rand.NewPCG(0, 0)), array.Zeros(1, a.Scaler.Outputs()), 0)
	if !array.SameShapes(arrays, slices.Repeat(shapes, 1+len(d.Snapshots))) {
		return regress.ErrInconsistent
	}
	sets := slices.Collect(slices.Chunk(arrays, len(shapes)))
	for i := range d.Snapshots {
		d.Snapshots[i].Arrays = sets[1+i]
	}
	*m = Model{arch: a, params: sets[0], history: d.History, snapshots: d.Snapshots, programs: &device.Programs{}}
	return nil
}
