package regress

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/learn/predict"
)

func TestDrawsAreSummarisedByTheirModes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	draws := array.Normal(rng, 0.1, drawsOfCase, 2).Matrix()
	for i := 0; i < drawsOfCase; i += 4 {
		floats.AddConst(3, draws.RawRowView(i))
	}
	modes := device.Must(device.Must(predict.NewMixture(summarise(draws))).Modes(0.01))
	if len(modes) != 2 || !floats.EqualApprox(append(modes[1].Value, modes[1].Weight), []float64{3, 3, 0.25}, 0.02) {
		t.Errorf("the modes are %v", modes)
	}
}
