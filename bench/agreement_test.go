package bench

import (
	"context"
	"flag"
	"math"
	"slices"
	"testing"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/device/devicetest"
	"github.com/manymodes/manymodes/sfnn"
)

var otherDevice = flag.String("device", "go", "the backend to compare with XLA on the CPU")

// results trains and scores a small model of each kind. Every backend draws the same random numbers.
func results(ctx context.Context) map[string][]float64 {
	pairs, points := noise(50, 20), normal(3, 200, 4)
	net := device.Must(sfnn.Fit(ctx, sfnn.Config{Hidden: []int{8, 8, 8}, Stochastic: []int{0, 4, 0}, Steps: 10}, pairs))
	energy := device.Must(dem.Fit(ctx, dem.Config{Hidden: []int{6}, Steps: 5, Batch: 50}, points))
	return map[string][]float64{
		"SFNN learning curve": net.Curves()[0].Values,
		"SFNN enumeration":    device.Must(net.LogLikelihood(ctx, pairs, sfnn.Inference{Exact: true})).Cases,
		"SFNN by eq. 3":       device.Must(net.LogLikelihood(ctx, pairs, sfnn.Inference{})).Cases,
		"DEM free energy":     device.Must(energy.FreeEnergy(ctx, points)),
		"DEM likelihood":      {device.Must(energy.LogLikelihood(ctx, points, mcmc.Annealing{Temperatures: 50, Runs: 64})).Value},
	}
}

func TestDeviceAgreesWithTheCPU(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles many graphs")
	}
	devicetest.XLA(t)
	other, err := device.Open(*otherDevice)
	if err != nil {
		t.Fatalf("%s cannot be opened; docs/performance.md says how to point it at a plugin: %v", *otherDevice, err)
	}
	want := results(device.With(t.Context(), device.Must(device.Open("xla:cpu"))))
	for name, got := range results(device.With(t.Context(), other)) {
		gaps := make([]float64, len(got))
		for i := range got {
			gaps[i] = math.Abs(got[i]-want[name][i]) / max(1, math.Abs(want[name][i]))
		}
		// A GPU multiplies with fewer bits, and one flipped coin or rejected proposal then moves a result a little.
		if t.Logf("%s: the largest relative gap is %.2g", name, slices.Max(gaps)); !(slices.Max(gaps) < 0.02) {
			t.Errorf("%s differs between %s and the CPU", name, other.Kind)
		}
	}
}
