package workaround_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/engine/workaround"
)

func TestProductGradientsMatchFiniteDifferences(t *testing.T) {
	cases := map[string][2][]int{
		"ij,jk->ik": {{3, 4}, {4, 5}}, "ji,kj->ik": {{4, 3}, {5, 4}}, "bij,bkj->bik": {{2, 3, 4}, {2, 5, 4}},
		"jbi,kjb->bik": {{4, 2, 3}, {5, 4, 2}}, "ijk,kjl->il": {{3, 4, 2}, {2, 4, 5}}, "ij,j->i": {{3, 4}, {4}},
	}
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		rng := rand.New(rand.NewPCG(1, 2))
		for equation, dims := range cases {
			p := device.Compile(ctx, func(in []*Node) []*Node {
				loss := ReduceAllSum(Tanh(Einsum(equation, in[0], in[1])))
				return append(Gradient(loss, in...), loss)
			})
			in := []array.Array{array.Normal(rng, 0.5, dims[0]...).AsDouble(), array.Normal(rng, 0.5, dims[1]...).AsDouble()}
			at := device.Must(p.Call(in...))
			for side := range in {
				for i := range in[side].Values {
					in[side].Values[i] += 1e-6
					want := (device.Must(p.Call(in...))[2].Values[0] - at[2].Values[0]) / 1e-6
					in[side].Values[i] -= 1e-6
					if got := at[side].Values[i]; math.Abs(got-want) > 1e-4 {
						t.Fatalf("%s: operand %d, element %d: %v, want %v", equation, side, i, got, want)
					}
				}
			}
		}
	})
}

func TestProductGradientMakesNoThreeWayTensor(t *testing.T) {
	device.Must(device.Fingerprint(func(in []*Node) []*Node {
		first := Gradient(ReduceAllSum(Square(MatMul(in[0], in[1]))), in...)
		second := Gradient(ReduceAllSum(Square(first[0])), in...)
		for _, node := range in[0].Graph().Nodes() {
			if node.Rank() > 2 {
				t.Errorf("the gradient holds %s", node)
			}
		}
		return second
	}, array.Zeros(3, 4), array.Zeros(4, 5)))
}

func TestStockProductGradientStillMakesAThreeWayTensor(t *testing.T) {
	device.Must(device.Fingerprint(func(in []*Node) []*Node {
		product := DotGeneral(in[0], []int{1}, nil, in[1], []int{0}, nil)
		gradients := workaround.StockDotGradient(product, []*Node{product}, ReduceAllSum(product).Shape())
		if !slices.ContainsFunc(product.Graph().Nodes(), func(n *Node) bool { return n.Shape().Size() == 3*4*5 }) {
			t.Error("GoMLX now differentiates a product well: delete dotgradient.go")
		}
		return gradients
	}, array.Zeros(3, 4), array.Zeros(4, 5)))
}
