package bench

import (
	"cmp"
	"flag"
	"math"
	"slices"
	"testing"

	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/device/devicetest"
)

var otherDevice = flag.String("device", "", "a backend on which to compare every family of graph with XLA on the CPU")

// Without -device, the quick families are compared on GoMLX's go backend.
func TestDeviceAgreesWithTheCPU(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles many graphs")
	}
	devicetest.XLA(t)
	cpu := device.Must(device.Open("xla:cpu"))
	other, err := device.Open(cmp.Or(*otherDevice, "go"))
	if err != nil {
		t.Fatalf("%s cannot be opened; docs/gpu.md says how to get a plugin: %v", *otherDevice, err)
	}
	for _, f := range families() {
		if !f.quick && *otherDevice == "" {
			continue
		}
		t.Run(f.name, func(t *testing.T) {
			want := f.run(device.With(t.Context(), cpu))
			for name, got := range f.run(device.With(t.Context(), other)) {
				gaps := make([]float64, len(got))
				for i := range got {
					gaps[i] = math.Abs(got[i]-want[name][i]) / max(1, math.Abs(want[name][i]))
				}
				if t.Logf("%s: the largest relative gap is %.2g", name, slices.Max(gaps)); !(slices.Max(gaps) < f.tolerance) {
					t.Errorf("%s differs between %s and the CPU", name, other.Kind)
				}
			}
		})
	}
}
