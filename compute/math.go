package compute

import (
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/ops"
)

// LogSumExp returns log Σ eˣ over one axis, without overflow: a mixture's log density, from its
// components' joint ones.
func LogSumExp(x *graph.Node, axis int) *graph.Node { return ops.LogSumExp(x, axis) }

// LogGamma returns log Γ(x) for x ≥ 0, and NaN below that. Its gradient is the digamma function.
func LogGamma(x *graph.Node) *graph.Node {
	// Γ(x) = Γ(x + 8) / x(x + 1)…(x + 7), and Stirling's series is good to 1e-11 from 8. The terms cancel, so they are float64.
	const shift = 8
	wide := graph.ConvertDType(x, dtypes.Float64)
	z, product := graph.AddScalar(wide, shift), graph.OnePlus(wide)
	for i := 2; i < shift; i++ {
		product = graph.Mul(product, graph.AddScalar(wide, i))
	}
	series, inverseSquare := graph.ZerosLike(z), graph.Reciprocal(graph.Square(z))
	for _, coefficient := range []float64{-1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12} {
		series = graph.AddScalar(graph.Mul(series, inverseSquare), coefficient)
	}
	stirling := graph.Add(graph.Sub(graph.Mul(graph.AddScalar(z, -0.5), graph.Log(z)), z), graph.AddScalar(graph.Div(series, z), ops.Log2Pi/2))
	return graph.ConvertDType(graph.Sub(stirling, graph.Add(graph.Log(wide), graph.Log(product))), x.DType())
}
