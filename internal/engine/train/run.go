package train

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/learn"
)

const (
	curvePoints   = 100
	defaultScores = 20
	reportEvery   = 200 * time.Millisecond
	saveEvery     = 10 * time.Second
)

// ErrDiverged marks a run whose numbers stopped being finite.
var ErrDiverged = learn.ErrDiverged

// Run runs the job, from its checkpoint if the context has a store and the store has one. When the
// context ends it saves, and returns the context's error.
func Run(ctx context.Context, job Job) (*Result, error) {
	if job.Scores == 0 {
		job.Scores = defaultScores
	}
	r := &runner{ctx: ctx, job: &job}
	if err := r.resume(); err != nil {
		return nil, err
	}
	if !r.finished() {
		if err := r.run(); err != nil {
			return nil, err
		}
	}
	return r.result(), nil
}

// A runner is the host's side of a run.
type runner struct {
	checkpoint
	ctx    context.Context
	job    *Job
	path   string // of the checkpoint; "" if none is kept
	engine *engine

	began, reported, saved time.Time
}

func (r *runner) run() error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	r.report("")
	if err := offerProbe(r.ctx, r.job); err != nil {
		return err
	}
	r.engine = newEngine(r.ctx, r.job, r.State, running[float64]{done: float64(r.Step), sum: r.Sum})
	defer r.engine.close()
	r.began, r.saved = time.Now(), time.Now()
	for !r.finished() {
		if err := r.approachMark(); err != nil {
			return err
		}
		stopped := r.ctx.Err()
		if stopped != nil || r.finished() || (r.path != "" && time.Since(r.saved) > saveEvery) {
			if err := r.pull(); err != nil {
				return err
			}
			r.save()
		}
		switch {
		case r.finished() && r.Step < r.job.Steps:
			r.report(fmt.Sprintf("%s stopped early at step %d of %d: its validation score was best at step %d.",
				r.job.Task, r.Step, r.job.Steps, r.Best.Step))
		case stopped != nil && !r.finished():
			return fmt.Errorf("%s stopped at step %d of %d: %w", r.job.Task, r.Step, r.job.Steps, stopped)
		case r.finished() || time.Since(r.reported) > reportEvery:
			r.report("")
		}
	}
	return nil
}

// finished depends on the checkpoint alone, so a resumed run stops where an unbroken one does.
func (r *runner) finished() bool {
	if r.Best != nil && r.job.stalled(r.scoreCurve().Values, slices.Index(r.scoreCurve().Steps, float64(r.Best.Step))) {
		return true
	}
	return r.Step >= r.job.Steps
}

// approachMark makes one call of the device. A mark is a step at which the host measures something.
func (r *runner) approachMark() error {
	mark := min(r.next(curvePoints), r.next(r.job.Snapshots), r.next(r.job.Scores))
	count := r.engine.burst(mark - r.Step)
	if err := r.engine.advance(count); err != nil {
		return err
	}
	if r.Step += count; r.Step < mark {
		return nil
	}
	if err := r.readRunning(); err != nil {
		return err
	}
	if r.due(curvePoints) {
		addPoint(r.metricCurve(), r.Step, r.Sum/float64(r.Step-r.SumFrom))
		r.Sum, r.SumFrom = 0, r.Step
		r.engine.setRunning(running[float64]{done: float64(r.Step)})
	}
	if r.due(r.job.Snapshots) {
		snapshot, err := r.snapshot()
		if err != nil {
			return err
		}
		r.Snapshots = append(r.Snapshots, *snapshot)
	}
	if r.job.Score != nil && r.due(r.job.Scores) {
		return r.measureScore()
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

// readRunning fetches the metric's running sum, and finds divergence.
func (r *runner) readRunning() error {
	t, err := r.engine.getRunning()
	if err != nil {
		return err
	}
	if t.badStep > 0 {
		return r.diverged(int(t.badStep))
	}
	r.Sum = t.sum
	r.Seconds, r.began = r.Seconds+time.Since(r.began).Seconds(), time.Now()
	return nil
}

func (r *runner) diverged(step int) error {
	advice := "lower the learning rate tenfold, and check the data's scale"
	if step == 1 {
		advice = "check the data's scale and that the objective is finite at the start, then lower the learning rate"
	}
	return fmt.Errorf("%s %w at step %d of %d: %s", r.job.Task, ErrDiverged, step, r.job.Steps, advice)
}

func (r *runner) measureScore() error {
	score, err := r.engine.getScore()
	if err != nil {
		return err
	}
	if math.IsNaN(score) || math.IsInf(score, 0) {
		return r.diverged(r.Step)
	}
	asGood := func(earlier float64) bool { return earlier == score || (earlier < score) == r.job.LowerIsBetter }
	if !slices.ContainsFunc(r.scoreCurve().Values, asGood) {
		if r.Best, err = r.snapshot(); err != nil {
			return err
		}
	}
	addPoint(r.scoreCurve(), r.Step, score)
	return nil
}

func addPoint(c *learn.Curve, step int, value float64) {
	c.Steps, c.Values = append(c.Steps, float64(step)), append(c.Values, value)
}

func (r *runner) snapshot() (*Snapshot, error) {
	params, err := r.engine.getState(r.job.Params)
	return &Snapshot{r.Step, r.Seconds, params}, err
}

// pull brings the state to the host. A diverged state never reaches the checkpoint.
func (r *runner) pull() (err error) {
	if err := r.readRunning(); err != nil {
		return err
	}
	if r.State, err = r.engine.getState(len(r.job.State)); err != nil {
		return err
	}
	if !array.Finite(r.State...) {
		return r.diverged(r.Step)
	}
	return nil
}

func (r *runner) report(note string) {
	r.reported = time.Now()
	total := r.job.Steps
	if r.finished() {
		total = r.Step
	}
	learn.Report(r.ctx, learn.Progress{Task: r.job.Task, Done: r.Step, Total: total, Curves: slices.Clone(r.Curves), Note: note})
}

func (r *runner) result() *Result {
	params := Snapshot{r.Step, r.Seconds, r.State[:r.job.Params]}
	if r.Best != nil {
		params = *r.Best
	}
	return &Result{State: r.State, Steps: r.Step, Params: params, Snapshots: r.Snapshots, Curves: r.Curves, Seconds: r.Seconds}
}
