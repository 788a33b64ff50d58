package train

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/store"
	"github.com/manymodes/manymodes/learn"
)

// climb maximises −(θ − 3)² from θ = 0, with noise on the gradient.
func climb(settings learn.Optimizer, steps int, noise float64) Job {
	job := Job{Task: "climb", Metric: "height", Seed: 1, Fuse: true}
	job.Optimize(device.Must(NewOptimizer(settings, 0.1, steps)), []array.Array{array.Zeros(1)},
		func(params, _ []*Node, _ *Node, rng *ops.Rand) ([]*Node, *Node) {
			height := Neg(ReduceAllSum(Square(AddScalar(params[0], -3))))
			return []*Node{Add(Gradient(height, params[0])[0], MulScalar(rng.Normal(params[0].Shape()), noise))}, height
		})
	return job
}

func mustRun(ctx context.Context, t *testing.T, job Job) *Result {
	t.Helper()
	result, err := Run(ctx, job)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// cancelAfter ends once Err has been asked a number of times.
type cancelAfter struct {
	context.Context
	checks *int
}

func (c cancelAfter) Err() error {
	if *c.checks--; *c.checks < 0 {
		return context.Canceled
	}
	return nil
}

func scored() Job {
	job := climb(learn.Optimizer{}, 730, 1)
	job.Snapshots = 3
	job.Score = func(params, _ []*Node, _ *ops.Rand) *Node { return Neg(ReduceAllSum(Abs(AddScalar(params[0], -2)))) }
	return job
}

func TestResumeReachesTheUnbrokenResult(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		want := mustRun(ctx, t, scored())
		var notes []string
		ctx = learn.WithProgress(store.WithDir(ctx, t.TempDir()), func(p learn.Progress) { notes = append(notes, p.Note) })
		for _, checks := range []int{1, 40} {
			if _, err := Run(cancelAfter{ctx, &checks}, scored()); !errors.Is(err, context.Canceled) {
				t.Fatalf("an interrupted run returned %v", err)
			}
		}
		got := mustRun(ctx, t, scored())
		if !reflect.DeepEqual(got.State, want.State) || !reflect.DeepEqual(got.Curves, want.Curves) ||
			got.Params.Step != want.Params.Step || len(got.Snapshots) != 4 {
			t.Errorf("resumed to %+v, want %+v", got, want)
		}
		if !strings.Contains(strings.Join(notes, ""), "resumes at step") {
			t.Errorf("no note of resuming in %q", notes)
		}
		if best := got.Params.Arrays[0].Values[0]; got.Params.Step == 730 || math.Abs(best-2) > 1.1 {
			t.Errorf("the best score was kept at step %d, θ = %v", got.Params.Step, best)
		}
	})
}

func TestPatienceStopsARunAndResumptionAgrees(t *testing.T) {
	for _, lower := range []bool{false, true} {
		// θ grows by 1 a step and is scored every 10, so the score is best at step 70.
		job := Job{Task: "count", Steps: 200, State: []array.Array{array.Zeros()}, Params: 1, Fuse: true, Patience: 3, LowerIsBetter: lower,
			Update: func(state, _ []*Node, step *Node, _ *ops.Rand) ([]*Node, *Node) {
				return []*Node{OnePlus(state[0])}, step
			},
			Score: func(params, _ []*Node, _ *ops.Rand) *Node {
				return MulScalar(Abs(AddScalar(params[0], -72)), map[bool]float64{true: 1, false: -1}[lower])
			}}
		var last learn.Progress
		ctx := learn.WithProgress(learn.WithCheckpoints(devicetest.Go(t), t.TempDir()), func(p learn.Progress) { last = p })
		checks := 44
		if _, err := Run(cancelAfter{ctx, &checks}, job); !errors.Is(err, context.Canceled) {
			t.Fatalf("an interrupted run returned %v", err)
		}
		got := mustRun(ctx, t, job)
		if got.Steps != 100 || got.State[0].Values[0] != 100 || got.Params.Step != 70 || got.Params.Arrays[0].Values[0] != 70 {
			t.Errorf("stopped at step %d with the best at %+v", got.Steps, got.Params)
		}
		if last.Done != last.Total || !strings.Contains(last.Note, "stopped early at step 100 of 200") {
			t.Errorf("the last report was %+v", last)
		}
		before := device.Compilations()
		if again := mustRun(ctx, t, job); again.Steps != 100 || device.Compilations() > before {
			t.Errorf("a stopped job ran on to step %d", again.Steps)
		}
		job.Patience = 0
		if got := mustRun(ctx, t, job); got.Steps != 200 || got.Params.Step != 70 {
			t.Errorf("with no patience it took %d steps, with the best at %d", got.Steps, got.Params.Step)
		}
	}
}

func TestSeedsShareOneCompilation(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		shared, release := device.SharePrograms(ctx)
		defer release()
		job, before := scored(), device.Compilations()
		first := mustRun(shared, t, job)
		job.Seed++
		second := mustRun(shared, t, job)
		if compiled := device.Compilations() - before; compiled != 2 {
			t.Errorf("two runs compiled %d graphs, want an update and a score", compiled)
		}
		if reflect.DeepEqual(first.State, second.State) || !reflect.DeepEqual(second.State, mustRun(ctx, t, job).State) {
			t.Error("the second run is not that of its own seed")
		}
	})
}

func TestCheckpointFollowsWhatALoopReturns(t *testing.T) {
	ctx := learn.WithCheckpoints(devicetest.Go(t), t.TempDir())
	for choice, want := range []float64{4, 9} {
		job := Job{Steps: 1, State: []array.Array{array.Full(3)}, Update: func(state, _ []*Node, step *Node, _ *ops.Rand) ([]*Node, *Node) {
			return ops.Loop(Const(step.Graph(), 1), state, func(_ *Node, x []*Node) []*Node {
				return []*Node{OnePlus(x[0]), Square(x[0])}[choice : choice+1]
			}), step
		}}
		if got := mustRun(ctx, t, job).State[0].Values[0]; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestCheckpointFollowsTheGraphAndSurvivesDamage(t *testing.T) {
	dir, notes := t.TempDir(), ""
	ctx := learn.WithProgress(store.WithDir(devicetest.Go(t), dir), func(p learn.Progress) { notes += p.Note })
	trains := func(noise float64) bool {
		before := device.Compilations()
		mustRun(ctx, t, climb(learn.Optimizer{}, 10, noise))
		return device.Compilations() > before
	}
	if got := []bool{trains(1), trains(1), trains(1.000001)}; !slices.Equal(got, []bool{true, false, true}) {
		t.Errorf("first, same and changed job trained: %v", got)
	}
	for _, path := range device.Must(filepath.Glob(filepath.Join(dir, "*"))) {
		if err := os.Truncate(path, 100); err != nil {
			t.Fatal(err)
		}
	}
	if !trains(1) || !strings.Contains(notes, "damaged") || trains(1) {
		t.Errorf("a cut checkpoint was not rebuilt once, with a note: %q", notes)
	}
}

func TestDivergenceNamesItsStep(t *testing.T) {
	// Each step multiplies θ − 3 by 1 − 2·10⁶, so its square passes float32's range at the fourth.
	job := climb(learn.Optimizer{Method: learn.SGD, Schedule: learn.Constant, Rate: 1e6}, 1000, 0)
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		if _, err := Run(ctx, job); !errors.Is(err, ErrDiverged) || !strings.Contains(err.Error(), "step 4 of 1000") {
			t.Errorf("got %v", err)
		}
	})
}
