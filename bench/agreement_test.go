package bench

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/engine/plugins"
)

var (
	otherDevice = flag.String("device", "", "a backend on which to compare every family of graph with XLA on the CPU")
	kept        = flag.String("keep", "", "a folder that keeps each backend's results, so that the two can run on different machines")
	opened      = map[string]*device.Device{}
)

// on returns the family's results on a backend, from the folder if they are kept there.
func (f family) on(t *testing.T, backend string) (r results) {
	file := filepath.Join(*kept, plugins.Kind(backend), f.name+".json")
	if text, err := os.ReadFile(file); *kept != "" && err == nil && json.Unmarshal(text, &r) == nil {
		return r
	}
	if opened[backend] == nil {
		d, err := device.Open(backend)
		if err != nil {
			t.Fatalf("%s cannot be opened; docs/gpu.md says how to get a plugin: %v", backend, err)
		}
		opened[backend] = d
	}
	if r = f.run(device.With(t.Context(), opened[backend])); *kept != "" {
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, device.Must(json.Marshal(r)), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

// The GPU's half of the comparison, for a machine that has no plugin for its CPU.
func TestDeviceAlone(t *testing.T) {
	if *kept == "" || plugins.Kind(*otherDevice) != "cuda" {
		t.Skip("needs -keep, and CUDA as -device")
	}
	for _, f := range families() {
		t.Run(f.name, func(t *testing.T) {
			for name, values := range f.on(t, *otherDevice) {
				if len(values) == 0 {
					t.Errorf("%s is empty", name)
				}
			}
		})
	}
}

// Without -device, the quick families are compared on GoMLX's go backend.
func TestDeviceAgreesWithTheCPU(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles many graphs")
	}
	devicetest.XLA(t)
	other := cmp.Or(*otherDevice, "go")
	if *kept != "" && plugins.Kind(other) != "cuda" {
		t.Fatal("-keep needs CUDA as -device")
	}
	for _, f := range families() {
		if !f.quick && *otherDevice == "" {
			continue
		}
		t.Run(f.name, func(t *testing.T) {
			want := f.on(t, "xla:cpu")
			for name, got := range f.on(t, other) {
				gaps := make([]float64, len(got))
				for i := range got {
					gaps[i] = math.Abs(got[i]-want[name][i]) / max(1, math.Abs(want[name][i]))
				}
				if t.Logf("%s: the largest relative gap is %.2g", name, slices.Max(gaps)); !(slices.Max(gaps) < f.tolerance) {
					t.Errorf("%s differs between %s and the CPU", name, other)
				}
			}
		})
	}
}
