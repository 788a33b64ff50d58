package device

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gomlx/go-xla/pkg/installer"
	"github.com/gomlx/go-xla/pkg/pjrt"
	"github.com/gomlx/gomlx/backends/xla"

	"github.com/manymodes/manymodes/internal/engine/plugins"
	"github.com/manymodes/manymodes/internal/env"
)

// openXLA opens what follows "xla:" in GOMLX_BACKEND: a kind of plugin, a path or nothing, and then options.
func openXLA(config string) (*Device, error) {
	xla.EnableAutoInstall(false)
	name, options, _ := strings.Cut(config, ",")
	switch {
	case filepath.IsAbs(name):
		return openPlugin(name, options)
	case name != "":
		return openKind(name, options)
	}
	if len(plugins.Find("cuda")) > 0 {
		if _, found := findGPU(); found {
			d, err := openKind("cuda", options)
			if err == nil {
				return d, nil
			}
			fmt.Fprintf(os.Stderr, "manymodes: CUDA does not work (%v), so this runs on the CPU. `manymodes setup` tries to mend that.\n", err)
		}
	}
	return openKind("cpu", options)
}

var findGPU = sync.OnceValues(plugins.FindGPU)

// openKind opens the first plugin of a kind that works. It names each by its path, since go-xla's own
// search loads every plugin that it meets, and panics on one that cannot load.
func openKind(kind, options string) (*Device, error) {
	d, err := openFirst(plugins.Find(kind), options)
	if err == nil || kind == "cuda" {
		return d, err
	}
	if d, unlisted := openPlugin(kind, options); unlisted == nil { // go-xla knows further folders and names.
		return d, nil
	}
	if _, forbidden := os.LookupEnv(xla.NoAutoInstallEnv); forbidden || kind != "cpu" {
		return nil, err
	}
	if failure := DownloadCPUPlugin(); failure != nil {
		return nil, errors.Join(err, failure)
	}
	return openFirst(plugins.Find(kind), options)
}

func openFirst(paths []string, options string) (*Device, error) {
	var failures []error
	for _, path := range paths {
		d, err := openPlugin(path, withSharedBuffers(path, options))
		if err == nil {
			return d, nil
		}
		failures = append(failures, err)
	}
	return nil, cmp.Or(errors.Join(failures...), errors.New("no plugin for it is installed"))
}

// withSharedBuffers adds the option that GoMLX gives a CPU plugin when its own search finds it.
func withSharedBuffers(path, options string) string {
	searched := filepath.Dir(path) != env.Plugins() || strings.Contains(os.Getenv(plugins.PathVar), env.Plugins())
	if plugins.Kind(path) == "cpu" && searched && !strings.Contains(options, "shared_buffers") {
		return options + ",shared_buffers"
	}
	return options
}

// DownloadCPUPlugin runs GoMLX's installer for the CPU alone. Its AutoInstall would add the latest
// plugin for CUDA 13, whatever the card and the driver.
func DownloadCPUPlugin() error {
	lib, err := installer.DefaultHomeLibPath()
	if err != nil {
		return err
	}
	return installer.CPUAutoInstall(filepath.Join(lib, "go-xla"), true, installer.Normal)
}

// newXLA is a variable so that a test with no GPU can see how CUDA would be opened.
var newXLA = xla.NewWithOptions

func openPlugin(plugin, options string) (d *Device, err error) {
	defer catch(&err)
	kind := plugins.Kind(plugin)
	var client pjrt.NamedValuesMap
	if kind == "cuda" {
		// The plugin finds NVIDIA's libraries from where it was loaded, which must not be a link to it.
		if plugin, err = filepath.EvalSymlinks(plugin); err != nil {
			return nil, err
		}
		undo := prepareCUDA(plugin)
		defer func() {
			if d == nil {
				undo()
			}
		}()
		client = pjrt.NamedValuesMap{"preallocate": false} // Else each cell takes 75% of the card.
	}
	backend, err := newXLA(plugin+","+options, client)
	if err != nil {
		return nil, err
	}
	// The switch is inverted: on CUDA, true asks for full precision. This serves the graphs that a user
	// runs on the backend directly. A Program sees to its own, convolutions included.
	if kind == "cuda" {
		backend.DotGeneralUseTF32 = plugins.Kind(plugin) == "cuda"
	}
	return &Device{backend, "xla:" + kind}, nil
}

// heldCaches keeps the locks on files of kernels from the collector, for the life of the process.
var heldCaches sync.Map

// prepareCUDA sets the variables that the plugin and go-xla read as it loads.
func prepareCUDA(plugin string) (undo func()) {
	gpu, _ := findGPU()
	before := os.Getenv("XLA_FLAGS")
	flags, release := plugins.CUDAFlags(plugin, gpu)
	heldCaches.Store(&release, nil)
	_ = os.Setenv("XLA_FLAGS", flags)
	if filepath.Base(plugin) == "xla_cuda_plugin.so" { // go-xla warns of any layout of folders but its own.
		_ = os.Setenv("GOPJRT_CUDA_CHECKS", "0")
	}
	return func() {
		release()
		_ = os.Setenv("XLA_FLAGS", before)
	}
}
