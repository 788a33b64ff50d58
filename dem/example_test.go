package dem_test

import (
	"context"
	"fmt"
	"log"
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/learn"
)

func ExampleFit() {
	ctx := context.Background()
	train, _ := clusters(1000, 2, 0.5, 1) // two Gaussian clusters, whose true density scores −2.1
	test, _ := clusters(1000, 2, 0.5, 2)

	model, err := dem.Fit(ctx, dem.Config{Hidden: []int{8}, Steps: 100, Leapfrogs: 5, Optimizer: learn.Optimizer{Rate: 0.05}}, train)
	if err != nil {
		log.Fatal(err)
	}
	likelihood, err := model.LogLikelihood(ctx, test, mcmc.Annealing{Temperatures: 100, Leapfrogs: 5})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v scores about %.0f nats, with %d warnings\n", model, likelihood.Value, len(likelihood.Warnings))
	// Output: SPoT M1 scores about -2 nats, with 0 warnings
}

func ExampleCustom() {
	ctx := context.Background()
	train, _ := clusters(1000, 1, 0.2, 1) // around −1 and 1
	well := &dem.Custom{
		Params: []dem.Param{{Rows: 1, Columns: 1}},
		H:      func(v *Node, p []*Node) *Node { return ReduceSum(Mul(Exp(p[0]), Square(AddScalar(Square(v), -1))), 1) },
	}
	model, err := dem.Fit(ctx, dem.Config{Custom: well, Objective: dem.DenoisingScoreMatching}, train)
	if err != nil {
		log.Fatal(err)
	}
	samples, err := model.Sample(ctx, 200, 1)
	if err != nil {
		log.Fatal(err)
	}
	var distance float64
	for i := range 200 {
		distance += math.Abs(samples.At(i, 0)) / 200
	}
	fmt.Printf("samples lie about %.0f from the origin\n", distance)
	// Output: samples lie about 1 from the origin
}

func ExampleFitClassifier() {
	ctx := context.Background()
	x, labels := clusters(500, 2, 0.4, 1)
	cfg := dem.ClassifierConfig{Model: dem.Config{Steps: 20, Leapfrogs: 5}, Steps: 60, Optimizer: learn.Optimizer{Rate: 0.05}}
	classifier, err := dem.FitClassifier(ctx, cfg, learn.Labelled{X: x, Labels: labels})
	if err != nil {
		log.Fatal(err)
	}
	x, labels = clusters(500, 2, 0.4, 2)
	accuracy, err := classifier.Accuracy(ctx, x, labels)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("α = %v, accuracy %.1f\n", classifier.Alpha(), accuracy.Value)
	// Output: α = 0.25, accuracy 1.0
}
