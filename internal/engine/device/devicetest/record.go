package devicetest

import (
	"context"
	"testing"

	"github.com/gomlx/gomlx/backends"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/workaround"
)

type recorder struct {
	backends.Backend
	builders []backends.Builder
}

func (r *recorder) Builder(name string) backends.Builder {
	builder := r.Backend.Builder(name)
	if name != device.TraceName {
		r.builders = append(r.builders, builder)
	}
	return builder
}

// Record returns a context that runs on XLA what would be emitted for a device of that kind, and a
// function that returns the StableHLO of each program compiled since it was last called.
func Record(t testing.TB, kind string) (ctx context.Context, emitted func() []string) {
	r := &recorder{Backend: device.From(XLA(t)).Backend}
	return device.With(t.Context(), &device.Device{Backend: r, Kind: kind}), func() (programs []string) {
		t.Helper()
		for _, builder := range r.builders {
			program, err := workaround.StableHLO(builder)
			if err != nil {
				t.Fatal(err)
			}
			programs = append(programs, string(program))
		}
		r.builders = nil
		return programs
	}
}
