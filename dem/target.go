package dem

import (
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
)

// Target returns the model's density for package mcmc, in the data's units and with its closed-form
// gradient. The layout of its Params is the model's own affair: see Parameters for the weights.
func (m *Model) Target() mcmc.Target {
	if m.empty() {
		return mcmc.Target{}
	}
	return m.target(m.units)
}

// netTarget is the density of the cases as the net sees them. It has Target's Z.
func (m *Model) netTarget() mcmc.Target { return m.target(tabular.Scaler{}) }

func (m *Model) target(u tabular.Scaler) mcmc.Target {
	d := &matrixDensity{arch: m.arch, scaled: u.Scale != nil, logVolume: u.LogVolume()}
	t := mcmc.Target{Name: m.String(), Dim: m.arch.Dim, Energy: d.energy, Gradient: d.gradient}
	for _, p := range withTransposes(m.arch, m.params, transposeArray).flatten() {
		d.dims, t.Params = append(d.dims, p.Dims), append(t.Params, p.Clone().Matrix())
	}
	if d.scaled {
		t.Params = append(t.Params, mat.NewDense(1, t.Dim, slices.Clone(u.Mean)), mat.NewDense(1, t.Dim, slices.Clone(u.Scale)))
	}
	return t
}

// A matrixDensity reads a model's parameters, then any mean and scale, from a Target's matrices. A
// notebook can keep its methods from cell to cell, as it could not keep closures.
type matrixDensity struct {
	arch      architecture
	dims      [][]int
	scaled    bool
	logVolume float64
}

// read returns the cases as the net sees them, its parameters, and the scale if there is one.
func (d *matrixDensity) read(v *g.Node, matrices list[*g.Node]) (cases *g.Node, p nodes, scale *g.Node) {
	var flat []*g.Node
	for _, dims := range d.dims {
		flat = append(flat, g.Reshape(matrices.Next(), dims...))
	}
	if p = unflattenParams(d.arch, flat); !d.scaled {
		return v, p, nil
	}
	mean, scale := matrices.Next(), matrices.Next()
	return g.Div(g.Sub(v, mean), scale), p, scale
}

func (d *matrixDensity) energy(v *g.Node, matrices []*g.Node) *g.Node {
	cases, p, _ := d.read(v, matrices)
	f := d.arch.freeEnergy(cases, p)
	if d.scaled {
		return g.AddScalar(f, d.logVolume)
	}
	return f
}

func (d *matrixDensity) gradient(v *g.Node, matrices []*g.Node) *g.Node {
	cases, p, scale := d.read(v, matrices)
	slope := d.arch.gradient(cases, p)
	if d.scaled {
		return g.Div(slope, scale)
	}
	return slope
}
