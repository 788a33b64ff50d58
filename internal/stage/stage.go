// Package stage builds the job for one stage of a deep energy model's training.
package stage

import (
	"math"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/energy"
	"github.com/manymodes/manymodes/internal/hmc"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

// fastDecay is what an update leaves of the fast weights (Tieleman and Hinton, 2009).
const fastDecay = 0.95

// An Objective returns what to climb and what to report. chains are the persistent chains after
// this update's transition, and nil in a stage that does not sample.
type Objective func(params, data []*Node, chains *Node, rng *ops.Rand) (value, metric *Node)

// A Stage trains some of a net's parameters.
//
// Its job's state is the parameters, the chains and the logarithm of their step size, which are
// what a model keeps; then the optimiser's slots and the fast weights of the free parameters.
type Stage struct {
	Net       energy.Net
	Free      []int // places in the list of parameters
	Optimizer train.Optimizer
	Objective Objective

	hmc.Kernel         // zero if the objective needs no samples
	FastRate   float64 // zero for no fast weights
}

// Job returns the job that starts from kept: the parameters, the chains and the log step size.
func (s Stage) Job(kept []array.Array, data ...array.Array) train.Job {
	free := pick(kept, s.Free)
	slots := s.Optimizer.Slots(free)
	state := slices.Concat(kept, slots)
	if s.Leapfrogs > 0 && s.FastRate > 0 {
		state = append(state, slots[:len(free)]...) // more zeros of the same shapes
	}
	return train.Job{Steps: s.Optimizer.Steps, State: state, Params: len(kept), Data: data, Fuse: s.Leapfrogs == 0,
		Update: func(state, data []*Node, step *Node, rng *ops.Rand) ([]*Node, *Node) {
			k := len(kept)
			return s.update(state[:k-2], state[k-2], state[k-1], state[k:k+len(slots)], state[k+len(slots):], data, step, rng)
		}}
}

// update is contrastive backpropagation (section 2.1): one HMC transition of the persistent chains
// under the slow and fast weights together, then one step along eq. 3.
func (s Stage) update(params []*Node, chains, logStep *Node, slots, fast, data []*Node, step *Node, rng *ops.Rand) ([]*Node, *Node) {
	var samples *Node
	if s.Leapfrogs > 0 {
		pushed := slices.Clone(params)
		for i, f := range fast {
			pushed[s.Free[i]] = Add(params[s.Free[i]], f)
		}
		field, seen := s.Net.Field(), s.Net.Mirror(pushed)
		to, info := s.Step(field, seen, field.At(chains, seen), logStep, rng)
		chains, logStep = to.V, hmc.Track(logStep, ReduceAllMean(info.Acceptance), s.Rejection)
		samples = StopGradient(chains)
	}
	value, metric := s.Objective(params, data, samples, rng)
	gradients := Gradient(value, pick(params, s.Free)...)
	moved, slots := s.Optimizer.Ascend(pick(params, s.Free), slots, gradients, step)
	jump := Abs(Sub(moved[energy.LogVariance], params[energy.LogVariance])) // σ is free in every stage.
	metric = failUnless(LessThan(jump, Scalar(jump.Graph(), jump.DType(), maxJump)), metric)

	params, fast = slices.Clone(params), slices.Clone(fast)
	for i, place := range s.Free {
		params[place] = moved[i]
	}
	for i := range fast {
		fast[i] = Add(MulScalar(fast[i], fastDecay), MulScalar(s.direction(gradients[i], slots, i, step), s.FastRate))
	}
	return slices.Concat(params, []*Node{chains, logStep}, slots, fast), metric
}

// direction is a gradient in the optimiser's own units, so that the fast and slow rates compare.
func (s Stage) direction(gradient *Node, slots []*Node, i int, step *Node) *Node {
	if s.Optimizer.Method != learn.Adam {
		return gradient
	}
	filled := Neg(Expm1(MulScalar(OnePlus(step), math.Log(0.999))))
	return Div(Mul(gradient, Sqrt(filled)), AddScalar(Sqrt(slots[len(s.Free)+i]), 1e-8))
}

func pick[T any](all []T, places []int) []T {
	chosen := make([]T, len(places))
	for i, place := range places {
		chosen[i] = all[place]
	}
	return chosen
}
