// Package train runs a compiled update many times, with what every model needs around it:
// progress, learning curves, early stopping, snapshots, divergence and checkpoints.
package train

import (
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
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
	// Fuse compiles many steps into one loop, which pays when steps are short. Update may hold loops of
	// its own. It changes neither the result nor the checkpoint's name.
	Fuse bool

	// Score, if set, builds a held-out score from the parameters. It is measured Scores times (20
	// if zero), each time with the same random stream, and Result.Params are the best's.
	Score  func(params, data []*Node, rng *ops.Rand) *Node
	Scores int
	// LowerIsBetter says that the score is a loss.
	LowerIsBetter bool
	// Patience, if set, stops the run once that many scores in a row have not beaten the best.
	Patience      int
	outlastsNoise bool // unless those scores are only noisy

	// Snapshots is how many times to keep the parameters, evenly over the run and besides its start.
	Snapshots int
}

// Result is what a job leaves.
type Result struct {
	Steps     int           // taken: fewer than the job's if it stopped early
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

// identify returns the name of the job's checkpoint.
func (j *Job) identify() (string, error) {
	start := j.operands(j.State, running[float64]{})
	step, err := device.Fingerprint(j.step, start.flatten()...)
	score := ""
	if err == nil && j.Score != nil {
		score, err = device.Fingerprint(j.score, scoreInputs(j, start)...)
	}
	if err != nil {
		return "", err
	}
	return store.Key(step, score, j.State, j.Data, j.Seed, j.LowerIsBetter, j.outlastsNoise, []int{j.Steps, j.Params, j.Scores, j.Snapshots, j.Patience})
}
