package learn

import (
	"context"
	"errors"

	"github.com/manymodes/manymodes/internal/store"
)

// ErrDiverged is in the error of a run whose numbers stopped being finite: test for it with
// errors.Is. The run's last checkpoint, which is from before that, stays.
var ErrDiverged = errors.New("diverged")

// WithCheckpoints returns a context under which training, sampling and annealing keep checkpoints in
// dir: every ten seconds, when the context ends, and at the end. The same call then carries on from
// where it stopped, to the result of an unbroken run, or returns at once if it had finished. A change
// to its data, settings or graph starts a new run. Nothing is ever deleted from a folder of your own.
//
// In a notebook, nb.Context keeps checkpoints in the cache already.
func WithCheckpoints(ctx context.Context, dir string) context.Context { return store.WithDir(ctx, dir) }
