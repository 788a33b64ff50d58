package train

import (
	"math"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// The job only counts its steps, and its score is a line with a zigzag on it.
func TestOnlyANoisyCurveIsRunToItsFullLength(t *testing.T) {
	taken := func(slope, jitter float64) int {
		job := Job{Steps: 40, State: []array.Array{array.Zeros()}, Params: 1,
			Update: func(_, _ []*Node, step *Node, _ *ops.Rand) ([]*Node, *Node) { return []*Node{OnePlus(step)}, step },
			Score: func(count, _ []*Node, _ *ops.Rand) *Node {
				return Add(MulScalar(count[0], slope), MulScalar(Cos(MulScalar(count[0], math.Pi)), jitter))
			}}
		job.StopEarly(1)
		return mustRun(devicetest.Go(t), t, job).Steps
	}
	if noisy, level, falling := taken(-0.001, 0.3), taken(-0.001, 0.01), taken(-0.5, 0.3); noisy != 40 || level != 2+16 || falling != 2+16 {
		t.Errorf("a noisy curve ran for %v steps, a level one for %v and a falling one for %v", noisy, level, falling)
	}
}
