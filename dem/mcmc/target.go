package mcmc

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/store"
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
	var wrong error
	p.fingerprint, err = device.Fingerprint(func(in []*graph.Node) []*graph.Node {
		v, params := in[0], in[1:]
		f := t.Energy(v, params)
		switch {
		case f == nil:
			wrong = errors.New("the target's Energy returned nil: return one energy a case")
			return nil
		case !f.Shape().Equal(ops.Like(v, ops.Dim(v, 0))):
			wrong = fmt.Errorf("the target's Energy returned %s for v of %s: return one energy a case, as ReduceSum(…, 1) does", f.Shape(), v.Shape())
		case t.Gradient != nil:
			if g := t.Gradient(v, params); g == nil || !g.Shape().Equal(v.Shape()) {
				wrong = errors.New("the target's Gradient must return the shape of v, [n, Dim]")
			}
		}
		return []*graph.Node{f}
	}, slices.Concat([]array.Array{array.Zeros(t.Dim+1, t.Dim)}, p.params)...)
	return p, errors.Join(wrong, err)
}

func (p prepared) density(params []*graph.Node) Density {
	return NewDensity(p.Energy, p.Gradient, params)
}

// digest names the energy with its parameters.
func (p prepared) digest() (string, error) { return store.Key(p.fingerprint, p.params) }

// Energies returns F for each row of points.
func (t Target) Energies(ctx context.Context, points *mat.Dense) ([]float64, error) {
	p, err := t.prepare()
	if err != nil {
		return nil, err
	}
	if err := check.Matrix("points", points, t.Dim); err != nil {
		return nil, err
	}
	return p.energies(ctx, points, device.BlockSize(points.RawMatrix().Rows, maxChains))
}

// energies evaluates F in blocks of one size, so that it compiles once.
func (p prepared) energies(ctx context.Context, points *mat.Dense, block int) ([]float64, error) {
	ctx, done := device.SharePrograms(ctx)
	defer done()
	program := device.Compile(ctx, func(in []*graph.Node) []*graph.Node { return []*graph.Node{p.Energy(in[0], in[1:])} })
	defer program.Close()
	all := array.FromMatrix(points)
	var f []float64
	for start := 0; start < all.Dims[0]; start += block {
		out, err := program.Call(slices.Concat([]array.Array{device.Block(all, start, block)}, p.params)...)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		f = append(f, out[0].Values...)
	}
	return f[:all.Dims[0]], nil
}

// A Trajectory is a leapfrog simulation. Its rows are the start, then the state after each step.
type Trajectory struct {
	Positions, Momenta *mat.Dense
	Hamiltonian        []float64 // F(v) + ½‖p‖², which an exact simulation would keep constant
}

// Leapfrog follows one particle from position v with momentum p, by the integrator that [Sample]
// uses. It fetches every step, so it is for pictures and checks rather than for speed.
func Leapfrog(ctx context.Context, target Target, v, p []float64, stepSize float64, steps int) (*Trajectory, error) {
	t, err := target.prepare()
	if err != nil {
		return nil, err
	}
	if len(v) != t.Dim || len(p) != t.Dim || steps < 0 {
		return nil, fmt.Errorf("got %d positions, %d momenta and %d steps: pass %d of each, and steps ≥ 0", len(v), len(p), steps, t.Dim)
	}
	program := device.Compile(ctx, func(in []*graph.Node) []*graph.Node {
		v, p, stepSize, density := in[0], in[1], in[2], t.density(in[3:])
		from := density.At(v)
		to, momentum := density.Leapfrog(from, p, stepSize, Metric{}, 1)
		return []*graph.Node{to.Position, momentum, from.Energy}
	})
	defer program.Close()
	path := &Trajectory{Positions: mat.NewDense(steps+1, t.Dim, nil), Momenta: mat.NewDense(steps+1, t.Dim, nil)}
	row := func(values []float64) array.Array { return array.Array{Dims: []int{1, t.Dim}, Values: values} }
	for i := range steps + 1 {
		path.Positions.SetRow(i, v)
		path.Momenta.SetRow(i, p)
		out, err := program.Call(slices.Concat([]array.Array{row(v), row(p), array.Full(stepSize)}, t.params)...)
		if err != nil {
			return nil, err
		}
		nextV, nextP, energy := out[0].Values, out[1].Values, out[2].Values[0]
		path.Hamiltonian = append(path.Hamiltonian, energy+floats.Dot(p, p)/2)
		v, p = nextV, nextP
	}
	return path, ctx.Err()
}
