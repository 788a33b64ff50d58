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

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/device/devicetest"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/internal/ops"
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

func TestOptimizersMatchTheirFormulas(t *testing.T) {
	const steps = 7
	var sgd, velocity, adam, first, second float64
	for i := range steps {
		k := float64(i)
		velocity = (0.5+0.4*k/steps)*velocity + 0.1*-2*(sgd-3)
		sgd += velocity
		g := -2 * (adam - 3)
		first, second = 0.9*first+0.1*g, 0.999*second+0.001*g*g
		adam += 0.05 * (1 + math.Cos(math.Pi*k/steps)) * first / (1 - math.Pow(0.9, k+1)) / math.Sqrt(second/(1-math.Pow(0.999, k+1)))
	}
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		for want, settings := range map[float64]learn.Optimizer{
			sgd: {Method: learn.SGD, Schedule: learn.Constant, Momentum: 0.5, FinalMomentum: 0.9}, adam: {},
		} {
			if got := mustRun(ctx, t, climb(settings, steps, 0)).Params.Arrays[0].Values[0]; math.Abs(got-want) > 1e-4 {
				t.Errorf("%+v reached %v, want %v", settings, got, want)
			}
		}
	})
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

func TestCheckpointOfFormat1Opens(t *testing.T) {
	var c checkpoint
	if err := modelfile.Load("testdata/format1.checkpoint", &c); err != nil {
		t.Fatal(err)
	}
	if c.Step != 730 || len(c.State) != 3 || math.Abs(c.State[0].Values[0]-3) > 0.2 ||
		len(c.Best.Arrays) != 1 || len(c.Snapshots) != 4 || len(c.Curves[1].Values) != 20 {
		t.Errorf("opened as %+v", c)
	}
}
