package train

import (
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// operands are the inputs of a job's programs: as arrays, as tensors or as nodes.
type operands[T any] struct {
	state   []T
	running T
	data    []T
	seed    T
}

// carried returns the inputs that a step replaces.
func (o operands[T]) carried() []T { return slices.Concat(o.state, []T{o.running}) }

// fixed returns the inputs that never change.
func (o operands[T]) fixed() []T { return slices.Concat(o.data, []T{o.seed}) }

func (o operands[T]) flatten() []T { return slices.Concat(o.carried(), o.fixed()) }

// unflatten undoes flatten for a state of that many arrays.
func unflatten[T any](all []T, states int) operands[T] {
	last := len(all) - 1
	return operands[T]{state: slices.Clone(all[:states]), running: all[states], data: slices.Clone(all[states+1 : last]), seed: all[last]}
}

// The running metric rides on the device behind the state, as one float64 vector, so that no step waits for the host.
type running[T any] struct {
	done    T // steps
	sum     T // of the metric, since the last point of its curve
	badStep T // the first step whose metric was not finite, counted from 1; else 0
}

// The places in its vector.
const (
	runningDone = iota
	runningSum
	runningBadStep
)

func (t running[T]) flatten() []T {
	return []T{runningDone: t.done, runningSum: t.sum, runningBadStep: t.badStep}
}

func (j *Job) operands(state []array.Array, t running[float64]) operands[array.Array] {
	return operands[array.Array]{state, array.Vector(t.flatten()).AsDouble(), j.Data, ops.Seed(j.Seed)}
}

// step builds one update: from the operands to the next carried ones.
func (j *Job) step(inputs []*Node) []*Node {
	in := unflatten(inputs, len(j.State))
	entry := func(place int) *Node { return Reshape(Slice(in.running, AxisElem(place))) }
	step := entry(runningDone)
	state, metric := j.Update(in.state, in.data, ConvertDType(step, dtypes.Float32), ops.NewRand(in.seed, step))
	metric = ConvertDType(metric, dtypes.Float64)
	next := running[*Node]{done: OnePlus(step), badStep: entry(runningBadStep)}
	next.badStep = Where(LogicalOr(IsFinite(metric), GreaterThan(next.badStep, ZerosLike(next.badStep))), next.badStep, next.done)
	next.sum = Add(entry(runningSum), metric)
	return operands[*Node]{state: state, running: Stack(next.flatten(), 0)}.carried()
}

// steps is step, count times in one loop.
func (j *Job) steps(count *Node, inputs []*Node) []*Node {
	in := unflatten(inputs, len(j.State))
	return ops.Loop(count, in.carried(), func(_ *Node, carried []*Node) []*Node {
		return j.step(slices.Concat(carried, in.fixed()))
	})
}

// scoreInputs picks the inputs of score.
func scoreInputs[T any](j *Job, o operands[T]) []T {
	return slices.Concat(o.state[:j.Params], o.fixed())
}

// score builds the held-out score from the parameters, the data and the seed.
func (j *Job) score(inputs []*Node) []*Node {
	last := len(inputs) - 1
	params, data, seed := inputs[:j.Params], inputs[j.Params:last], inputs[last]
	return []*Node{j.Score(slices.Clone(params), slices.Clone(data), ops.NewRand(seed))}
}
