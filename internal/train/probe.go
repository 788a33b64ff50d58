package train

import (
	"context"
	"slices"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device"
)

type probeKey struct{}

// WithProbe lets a benchmark time a model's real update. Before a job's first step, Run calls probe
// with a function that runs the job's program once from its starting state, and waits for it. A
// fused job takes count steps in that call. The job itself is not affected.
func WithProbe(ctx context.Context, probe func(advance func(count int))) context.Context {
	return context.WithValue(ctx, probeKey{}, probe)
}

func (r *runner) offerProbe() {
	if probe, ok := r.ctx.Value(probeKey{}).(func(func(int))); ok {
		probe(func(count int) {
			counter := device.Put(array.Full(float64(count)))
			out := device.Must(r.advance.Run(slices.Concat(r.carried, r.fixed, counter)...))
			device.Must(device.Get(out[len(out)-1]))
			device.Free(append(out, counter...)...)
		})
	}
}
