package bench

import (
	"context"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"testing"

	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/sfnn"
)

// BenchmarkDonation times updates that write over their state against ones that copy it. Run each
// case in a process of its own to compare their peaks of memory: `make bench-donation` does.
func BenchmarkDonation(b *testing.B) {
	net := func(cfg sfnn.Config, width int) func(context.Context) {
		return func(ctx context.Context) { device.Must(sfnn.Fit(ctx, cfg, noise(100, width))) }
	}
	wide := peerNet(2048, 32, 1)
	wide.Batch = 10
	for _, work := range []struct {
		name  string
		steps int
		fit   func(context.Context)
	}{
		{"sfnn-step", 1, net(peerNet(128, 32, 50), 2304)},
		{"sfnn-small", 100, net(peerNet(32, 8, 30), 1)},
		{"sfnn-wide", 1, net(wide, 2304)}, // 22 million weights, and little arithmetic
	} {
		for _, mode := range []string{"on", "off"} {
			b.Run(work.name+"/"+mode, func(b *testing.B) {
				ctx := b.Context()
				if mode == "off" {
					ctx = device.WithoutDonation(ctx)
				}
				work.fit(train.WithProbe(ctx, func(advance func(count int)) {
					advance(work.steps)
					debug.FreeOSMemory()
					_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // Linux forgets the peak so far.
					timeCalls(b, func() { advance(work.steps) })
					reportPeak(b)
				}))
			})
		}
	}
}

func reportPeak(b *testing.B) {
	status, _ := os.ReadFile("/proc/self/status")
	if found := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status); found != nil {
		b.ReportMetric(device.Must(strconv.ParseFloat(string(found[1]), 64))*1024/1e6, "peak-MB")
	}
}
