package bench

import (
	"testing"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// demUpdate times one update of the very program that dem.Fit compiles for a joint stage:
// 176-600-600, with 200 chains and 200 cases.
func demUpdate(b *testing.B) {
	cfg := dem.Paper(dem.Config{Hidden: []int{600, 600}, Plan: "M12", Steps: 1, Batch: 200, Leapfrogs: 20, FastRate: 1e-3,
		Optimizer: learn.Optimizer{Method: learn.SGD, Schedule: learn.Constant, Rate: 1e-4, Momentum: 0.9}})
	ctx := train.WithProbe(b.Context(), func(advance func(count int)) { timeCalls(b, func() { advance(1) }) })
	if _, err := dem.Fit(ctx, cfg, normal(1, 200, 176)); err != nil {
		b.Fatal(err)
	}
}
