package compute_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

func TestLogGammaAndItsGradient(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		xs := append(floats.LogSpan(make([]float64, 100), 1e-20, 1e30), 0.5, 1, 1.5, 2, 7)
		out := device.Must(device.Eval(ctx, func(in []*Node) []*Node {
			y := compute.LogGamma(in[0])
			return []*Node{y, Gradient(ReduceAllSum(y), in[0])[0], compute.LogGamma(Neg(in[0]))}
		}, array.Vector(xs)))
		for i, x := range xs {
			want, _ := math.Lgamma(x)
			if !scalar.EqualWithinAbsOrRel(out[0].Values[i], want, 1e-6, 1e-6) || !scalar.EqualWithinAbsOrRel(out[1].Values[i], mathext.Digamma(x), 1e-6, 1e-6) ||
				!math.IsNaN(out[2].Values[i]) {
				t.Errorf("at %v: %v with the slope %v, and %v at its negative", x, out[0].Values[i], out[1].Values[i], out[2].Values[i])
			}
		}
	})
}

// For f = ½ bᵀA⁻¹b and x = A⁻¹b, ∂f/∂b is x, and the symmetric part of ∂f/∂A is −½ xxᵀ.
func TestCholeskySolvesWithGradients(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for _, k := range []int{1, 2, 7} {
		var a mat.SymDense
		a.SymOuterK(1, array.Normal(rng, 1, k, 2*k+2).Matrix())
		b := array.Normal(rng, 1, 1, k)
		var factor mat.Cholesky
		var x mat.VecDense
		if !factor.Factorize(&a) || factor.SolveVecTo(&x, mat.NewVecDense(k, b.Values)) != nil {
			t.Fatal("gonum cannot solve it")
		}
		var slope mat.Dense
		slope.Outer(-1, &x, &x)
		out := device.Must(device.Eval(devicetest.Go(t), func(in []*Node) []*Node {
			l := compute.Cholesky(InsertAxes(in[0], 0))
			x := compute.CholeskySolve(l, in[1])
			slopes := Gradient(MulScalar(ReduceAllSum(Mul(x, in[1])), 0.5), in...)
			return []*Node{l, x, Add(slopes[0], Transpose(slopes[0], 0, 1)), slopes[1], compute.Cholesky(Neg(in[0]))}
		}, array.FromMatrix(&a), b))
		for i, want := range []mat.Matrix{factor.RawU().T(), &x, &slope, &x} {
			if !floats.EqualApprox(out[i].Values, array.FromMatrix(want).Values, 1e-4) {
				t.Errorf("with k = %d, result %d is %v, want %v", k, i, out[i].Values, mat.Formatted(want))
			}
		}
		if !floats.HasNaN(out[4].Values) {
			t.Errorf("a negative definite matrix has the factor %v", out[4].Values)
		}
	}
}
