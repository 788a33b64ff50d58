package energy

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/device/devicetest"
	"github.com/manymodes/manymodes/internal/hmc"
)

// draw returns five cases and then random parameters, in float64.
func draw(n Net, seed uint64) []array.Array {
	rng := rand.New(rand.NewPCG(seed, 0))
	var in []array.Array
	for _, dims := range slices.Concat([][]int{{5, n.Dim}}, n.Dims()) {
		in = append(in, array.Normal(rng, 0.8, dims...).AsDouble())
	}
	return in
}

func TestClosedFormGradientsMatchThePlainOnes(t *testing.T) {
	nets := []Net{{Family: CRBM, Hidden: []int{4, 6}}, {Family: MCRBM, Hidden: []int{4, 6, 2}}}
	for _, family := range []Family{SPoT, SigmoidDEM} {
		nets = append(nets, Net{Family: family, Hidden: []int{4}}, Net{Family: family, Hidden: []int{4, 6, 2}},
			Net{Family: family, Hidden: []int{4, 2}, Classes: 3})
	}
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		for _, n := range nets {
			n.Dim = 3
			program := device.Compile(ctx, func(in []*Node) []*Node {
				return []*Node{n.Field().Gradient(in[0], n.Mirror(in[1:])), hmc.Differentiate(n.Energy)(in[0], in[1:])}
			})
			for seed := range uint64(20) {
				if out := device.Must(program.Call(draw(n, seed)...)); !floats.EqualApprox(out[0].Values, out[1].Values, 1e-9) {
					t.Errorf("%+v, seed %d: closed form %v, plain %v", n, seed, out[0].Values, out[1].Values)
				}
			}
			program.Close()
		}
	})
}

func TestLaplacianIsTheGradientsDivergence(t *testing.T) {
	n := Net{Family: SPoT, Dim: 3, Hidden: []int{4}}
	out := device.Must(device.Eval(devicetest.Go(t), func(in []*Node) []*Node {
		v, p := in[0], in[1:]
		sum := ZerosLike(n.Energy(v, p))
		for d := range n.Dim {
			column := func(x *Node) *Node { return Reshape(Slice(x, AxisRange(), AxisElem(d)), -1) }
			sum = Add(sum, column(Gradient(ReduceAllSum(column(n.Gradient(v, p))), v)[0]))
		}
		return []*Node{n.Laplacian(v, p), sum}
	}, draw(n, 1)...))
	if !floats.EqualApprox(out[0].Values, out[1].Values, 1e-9) {
		t.Errorf("closed form %v, by differentiation %v", out[0].Values, out[1].Values)
	}
}

// Near the old top's minimum a new layer changes the energy by a constant, whatever its width.
func TestStackingASPoTKeepsItsEnergy(t *testing.T) {
	n := Net{Family: SPoT, Dim: 3, Hidden: []int{8}}
	rng := rand.New(rand.NewPCG(1, 0))
	params := append(Visible(make([]float64, 3), 100), n.FirstLayer(1, rng)...)
	v := array.Normal(rng, 0.5, 50, 3)
	energies := func(n Net, params []array.Array) []float64 {
		f := device.Must(device.Eval(devicetest.Go(t), func(in []*Node) []*Node { return []*Node{n.Energy(in[0], in[1:])} }, append([]array.Array{v}, params...)...))[0].Values
		floats.AddConst(-floats.Sum(f)/float64(len(f)), f)
		return f
	}
	before := energies(n, params)
	for _, units := range []int{4, 8, 20} {
		if change := floats.Distance(energies(n.Stack(params, units, rng)), before, 2) / floats.Norm(before, 2); !(change < 0.15) {
			t.Errorf("stacking %d units changed the energy by %.0f%%", units, math.Round(100*change))
		}
	}
}

func TestFreeParameters(t *testing.T) {
	deep := Net{Family: SPoT, Dim: 2, Hidden: []int{3, 3}}
	labelled := Net{Family: SigmoidDEM, Dim: 2, Hidden: []int{3, 3}, Classes: 2}
	for want, got := range map[string][]int{
		"[0 1 4 5 6]":     deep.Free([]int{2}),
		"[0 1 2 3]":       deep.Free([]int{1}),
		"[0 1 6 7 8]":     labelled.Free(nil),
		"[0 1 2 3 4 5 6]": Net{Family: MCRBM, Dim: 2, Hidden: []int{3, 3, 3}}.Free([]int{1}),
		"[0 1 4 5 6 7 8]": labelled.Free([]int{2}),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
