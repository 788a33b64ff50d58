package mcmc

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/hmc"
)

// A Target is the density p(v) = exp(−F(v))/Z.
type Target struct {
	Name string // for progress reports; optional
	Dim  int

	// Energy builds F, of shape [n], for points v of shape [n, Dim]. Each of Params arrives as a
	// float32 node of the same shape. Outside the density's support F may be NaN or +Inf.
	Energy func(v *graph.Node, params []*graph.Node) *graph.Node
	// Gradient builds ∂F/∂v, [n, Dim]. If it is nil, Energy is differentiated.
	Gradient func(v *graph.Node, params []*graph.Node) *graph.Node
	Params   []*mat.Dense
}

// prepared is a checked Target.
type prepared struct {
	Target
	params      []array.Array
	fingerprint string // of the energy's graph
}

func (t Target) prepare() (p prepared, err error) {
	defer device.Catch(&err)
	if t.Energy == nil || t.Dim < 1 {
		return p, errors.New("the target needs an Energy and a positive Dim")
	}
	p.Target = t
	if p.Name == "" {
		p.Name = "the target"
	}
	for i, m := range t.Params {
		if err := check.Matrix(fmt.Sprintf("Target.Params[%d]", i), m, check.AnyWidth); err != nil {
			return p, err
		}
		p.params = append(p.params, array.FromMatrix(m))
	}
	p.fingerprint = device.Must(device.Fingerprint(func(in []*graph.Node) []*graph.Node {
		f := t.Energy(in[0], in[1:])
		hmc.RequireEnergy("Target.Energy", f, in[0])
		if t.Gradient != nil && !t.Gradient(in[0], in[1:]).Shape().Equal(in[0].Shape()) {
			panic(errors.New("Target.Gradient must return the shape of v, [n, Dim]")) //nolint:staticcheck // A field's name.
		}
		return []*graph.Node{f}
	}, slices.Concat([]array.Array{array.Zeros(t.Dim+1, t.Dim)}, p.params)...))
	return p, nil
}

func (p prepared) field() hmc.Field { return hmc.NewField(p.Energy, p.Gradient) }

// Energies returns F for each row of points.
func (t Target) Energies(ctx context.Context, points *mat.Dense) (f []float64, err error) {
	defer device.Catch(&err)
	p := device.Must(t.prepare())
	if err := check.Matrix("points", points, t.Dim); err != nil {
		return nil, err
	}
	program := device.Compile(ctx, func(in []*graph.Node) []*graph.Node {
		return []*graph.Node{t.Energy(in[len(p.params)], in[:len(p.params)])}
	})
	defer program.Close()
	return device.Must(device.MapRows(ctx, program, maxChains, p.params, array.FromMatrix(points)))[0].Values, nil
}

// A Trajectory is a leapfrog simulation. Its rows are the start, then the state after each step.
type Trajectory struct {
	Positions, Momenta *mat.Dense
	Hamiltonian        []float64 // F(v) + ½‖p‖², which an exact simulation would keep constant
}

// Leapfrog follows one particle from position v with momentum p, by the integrator that [Sample]
// uses. It fetches every step, so it is for pictures and checks rather than for speed.
func Leapfrog(ctx context.Context, target Target, v, p []float64, stepSize float64, steps int) (path *Trajectory, err error) {
	defer device.Catch(&err)
	t := device.Must(target.prepare())
	if len(v) != t.Dim || len(p) != t.Dim || steps < 0 {
		return nil, fmt.Errorf("got %d positions, %d momenta and %d steps: pass %d of each, and steps ≥ 0", len(v), len(p), steps, t.Dim)
	}
	program := device.Compile(ctx, func(in []*graph.Node) []*graph.Node {
		from := t.field().At(in[0], in[3:])
		to, momentum := t.field().Leapfrog(in[3:], from, in[1], in[2], 1)
		return []*graph.Node{to.V, momentum, graph.Add(from.Energy, graph.MulScalar(graph.ReduceSum(graph.Square(in[1]), 1), 0.5))}
	})
	defer program.Close()
	path = &Trajectory{Positions: mat.NewDense(steps+1, t.Dim, nil), Momenta: mat.NewDense(steps+1, t.Dim, nil)}
	row := func(values []float64) array.Array { return array.Array{Dims: []int{1, t.Dim}, Values: values} }
	for i := range steps + 1 {
		path.Positions.SetRow(i, v)
		path.Momenta.SetRow(i, p)
		out := device.Must(program.Call(slices.Concat([]array.Array{row(v), row(p), array.Full(stepSize)}, t.params)...))
		v, p, path.Hamiltonian = out[0].Values, out[1].Values, append(path.Hamiltonian, out[2].Values[0])
	}
	return path, ctx.Err()
}
