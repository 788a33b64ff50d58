package dem

import (
	"errors"
	"fmt"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/learn"
)

const modelKind = "dem"

var errMismatch = errors.New("the file's arrays do not match its header")

// header describes a model in a file. The arrays are the model's, then each snapshot's.
type header struct {
	Net            architecture
	Stages         []string
	Step           int
	Seconds        float64
	Curves         []learn.Curve `json:",omitempty"`
	Snapshots      []header      `json:",omitempty"`
	Warnings       []string      `json:",omitempty"`
	Settings       *record       `json:",omitempty"` // also the snapshots'
	tabular.Scaler               // likewise
	signature
}

func (m *Model) describe() (h header, arrays []array.Array, err error) {
	if m.empty() {
		return h, nil, errEmpty
	}
	h, arrays = header{Net: m.arch, Stages: m.stages, Step: m.Step(), Seconds: m.Seconds(), Curves: m.history.Curves,
		Warnings: m.history.Warnings, Settings: m.settings, Scaler: m.units}, m.flatten()
	for _, s := range m.snapshots {
		h.Snapshots = append(h.Snapshots, header{Net: s.arch, Stages: s.stages, Step: s.Step(), Seconds: s.Seconds()})
		arrays = append(arrays, s.flatten()...)
	}
	if m.arch.isCustom() {
		h.signature, err = m.sign()
	}
	return h, arrays, err
}

// restore makes m the model of a file. code is the custom energy, if the caller has one.
func (m *Model) restore(h header, arrays list[array.Array], code *Custom) error {
	read, err := readModel(h, &arrays, code)
	if err == nil && read.arch.isCustom() {
		err = read.verify(h.signature)
	}
	if err == nil {
		*m = Model{arch: read.arch, units: read.units, settings: read.settings, kept: read.kept, stages: read.stages, history: read.history, snapshots: read.snapshots}
	}
	return err
}

// readModel takes its arrays, and its snapshots', from the front of the list.
func readModel(h header, arrays *list[array.Array], code *Custom) (*Model, error) {
	if !h.Net.valid() {
		return nil, fmt.Errorf("the file holds a %q model that this release cannot read: upgrade manymodes", h.Net.Family)
	}
	a, err := h.Net.withCode(code)
	if err != nil {
		return nil, err
	}
	want := kept[spec]{params: unflattenParams(a, a.layout())}
	if len(*arrays) < len(want.flatten()) || ((h.Mean != nil || h.Scale != nil) && !h.Fits(a.Dim)) {
		return nil, errMismatch
	}
	m := &Model{arch: a, units: h.Scaler, settings: h.Settings, kept: unflattenKept(a, arrays), stages: h.Stages, history: train.History{Step: h.Step, Seconds: h.Seconds, Curves: h.Curves, Warnings: h.Warnings}}
	want.chains.dims = []int{max(1, len(m.chains.Values)/a.Dim), a.Dim}
	if !slices.EqualFunc(want.flatten(), m.flatten(), func(s spec, got array.Array) bool { return slices.Equal(s.dims, got.Dims) }) {
		return nil, errMismatch
	}
	if m.chains.Dims[0] < a.Components {
		return nil, errMismatch
	}
	for _, sh := range h.Snapshots {
		sh.Scaler, sh.Settings = h.Scaler, h.Settings
		s, err := readModel(sh, arrays, code)
		if err != nil {
			return nil, err
		}
		m.snapshots = append(m.snapshots, s)
	}
	return m, nil
}

// MarshalBinary returns the model, with its chains, curves and snapshots, as the content of a file.
func (m *Model) MarshalBinary() ([]byte, error) {
	h, arrays, err := m.describe()
	if err != nil {
		return nil, err
	}
	return modelfile.Encode(modelKind, h, arrays)
}

// UnmarshalBinary reads what MarshalBinary wrote, unless the energy is custom: see [Custom.Load].
func (m *Model) UnmarshalBinary(content []byte) error { return m.decode(content, nil) }

func (m *Model) decode(content []byte, code *Custom) error {
	var h header
	arrays, err := modelfile.Decode(content, modelKind, &h)
	if err != nil {
		return err
	}
	return m.restore(h, arrays, code)
}

// Save writes the model to a file, atomically.
func (m *Model) Save(path string) error { return modelfile.Save(path, m) }

// Load reads a file that [Model.Save] wrote.
func Load(path string) (*Model, error) { return load[Model](path, nil) }

// Load reads a model that was trained with this energy, since a file holds no code. An energy that
// gives other values on the saved chains is refused.
func (c *Custom) Load(path string) (*Model, error) { return load[Model](path, c) }

// LoadCustom is [Custom.Load] for an energy that has an H and no Features.
func LoadCustom(path string, h func(v *graph.Node, params []*graph.Node) *graph.Node) (*Model, error) {
	return load[Model](path, &Custom{H: h})
}

type decoder interface {
	decode(content []byte, code *Custom) error
}

// decoding passes a custom energy through modelfile.Load.
type decoding struct {
	into decoder
	code *Custom
}

func (d decoding) UnmarshalBinary(content []byte) error { return d.into.decode(content, d.code) }

func load[M Model | Classifier](path string, code *Custom) (*M, error) {
	m := new(M)
	if err := modelfile.Load(path, decoding{any(m).(decoder), code}); err != nil {
		return nil, err
	}
	return m, nil
}
