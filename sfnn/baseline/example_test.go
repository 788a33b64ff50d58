package baseline_test

import (
	"context"
	"fmt"
	"log"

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
