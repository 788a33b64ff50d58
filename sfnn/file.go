package sfnn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/internal/tabular/regress"
)

const fileKind = "sfnn"

// description is the file's header. Its arrays are the parameters, then each snapshot's.
type description struct {
	Architecture *architecture    `json:"architecture"`
	History      train.History    `json:"history"`
	Snapshots    []train.Snapshot `json:"snapshots"`
	Settings     *record          `json:"settings,omitempty"`
	Probe        []float64        `json:"probe,omitempty"` // by which custom parts are known

	// A chain has only its settings, the coding of its whole table, and each link's own file.
	Table *regress.Coding `json:"table,omitempty"`
	Links [][]byte        `json:"links,omitempty"`
}

// Save writes the whole model to a file that every later release can read.
func (m *Model) Save(path string) error { return modelfile.Save(path, m) }

// Load reads a model that Save wrote.
func Load(path string) (*Model, error) { return LoadCustom(path, Custom{}) }

// LoadCustom reads a model with a custom activation, layers or output. A file holds no code, so
// pass the parts that the model was trained with. Parts that give other values are refused.
func LoadCustom(path string, parts Custom) (*Model, error) {
	l := loader{new(Model), parts}
	if err := modelfile.Load(path, l); err != nil {
		return nil, err
	}
	return l.model, nil
}

// MarshalBinary returns what Save writes.
func (m *Model) MarshalBinary() ([]byte, error) {
	if err := m.ready(); err != nil {
		return nil, err
	}
	if m.isChain() {
		links, err := m.chain.Files()
		if err != nil {
			return nil, err
		}
		return modelfile.Encode(fileKind, description{Settings: m.settings, Table: &m.chain.Coding, Links: links}, nil)
	}
	probe, err := m.arch.probe(m.fit.Run.Params)
	if err != nil {
		return nil, err
	}
	arrays := slices.Clone(m.fit.Run.Params)
	for _, s := range m.snapshots {
		arrays = append(arrays, s.Arrays...)
	}
	return modelfile.Encode(fileKind, description{Architecture: m.arch, History: m.fit.History, Snapshots: m.snapshots, Settings: m.settings, Probe: probe}, arrays)
}

// UnmarshalBinary reads what MarshalBinary returned, unless it needs [LoadCustom].
func (m *Model) UnmarshalBinary(file []byte) error { return loader{model: m}.UnmarshalBinary(file) }

// A loader fills in a model from a file and the code that it cannot hold.
type loader struct {
	model *Model
	parts Custom
}

func (l loader) UnmarshalBinary(file []byte) error {
	var d description
	arrays, err := modelfile.Decode(file, fileKind, &d)
	if err != nil {
		return err
	}
	if d.Table != nil {
		return l.loadChain(d)
	}
	a := d.Architecture
	if a == nil || !a.whole() {
		return regress.ErrInconsistent
	}
	shapes := flatten(a, a.shapes())
	if !slices.EqualFunc(arrays, slices.Repeat(shapes, 1+len(d.Snapshots)), func(a array.Array, dims []int) bool { return slices.Equal(a.Dims, dims) }) {
		return regress.ErrInconsistent
	}
	in := flat.List[array.Array](arrays)
	params := in.Take(len(shapes))
	for i := range d.Snapshots {
		d.Snapshots[i].Arrays = in.Take(len(shapes))
	}
	if err := a.reattach(l.parts); err != nil {
		return err
	}
	if probe, err := a.probe(params); err != nil {
		return err
	} else if !floats.EqualApprox(probe, d.Probe, 1e-4) {
		return errors.New("these custom parts are not the ones that the model was trained with: pass those, or train again")
	}
	*l.model = Model{arch: a, settings: d.Settings, snapshots: d.Snapshots,
		fit: regress.Fitted{Coding: a.Coding, History: d.History, Run: regress.NewEvaluator(params)}}
	return nil
}

func (l loader) loadChain(d description) error {
	c, err := regress.LoadChain(*d.Table, d.Links, func(file []byte) (regress.Link, regress.Coding, error) {
		link := new(Model)
		err := loader{link, l.parts}.UnmarshalBinary(file)
		if err == nil && link.isChain() {
			err = regress.ErrInconsistent
		}
		return link, link.fit.Coding, err
	})
	if err == nil {
		*l.model = *chained(c, d.Settings)
	}
	return err
}

// whole reports whether an architecture read from a file describes a net.
func (a *architecture) whole() bool {
	return a.Coding.Whole() && checkLayers(a.Hidden, a.Stochastic) == nil && regress.CheckActivation(a.Activation) == nil &&
		a.Output >= Gaussian && a.Output <= Bernoulli && a.Recognition >= 0 && (a.Recognition == 0 || a.allUnits() > 0) &&
		(!a.Variational || a.Recognition > 0) && (!a.Masked || a.Variational)
}

// reattach gives an architecture read from a file its code.
func (a *architecture) reattach(parts Custom) error {
	var missing []string
	if a.CustomActivation && parts.Activation == nil {
		missing = append(missing, "Activation")
	}
	if a.CustomOutput && parts.Output == nil {
		missing = append(missing, "Output")
	}
	for _, l := range slices.Sorted(maps.Keys(a.CustomLayers)) {
		if parts.Layers[l] == nil {
			missing = append(missing, fmt.Sprintf("Layers[%d]", l))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%w: pass its custom %v to sfnn.LoadCustom", modelfile.ErrNeedsCode, missing)
	}
	if (parts.Activation != nil) != a.CustomActivation || (parts.Output != nil) != a.CustomOutput || len(parts.Layers) != len(a.CustomLayers) {
		return errors.New("the model was trained without some of these custom parts: pass only those that it had")
	}
	a.custom = Custom{Activation: parts.Activation, Layers: maps.Clone(parts.Layers), Output: parts.Output}
	return nil
}

// probeDevice is GoMLX's own backend, which costs nothing to open.
var probeDevice = sync.OnceValues(func() (*device.Device, error) { return device.Open("go") })

const probeCases = 8

// probe runs every custom part on a few made-up cases, and returns sums of the means, samples and
// densities that result. They tell the parts from others, however their graphs are built.
func (a *architecture) probe(params []array.Array) ([]float64, error) {
	if !a.CustomActivation && !a.CustomOutput && len(a.CustomLayers) == 0 {
		return nil, nil
	}
	d, err := probeDevice()
	if err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(0, 0))
	query := regress.Query{Block: probeCases, Cases: regress.Cases{X: array.Normal(rng, 1, probeCases, a.Coding.Features())}}
	results, err := regress.NewEvaluator(params).Run(device.With(context.Background(), d), query, func(in regress.Feed) []*Node {
		n := a.bind(in.Params)
		p := n.forward(in.X, fromPrior(in.Rand, 1))
		y := n.draw(p.top, in.Rand)
		return regress.Present(n.mean(p.top), y, n.distribution().LogProb(y, n.given(p.top)), p.logPrior())
	})
	if err != nil {
		return nil, fmt.Errorf("in the custom parts: %w", err)
	}
	var sums []float64
	for _, result := range results {
		for row := range slices.Chunk(result.Values, len(result.Values)/probeCases) {
			sum := floats.Dot(row, array.Normal(rng, 1, len(row)).Values) // Random signs, so that no permutation hides.
			if !array.Finite(array.Full(sum)) {
				sum = 0
			}
			sums = append(sums, sum)
		}
	}
	return sums, nil
}
