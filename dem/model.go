package dem

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/tabular"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// blockRows bounds the cases or chains on the device at once.
const blockRows = 1024

var (
	errEmpty      = errors.New("the model is empty: get one from Fit or Load")
	errNoFeatures = errors.New("this custom energy has no layers of features: set Custom.Features")
)

// A Model is a trained density p(v) = exp(−F(v))/Z. It never changes, and is safe for concurrent use.
type Model struct {
	arch  architecture
	units tabular.Scaler
	kept[array.Array]

	settings  *record // nil in a model from an older file
	stages    []string
	history   train.History
	snapshots []*Model
	programs  device.Programs
}

// with returns another model with m's past.
func (m *Model) with(a architecture, p arrays) *Model {
	next := &Model{arch: a, units: m.units, settings: m.settings, kept: m.kept, stages: m.stages, history: m.history, snapshots: m.snapshots}
	next.params = p
	return next
}

func (m *Model) empty() bool { return m == nil || m.arch.Dim == 0 }

// check requires a model that is not empty, and finite cases of its width.
func (m *Model) check(data *mat.Dense) error {
	if m.empty() {
		return errEmpty
	}
	return check.Matrix("data", data, m.arch.Dim)
}

// String names the family and the plan so far, as in "SPoT M1-M2".
func (m *Model) String() string { return strings.TrimSpace(m.arch.kind().name + " " + m.Plan()) }

// Plan returns the stages that the model has been through, the one under way included.
func (m *Model) Plan() string { return strings.Join(m.stages, "-") }

// Layers returns the number of layers of features, which is 0 for a custom energy without Features.
func (m *Model) Layers() int {
	if m.empty() {
		return 0
	}
	return len(m.arch.energy().widths())
}

// Step returns the number of updates that made the model, over all stages.
func (m *Model) Step() int { return m.history.Step }

// Seconds returns the time that training took, over all stages and interruptions.
func (m *Model) Seconds() float64 { return m.history.Seconds }

// Curves returns each stage's learning curve. For the likelihood it is the chains' mean energy less
// the data's, which falls to about zero as the model comes to match the data.
func (m *Model) Curves() []learn.Curve { return m.history.CopyOfCurves() }

// Snapshots returns the models kept during training, in order: see Config.Snapshots.
func (m *Model) Snapshots() []*Model { return slices.Clone(m.snapshots) }

// Chains returns where training left the persistent chains, one a row. None is a case of the data. With a
// [Mixture] each component has at least one, so use Sample for draws with the right shares.
func (m *Model) Chains() *mat.Dense {
	if m.empty() {
		return nil
	}
	return m.units.Restore(m.chains.Clone().Matrix())
}

// FreeEnergy returns F for each row of data.
func (m *Model) FreeEnergy(ctx context.Context, data *mat.Dense) ([]float64, error) {
	f, err := m.apply(ctx, "energy", data, architecture.freeEnergy)
	if err != nil {
		return nil, err
	}
	floats.AddConst(m.units.LogVolume(), f.RawMatrix().Data)
	return f.RawMatrix().Data, nil
}

// Features returns the activations of the given layers, counted from 1 as in a plan, side by side.
// With none given it returns those of every layer.
func (m *Model) Features(ctx context.Context, data *mat.Dense, layers ...int) (*mat.Dense, error) {
	switch {
	case m.empty():
		return nil, errEmpty
	case m.Layers() == 0:
		return nil, errNoFeatures
	case slices.ContainsFunc(layers, func(l int) bool { return l < 1 || l > m.Layers() }):
		return nil, fmt.Errorf("asked for layers %v of %v, whose layers are 1 to %d", layers, m, m.Layers())
	}
	return m.apply(ctx, fmt.Sprint("features", layers), data, func(a architecture, v *g.Node, p nodes) *g.Node {
		all := a.energy().features(v, p)
		if len(layers) == 0 {
			return g.Concatenate(all, 1)
		}
		var chosen []*g.Node
		for _, l := range layers {
			chosen = append(chosen, all[l-1])
		}
		return g.Concatenate(chosen, 1)
	})
}

// Posterior returns the exact posterior mean of the top layer's stochastic units. For binary units
// that is p(hᵢ = 1 | v). A SPoT's units are precisions, with hᵢ | v ~ Gamma(αᵢ, 1 + zᵢ²).
func (m *Model) Posterior(ctx context.Context, data *mat.Dense) (*mat.Dense, error) {
	if m.empty() {
		return nil, errEmpty
	}
	if _, ok := m.arch.top().energy().(latent); !ok {
		return nil, fmt.Errorf("%v has no stochastic units: see its Features or its Parameters", m)
	}
	return m.apply(ctx, "posterior", data, func(a architecture, v *g.Node, p nodes) *g.Node { return a.energy().(latent).posterior(v, p) })
}

// apply maps the cases through a graph, in blocks.
func (m *Model) apply(ctx context.Context, name string, data *mat.Dense, build func(architecture, *g.Node, nodes) *g.Node) (*mat.Dense, error) {
	if err := m.check(data); err != nil {
		return nil, err
	}
	cases, err := m.units.Standardize("data", data)
	if err != nil {
		return nil, err
	}
	params := m.params.flatten()
	program := m.programs.Get(ctx, name, func(in []*g.Node) []*g.Node {
		flat := list[*g.Node](in)
		p := unflattenParams(m.arch, flat.Take(len(params)))
		return []*g.Node{build(m.arch, flat.Next(), p)}
	})
	out, err := device.MapRows(ctx, program, blockRows, params, cases)
	if err != nil {
		return nil, err
	}
	if !m.arch.isCustom() && !array.Finite(out...) { // A custom energy may be infinite outside its support.
		return nil, errors.New("some cases lie so far from the training data that the model's arithmetic overflows: drop them, or check their units")
	}
	return out[0].Matrix(), nil
}
