package train

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

// The gradient is U S Vᵀ with singular values twentyfold apart, and the step should be near a multiple of U Vᵀ.
func TestMuonStepsAlongTheGradientsPolarFactor(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		for _, dims := range [][]int{{8, 12}, {12, 8}} {
			var svd mat.SVD
			var u, v, gradient, scaled, seen mat.Dense
			svd.Factorize(array.Normal(rand.New(rand.NewPCG(1, 0)), 1, dims...).Matrix(), mat.SVDThin)
			svd.UTo(&u)
			svd.VTo(&v)
			scaled.Apply(func(_, j int, x float64) float64 { return x * math.Pow(20, float64(j)/7) }, &u)
			gradient.Mul(&scaled, v.T())
			o, params := device.Must(NewOptimizer(learn.Optimizer{Method: learn.Muon}, 1, 10)), []array.Array{array.Zeros(dims...), array.Zeros(3)}
			out := device.Must(device.Eval(ctx, func(in []*Node) []*Node {
				next, _ := o.Ascend(in[2:4], in[4:], in[:2], ScalarZero(in[0].Graph(), in[0].DType()))
				return next
			}, append(append([]array.Array{array.FromMatrix(&gradient), array.Full(5, 3)}, params...), o.Slots(params)...)...))
			seen.Product(u.T(), out[0].Matrix(), &v)
			seen.Scale(1/(0.2*math.Sqrt(12)), &seen)
			for i := range 8 {
				if x := seen.At(i, i); x < 0.6 || x > 1.25 || math.Abs(mat.Norm(seen.RowView(i), 2)-x) > 1e-3 {
					t.Errorf("for %v, singular direction %d takes the step %.3f", dims, i, seen.RawRowView(i))
				}
			}
			if bias := out[1].Values[0]; math.Abs(bias-1) > 1e-4 {
				t.Errorf("a bias takes the step %v, and Adam's is 1", bias)
			}
		}
	})
}
