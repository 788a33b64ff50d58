package mcmc_test

import (
	"context"
	"fmt"
	"log"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/dem/mcmc"
)

func ExampleSample() {
	target := mcmc.Target{Dim: 1, Energy: func(v *Node, _ []*Node) *Node {
		return ReduceSum(Square(AddScalar(v, -3)), 1) // a Gaussian with mean 3 and variance ½
	}}
	chains, err := mcmc.Sample(context.Background(), target, mcmc.HMC{Warmup: 100})
	if err != nil {
		log.Fatal(err)
	}
	mean, variance := stat.MeanVariance(mat.Col(nil, 0, chains.Samples), nil)
	fmt.Printf("mean %.1f, variance %.1f, acceptance %.1f, R-hat %.1f\n", mean, variance, chains.Acceptance, chains.RHat[0])
	// Output: mean 3.0, variance 0.5, acceptance 0.9, R-hat 1.0
}

func ExampleAIS() {
	target := mcmc.Target{Dim: 2, Energy: func(v *Node, _ []*Node) *Node {
		return ReduceSum(Square(Square(v)), 1) // log Z = 2 log(Γ(¼)/2) = 1.19
	}}
	z, err := mcmc.AIS(context.Background(), target, mcmc.Annealing{Temperatures: 200})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("log Z = %.1f, with %d warnings\n", z.Value, len(z.Warnings))
	// Output: log Z = 1.2, with 0 warnings
}
