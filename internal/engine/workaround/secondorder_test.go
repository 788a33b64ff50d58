package workaround_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

// The loss is a function of a gradient, as score matching's is.
func TestSecondDerivativesMatchFiniteDifferences(t *testing.T) {
	layers := map[string]func(x, w *Node) *Node{
		"plain":   func(x, w *Node) *Node { return Convolve(x, w).Strides(1).Done() },
		"strided": func(x, w *Node) *Node { return Convolve(x, w).Strides(2).PadSame().Done() },
		"cropped": func(x, w *Node) *Node { return Convolve(x, w).Strides(2).Done() },
		"dilated": func(x, w *Node) *Node { return Convolve(x, w).Strides(1).Dilations(2).PadSame().Done() },
		"sliced": func(x, w *Node) *Node {
			return Mul(Slice(x, AxisRange(), AxisRange(1).Stride(2), AxisRange(0, 3)), ReduceAllSum(w))
		},
		"padded": func(x, w *Node) *Node {
			return Pad(Reverse(x, 2), ReduceAllSum(w), PadAxis{Start: 1}, PadAxis{Start: 1, End: 2, Interior: 1})
		},
	}
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		rng := rand.New(rand.NewPCG(1, 2))
		for name, layer := range layers {
			p := device.Compile(ctx, func(in []*Node) []*Node {
				slope := Gradient(ReduceAllSum(Tanh(layer(in[0], in[1]))), in...)
				loss := Add(ReduceAllSum(Square(slope[0])), ReduceAllSum(Sin(slope[1])))
				return append(Gradient(loss, in...), loss)
			})
			in := []array.Array{array.Normal(rng, 0.5, 2, 6, 5, 2).AsDouble(), array.Normal(rng, 0.1, 3, 3, 2, 3).AsDouble()}
			at := device.Must(p.Call(in...))
			shifted := func(value *float64, by float64) float64 {
				defer func(old float64) { *value = old }(*value)
				*value += by
				return device.Must(p.Call(in...))[2].Values[0]
			}
			for side := range in {
				for i := 0; i < len(in[side].Values); i += 7 {
					want := (shifted(&in[side].Values[i], 1e-7) - shifted(&in[side].Values[i], -1e-7)) / 2e-7
					if got := at[side].Values[i]; !(math.Abs(got-want) < 1e-4*(1+math.Abs(want))) {
						t.Fatalf("%s: operand %d, element %d: %v, want %v", name, side, i, got, want)
					}
				}
			}
			p.Close()
		}
	})
}
