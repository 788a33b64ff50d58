// Package device chooses the GoMLX backend, and runs compiled graphs on it.
//
// GoMLX reports mistakes in a graph by panicking. The calls here that build or run one return them as errors.
package device

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/backends/simplego"
	"github.com/gomlx/gomlx/backends/xla"
	"github.com/gomlx/gomlx/pkg/core/graph"
)

// A Device is an open backend.
type Device struct {
	backends.Backend
	Kind string // "xla:cpu", "xla:cuda" or "go"
}

func (d *Device) isGPU() bool { return d.Kind == "xla:cuda" }

// OnGPU reports whether the context's device is a GPU.
func OnGPU(ctx context.Context) bool {
	d, err := find(ctx)
	return err == nil && d.isGPU()
}

// Default opens the process's backend on first use: the one that GOMLX_BACKEND names, else XLA,
// else GoMLX's own with a notice.
var Default = sync.OnceValues(func() (*Device, error) {
	if config := os.Getenv(backends.ConfigEnvVar); config != "" {
		d, err := Open(config)
		if err != nil {
			return nil, fmt.Errorf("%s=%s: %w; run `manymodes doctor`", backends.ConfigEnvVar, config, err)
		}
		return d, nil
	}
	d, err := Open(xla.BackendName)
	if err == nil {
		return d, nil
	}
	fmt.Fprintf(os.Stderr, "manymodes: XLA is not available (%v), so this runs on GoMLX's go backend, "+
		"10 to 20 times slower. `manymodes setup` installs XLA.\n", err)
	return Open(simplego.BackendName)
})

// Open opens a backend named as in GOMLX_BACKEND.
func Open(config string) (d *Device, err error) {
	defer catch(&err)
	name, plugin, _ := strings.Cut(config, ":")
	if name == xla.BackendName {
		return openXLA(plugin)
	}
	if name == simplego.BackendName && plugin == "" {
		config = name + ":ops_sequential" // Run side by side, its operations can deadlock on its pool of workers.
	}
	backend, err := backends.NewWithConfig(config)
	if err != nil {
		return nil, err
	}
	return &Device{backend, name}, nil
}

type deviceKey struct{}

// With returns a context under which models run on d. Tests use it to compare backends.
func With(ctx context.Context, d *Device) context.Context {
	return context.WithValue(ctx, deviceKey{}, d)
}

// From returns the context's device, or the default one. Like Must, it is for tests.
func From(ctx context.Context) *Device { return Must(find(ctx)) }

// recorder is set only under the build tag gpucompile.
var recorder interface {
	replace(chosen *Device) (*Device, error)
	watch(g *graph.Graph) (built func())
}

func find(ctx context.Context) (*Device, error) {
	d, ok := ctx.Value(deviceKey{}).(*Device)
	if recorder != nil {
		return recorder.replace(d)
	} else if ok {
		return d, nil
	}
	return Default()
}
