package dem_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/learn"
)

// A custom energy with features is a layer. Here a SPoT layer is stacked on it, and both classify.
func ExampleCustom_features() {
	ctx := context.Background()
	features := func(v *Node, p []*Node) *Node { return Tanh(Add(MatMul(v, p[0]), p[1])) }
	layer := &dem.Custom{
		Params:   []dem.Param{{Rows: 2, Columns: 8, Deviation: 1}, {Rows: 1, Columns: 8}},
		Features: features,
		H:        func(v *Node, p []*Node) *Node { return Neg(ReduceSum(Square(features(v, p)), 1)) },
	}
	model := dem.Paper(dem.Config{Custom: layer, Family: dem.SPoT, Hidden: []int{4}, Plan: "M12", Steps: 10, Leapfrogs: 3})

	x, labels := clusters(500, 2, 0.4, 1)
	classifier, err := dem.FitClassifier(ctx, dem.ClassifierConfig{Model: model, Steps: 60}, learn.Labelled{X: x, Labels: labels})
	if err != nil {
		log.Fatal(err)
	}
	accuracy, err := classifier.Accuracy(ctx, x, labels)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d layers, accuracy %.1f\n", classifier.Model().Layers(), accuracy.Value)
	// Output: 2 layers, accuracy 1.0
}

func ExampleFit_mlp() {
	ctx := context.Background()
	train, _ := clusters(1000, 2, 0.3, 1) // around (−1, −1) and (1, 1)
	model, err := dem.Fit(ctx, dem.Paper(dem.Config{Family: dem.MLP, Hidden: []int{16, 16}, Steps: 200, Leapfrogs: 5}), train)
	if err != nil {
		log.Fatal(err)
	}
	f, err := model.FreeEnergy(ctx, mat.NewDense(3, 2, []float64{-1, -1, 0, 0, 1, 1}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model, "has a ridge between the clusters:", f[1] > max(f[0], f[2])+1)
	// Output: MLP-DEM M12 has a ridge between the clusters: true
}

func ExampleFit_convolution() {
	ctx, rng := context.Background(), rand.New(rand.NewPCG(1, 0))
	stripes, noise := mat.NewDense(300, 36, nil), mat.NewDense(300, 36, nil) // 6×6 pictures
	var level float64
	stripes.Apply(func(_, pixel int, _ float64) float64 {
		if pixel%6 == 0 {
			level = rng.NormFloat64()
		}
		return level + 0.1*rng.NormFloat64()
	}, stripes)
	noise.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, noise)

	model, err := dem.Fit(ctx, dem.Paper(dem.Config{Family: dem.Conv, Shape: learn.Shape{Height: 6, Width: 6}, Hidden: []int{8},
		Objective: dem.DenoisingScoreMatching, Noise: 0.3, Steps: 200, Batch: 32}), stripes)
	if err != nil {
		log.Fatal(err)
	}
	var energy [2]float64
	for i, pictures := range []*mat.Dense{stripes, noise} {
		f, err := model.FreeEnergy(ctx, pictures)
		if err != nil {
			log.Fatal(err)
		}
		energy[i] = stat.Mean(f, nil)
	}
	fmt.Println(model, "finds stripes far likelier than noise:", energy[0] < energy[1]-10)
	// Output: Conv-DEM M1 finds stripes far likelier than noise: true
}

// RandomWalk is Metropolis's sampler, with Gaussian proposals.
type RandomWalk struct{}

func (RandomWalk) Init(start mcmc.State) mcmc.State { return start }

func (RandomWalk) Step(density mcmc.Density, state mcmc.State, rng *compute.Rand) (mcmc.State, mcmc.Info) {
	proposal := density.At(Add(state.Position, Mul(state.StepSize(), rng.Normal(state.Position.Shape()))))
	var info mcmc.Info
	state.Point, info = mcmc.Metropolis(state.Point, proposal, Sub(proposal.Energy, state.Energy), rng)
	return state, info
}

// Any mcmc.Kernel can move the persistent chains.
func ExampleFit_kernel() {
	ctx := context.Background()
	train, _ := clusters(1000, 2, 0.5, 1) // whose true density scores −2.1
	model, err := dem.Fit(ctx, dem.Paper(dem.Config{Kernel: RandomWalk{}, Rejection: 0.7, Hidden: []int{8}, Steps: 500}), train)
	if err != nil {
		log.Fatal(err)
	}
	likelihood, err := model.LogLikelihood(ctx, train, mcmc.Annealing{Temperatures: 100, Leapfrogs: 5})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("about %.0f nats\n", likelihood.Value)
	// Output: about -2 nats
}
