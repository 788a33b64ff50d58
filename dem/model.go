package dem

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/energy"
	"github.com/manymodes/manymodes/internal/hmc"
	"github.com/manymodes/manymodes/learn"
)

// blockRows bounds the cases or chains on the device at once.
const blockRows = 1024

var errEmpty = errors.New("the model is empty: get one from Fit or Load")

// A Model is a trained density p(v) = exp(−F(v))/Z. It never changes, and is safe for concurrent use.
type Model struct {
	net  energy.Net
	kept []array.Array // the parameters, the persistent chains, and the logarithm of their step size
	history
	programs device.Programs
}

type history struct {
	stages    []string
	step      int
	seconds   float64
	curves    []learn.Curve
	snapshots []*Model
}

// with returns another model with m's history.
func (m *Model) with(net energy.Net, kept []array.Array) *Model {
	return &Model{net: net, kept: kept, history: m.history}
}

func (m *Model) params() []array.Array { return m.kept[:len(m.kept)-2] }
func (m *Model) chains() array.Array   { return m.kept[len(m.kept)-2] }
func (m *Model) empty() bool           { return m == nil || len(m.kept) == 0 }

// String names the family and the plan so far, as in "SPoT M1-M2".
func (m *Model) String() string { return strings.TrimSpace(familyNames[m.net.Family] + " " + m.Plan()) }

// Plan returns the stages that the model has been through, the one under way included.
func (m *Model) Plan() string { return strings.Join(m.stages, "-") }

// Layers returns the number of layers of features, which is 0 for a custom energy.
func (m *Model) Layers() int {
	if m.empty() || m.net.Family == energy.Custom {
		return 0
	}
	return m.net.Depth()
}

// Step returns the number of updates that made the model, over all stages.
func (m *Model) Step() int { return m.step }

// Seconds returns the time that training took, over all stages and interruptions.
func (m *Model) Seconds() float64 { return m.seconds }

// Curves returns each stage's learning curve. For the likelihood it is the chains' mean energy less
// the data's, which falls to about zero as the model comes to match the data.
func (m *Model) Curves() []learn.Curve {
	curves := slices.Clone(m.curves)
	for i, c := range curves {
		curves[i].Steps, curves[i].Values = slices.Clone(c.Steps), slices.Clone(c.Values)
	}
	return curves
}

// Snapshots returns the models kept during training, in order: see Config.Snapshots.
func (m *Model) Snapshots() []*Model { return slices.Clone(m.snapshots) }

// Chains returns where training left the persistent chains, one a row. Score matching leaves them
// where they began, on cases of the data.
func (m *Model) Chains() *mat.Dense {
	if m.empty() {
		return nil
	}
	return m.chains().Clone().Matrix()
}

// Parameters is a copy of what a model has learned.
type Parameters struct {
	Sigma float64   // σ of eq. 4, whose vᵀv/σ² is a Gaussian of variance σ²/2
	B     []float64 // b of eq. 4

	// Weights[l] has a row for each unit of layer l+1, so the rows of Weights[0] are filters.
	// A CRBM has C (with nil biases) and P; an MCRBM has its mean units after those.
	Weights []*mat.Dense
	Biases  [][]float64
	Alpha   []float64 // a SPoT's exponents

	Custom []*mat.Dense // in the order of Custom.Params
}

// Parameters returns a copy of the parameters of eq. 4.
func (m *Model) Parameters() Parameters {
	if m.empty() {
		return Parameters{}
	}
	p := Parameters{Sigma: math.Exp(m.kept[energy.LogVariance].Values[0] / 2), B: slices.Clone(m.kept[energy.Centre].Values)}
	floats.Scale(2/(p.Sigma*p.Sigma), p.B)
	own := m.params()[energy.FirstOwn:]
	layer := func(weights array.Array, biases []float64) {
		p.Weights, p.Biases = append(p.Weights, mat.DenseCopyOf(weights.Matrix().T())), append(p.Biases, slices.Clone(biases))
	}
	switch {
	case m.net.Family == energy.Custom:
		for _, a := range own {
			p.Custom = append(p.Custom, a.Clone().Matrix())
		}
	case m.net.Layered():
		for l := range m.net.Hidden {
			layer(own[2*l], own[2*l+1].Values)
		}
	default:
		layer(own[0], nil)
		layer(own[1], own[2].Values)
		p.Weights[1].Apply(func(_, _ int, root float64) float64 { return -root * root }, p.Weights[1])
		if m.net.Family == energy.MCRBM {
			layer(own[3], own[4].Values)
			p.Weights[2].Scale(m.net.MeanGain()/(p.Sigma*p.Sigma), p.Weights[2])
		}
	}
	if m.net.Family == energy.SPoT {
		for _, logAlpha := range own[2*len(m.net.Hidden)].Values {
			p.Alpha = append(p.Alpha, math.Exp(logAlpha))
		}
	}
	return p
}

// FreeEnergy returns F for each row of data.
func (m *Model) FreeEnergy(ctx context.Context, data *mat.Dense) ([]float64, error) {
	f, err := m.apply(ctx, "energy", data, func(v *graph.Node, p []*graph.Node) *graph.Node { return m.net.Energy(v, p) })
	if err != nil {
		return nil, err
	}
	return f.RawMatrix().Data, nil
}

// Features returns the activations of the given layers, counted from 1 as in a plan, side by side.
// With none given it returns those of every layer.
func (m *Model) Features(ctx context.Context, data *mat.Dense, layers ...int) (*mat.Dense, error) {
	if err := m.requireLayers(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(layers, func(l int) bool { return l < 1 || l > m.Layers() }) {
		return nil, fmt.Errorf("asked for layers %v of %v, whose layers are 1 to %d", layers, m, m.Layers())
	}
	return m.apply(ctx, fmt.Sprint("features", layers), data, func(v *graph.Node, p []*graph.Node) *graph.Node {
		all := m.net.Features(v, p)
		if len(layers) == 0 {
			return graph.Concatenate(all, 1)
		}
		var chosen []*graph.Node
		for _, l := range layers {
			chosen = append(chosen, all[l-1])
		}
		return graph.Concatenate(chosen, 1)
	})
}

// Posterior returns the exact posterior mean of the top layer's stochastic units. For binary units
// that is p(hᵢ = 1 | v). A SPoT's units are precisions, with hᵢ | v ~ Gamma(αᵢ, 1 + zᵢ²).
func (m *Model) Posterior(ctx context.Context, data *mat.Dense) (*mat.Dense, error) {
	if err := m.requireLayers(); err != nil {
		return nil, err
	}
	return m.apply(ctx, "posterior", data, m.net.Posterior)
}

func (m *Model) requireLayers() error {
	switch {
	case m.empty():
		return errEmpty
	case m.Layers() == 0:
		return errors.New("a custom energy has no layers: compute what you need from Parameters().Custom")
	}
	return nil
}

// apply maps the cases through a graph, in blocks.
func (m *Model) apply(ctx context.Context, name string, data *mat.Dense, build hmc.Func) (out *mat.Dense, err error) {
	defer device.Catch(&err)
	if m.empty() {
		return nil, errEmpty
	}
	if err := check.Matrix("data", data, m.net.Dim); err != nil {
		return nil, err
	}
	count := len(m.params())
	program := m.programs.Get(ctx, name, func(in []*graph.Node) []*graph.Node { return []*graph.Node{build(in[count], in[:count])} })
	return device.Must(device.MapRows(ctx, program, blockRows, m.params(), array.FromMatrix(data)))[0].Matrix(), nil
}
