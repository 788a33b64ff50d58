package ops

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/device/devicetest"
)

func TestLog1pExpAndItsTwoDerivatives(t *testing.T) {
	x := []float64{-200, -3, 0, 0.5, 4, 200}
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		out := device.Must(device.Eval(ctx, func(in []*Node) []*Node {
			value := Log1pExp(in[0])
			first := Gradient(ReduceAllSum(value), in[0])[0]
			return []*Node{value, first, Gradient(ReduceAllSum(first), in[0])[0]}
		}, array.Vector(x)))
		for i, v := range x {
			s := 1 / (1 + math.Exp(-v))
			for order, want := range []float64{math.Log1p(math.Exp(v)), s, s * (1 - s)} {
				if got := out[order].Values[i]; !(math.Abs(got-want) < 1e-5) {
					t.Errorf("derivative %d at %v = %v, want %v", order, v, got, want)
				}
			}
		}
	})
}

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

func TestLoopReducesInsideAndOutside(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		out := device.Must(device.Eval(ctx, func(in []*Node) []*Node {
			state := []*Node{ReduceAllSum(in[0])}
			for range 2 {
				state = Loop(in[1], state, in[:1], func(i *Node, state, fixed []*Node) []*Node {
					return []*Node{Add(state[0], Mul(MulScalar(ReduceAllSum(fixed[0]), 7), ConvertDType(i, fixed[0].DType())))}
				})
			}
			return []*Node{Add(state[0], MulScalar(ReduceAllSum(in[0]), 7))}
		}, array.Vector([]float64{1, 2}), array.Full(4)))
		if got, want := out[0].Values[0], 3.0+2*21*(0+1+2+3)+21; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func draws(ctx context.Context, seed uint64, step float64) []array.Array {
	return device.Must(device.Eval(ctx, func(in []*Node) []*Node {
		r, shape := NewRand(in[0], in[1]), Like(in[0], 50000)
		return []*Node{r.Uniform(shape), r.Uniform(shape), r.Normal(shape), r.Batch(50000, Iota(in[0].Graph(), Like(in[0], 7), 0))[0]}
	}, Seed(seed), array.Full(step)))
}

func TestRandomDrawsFollowTheirDistributions(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		out := draws(ctx, 1, 0)
		u, n := out[0].Values, float64(len(out[0].Values))
		others := map[string][]float64{
			"next draw": out[1].Values, "next step": draws(ctx, 1, 1)[0].Values,
			"seed with a high bit": draws(ctx, 1+1<<60, 0)[0].Values, "neighbour": append(slices.Clone(u[1:]), u[0]),
		}
		for name, other := range others {
			if c := stat.Correlation(u, other, nil); math.Abs(c) > 4/math.Sqrt(n) {
				t.Errorf("correlation with the %s is %v", name, c)
			}
		}
		for i, cdf := range map[int]func(float64) float64{0: distuv.UnitUniform.CDF, 2: distuv.UnitNormal.CDF} {
			for rank, v := range slices.Sorted(slices.Values(out[i].Values)) {
				if gap := math.Abs(cdf(v) - float64(rank)/n); gap > 2/math.Sqrt(n) {
					t.Fatalf("draw %d strays %v from its distribution function", i, gap)
				}
			}
		}
		if rows := out[3].Values; floats.Min(rows) != 0 || floats.Max(rows) != 6 || math.Abs(stat.Mean(rows, nil)-3) > 0.04 {
			t.Errorf("batch rows are not uniform on 0 to 6: mean %v", stat.Mean(rows, nil))
		}
	})
}

func TestBackendsDrawTheSameNumbers(t *testing.T) {
	if !slices.Equal(draws(devicetest.XLA(t), 5, 3)[0].Values, draws(devicetest.Go(t), 5, 3)[0].Values) {
		t.Error("the backends differ")
	}
}
