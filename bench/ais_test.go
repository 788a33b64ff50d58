package bench

import (
	"testing"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/train"
)

// ais is the paper's AIS through 20 temperatures: 142-284, and 256 chains with the pilots among them.
func ais(b *testing.B) {
	target := device.Must(dem.Fit(b.Context(), dem.Paper(dem.Config{Hidden: []int{284}, Steps: 1}), normal(1, 500, 142))).Target()
	ctx := train.WithProbe(b.Context(), func(advance func(count int)) { timeCalls(b, func() { advance(20) }) })
	device.Must(mcmc.AIS(ctx, target, mcmc.Annealing{Runs: 248, Temperatures: 20, Mass: mcmc.UnitMass, Base: &mcmc.Gaussian{Mean: make([]float64, 142)}}))
}
