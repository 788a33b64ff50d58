package ops

import (
	"context"
	"math"
	"slices"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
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
