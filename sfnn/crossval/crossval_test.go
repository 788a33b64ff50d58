package crossval_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"slices"
	"testing"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/data"
	"github.com/manymodes/manymodes/sfnn"
	"github.com/manymodes/manymodes/sfnn/baseline"
	"github.com/manymodes/manymodes/sfnn/crossval"
)

func ExampleScore() {
	score, err := crossval.Score(context.Background(), baseline.FitGaussian, baseline.GaussianConfig{}, data.SetB.Draw(3000, 1), crossval.Folds{K: 10})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f nats\n", score.Value)
	// Output: -2.4 nats
}

func TestLeavingOneOutMatchesDoingSoByHand(t *testing.T) {
	ctx, p := t.Context(), data.SetA.Draw(7, 1)
	got := device.Must(crossval.Score(ctx, baseline.FitGaussian, baseline.GaussianConfig{}, p, crossval.Folds{K: 7, Seed: 3}))
	for i := range 7 {
		m := device.Must(baseline.FitGaussian(ctx, baseline.GaussianConfig{}, p.Rows(slices.Delete([]int{0, 1, 2, 3, 4, 5, 6}, i, i+1)...)))
		if want := device.Must(m.LogProb(ctx, p.Rows(i))).Value; math.Abs(got.Cases[i]-want) > 1e-9 {
			t.Errorf("case %d scores %v, want %v", i, got.Cases[i], want)
		}
	}
	if _, err := crossval.Score(ctx, baseline.FitGaussian, baseline.GaussianConfig{}, p, crossval.Folds{K: 8}); err == nil {
		t.Error("seven cases were cut into eight folds")
	}
}

func TestUnevenFoldsCompileOnce(t *testing.T) {
	var compiled []int64
	fit := func(ctx context.Context, cfg sfnn.Config, p learn.Pairs) (*sfnn.Model, error) {
		compiled = append(compiled, device.Compilations())
		return sfnn.Fit(ctx, cfg, p)
	}
	device.Must(crossval.Score(devicetest.Go(t), fit, sfnn.Paper(sfnn.Config{Hidden: []int{4}, Stochastic: []int{2}, Steps: 3}), data.SetA.Draw(53, 1), crossval.Folds{}))
	if device.Compilations() != compiled[1] {
		t.Errorf("the count of compilations went %v, then %d", compiled, device.Compilations())
	}
}
