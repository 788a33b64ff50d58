package dem

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
)

// The job only counts its steps, and its score is a line with a zigzag on it.
func TestOnlyANoisyCurveIsRunToItsFullLength(t *testing.T) {
	m := device.Must(Load("testdata/spot.model"))
	state := append(m.flatten(), array.Zeros())
	taken := func(slope, jitter float64) float64 {
		job := train.Job{Steps: scores, State: state, Params: len(state),
			Update: func(s, _ []*g.Node, step *g.Node, _ *ops.Rand) ([]*g.Node, *g.Node) {
				return append(s[:len(s)-1], g.OnePlus(step)), step
			},
			Score: func(s, _ []*g.Node, _ *ops.Rand) *g.Node {
				count := s[len(s)-1]
				return g.Add(g.MulScalar(count, slope), g.MulScalar(g.Cos(g.MulScalar(count, math.Pi)), jitter))
			}}
		curves := device.Must(m.runAndStopEarly(devicetest.Go(t), "M1", job)).Curves()
		return slices.Max(curves[len(curves)-1].Steps) - float64(m.Step())
	}
	if noisy, level, falling := taken(-0.001, 0.3), taken(-0.001, 0.01), taken(-0.5, 0.3); noisy != scores || max(level, falling) > patience+2 {
		t.Errorf("a noisy curve ran for %v steps, a level one for %v and a falling one for %v", noisy, level, falling)
	}
}

func TestChainsFarFromTheDataAreWarnedOf(t *testing.T) {
	data := array.Vector([]float64{-1, 1, 1, -1}).Matrix()
	f := device.Must(newFitter(t.Context(), Config{Steps: 500}, data))
	m := f.start()
	m.history.Step = 500
	near := f.unsettled(m)
	floats.Scale(200, m.chains.Values)
	if far := f.unsettled(m); len(near) > 0 || !strings.Contains(fmt.Sprint(far), "200 times as widely") {
		t.Errorf("chains on the data gave %q, and chains far from it %q", near, far)
	}
}
