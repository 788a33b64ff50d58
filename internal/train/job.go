// Package train runs a compiled update many times, with what every model needs around it:
// progress, learning curves, early stopping, snapshots, divergence and checkpoints.
package train

import (
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/store"
	"github.com/manymodes/manymodes/learn"
)

// A Job is a run of updates. Its result is a function of its graphs, arrays and numbers alone,
// which therefore name its checkpoint: a job that has run before, to the end or not, is picked up
// without opening the backend, whoever asks for it.
type Job struct {
	Task   string // for progress reports and errors: "SFNN on bishop"
	Metric string // the name of the number that Update returns
	Steps  int
	Seed   uint64

	// State is where the run starts: the model's parameters first, then all else that updates carry.
	State []array.Array
	// Params counts the arrays of State that Result.Params and snapshots keep.
	Params int
	// Data stays on the device, unchanged.
	Data []array.Array

	// Update builds one step. step is a float32 scalar counted from 0, and rng is that step's own
	// stream. A scalar metric that is not finite means that the run has diverged.
	Update func(state, data []*Node, step *Node, rng *ops.Rand) (next []*Node, metric *Node)
	// Fuse compiles many steps into one loop, which pays when steps are short. Update must then
	// have no loop of its own.
	Fuse bool

	// Score, if set, builds a held-out score from the parameters. It is measured Scores times (20
	// if zero), each time with the same random stream, and Result.Params are the highest's.
	Score  func(params, data []*Node, rng *ops.Rand) *Node
	Scores int

	// Snapshots is how many times to keep the parameters, evenly over the run and besides its start.
	Snapshots int
}

// Result is what a job leaves.
type Result struct {
	State     []array.Array // after the last step
	Params    Snapshot      // the best-scoring parameters, or with no Score the last
	Snapshots []Snapshot
	Curves    []learn.Curve // the metric's means between marks; then the score, if there is one
	Seconds   float64       // spent on the whole run, across interruptions
}

// A Snapshot is the parameters after Step updates, which took Seconds.
type Snapshot struct {
	Step    int
	Seconds float64
	Arrays  []array.Array `json:"-"`
}

// Optimize fills in State, Params and Update for plain gradient ascent. gradients builds the
// direction for each parameter and the metric to report.
func (j *Job) Optimize(o Optimizer, params []array.Array,
	gradients func(params, data []*Node, step *Node, rng *ops.Rand) ([]*Node, *Node)) {
	n := len(params)
	j.State, j.Params, j.Steps = slices.Concat(params, o.Slots(params)), n, o.Steps
	j.Update = func(state, data []*Node, step *Node, rng *ops.Rand) ([]*Node, *Node) {
		directions, metric := gradients(state[:n], data, step, rng)
		next, slots := o.Ascend(state[:n], state[n:], directions, step)
		return slices.Concat(next, slots), metric
	}
}

// The tally rides on the device behind the state, so that no step waits for the host.
const (
	tallyStep    = iota // steps done
	tallySum            // the metric, summed since the last mark
	tallyBadStep        // the first step whose metric was not finite, counted from 1; else 0
	tallySize
)

// advance builds (state, tally, data, seed, count) → (state, tally). Unless the job is fused it
// takes one step, whatever count is.
func (j *Job) advance(in []*Node) []*Node {
	carried := len(j.State) + 1
	state, fixed, count := in[:carried], in[carried:len(in)-1], in[len(in)-1]
	if !j.Fuse {
		return j.step(state, fixed)
	}
	return ops.Loop(count, state, fixed, func(_ *Node, state, fixed []*Node) []*Node { return j.step(state, fixed) })
}

func (j *Job) step(carried, fixed []*Node) []*Node {
	n := len(j.State)
	tally := func(i int) *Node { return Reshape(Slice(carried[n], AxisElem(i))) }
	data, seed, step := fixed[:len(j.Data)], fixed[len(j.Data)], tally(tallyStep)
	next, metric := j.Update(slices.Clone(carried[:n]), slices.Clone(data), ConvertDType(step, dtypes.Float32), ops.NewRand(seed, step))
	metric = ConvertDType(metric, dtypes.Float64)
	done, bad := OnePlus(step), tally(tallyBadStep)
	bad = Where(LogicalOr(IsFinite(metric), GreaterThan(bad, ZerosLike(bad))), bad, done)
	return append(next, Stack([]*Node{done, Add(tally(tallySum), metric), bad}, 0))
}

// score builds (params, data, seed) → score.
func (j *Job) score(in []*Node) []*Node {
	last := len(in) - 1
	return []*Node{j.Score(slices.Clone(in[:j.Params]), slices.Clone(in[j.Params:last]), ops.NewRand(in[last]))}
}

func (j *Job) key() string {
	seed, tally := ops.Seed(j.Seed), array.Zeros(tallySize).AsDouble()
	graphs := device.Must(device.Fingerprint(func(in []*Node) []*Node { return j.step(in[:len(j.State)+1], in[len(j.State)+1:]) },
		slices.Concat(j.State, []array.Array{tally}, j.Data, []array.Array{seed})...))
	if j.Score != nil {
		graphs += device.Must(device.Fingerprint(j.score, slices.Concat(j.State[:j.Params], j.Data, []array.Array{seed})...))
	}
	return device.Must(store.Key(graphs, j.State, j.Data, j.Seed, []int{j.Steps, j.Params, j.Scores, j.Snapshots}))
}
