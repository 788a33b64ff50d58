package baseline

import (
	"math"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

func TestCGRBMClimbsItsExactLikelihood(t *testing.T) {
	ctx, train := devicetest.Go(t), lines(1000, 0.7, 1)
	m := device.Must(FitCGRBM(ctx, CGRBMConfig{Hidden: 3, Exact: true, Steps: 600, Optimizer: learn.Optimizer{Rate: 0.03}}, train))
	expectDensity(ctx, t, m, lines(1000, 0.7, 2), oneLineScore-0.66, 0.12)
	curve := m.f.History.Curves[0].Values
	if shown, score := curve[len(curve)-1], device.Must(m.LogProb(ctx, train)); math.Abs(shown-score.Value) > 0.1 {
		t.Errorf("the curve ends at %v, and the training cases score %v", shown, score)
	}
	if _, err := FitCGRBM(ctx, CGRBMConfig{Hidden: 17, Exact: true}, train); err == nil || !strings.Contains(err.Error(), "up to 16") {
		t.Errorf("17 units gave %v", err)
	}
}
