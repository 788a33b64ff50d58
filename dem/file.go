package dem

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/energy"
	"github.com/manymodes/manymodes/internal/hmc"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/learn"
)

const modelKind = "dem"

var errMismatch = errors.New("the file's arrays do not match its header")

// header describes a model in a file. The arrays are the model's, then each snapshot's.
type header struct {
	Net       energy.Net
	Stages    []string
	Step      int
	Seconds   float64
	Curves    []learn.Curve `json:",omitempty"`
	Snapshots []header      `json:",omitempty"`

	// A custom energy is known by its graph, and by its values on the first chains. The values still
	// hold when another release of GoMLX builds the graph differently.
	Fingerprint string    `json:",omitempty"`
	Probe       []float64 `json:",omitempty"`
}

// fingerprint checks a custom energy, and digests its graph.
func fingerprint(net energy.Net) (digest string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("in the custom energy: %w", err)
		}
	}()
	defer device.Catch(&err)
	inputs := []array.Array{array.Zeros(net.Dim+1, net.Dim)}
	for _, dims := range net.Shapes {
		inputs = append(inputs, array.Zeros(dims...))
	}
	return device.Must(device.Fingerprint(func(in []*graph.Node) []*graph.Node {
		h := net.H(in[0], in[1:])
		hmc.RequireEnergy("H", h, in[0])
		return []*graph.Node{h}
	}, inputs...)), nil
}

func (m *Model) describe() (h header, arrays []array.Array, err error) {
	if m.empty() {
		return h, nil, errEmpty
	}
	h, arrays = header{Net: m.net, Stages: m.stages, Step: m.step, Seconds: m.seconds, Curves: m.curves}, slices.Clone(m.kept)
	for _, s := range m.snapshots {
		h.Snapshots = append(h.Snapshots, header{Net: s.net, Stages: s.stages, Step: s.step, Seconds: s.seconds})
		arrays = append(arrays, s.kept...)
	}
	if m.net.Family == energy.Custom {
		if h.Fingerprint, err = fingerprint(m.net); err == nil {
			h.Probe, err = m.probe()
		}
	}
	return h, arrays, err
}

var probeDevice = sync.OnceValues(func() (*device.Device, error) { return device.Open("go") })

// probe returns a custom H on a few of the chains. GoMLX's own backend costs nothing to open.
func (m *Model) probe() (values []float64, err error) {
	defer device.Catch(&err)
	ctx := device.With(context.Background(), device.Must(probeDevice()))
	return device.Must(device.Eval(ctx, func(in []*graph.Node) []*graph.Node { return []*graph.Node{m.net.H(in[0], in[1:])} },
		slices.Concat([]array.Array{device.Block(m.chains(), 0, 8)}, m.params()[energy.FirstOwn:])...))[0].Values, nil
}

// read fills in the model from the first of the arrays, and returns the rest.
func (m *Model) read(h header, arrays []array.Array, custom hmc.Func) ([]array.Array, error) {
	net := h.Net
	if !net.Valid() {
		return nil, fmt.Errorf("the file holds a %q model that this release cannot read: upgrade manymodes", net.Family)
	}
	if net.Family == energy.Custom {
		if net.H = custom; custom == nil {
			return nil, fmt.Errorf("%w: pass its H to dem.LoadCustom", modelfile.ErrNeedsCode)
		}
	}
	dims := net.Dims()
	count := len(dims) + 2
	if len(arrays) < count || len(arrays[count-2].Dims) != 2 {
		return nil, errMismatch
	}
	dims = append(dims, []int{max(1, arrays[count-2].Dims[0]), net.Dim}, nil)
	if !slices.EqualFunc(dims, arrays[:count], func(d []int, a array.Array) bool { return slices.Equal(d, a.Dims) }) {
		return nil, errMismatch
	}
	loaded := Model{net: net, kept: arrays[:count:count], history: history{stages: h.Stages, step: h.Step, seconds: h.Seconds, curves: h.Curves}}
	arrays = arrays[count:]
	for _, sh := range h.Snapshots {
		s := new(Model)
		var err error
		if arrays, err = s.read(sh, arrays, custom); err != nil {
			return nil, err
		}
		loaded.snapshots = append(loaded.snapshots, s)
	}
	*m = Model{net: loaded.net, kept: loaded.kept, history: loaded.history}
	return arrays, nil
}

// MarshalBinary returns the model, with its chains, curves and snapshots, as the content of a file.
func (m *Model) MarshalBinary() ([]byte, error) {
	h, arrays, err := m.describe()
	if err != nil {
		return nil, err
	}
	return modelfile.Encode(modelKind, h, arrays)
}

// UnmarshalBinary reads what MarshalBinary wrote, unless the energy is custom: see [LoadCustom].
func (m *Model) UnmarshalBinary(content []byte) error {
	var h header
	arrays, err := modelfile.Decode(content, modelKind, &h)
	if err == nil {
		_, err = m.read(h, arrays, nil)
	}
	return err
}

// Save writes the model to a file, atomically.
func (m *Model) Save(path string) error { return modelfile.Save(path, m) }

// Load reads a file that [Model.Save] wrote.
func Load(path string) (*Model, error) {
	m := new(Model)
	if err := modelfile.Load(path, m); err != nil {
		return nil, err
	}
	return m, nil
}

// LoadCustom reads a model with a custom energy. A file holds no code, so pass the H that the model
// was trained with. One that gives other values on the saved chains is refused.
func LoadCustom(path string, h func(v *graph.Node, params []*graph.Node) *graph.Node) (*Model, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m, err := decodeCustom(content, h)
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", path, err)
	}
	return m, nil
}

func decodeCustom(content []byte, custom hmc.Func) (*Model, error) {
	var h header
	arrays, err := modelfile.Decode(content, modelKind, &h)
	if err != nil {
		return nil, err
	}
	m := new(Model)
	if _, err := m.read(h, arrays, custom); err != nil || m.net.Family != energy.Custom {
		return m, err
	}
	digest, err := fingerprint(m.net)
	if err != nil || digest == h.Fingerprint {
		return m, err
	}
	values, err := m.probe()
	if err == nil && !floats.EqualApprox(values, h.Probe, 1e-4) {
		err = errors.New("this H is not the one that the model was trained with: pass that one, or train again")
	}
	return m, err
}
