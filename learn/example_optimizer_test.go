package learn_test

import (
	"fmt"
	"log"

	"github.com/manymodes/manymodes/learn"
)

// Adam with a warm-up and clipping, whose rate drops tenfold halfway. The examples of compute.Train
// train with such settings.
func ExampleNewSchedule() {
	optimizer := learn.Optimizer{Rate: 0.003, Beta2: 0.99, Warmup: 100, ClipNorm: 1,
		CustomSchedule: learn.NewSchedule(func(progress float64) float64 {
			if progress < 0.5 {
				return 1
			}
			return 0.1
		})}
	factors, err := optimizer.CustomSchedule.Factors()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(factors[498:502])
	// Output: [1 1 0.1 0.1]
}
