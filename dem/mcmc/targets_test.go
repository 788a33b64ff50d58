package mcmc_test

import (
	"math"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// mixture is the normalised mixture of round Gaussians with these centres, one a row.
func mixture(centres *mat.Dense, deviations, weights []float64) mcmc.Target {
	count, dim := centres.Dims()
	precisions, offsets := mat.NewDense(1, count, nil), mat.NewDense(1, count, nil)
	for k, deviation := range deviations {
		precisions.Set(0, k, 0.5/(deviation*deviation))
		offsets.Set(0, k, math.Log(weights[k]/floats.Sum(weights))-float64(dim)*math.Log(math.Sqrt(2*math.Pi)*deviation))
	}
	return mcmc.Target{Dim: dim, Params: []*mat.Dense{mat.DenseCopyOf(centres.T()), precisions, offsets},
		Energy: func(v *Node, p []*Node) *Node {
			distances := ReduceSum(Square(Sub(InsertAxes(v, -1), InsertAxes(p[0], 0))), 1)
			return Neg(ops.LogSumExp(Sub(p[2], Mul(distances, p[1])), 1))
		}}
}

// farModes has a third of its mass at each of −20, 0 and 20.
var farModes = mixture(mat.NewDense(3, 1, []float64{-20, 0, 20}), []float64{0.1, 0.1, 0.1}, []float64{1, 1, 1})

// stretched is a Gaussian with these deviations along random axes, and its log Z.
func stretched(rng *rand.Rand, deviations ...float64) (mcmc.Target, float64) {
	dim := len(deviations)
	var qr mat.QR
	qr.Factorize(normal(rng.Uint64(), 1, dim, dim))
	w := new(mat.Dense)
	qr.QTo(w)
	w.Apply(func(_, j int, q float64) float64 { return q / deviations[j] }, w)
	return linear(w, normal(rng.Uint64(), 1, 1, dim)), gaussianLogZ(deviations...)
}

// linear has the energy ½‖(v − mean)W‖².
func linear(w, mean *mat.Dense) mcmc.Target {
	return mcmc.Target{Dim: w.RawMatrix().Rows, Params: []*mat.Dense{w, mean}, Energy: func(v *Node, p []*Node) *Node {
		return MulScalar(ReduceSum(Square(MatMul(Sub(v, p[1]), p[0])), 1), 0.5)
	}}
}

func gaussianLogZ(deviations ...float64) (logZ float64) {
	for _, deviation := range deviations {
		logZ += math.Log(math.Sqrt(2*math.Pi) * deviation)
	}
	return logZ
}
