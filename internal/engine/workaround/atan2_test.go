package workaround_test

import (
	"context"
	"math"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

func TestTheGradientOfAtan2MatchesFiniteDifferences(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		in := []array.Array{{Dims: []int{2, 1}, Values: []float64{0.5, -2}}, {Dims: []int{1, 3}, Values: []float64{1, -0.7, 3}}}
		got := device.Must(device.Eval(ctx, func(in []*Node) []*Node { return Gradient(ReduceAllSum(Atan2(in[0], in[1])), in...) }, in...))
		shifted := func(value *float64, by float64) (sum float64) {
			defer func(old float64) { *value = old }(*value)
			*value += by
			for k := range 6 {
				sum += math.Atan2(in[0].Values[k/3], in[1].Values[k%3])
			}
			return sum
		}
		for side, a := range in {
			for i := range a.Values {
				if want := (shifted(&a.Values[i], 1e-6) - shifted(&a.Values[i], -1e-6)) / 2e-6; !(math.Abs(got[side].Values[i]-want) < 1e-5) {
					t.Errorf("input %d, value %d: got %v, want %v", side, i, got[side].Values[i], want)
				}
			}
		}
	})
}
