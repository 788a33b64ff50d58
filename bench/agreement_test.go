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
)

var (
	otherDevice = flag.String("device", "", "a backend on which to compare every family of graph with XLA on the CPU")
	kept        = flag.String("keep", "", "a folder for the CPU's results, so that the two can run on different machines")
)

func (f family) file() string { return filepath.Join(*kept, f.name+".json") }

func TestKeepTheCPUsResults(t *testing.T) {
	if *kept == "" {
		t.Skip("needs -keep")
	}
	ctx := devicetest.XLA(t)
	for _, f := range families() {
		if err := errors.Join(os.MkdirAll(*kept, 0o755), os.WriteFile(f.file(), device.Must(json.Marshal(f.run(ctx))), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func (f family) onTheCPU(t *testing.T) (r results) {
	if *kept == "" {
		return f.run(devicetest.XLA(t))
	}
	if err := json.Unmarshal(device.Must(os.ReadFile(f.file())), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// Without -device, the quick families are compared on GoMLX's go backend.
func TestDeviceAgreesWithTheCPU(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles many graphs")
	}
	other := cmp.Or(*otherDevice, "go")
	d, err := device.Open(other)
	if err != nil {
		t.Fatalf("%s cannot be opened; docs/gpu.md says how to get a plugin: %v", other, err)
	}
	for _, f := range families() {
		if !f.quick && *otherDevice == "" {
			continue
		}
		t.Run(f.name, func(t *testing.T) {
			want := f.onTheCPU(t)
			for name, got := range f.run(device.With(t.Context(), d)) {
				if len(got) != len(want[name]) || len(got) == 0 {
					t.Fatalf("%s has %d values, and %d on the CPU", name, len(got), len(want[name]))
				}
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
