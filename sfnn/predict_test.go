package sfnn_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
)

func TestACustomOutputPredictsFromItsDraws(t *testing.T) {
	ctx, truth := devicetest.Go(t), distuv.Laplace{Mu: 50, Scale: 2, Src: rand.NewPCG(1, 0)}
	data := learn.Pairs{X: mat.NewDense(2000, 1, nil), Y: mat.NewDense(2000, 1, nil)}
	data.Y.Apply(func(int, int, float64) float64 { return truth.Rand() }, data.Y)
	cfg := sfnn.Paper(sfnn.Config{Hidden: []int{1}, Stochastic: []int{0}, Steps: 200, Optimizer: learn.Optimizer{Rate: 0.05}})
	cfg.Custom.Output = laplace{}
	p := device.Must(device.Must(sfnn.Fit(ctx, cfg, data)).Predict(ctx, data.Head(1).X))
	for _, y := range []float64{45, 49, 51, 55} {
		if got := p.Cases[0].Marginal(0).CDF(y); math.Abs(got-truth.CDF(y)) > 0.04 {
			t.Errorf("the CDF at %v is %v, want %v", y, got, truth.CDF(y))
		}
	}
	if !strings.Contains(p.String(), "fitted to 1,024 of its draws") {
		t.Errorf("the warnings are %q", p.Warnings)
	}

	cfg.Custom.Output, cfg.Steps = exponential{}, 1
	if _, err := device.Must(sfnn.Fit(ctx, cfg, data)).Predict(ctx, data.X); err == nil || !strings.Contains(err.Error(), "use Sample") {
		t.Errorf("a bounded output gave %v", err)
	}
}
