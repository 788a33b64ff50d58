package dem

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

// draw returns five cases and then random parameters, in float64.
func draw(a architecture, seed uint64) []array.Array {
	rng := rand.New(rand.NewPCG(seed, 0))
	in := []array.Array{array.Normal(rng, 0.8, 5, a.Dim).AsDouble()}
	for _, s := range a.layout() {
		in = append(in, array.Normal(rng, 0.8, s.dims...).AsDouble())
	}
	return in
}

// onDrawn makes a program of a function of what draw returns.
func onDrawn(a architecture, build func(v *g.Node, p nodes) []*g.Node) device.Func {
	return func(in []*g.Node) []*g.Node {
		return build(in[0], withTransposes(a, unflattenParams(a, in[1:]), transposeNode))
	}
}

func TestClosedFormGradientsMatchThePlainOnes(t *testing.T) {
	all := []architecture{{Family: "crbm", Hidden: []int{4, 6}}, {Family: "mcrbm", Hidden: []int{4, 6, 2}}}
	for _, axis := range [][]float64{nil, {1, -2, 2}} { // The cases lie below, among and above these knots.
		all = append(all, architecture{Family: "spot", Hidden: []int{4}, Contrast: &contrastTerm{axis, -0.3, 0.6}})
	}
	for _, family := range []string{"spot", "sigmoid", "mlp"} {
		all = append(all, architecture{Family: family, Hidden: []int{4}}, architecture{Family: family, Hidden: []int{4, 6, 2}},
			architecture{Family: family, Hidden: []int{4, 2}, Classes: 3})
	}
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		for _, a := range all {
			a.Dim = 3
			program := device.Compile(ctx, onDrawn(a, func(v *g.Node, p nodes) []*g.Node {
				return []*g.Node{a.gradient(v, p), g.Gradient(g.ReduceAllSum(a.freeEnergy(v, p)), v)[0]}
			}))
			for seed := range uint64(20) {
				if out := device.Must(program.Call(draw(a, seed)...)); !floats.EqualApprox(out[0].Values, out[1].Values, 1e-9) {
					t.Errorf("%+v, seed %d: closed form %v, plain %v", a, seed, out[0].Values, out[1].Values)
				}
			}
			program.Close()
		}
	})
}

func TestLaplacianIsTheGradientsDivergence(t *testing.T) {
	a := architecture{Family: "spot", Dim: 3, Hidden: []int{4}}
	out := device.Must(device.Eval(devicetest.Go(t), onDrawn(a, func(v *g.Node, p nodes) []*g.Node {
		sum := g.ZerosLike(a.freeEnergy(v, p))
		for d := range a.Dim {
			column := func(x *g.Node) *g.Node { return g.Reshape(g.Slice(x, g.AxisRange(), g.AxisElem(d)), -1) }
			sum = g.Add(sum, column(g.Gradient(g.ReduceAllSum(column(a.gradient(v, p))), v)[0]))
		}
		return []*g.Node{a.energy().(spot).laplacian(v, p), sum}
	}), draw(a, 1)...))
	if !floats.EqualApprox(out[0].Values, out[1].Values, 1e-9) {
		t.Errorf("closed form %v, by differentiation %v", out[0].Values, out[1].Values)
	}
}

// Near the old top's minimum a new layer changes the energy by a constant, whatever its width.
func TestStackingASPoTKeepsItsEnergy(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	first, p := architecture{Family: "spot", Dim: 3, Hidden: []int{8}}, gaussianStart(make([]float64, 3), 100)
	p.own = first.energy().start(1, rng)
	v := array.Normal(rng, 0.5, 50, 3).Matrix()
	energies := func(a architecture, p arrays) []float64 {
		f := device.Must(new(Model).with(a, p).FreeEnergy(devicetest.Go(t), v))
		floats.AddConst(-floats.Sum(f)/float64(len(f)), f)
		return f
	}
	before := energies(first, p)
	for _, units := range []int{4, 8, 20} {
		second, grown := architecture{Family: "spot", Dim: 3, Hidden: []int{8, units}}, p
		grown.own = second.energy().(stacker).stack(p.own, rng)
		if change := floats.Distance(energies(second, grown), before, 2) / floats.Norm(before, 2); !(change < 0.15) {
			t.Errorf("stacking %d units changed the energy by %.0f%%", units, math.Round(100*change))
		}
	}
}

func TestAStageTrainsItsLayersAndWhatBelongsToNone(t *testing.T) {
	deep := architecture{Family: "spot", Dim: 2, Hidden: []int{3, 3}}
	labelled := architecture{Family: "sigmoid", Dim: 2, Hidden: []int{3, 3}, Classes: 2}
	mixed := architecture{Family: "custom", Dim: 2, Hidden: []int{2}, Shapes: [][]int{{2, 2}}, Above: &deep}
	for want, free := range map[string]selection{
		"[0 1 4 5 6]":     deep.trains([]int{2}),
		"[0 1 2 3]":       deep.trains([]int{1}),
		"[0 1 6 7 8]":     labelled.trains(nil),
		"[0 1 4 5 6 7 8]": labelled.trains([]int{2}),
		"[0 1 2 3 4 5 6]": architecture{Family: "mcrbm", Dim: 2, Hidden: []int{3, 3, 3}}.trains([]int{1}),
		"[0 1 2 5 6 7]":   mixed.trains([]int{1, 3}),
	} {
		var places []int
		for i, trained := range free {
			if trained {
				places = append(places, i)
			}
		}
		if fmt.Sprint(places) != want {
			t.Errorf("got %v, want %s", places, want)
		}
	}
}
