package train

import (
	"context"
)

type probeKey struct{}

// WithProbe lets a benchmark time a model's real update. Before a job's first step, Run calls probe
// with a function that takes count more steps on a copy of the job's state, and waits for them. A
// fused job takes them in one call. The job itself is not affected, but fails if a step did.
func WithProbe(ctx context.Context, probe func(advance func(count int))) context.Context {
	return context.WithValue(ctx, probeKey{}, probe)
}

func offerProbe(ctx context.Context, job *Job) (err error) {
	probe, ok := ctx.Value(probeKey{}).(func(func(int)))
	if !ok {
		return nil
	}
	e := newEngine(ctx, job, job.State, running[float64]{})
	defer e.close()
	first := true
	probe(func(count int) {
		if first && e.block > 0 {
			e.block = blockFor(count)
		}
		first, e.fitting = false, count
		for count > 0 && err == nil {
			burst := e.burst(count)
			count, err = count-burst, e.advance(burst)
		}
		if err == nil {
			_, err = e.getRunning()
		}
	})
	return err
}
