package sfnn_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/nb/data"
	"github.com/manymodes/manymodes/sfnn"
)

func Example() {
	ctx := context.Background()
	cfg := sfnn.Config{Hidden: []int{16, 16, 16}, Stochastic: []int{0, 4, 0}, Samples: 10, Steps: 1500}
	model, err := sfnn.Fit(ctx, cfg, data.SetA.Draw(1000, 1))
	if err != nil {
		log.Fatal(err)
	}
	score, err := model.LogLikelihood(ctx, data.SetA.Draw(1000, 2), sfnn.Inference{Exact: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("well above a Gaussian's 0.1:", score.Value > 0.4)
	// Output: well above a Gaussian's 0.1: true
}

func ExampleLoad() {
	model, err := sfnn.Load("testdata/format1.model") // It learned y = x ± 2.
	if err != nil {
		log.Fatal(err)
	}
	y, err := model.SampleMeans(context.Background(), mat.NewDense(50, 1, nil), 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("at x = 0, y is %.0f or %.0f\n", mat.Min(y), mat.Max(y))
	// Output: at x = 0, y is -2 or 2
}
