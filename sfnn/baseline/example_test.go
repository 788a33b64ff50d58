package baseline_test

import (
	"context"
	"fmt"
	"log"

	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/data"
	"github.com/manymodes/manymodes/sfnn/baseline"
)

func ExampleFitGaussian() {
	ctx := context.Background()
	model, err := baseline.FitGaussian(ctx, baseline.GaussianConfig{}, data.SetB.Draw(3000, 1))
	if err != nil {
		log.Fatal(err)
	}
	score, err := model.LogLikelihood(ctx, data.SetB.Draw(3000, 2))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f nats\n", score.Value)
	// Output: -2.4 nats
}

// One loop scores and samples every model of p(y|x).
func Example_conditional() {
	ctx, train, test := context.Background(), data.SetA.Draw(1000, 1), data.SetA.Draw(500, 2)
	gaussian, err := baseline.FitGaussian(ctx, baseline.GaussianConfig{}, train)
	if err != nil {
		log.Fatal(err)
	}
	mdn, err := baseline.FitMDN(ctx, baseline.MDNConfig{Hidden: []int{16}, Components: 3, Steps: 500}, train)
	if err != nil {
		log.Fatal(err)
	}
	for _, model := range []learn.Conditional{gaussian, mdn} {
		score, err := model.LogProb(ctx, test)
		if err != nil {
			log.Fatal(err)
		}
		y, err := model.Sample(ctx, test.X, 1)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%T draws %d samples; above 0.5 nats: %v\n", model, y.RawMatrix().Rows, score.Value > 0.5)
	}
	// Output:
	// *baseline.Gaussian draws 500 samples; above 0.5 nats: false
	// *baseline.MDN draws 500 samples; above 0.5 nats: true
}
