package train

import (
	"context"
	"time"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device"
)

const (
	burstTime = 200 * time.Millisecond // of a fused call, so that an interrupt is seen soon
	maxBurst  = 10000
)

// An engine is the device's side of a run: the job's operands, and the programs that work on them.
// A program is compiled when it is first run.
type engine struct {
	job *Job
	on  operands[device.Tensor]

	single, fused, score *device.Program
	fitting              int // steps that a fused call should take burstTime over
}

func newEngine(ctx context.Context, job *Job, state []array.Array, t tally[float64]) *engine {
	e := &engine{job: job, fitting: 1, on: unflatten(device.Put(job.operands(state, t).flatten()...), len(state))}
	carried := len(e.on.carried())
	e.single, e.score = device.CompileUpdate(ctx, job.step, carried), device.Compile(ctx, job.score)
	e.fused = device.CompileUpdate(ctx, func(in []*Node) []*Node {
		inputs, count := in[:len(in)-1], in[len(in)-1]
		return job.steps(count, inputs)
	}, carried)
	return e
}

func (e *engine) close() {
	device.Free(e.on.flatten()...)
	e.single.Close()
	e.fused.Close()
	e.score.Close()
}

// burst returns how many steps, at most limit, the next call should take. How steps are grouped does
// not change the result.
func (e *engine) burst(limit int) int {
	if !e.job.Fuse {
		return 1
	}
	return min(e.fitting, limit)
}

// advance takes count steps in one call. The device writes the new state over the old.
func (e *engine) advance(count int) error {
	program, inputs := e.single, e.on.flatten()
	if e.job.Fuse {
		counter := device.Put(array.Full(float64(count)))
		defer device.Free(counter...)
		program, inputs = e.fused, append(inputs, counter...)
	}
	start := time.Now()
	next, err := program.Run(inputs...)
	if err != nil {
		return err
	}
	device.Free(e.on.carried()...)
	e.on = unflatten(append(next, e.on.fixed()...), len(e.on.state))
	fitting := float64(count) * float64(burstTime) / float64(time.Since(start)+1)
	e.fitting = max(1, int(min(fitting, float64(4*e.fitting), maxBurst)))
	return nil
}

func (e *engine) getTally() (tally[float64], error) {
	fetched, err := device.Get(e.on.tally)
	if err != nil {
		return tally[float64]{}, err
	}
	values := fetched[0].Values
	return tally[float64]{done: values[tallyDone], sum: values[tallySum], badStep: values[tallyBadStep]}, nil
}

func (e *engine) setTally(t tally[float64]) {
	device.Free(e.on.tally)
	e.on.tally = device.Put(array.Vector(t.flatten()).AsDouble())[0]
}

// getState fetches the first count arrays of the state.
func (e *engine) getState(count int) ([]array.Array, error) { return device.Get(e.on.state[:count]...) }

func (e *engine) getScore() (float64, error) {
	fetched, err := e.score.Fetch(scoreInputs(e.job, e.on)...)
	if err != nil {
		return 0, err
	}
	return fetched[0].Values[0], nil
}
