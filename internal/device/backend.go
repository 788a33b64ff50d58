// Package device chooses the GoMLX backend, and runs compiled graphs on it.
//
// GoMLX reports mistakes in a graph by panicking. The calls here that build or run one return them as errors.
package device

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/backends/simplego"
	"github.com/gomlx/gomlx/backends/xla"

	"github.com/manymodes/manymodes/internal/env"
)

// A Device is an open backend.
type Device struct {
	backends.Backend
	Kind string // "xla:cpu", "xla:cuda" or "go"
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

// openXLA tries a plugin on go-xla's search path, then the one that set-up built, and only then
// GoMLX's download, which would otherwise run first.
func openXLA(plugin string) (*Device, error) {
	xla.EnableAutoInstall(false)
	candidates := []string{plugin}
	if plugin == "" {
		candidates = append(candidates, "cpu") // a CUDA plugin on a machine with no GPU
	}
	built := filepath.Join(env.Plugins(), "pjrt_c_api_cpu_plugin.so")
	if _, err := os.Stat(built); err == nil && (plugin == "" || plugin == "cpu") {
		candidates = append(candidates, built)
	}
	var failure error
	for _, candidate := range candidates {
		d, err := openPlugin(candidate)
		if err == nil {
			return d, nil
		}
		failure = err
	}
	if _, forbidden := os.LookupEnv(xla.NoAutoInstallEnv); forbidden {
		return nil, failure
	}
	if err := xla.AutoInstall(); err != nil {
		return nil, errors.Join(failure, err)
	}
	return openPlugin(plugin)
}

func openPlugin(plugin string) (*Device, error) {
	backend, err := xla.New(plugin)
	if err != nil {
		return nil, err
	}
	if plugin == "" {
		plugin = xla.GetAvailablePlugins()[0]
	}
	kind := "xla:cpu"
	if strings.Contains(filepath.Base(plugin), "cuda") {
		kind = "xla:cuda"
	}
	return &Device{backend, kind}, nil
}

type deviceKey struct{}

// With returns a context under which models run on d. Tests use it to compare backends.
func With(ctx context.Context, d *Device) context.Context {
	return context.WithValue(ctx, deviceKey{}, d)
}

// From returns the context's device, or the default one.
func From(ctx context.Context) *Device { return Must(find(ctx)) }

func find(ctx context.Context) (*Device, error) {
	if d, ok := ctx.Value(deviceKey{}).(*Device); ok {
		return d, nil
	}
	return Default()
}
