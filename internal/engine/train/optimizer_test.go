package train

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/learn"
)

// textbook climbs −Σ (θ − 3)² from (1, −2, 0.5) in float64. The first two are weights, and the last is a bias.
func textbook(o learn.Optimizer, steps int, factor func(progress float64) float64) []float64 {
	theta, first, second := []float64{1, -2, 0.5}, make([]float64, 3), make([]float64, 3)
	beta1, beta2, epsilon := cmp.Or(o.Beta1, 0.9), cmp.Or(o.Beta2, 0.999), cmp.Or(o.Epsilon, 1e-8)
	for step := range steps {
		t, progress := float64(step+1), float64(step)/float64(steps)
		rate := o.Rate * factor(progress)
		if step < o.Warmup {
			rate *= t / float64(o.Warmup)
		}
		g := []float64{-2 * (theta[0] - 3), -2 * (theta[1] - 3), -2 * (theta[2] - 3)}
		if norm := floats.Norm(g, 2); o.ClipNorm > 0 && norm > o.ClipNorm {
			floats.Scale(o.ClipNorm/norm, g)
		}
		floats.Scale(1-rate*o.WeightDecay, theta[:2])
		for i := range theta {
			if o.Method == learn.SGD {
				first[i] = (o.Momentum+progress*(cmp.Or(o.FinalMomentum, o.Momentum)-o.Momentum))*first[i] + rate*g[i]
				theta[i] += first[i]
				continue
			}
			first[i], second[i] = beta1*first[i]+(1-beta1)*g[i], beta2*second[i]+(1-beta2)*g[i]*g[i]
			theta[i] += rate * math.Sqrt(1-math.Pow(beta2, t)) / (1 - math.Pow(beta1, t)) * first[i] / (math.Sqrt(second[i]) + epsilon)
		}
	}
	return theta
}

func TestOptimizersMatchTheTextbook(t *testing.T) {
	const steps = 14
	cosine := func(p float64) float64 { return (1 + math.Cos(math.Pi*p)) / 2 }
	constant := func(float64) float64 { return 1 }
	stairs := func(p float64) float64 { return math.Pow(0.1, math.Floor(2*p)) }
	decay := func(p float64) float64 { return 1 / (1 + 5*p) }
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		for _, c := range []struct {
			learn.Optimizer
			factor func(float64) float64
		}{
			{learn.Optimizer{}, cosine},
			{learn.Optimizer{Method: learn.SGD, Schedule: learn.Constant, Momentum: 0.5, FinalMomentum: 0.9}, constant},
			{learn.Optimizer{Beta1: 0.5, Beta2: 0.8, Epsilon: 0.3, Warmup: 5, WeightDecay: 0.2}, cosine},
			{learn.Optimizer{Method: learn.SGD, ClipNorm: 6, CustomSchedule: learn.NewSchedule(stairs)}, stairs},
			{learn.Optimizer{ClipNorm: 10, Beta1: 1e-9, Warmup: 3, CustomSchedule: learn.NewSchedule(decay)}, decay},
			{learn.Optimizer{CustomSchedule: "[1, 0]"}, func(p float64) float64 { return 1 - p }},
		} {
			c.Rate = 0.2
			job := Job{Fuse: true}
			job.Optimize(device.Must(NewOptimizer(c.Optimizer, 0, steps)), []array.Array{{Dims: []int{1, 2}, Values: []float64{1, -2}}, array.Full(0.5, 1)},
				func(params, _ []*Node, _ *Node, _ *ops.Rand) ([]*Node, *Node) {
					slope := func(p *Node) *Node { return MulScalar(AddScalar(p, -3), -2) }
					return []*Node{slope(params[0]), slope(params[1])}, ReduceAllSum(params[1])
				})
			state := mustRun(ctx, t, job).State
			got, want := slices.Concat(state[0].Values, state[1].Values), textbook(c.Optimizer, steps, c.factor)
			if !floats.EqualApprox(got, want, 2e-5) {
				t.Errorf("%+v reached %v, want %v", c.Optimizer, got, want)
			}
		}
	})
}

func TestClipCopesWithZeroAndHugeGradients(t *testing.T) {
	o := device.Must(NewOptimizer(learn.Optimizer{ClipNorm: 5}, 1, 1))
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		p := device.Compile(ctx, o.Clip)
		for scale, want := range map[float64][]float64{0: {0, 0}, 0.1: {0.3, 0.4}, 1e30: {3, 4}} {
			out := device.Must(p.Call(array.Full(3*scale), array.Full(4*scale, 1, 1)))
			if got := slices.Concat(out[0].Values, out[1].Values); !floats.EqualApprox(got, want, 1e-6) {
				t.Errorf("at scale %v got %v, want %v", scale, got, want)
			}
		}
	})
}

func TestDirectionIsTheChangeWithNoMomentum(t *testing.T) {
	for _, settings := range []learn.Optimizer{{Beta1: 1e-12, Beta2: 0.7, Epsilon: 0.2, ClipNorm: 2}, {Method: learn.SGD}} {
		settings.Schedule = learn.Constant
		o, zero := device.Must(NewOptimizer(settings, 1, 9)), []array.Array{array.Zeros(2)}
		out := device.Must(device.Eval(devicetest.Go(t), func(in []*Node) []*Node {
			params, gradients, step, slots := in[:1], in[1:2], in[2], in[3:]
			moved, slots := o.Ascend(params, slots, gradients, step)
			return append(moved, o.Direction(0, o.Clip(gradients)[0], slots, step))
		}, slices.Concat(zero, []array.Array{array.Vector([]float64{3, -1}), array.Full(4)}, o.Slots(zero))...))
		if !floats.EqualApprox(out[0].Values, out[1].Values, 1e-6) {
			t.Errorf("%+v moved by %v, and its direction is %v", settings, out[0].Values, out[1].Values)
		}
	}
}

func TestBadOptimizerSettingsAreNamed(t *testing.T) {
	for want, settings := range map[string]learn.Optimizer{
		"Beta1 is 1": {Beta1: 1}, "Beta2 is NaN": {Beta2: math.NaN()}, "Epsilon is -1": {Epsilon: -1},
		"ClipNorm is -2": {ClipNorm: -2}, "Warmup is -1": {Warmup: -1}, "settings of Adam": {Method: learn.SGD, Beta1: 0.5},
		"both a Schedule":    {Schedule: learn.Constant, CustomSchedule: "[1,1]"},
		"finite from 0 to 1": {CustomSchedule: learn.NewSchedule(func(p float64) float64 { return 1 / p })},
		"falls to -0.5":      {CustomSchedule: learn.NewSchedule(func(p float64) float64 { return 0.5 - p })},
	} {
		if _, err := NewOptimizer(settings, 1, 10); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
