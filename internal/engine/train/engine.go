package train

import (
	"context"
	"time"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
)

const (
	burstTime = 200 * time.Millisecond // of a fused call, so that an interrupt is seen soon
	maxBurst  = 10000
	maxBlock  = 32 // steps of a fused call on a GPU
)

// An engine is the device's side of a run: the job's operands, and the programs that work on them.
// A program is compiled when it is first run.
type engine struct {
	job *Job
	on  operands[device.Tensor]

	single, fused, score *device.Program

	// A fused call takes as many steps as fit in burstTime, and is given their number. But a GPU waits for
	// the host after each pass of such a loop, so there it takes a constant block, and single steps do the rest.
	fitting int
	block   int // zero except on a GPU
}

func newEngine(ctx context.Context, job *Job, state []array.Array, t running[float64]) *engine {
	e := &engine{job: job, fitting: 1, on: unflatten(device.Put(job.operands(state, t).flatten()...), len(state))}
	carried := len(e.on.carried())
	e.single, e.score = device.CompileUpdate(ctx, job.step, carried), device.Compile(ctx, job.score)
	if device.OnGPU(ctx) {
		e.block = blockFor(max(1, job.Steps/max(curvePoints, job.Snapshots, job.Scores)))
	}
	e.fused = device.CompileUpdate(ctx, func(in []*Node) []*Node {
		if e.block > 0 {
			return job.steps(Const(in[0].Graph(), int32(e.block)), in)
		}
		inputs, count := in[:len(in)-1], in[len(in)-1]
		return job.steps(count, inputs)
	}, carried)
	return e
}

// blockFor cuts the steps between two marks into the fewest equal blocks, with few steps left over.
func blockFor(steps int) int { return steps / ((steps + maxBlock - 1) / maxBlock) }

func (e *engine) close() {
	device.Free(e.on.flatten()...)
	e.single.Close()
	e.fused.Close()
	e.score.Close()
}

// burst returns how many steps, at most limit, the next call should take. How steps are grouped does
// not change the result.
func (e *engine) burst(limit int) int {
	switch {
	case !e.job.Fuse || e.block > limit:
		return 1
	case e.block > 0:
		return e.block
	}
	return min(e.fitting, limit)
}

// advance takes count steps in one call. The device writes the new state over the old.
func (e *engine) advance(count int) error {
	program, inputs := e.single, e.on.flatten()
	if e.block > 0 && count > 1 {
		program = e.fused
	} else if e.block == 0 && e.job.Fuse {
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

func (e *engine) getRunning() (running[float64], error) {
	fetched, err := device.Get(e.on.running)
	if err != nil {
		return running[float64]{}, err
	}
	values := fetched[0].Values
	return running[float64]{done: values[runningDone], sum: values[runningSum], badStep: values[runningBadStep]}, nil
}

func (e *engine) setRunning(t running[float64]) {
	device.Free(e.on.running)
	e.on.running = device.Put(array.Vector(t.flatten()).AsDouble())[0]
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
