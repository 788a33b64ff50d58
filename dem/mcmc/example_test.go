package mcmc_test

import (
	"context"
	"fmt"
	"log"
	"time"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/dem/mcmc"
)

func ExampleSample() {
	target := mcmc.Target{Dim: 1, Energy: func(v *Node, _ []*Node) *Node {
		return ReduceSum(Square(AddScalar(v, -3)), 1) // a Gaussian with mean 3 and variance ½
	}}
	chains, err := mcmc.Sample(context.Background(), target, mcmc.HMC{})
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

// randomWalk is Metropolis's own sampler.
type randomWalk struct{}

func (randomWalk) Init(start mcmc.State) mcmc.State { return start }

func (randomWalk) Step(density mcmc.Density, state mcmc.State, rng *compute.Rand) (mcmc.State, mcmc.Info) {
	move := Mul(state.StepSize(), state.Metric.Move(rng.Normal(state.Position.Shape())))
	proposal := density.At(Add(state.Position, move))

	var info mcmc.Info
	state.Point, info = mcmc.Metropolis(state.Point, proposal, Sub(proposal.Energy, state.Energy), rng)
	return state, info
}

func (randomWalk) Rejection() float64 { return 0.7 }

// A kernel of your own gets its step size and mass matrix adapted, and works in every sampler.
func ExampleKernel() {
	target := mcmc.Target{Dim: 1, Energy: func(v *Node, _ []*Node) *Node { return ReduceSum(Square(AddScalar(v, -3)), 1) }}
	chains, err := mcmc.Sample(context.Background(), target, mcmc.HMC{Kernel: randomWalk{}, Draws: 200})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("mean %.1f, acceptance %.1f\n", stat.Mean(mat.Col(nil, 0, chains.Samples), nil), chains.Acceptance)
	// Output: mean 3.0, acceptance 0.3
}

// wells has two modes of equal mass, at ±5, with a barrier of 625 nats between them.
var wells = mcmc.Target{Dim: 1, Energy: func(v *Node, _ []*Node) *Node { return ReduceSum(Square(AddScalar(Square(v), -25)), 1) }}

func ExampleEstimateLogZ() {
	z, err := mcmc.EstimateLogZ(context.Background(), wells, mcmc.Precision{Error: 0.003, Budget: 10 * time.Minute})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("log Z = %.1f, in reverse %.1f, with %d warnings\n", z.Value, z.Reverse.Value, len(z.Warnings))
	// Output: log Z = -1.0, in reverse -1.0, with 0 warnings
}

func ExampleSMC() {
	population, err := mcmc.SMC(context.Background(), wells, mcmc.Resampling{})
	if err != nil {
		log.Fatal(err)
	}
	right := floats.Count(func(v float64) bool { return v > 0 }, mat.Col(nil, 0, population.Samples))
	fmt.Printf("log Z = %.1f, and %.1f of the particles are on the right\n", population.LogZ.Value, float64(right)/4096)
	// Output: log Z = -1.0, and 0.5 of the particles are on the right
}
