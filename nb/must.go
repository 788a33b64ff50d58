package nb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"

	kernel "github.com/manymodes/manymodes/internal/cell"
	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/store"
	"github.com/manymodes/manymodes/learn"
)

var exit = os.Exit // Tests replace it.

func say(w io.Writer, line string) { _, _ = fmt.Fprintln(w, line) }

// Check ends the cell with the error's message, unless err is nil.
func Check(err error) {
	switch {
	case err == nil:
	case errors.Is(err, context.Canceled):
		where := strings.ReplaceAll(": "+err.Error(), ": "+context.Canceled.Error(), "")
		text := "Interrupted" + where + ". Run the cell again to go on from there."
		if kernel.InKernel() {
			kernel.Fail(text, true)
		}
		say(os.Stderr, text)
		exit(130)
	case kernel.InKernel():
		kernel.Fail(err.Error(), false)
	default:
		say(os.Stderr, "Error: "+err.Error())
		exit(1)
	}
}

// Must returns the value of a call that did not fail, and otherwise ends the cell as Check does.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

var interruptible = sync.OnceValue(func() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // A second interrupt ends the process at once.
	return ctx
})

// Context returns the context for a cell's calls. Under it, long work shows its progress, keeps
// checkpoints in the cache, and saves and stops when the kernel is interrupted. Goroutines that each
// call Context, or [Cache], take turns on the display.
func Context() context.Context {
	return &cellContext{learn.WithProgress(store.WithDir(interruptible(), env.Cache()), cellDisplay.watcher())}
}

// A cellContext can be kept in a variable: in a later cell it is that cell's.
type cellContext struct{ context.Context }

func (*cellContext) MarshalBinary() ([]byte, error) { return nil, nil }

func (c *cellContext) UnmarshalBinary([]byte) error {
	c.Context = Context()
	return nil
}
