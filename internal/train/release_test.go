package train

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device/devicetest"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/learn"
)

// releaseJobs are the jobs that release 2af74a1 ran for 120 of 300 steps, to write testdata/release.
// Between them they use each of its optimiser's settings, a product's gradient, a loop and a score.
func releaseJobs() (jobs []Job) {
	for _, settings := range []learn.Optimizer{{}, {Schedule: learn.Constant, WeightDecay: 0.1},
		{Method: learn.SGD, Momentum: 0.5}, {Method: learn.SGD, Momentum: 0.5, FinalMomentum: 0.9}} {
		job := Job{Task: "fit", Metric: "fit", Seed: 7, Snapshots: 2, Data: []array.Array{{Dims: []int{3, 2}, Values: []float64{1, 0, 0, 1, 1, 1}}}}
		optimizer, _ := NewOptimizer(settings, 0.01, 300)
		job.Optimize(optimizer, []array.Array{array.Full(0.5, 2, 2), array.Zeros(2)}, func(params, data []*Node, _ *Node, rng *ops.Rand) ([]*Node, *Node) {
			x := rng.Batch(2, data[0])[0]
			y := ops.Loop(Const(x.Graph(), int32(2)), []*Node{x}, rng.Key(), func(i *Node, state, key []*Node) []*Node {
				return []*Node{Add(state[0], ops.RandFromKey(key).Fold(i).Uniform(x.Shape()))}
			})[0]
			fit := Neg(ReduceAllMean(Square(Sub(ops.Affine(x, params[0], params[1]), y))))
			return Gradient(fit, params...), fit
		})
		job.Score = func(params, _ []*Node, _ *ops.Rand) *Node { return ReduceAllSum(params[1]) }
		jobs = append(jobs, job)
	}
	return jobs
}

func TestCheckpointsOfTheReleaseResume(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		dir, notes := t.TempDir(), ""
		if err := os.CopyFS(dir, os.DirFS("testdata/release")); err != nil {
			t.Fatal(err)
		}
		resuming := learn.WithProgress(learn.WithCheckpoints(ctx, dir), func(p learn.Progress) { notes += p.Note })
		for i, job := range releaseJobs() {
			notes, job.Fuse = "", true
			got, want := mustRun(resuming, t, job), mustRun(ctx, t, job)
			if !strings.Contains(notes, "resumes at step 120 of 300") {
				t.Errorf("job %d did not find the release's checkpoint: %q", i, notes)
			}
			if !floats.EqualApprox(got.State[0].Values, want.State[0].Values, 1e-4) || fmt.Sprint(got.Curves[1].Steps) != fmt.Sprint(want.Curves[1].Steps) {
				t.Errorf("job %d resumed to %v, want %v", i, got.State[0], want.State[0])
			}
		}
	})
}
