package train

import (
	"reflect"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/learn"
)

// contrast has a product in a sampler's loop, one in its decision, one in the loss, two in the loss's
// gradient, of which one is never used, and a convolution in its score.
func contrast(settings learn.Optimizer) Job {
	job := Job{Data: []array.Array{array.Full(0.1, 3, 2)}}
	job.Optimize(device.Must(NewOptimizer(settings, 0.1, 1)), []array.Array{array.Full(0.5, 2, 2)},
		func(params, data []*Node, step *Node, _ *ops.Rand) ([]*Node, *Node) {
			w, x := params[0], data[0]
			moved := ops.Loop(Const(w.Graph(), 2), data, func(_ *Node, v []*Node) []*Node { return []*Node{ops.Times(v[0], w)} })[0]
			samples := StopGradient(Where(LessThan(ops.Times(moved, w), x), moved, x))
			loss := ReduceAllSum(Square(ops.Times(samples, w)))
			return Gradient(loss, w), loss
		})
	job.Score = func(params, data []*Node, _ *ops.Rand) *Node {
		return ReduceAllSum(Convolve(Reshape(data[0], 1, 6, 1), Reshape(params[0], 4, 1, 1)).Strides(1).Done())
	}
	return job
}

func TestAGPUMultipliesInFullUnlessTrainingOptsOut(t *testing.T) {
	for _, c := range []struct {
		kind       string
		settings   learn.Optimizer
		full, tf32 int
	}{{"xla:cuda", learn.Optimizer{}, 6, 0}, {"xla:cuda", learn.Optimizer{TF32: true}, 4, 2}} {
		ctx, emitted := devicetest.Record(t, c.kind)
		mustRun(ctx, t, contrast(c.settings))
		programs := strings.Join(emitted(), "")
		if full, tf32 := strings.Count(programs, "[#stablehlo<precision HIGHEST>"), strings.Count(programs, "[#stablehlo<precision DEFAULT>"); full != c.full || tf32 != c.tf32 {
			t.Errorf("with TF32 %v there are %d products in full precision and %d in TF32", c.settings.TF32, full, tf32)
		}
	}
	name := func(job Job) string {
		key, err := job.identify()
		return device.Must(key, err)
	}
	if name(contrast(learn.Optimizer{})) == name(contrast(learn.Optimizer{TF32: true})) {
		t.Error("TF32 does not change the checkpoint")
	}
}

func TestAGPUTakesConstantBlocksToTheSameResult(t *testing.T) {
	job := scored()
	want := mustRun(devicetest.XLA(t), t, job)
	ctx, emitted := devicetest.Record(t, "xla:cuda")
	got := mustRun(ctx, t, job)
	if !floats.EqualApprox(got.State[0].Values, want.State[0].Values, 1e-5) || !reflect.DeepEqual(got.Curves[0].Steps, want.Curves[0].Steps) {
		t.Errorf("got %v, want %v", got.State, want.State)
	}
	job.Fuse = false
	programs := emitted()
	ctx, emitted = devicetest.Record(t, "xla:cpu")
	mustRun(ctx, t, job)
	loops := 0
	for _, program := range append(programs, emitted()...) {
		// The state has no scalar, so a scalar input would be a count of steps.
		if inputs, _, _ := strings.Cut(program, "->"); strings.Contains(inputs, "tensor<f32>") {
			t.Errorf("a program takes a count: %s", inputs)
		}
		loops += strings.Count(program, "stablehlo.while")
	}
	if loops != 1 {
		t.Errorf("the programs have %d loops, want one for a block", loops)
	}
}
