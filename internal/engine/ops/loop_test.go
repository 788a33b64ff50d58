package ops

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

func TestLoopReducesInsideAndOutside(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		out := device.Must(device.Eval(ctx, func(in []*Node) []*Node {
			state := []*Node{ReduceAllSum(in[0])}
			for range 2 {
				state = Loop(in[1], state, func(i *Node, state []*Node) []*Node {
					return []*Node{Add(state[0], Mul(MulScalar(ReduceAllSum(in[0]), 7), ConvertDType(i, in[0].DType())))}
				})
			}
			return []*Node{Add(state[0], MulScalar(ReduceAllSum(in[0]), 7))}
		}, array.Vector([]float64{1, 2}), array.Full(4)))
		if got, want := out[0].Values[0], 3.0+2*21*(0+1+2+3)+21; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

// Three loops deep, each with a count from the graph, a reduction, a gradient and nodes from outside.
func TestLoopsNestAndUseOuterNodes(t *testing.T) {
	w := []float64{0.1, 0.2}
	want := []float64{1, 2}
	for i := range 4 {
		for range i { // No pass at first.
			for range 2 {
				for k := range want {
					want[k] -= 2 * w[k] * want[k]
				}
			}
			want[0], want[1] = want[0]+0.3, want[1]+0.3
		}
		total := want[0] + want[1]
		want[0], want[1] = want[0]+total*w[0], want[1]+total*w[1]
	}
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		p := device.Compile(ctx, func(in []*Node) []*Node {
			w, two := in[1], Const(in[0].Graph(), 2)
			end := Loop(in[2], []*Node{in[0], in[0]}, func(i *Node, outer []*Node) []*Node {
				x := Loop(i, outer[:1], func(_ *Node, middle []*Node) []*Node {
					x := Loop(two, middle, func(_ *Node, inner []*Node) []*Node {
						return []*Node{Sub(inner[0], Gradient(ReduceAllSum(Mul(w, Square(inner[0]))), inner[0])[0])}
					})[0]
					return []*Node{Add(x, ReduceAllSum(w))}
				})[0]
				return []*Node{Add(x, Mul(ReduceAllSum(x), w)), w}
			})
			return append(end, Add(w, ReduceAllSum(w)))
		})
		for range 2 {
			out := device.Must(p.Call(array.Vector([]float64{1, 2}), array.Vector(w), array.Full(4)))
			want := slices.Concat(want, w, []float64{0.4, 0.5})
			if got := slices.Concat(out[0].Values, out[1].Values, out[2].Values); !floats.EqualApprox(got, want, 1e-5) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	})
}

func TestEachPassDrawsItsOwnNumbers(t *testing.T) {
	const draws, walkers = 5 * 5 * 2, 4000
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		ends := device.Must(device.Eval(ctx, func(in []*Node) []*Node {
			rng, five := NewRand(in[1]), Const(in[0].Graph(), 5)
			return Loop(five, in[:1], func(_ *Node, x []*Node) []*Node {
				return Loop(five, x, func(j *Node, x []*Node) []*Node {
					return []*Node{Add(x[0], Add(rng.Normal(x[0].Shape()), rng.Fold(j).Normal(x[0].Shape())))}
				})
			})
		}, array.Zeros(walkers), Seed(1)))[0].Values
		if v := stat.Variance(ends, nil); math.Abs(v/draws-1) > 4*math.Sqrt(2.0/walkers) {
			t.Errorf("a walk of %d unit steps has variance %v", draws, v)
		}
	})
}

func TestLoopMistakesAreNamed(t *testing.T) {
	triple := func(start *Node, body func(x *Node) []*Node) *Node {
		return Loop(Const(start.Graph(), 3), []*Node{start}, func(_ *Node, x []*Node) []*Node { return body(x[0]) })[0]
	}
	for _, c := range []struct {
		want  string
		build func(w *Node) *Node
	}{
		{"no gradient flows", func(w *Node) *Node {
			return Gradient(triple(w, func(x *Node) []*Node { return []*Node{Square(x)} }), w)[0]
		}},
		{"no gradient flows", func(w *Node) *Node {
			return Gradient(triple(Const(w.Graph(), float32(1)), func(x *Node) []*Node { return []*Node{Mul(x, w)} }), w)[0]
		}},
		{"returned 2", func(w *Node) *Node { return triple(w, func(x *Node) []*Node { return []*Node{x, x} }) }},
		{"keep each node's shape", func(w *Node) *Node { return triple(w, func(x *Node) []*Node { return []*Node{Reshape(x, 1)} }) }},
	} {
		_, err := device.Fingerprint(func(in []*Node) []*Node { return []*Node{c.build(in[0])} }, array.Full(2))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
