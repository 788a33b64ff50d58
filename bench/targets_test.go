package bench

import (
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A solved target has a known log Z. peers/targets.py has the same three.
type solved struct {
	mcmc.Target
	logZ float64
}

var solvedTargets = []solved{
	{mcmc.Target{Name: "grid", Dim: 2, Energy: grid, Params: []*mat.Dense{gridCentres()}}, 0},
	{mcmc.Target{Name: "funnel", Dim: 10, Energy: funnel}, 0},
	{mcmc.Target{Name: "many-well", Dim: 32, Energy: manyWell}, 164.695675},
}

func gridCentres() *mat.Dense {
	centres := mat.NewDense(2, 25, nil)
	for k := range 25 {
		centres.SetCol(k, []float64{float64(k/5*5 - 10), float64(k%5*5 - 10)})
	}
	return centres
}

// grid is an equal mixture of 25 Gaussians of variance 0.3.
func grid(v *Node, params []*Node) *Node {
	distances := ReduceSum(Square(Sub(InsertAxes(v, -1), InsertAxes(params[0], 0))), 1)
	return AddScalar(Neg(ops.LogSumExp(DivScalar(distances, -0.6), 1)), math.Log(25*2*math.Pi*0.3))
}

// funnel is Neal's: v₀ ~ N(0, 9), and the other nine ~ N(0, exp v₀).
func funnel(v *Node, _ []*Node) *Node {
	first, rest := Reshape(ops.Columns(v, 0, 1), -1), ops.Columns(v, 1, 10)
	neck := Add(DivScalar(Square(first), 18), MulScalar(first, 4.5))
	return AddScalar(Add(neck, MulScalar(Mul(ReduceSum(Square(rest), 1), Exp(Neg(first))), 0.5)), 5*ops.Log2Pi+math.Log(3))
}

// manyWell has 16 pairs (a, b), each with the energy a⁴ − 6a² − a/2 + b²/2. The a come first.
func manyWell(v *Node, _ []*Node) *Node {
	a, b := ops.Columns(v, 0, 16), ops.Columns(v, 16, 32)
	return ReduceSum(Add(Mul(Square(a), AddScalar(Square(a), -6)), MulScalar(Sub(Square(b), a), 0.5)), 1)
}
