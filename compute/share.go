package compute

import (
	"context"

	"github.com/manymodes/manymodes/internal/engine/device"
)

// SharePrograms returns a context under which equal graphs are compiled only once, whether they are
// your own or a model's. Use it to train or score one kind of model with many seeds, and call
// release afterwards.
func SharePrograms(ctx context.Context) (shared context.Context, release func()) {
	return device.SharePrograms(ctx)
}
