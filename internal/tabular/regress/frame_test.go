package regress

import (
	"math"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

func TestLogNormalCDFAndItsSlope(t *testing.T) {
	z := []float64{-30, -6, -1, 0, 0.3, 4, 12}
	got := device.Must(device.Eval(devicetest.Go(t), func(in []*graph.Node) []*graph.Node {
		value := logNormalCDF(in[0])
		return []*graph.Node{value, graph.Gradient(graph.ReduceAllSum(value), in[0])[0]}
	}, array.Vector(z)))
	for i, z := range z {
		cdf := math.Erfc(-z/math.Sqrt2) / 2
		for k, want := range []float64{math.Log(cdf), math.Exp(-z*z/2) / math.Sqrt(2*math.Pi) / cdf} {
			if math.Abs(got[k].Values[i]-want) > 1e-6*max(1, math.Abs(want)) {
				t.Errorf("at %v, result %d is %v, want %v", z, k, got[k].Values[i], want)
			}
		}
	}
}
