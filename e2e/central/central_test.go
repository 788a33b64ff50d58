package central

import (
	"context"
	"testing"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/data"
	"github.com/manymodes/manymodes/sfnn"
)

func start(t *testing.T) context.Context {
	if testing.Short() {
		t.Skip("trains for thousands of steps")
	}
	return devicetest.XLA(t)
}

func requireLead(t *testing.T, claim string, lead learn.Estimate) {
	t.Helper()
	if t.Logf("%s: by %v", claim, lead); !(lead.Value > 2*lead.StdErr) {
		t.Errorf("lost: %s", claim)
	}
}

func TestThePapersAlgorithmPassesItsTable1(t *testing.T) {
	ctx := start(t)
	model := device.Must(sfnn.Fit(ctx, sfnn.Paper(sfnn.Config{Hidden: []int{32, 32, 32, 32}, Stochastic: []int{0, 8, 8, 0}, Samples: 30,
		Steps: 8000, Optimizer: learn.Optimizer{Rate: 0.03}}), data.SetC.Draw(3000, 1)))
	score := device.Must(model.LogLikelihood(ctx, data.SetC.Draw(3000, 2), sfnn.Inference{Samples: 1000}))
	requireLead(t, "the SFNN passes the paper's 2.21 on set C", score.Minus(learn.Estimate{Value: 2.21}))
}

// With samples from the prior, this net scores −1.6.
func TestARecognitionNetworkPassesThePaperWithTenUnits(t *testing.T) {
	ctx := start(t)
	model := device.Must(sfnn.Fit(ctx, sfnn.Paper(sfnn.Config{Hidden: []int{32, 32, 32, 32}, Stochastic: []int{0, 5, 5, 0}, Estimator: sfnn.WakeSleep,
		Recognition: 32, Samples: 10, Steps: 12000, Optimizer: learn.Optimizer{Rate: 0.015}}), data.SetB.Draw(3000, 1)))
	score := device.Must(model.LogLikelihood(ctx, data.SetB.Draw(1000, 2), sfnn.Inference{Exact: true}))
	requireLead(t, "wake-sleep passes the paper's −0.98 on set B", score.Minus(learn.Estimate{Value: -0.98}))
}

// The patches have a quarter of the notebook's pixels, which makes a step about ten times cheaper.
func TestJointTrainingBeatsGreedyTrainingAndOneLayer(t *testing.T) {
	ctx := start(t)
	train, test := data.Photographs()
	x := device.Must(train.Patches(data.PatchOptions{Count: 30_000, Size: 8, Seed: 1})).Pixels
	y := device.Must(test.Patches(data.PatchOptions{Count: 3000, Size: 8, Seed: 2})).Pixels
	whitener := device.Must(data.FitWhitener(x, data.WhitenOptions{Components: 36}))
	x, y = device.Must(whitener.Apply(x)), device.Must(whitener.Apply(y))

	var model *dem.Model
	next := func(plan string) learn.Estimate {
		model = device.Must(dem.Fit(ctx, dem.Paper(dem.Config{Start: model, Hidden: []int{50, 50}, Plan: plan, Steps: 1500,
			Chains: 100, Leapfrogs: 10, Rescalings: 1}), x))
		score := device.Must(model.LogLikelihood(ctx, y, mcmc.Annealing{Runs: 64, Temperatures: 1000, Leapfrogs: 10, Rescalings: 2}))
		if t.Logf("%v scores %v", model, score); len(score.Warnings) > 0 {
			t.Errorf("%v: %q", model, score.Warnings)
		}
		return score
	}
	one, greedy, joint := next("M1"), next("M2"), next("M12")
	requireLead(t, "two joint layers beat one", joint.Minus(one))
	requireLead(t, "joint training beats greedy training", joint.Minus(greedy))
}
