// Package devicetest runs tests on each backend.
package devicetest

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/manymodes/manymodes/internal/engine/device"
)

// requireXLA, when set, makes a missing XLA a failure where it would be a skip.
const requireXLA = "MANYMODES_REQUIRE_XLA"

var (
	xla    = sync.OnceValues(func() (*device.Device, error) { return device.Open("xla") })
	pureGo = sync.OnceValues(func() (*device.Device, error) { return device.Open("go") })
)

// XLA returns a context that runs on XLA.
func XLA(t testing.TB) context.Context {
	t.Helper()
	d, err := xla()
	if err != nil {
		if os.Getenv(requireXLA) != "" {
			t.Fatalf("XLA is required: %v", err)
		}
		t.Skipf("no XLA (`go run . setup` installs it): %v", err)
	}
	return device.With(t.Context(), d)
}

// Go returns a context that runs on GoMLX's go backend.
func Go(t testing.TB) context.Context {
	t.Helper()
	d, err := pureGo()
	if err != nil {
		t.Fatal(err)
	}
	return device.With(t.Context(), d)
}

// Both runs test on XLA and on the go backend.
func Both(t *testing.T, test func(t *testing.T, ctx context.Context)) {
	t.Run("xla", func(t *testing.T) { test(t, XLA(t)) })
	t.Run("go", func(t *testing.T) { test(t, Go(t)) })
}
