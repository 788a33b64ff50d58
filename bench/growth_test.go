package bench

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"testing"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
)

// residentMB returns the process's memory after Go has given back what it can.
func residentMB(t *testing.T) float64 {
	debug.FreeOSMemory()
	text, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		t.Skip("this system does not report a process's memory")
	}
	var size, resident int
	device.Must(fmt.Sscan(string(text), &size, &resident))
	return float64(resident*os.Getpagesize()) / 1e6
}

func TestLongRunsDoNotGrowTheProcess(t *testing.T) {
	if testing.Short() {
		t.Skip("20,000 updates of each model")
	}
	const steps = 20000
	for name, fit := range map[string]func(context.Context){
		"sfnn": func(ctx context.Context) {
			device.Must(sfnn.Fit(ctx, sfnn.Paper(sfnn.Config{Steps: steps, Batch: 8, Samples: 4}), noise(100, 1)))
		},
		"dem": func(ctx context.Context) { // Its weights and chains would leak 400 MB.
			device.Must(dem.Fit(ctx, dem.Paper(dem.Config{Hidden: []int{64}, Steps: steps, Batch: 16, Leapfrogs: 2}), normal(1, 500, 16)))
		},
	} {
		var early, late float64
		fit(learn.WithProgress(devicetest.XLA(t), func(p learn.Progress) {
			if p.Done == steps {
				late = residentMB(t)
			} else if early == 0 && p.Done > steps/20 {
				early = residentMB(t)
			}
		}))
		if t.Logf("%s: %.0f MB, then %.0f MB", name, early, late); late > early+20 {
			t.Errorf("%s grew", name)
		}
	}
}

func TestEvaluationMemoryStaysFlat(t *testing.T) {
	ctx, data := devicetest.XLA(t), noise(2000, 4)
	model := device.Must(sfnn.Fit(ctx, sfnn.Paper(sfnn.Config{Steps: 1, Batch: 2, Samples: 2}), data))
	after := func(cases, samples int) float64 {
		device.Must(model.LogLikelihood(ctx, data.Head(cases), sfnn.Inference{Samples: samples}))
		return residentMB(t)
	}
	base, compiled := after(200, 500), device.Compilations()
	if grown := max(after(2000, 500), after(200, 5000)) - base; grown > 20 || device.Compilations() > compiled {
		t.Errorf("ten times the work took %.0f MB and %d compilations more", grown, device.Compilations()-compiled)
	}
}

// BenchmarkGrowth times each kind of work at one size and at ten times that.
func BenchmarkGrowth(b *testing.B) {
	ctx, data := b.Context(), noise(2000, 256)
	net := device.Must(sfnn.Fit(ctx, peerNet(128, 32, 1), data))
	energy := device.Must(dem.Fit(ctx, dem.Paper(dem.Config{Hidden: []int{128}, Steps: 1}), normal(1, 500, 64)))
	for _, work := range []struct {
		name string
		run  func(times int)
	}{
		{"cases", func(times int) {
			device.Must(net.LogLikelihood(ctx, data.Head(100*times), sfnn.Inference{Samples: 200}))
		}},
		{"samples", func(times int) {
			device.Must(net.LogLikelihood(ctx, data.Head(100), sfnn.Inference{Samples: 200 * times}))
		}},
		{"chains", func(times int) { device.Must(energy.LogZ(ctx, mcmc.Annealing{Temperatures: 300, Runs: 64 * times})) }},
	} {
		for _, times := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/x%d", work.name, times), func(b *testing.B) {
				work.run(times)
				for b.Loop() {
					work.run(times)
				}
			})
		}
	}
}
