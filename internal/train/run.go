package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/learn"
)

const (
	curvePoints   = 100
	defaultScores = 20
	burstTime     = 200 * time.Millisecond // of a fused call, so that an interrupt is seen soon
	reportEvery   = 200 * time.Millisecond
	saveEvery     = 10 * time.Second
)

// Run runs the job, from its checkpoint if the context has a store and the store has one. When the
// context ends it saves, and returns the context's error.
func Run(ctx context.Context, job Job) (result *Result, err error) {
	defer device.Catch(&err)
	if job.Scores == 0 {
		job.Scores = defaultScores
	}
	r := &runner{ctx: ctx, job: &job}
	r.resume()
	if r.Step < job.Steps {
		if err := r.run(); err != nil {
			return nil, err
		}
	}
	return r.result(), nil
}

type runner struct {
	checkpoint
	ctx  context.Context
	job  *Job
	path string // of the checkpoint; "" if none is kept

	advance, score *device.Program
	carried, fixed []device.Tensor // the state and the tally; the data and the seed
	burst          int             // steps in the next fused call

	began, reported, saved time.Time
}

func (r *runner) run() error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	r.report("")
	r.advance, r.score = device.Compile(r.ctx, r.job.advance), device.Compile(r.ctx, r.job.score)
	r.carried = device.Put(append(slices.Clone(r.State), array.Vector([]float64{float64(r.Step), r.Sum, 0}).AsDouble())...)
	r.fixed = device.Put(append(slices.Clone(r.job.Data), ops.Seed(r.job.Seed))...)
	defer func() {
		device.Free(slices.Concat(r.carried, r.fixed)...)
		r.advance.Close()
		r.score.Close()
	}()
	r.offerProbe()
	r.burst, r.began, r.saved = 1, time.Now(), time.Now()
	for r.Step < r.job.Steps {
		mark := min(r.next(curvePoints), r.next(r.job.Snapshots), r.next(r.job.Scores))
		r.takeSteps(mark - r.Step)
		if r.Step == mark {
			if err := r.visitMark(); err != nil {
				return err
			}
		}
		stopped := r.ctx.Err()
		if stopped != nil || r.Step == r.job.Steps || (r.path != "" && time.Since(r.saved) > saveEvery) {
			if err := r.pull(); err != nil {
				return err
			}
			r.save()
		}
		if stopped != nil && r.Step < r.job.Steps {
			return fmt.Errorf("%s stopped at step %d of %d: %w", r.job.Task, r.Step, r.job.Steps, stopped)
		}
		if time.Since(r.reported) > reportEvery || r.Step == r.job.Steps {
			r.report("")
		}
	}
	return nil
}

// next returns the first step after the current one of count steps spread evenly over the run.
func (r *runner) next(count int) int { return nextOf(r.Step, count, r.job.Steps) }

func nextOf(step, count, steps int) int {
	if count == 0 {
		return math.MaxInt
	}
	k := step*count/steps + 1
	return (k*steps + count - 1) / count
}

func (r *runner) due(count int) bool { return nextOf(r.Step-1, count, r.job.Steps) == r.Step }

// takeSteps takes up to limit steps in one call. How they are grouped does not change the result.
func (r *runner) takeSteps(limit int) {
	count := min(r.burst, limit)
	counter := device.Put(array.Full(float64(count)))
	start := time.Now()
	next := device.Must(r.advance.Run(slices.Concat(r.carried, r.fixed, counter)...))
	device.Free(append(counter, r.carried...)...)
	r.carried, r.Step = next, r.Step+count
	if r.job.Fuse {
		fitting := float64(count) * float64(burstTime) / float64(time.Since(start)+1)
		r.burst = max(1, int(min(fitting, float64(4*r.burst), 1e4)))
	}
}

// readTally fetches the metric's running sum, and finds divergence.
func (r *runner) readTally() error {
	tally := device.Must(device.Get(r.carried[len(r.job.State)]))[0].Values
	if bad := int(tally[tallyBadStep]); bad > 0 {
		return r.diverged(bad)
	}
	r.Sum = tally[tallySum]
	r.Seconds, r.began = r.Seconds+time.Since(r.began).Seconds(), time.Now()
	return nil
}

// ErrDiverged marks a run whose numbers stopped being finite.
var ErrDiverged = errors.New("diverged")

func (r *runner) diverged(step int) error {
	return fmt.Errorf("%s %w at step %d of %d: lower the learning rate tenfold, and check the data's scale",
		r.job.Task, ErrDiverged, step, r.job.Steps)
}

func (r *runner) visitMark() error {
	if err := r.readTally(); err != nil {
		return err
	}
	if r.due(curvePoints) {
		addPoint(&r.Curves[0], r.Step, r.Sum/float64(r.Step-r.SumFrom))
		r.Sum, r.SumFrom = 0, r.Step
		tally := &r.carried[len(r.job.State)]
		device.Free(*tally)
		*tally = device.Put(array.Vector([]float64{float64(r.Step), 0, 0}).AsDouble())[0]
	}
	if r.due(r.job.Snapshots) {
		r.Snapshots = append(r.Snapshots, r.snapshot())
	}
	if r.job.Score != nil && r.due(r.job.Scores) {
		out := device.Must(r.score.Run(slices.Concat(r.carried[:r.job.Params], r.fixed)...))
		defer device.Free(out...)
		score := device.Must(device.Get(out...))[0]
		if !array.Finite(score) {
			return r.diverged(r.Step)
		}
		if scores := r.Curves[1].Values; len(scores) == 0 || score.Values[0] > slices.Max(scores) {
			best := r.snapshot()
			r.Best = &best
		}
		addPoint(&r.Curves[1], r.Step, score.Values[0])
	}
	return nil
}

func addPoint(c *learn.Curve, step int, value float64) {
	c.Steps, c.Values = append(c.Steps, float64(step)), append(c.Values, value)
}

func (r *runner) snapshot() Snapshot {
	return Snapshot{r.Step, r.Seconds, device.Must(device.Get(r.carried[:r.job.Params]...))}
}

// pull brings the state to the host. A diverged state never reaches the checkpoint.
func (r *runner) pull() error {
	if err := r.readTally(); err != nil {
		return err
	}
	r.State = device.Must(device.Get(r.carried[:len(r.job.State)]...))
	if !array.Finite(r.State...) {
		return r.diverged(r.Step)
	}
	return nil
}

func (r *runner) report(note string) {
	r.reported = time.Now()
	learn.Report(r.ctx, learn.Progress{Task: r.job.Task, Done: r.Step, Total: r.job.Steps, Curves: slices.Clone(r.Curves), Note: note})
}

func (r *runner) result() *Result {
	params := Snapshot{r.Step, r.Seconds, r.State[:r.job.Params]}
	if r.Best != nil {
		params = *r.Best
	}
	return &Result{State: r.State, Params: params, Snapshots: r.Snapshots, Curves: r.Curves, Seconds: r.Seconds}
}
