package compute

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
)

// A problem is a checked Training with its data, ready to become a job.
type problem struct {
	Training
	optimizer                       train.Optimizer
	params, state, data, validation table
}

// carried is the job's state.
type carried[T any] struct{ params, state, slots []T }

func (c carried[T]) flatten() []T { return slices.Concat(c.params, c.state, c.slots) }

func unflatten[T any](p *problem, all []T) carried[T] {
	params, kept := len(p.params.names), len(p.params.names)+len(p.state.names)
	return carried[T]{all[:params], all[params:kept], all[kept:]}
}

func (p *problem) job() train.Job {
	params := slices.Clone(p.params.arrays)
	for i, name := range p.params.names {
		if p.Params[name].NoDecay {
			params[i] = array.Vector(params[i].Values) // The optimiser decays only matrices.
		}
	}
	job := train.Job{Task: p.Name, Metric: "loss", Steps: p.Steps, Seed: p.Seed, Update: p.update, Fuse: true,
		State: carried[array.Array]{params, p.state.arrays, p.optimizer.Slots(params)}.flatten(), Params: len(params) + len(p.state.arrays),
		Data: slices.Concat(p.data.arrays, p.validation.arrays)}
	if len(p.validation.names) > 0 {
		job.Score, job.LowerIsBetter, job.Patience = p.validate, true, p.Patience
	}
	return job
}

func (p *problem) update(state, data []*graph.Node, number *graph.Node, rng *Rand) ([]*graph.Node, *graph.Node) {
	c, batch := unflatten(p, state), data[:len(p.data.names)]
	if len(batch) > 0 && p.Batch < ops.Dim(batch[0], 0) {
		batch = rng.Batch(p.Batch, batch...)
	}
	loss, step := p.loss(c, batch, number, rng)
	if i := slices.Index(step.Params.read, false); i >= 0 {
		panic(fmt.Errorf("the loss never uses parameter %q: use it, or take it out of Params", p.params.names[i]))
	}
	c.params, c.slots = p.optimizer.Ascend(c.params, c.slots, graph.Gradient(graph.Neg(loss), c.params...), number)
	c.state = step.next
	return c.flatten(), loss
}

func (p *problem) validate(kept, data []*graph.Node, rng *Rand) *graph.Node {
	heldOut := data[len(p.data.names):]
	loss, _ := p.loss(unflatten(p, kept), heldOut, graph.Const(heldOut[0].Graph(), float32(p.Steps)), rng)
	return loss
}

func (p *problem) loss(c carried[*graph.Node], batch []*graph.Node, number *graph.Node, rng *Rand) (*graph.Node, *Step) {
	step := &Step{Params: p.params.nodes(c.params), State: p.state.nodes(c.state), Batch: p.data.nodes(batch),
		Rand: rng, Number: number, next: slices.Clone(c.state)}
	loss := p.Loss(step)
	if loss == nil {
		panic(errors.New("the loss is nil: return a scalar"))
	}
	if loss.Shape().Size() != 1 || !loss.DType().IsFloat() {
		panic(fmt.Errorf("the loss is %s: return one float, as ReduceAllMean does", loss.Shape()))
	}
	return graph.Reshape(loss), step
}
