package device

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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
	if len(plugins.Find("cuda")) > 0 && hasGPU() {
		d, err := openKind("cuda", options)
		if err == nil {
			return d, nil
		}
		fmt.Fprintf(os.Stderr, "manymodes: CUDA does not work, so this runs on the CPU. `manymodes setup` tries to mend that.\n%v\n", err)
		if results := os.Getenv(env.ResultsVar); results != "" {
			if err := os.WriteFile(results+env.FallBackSuffix, nil, 0o600); err != nil {
				return nil, err
			}
		}
	}
	return openKind("cpu", options)
}

var hasGPU = sync.OnceValue(plugins.HasGPU)

// openKind opens the first plugin of a kind that works. It names each by its path, since go-xla's own
// search loads every plugin that it meets, and panics on one that cannot load.
func openKind(kind, options string) (*Device, error) {
	d, err := openFirst(plugins.Find(kind), options)
	if err == nil || kind == "cuda" {
		return d, err
	}
	if inCell { // Set-up has searched and downloaded.
		return nil, err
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

func openPlugin(plugin, options string) (*Device, error) {
	backend, err := OpenXLA(plugin, options, nil)
	if err != nil {
		return nil, err
	}
	return &Device{backend, "xla:" + plugins.Kind(plugin)}, nil
}

// inCell is whether package warm's stand-in has taken the place of PJRT.
var _, inCell = any(new(pjrt.Plugin)).(interface{ InAnotherProcess() })

// OpenXLA opens one plugin, with GoMLX's options and those of its client.
func OpenXLA(plugin, options string, client pjrt.NamedValuesMap) (backend *xla.Backend, err error) {
	defer catch(&err)
	isCUDA := plugins.Kind(plugin) == "cuda"
	if isCUDA && !inCell { // For a cell, the device's process does this.
		// The plugin finds NVIDIA's libraries from where it was loaded, which must not be a link to it.
		if plugin, err = filepath.EvalSymlinks(plugin); err != nil {
			return nil, err
		}
		undo := prepareCUDA(plugin)
		defer func() {
			if backend == nil {
				undo()
			}
		}()
		own := client
		client = pjrt.NamedValuesMap{"preallocate": false} // Else each kernel takes 75% of the card.
		maps.Copy(client, own)
	}
	if backend, err = newXLA(plugin+","+options, client); err != nil {
		return nil, err
	}
	// The switch is inverted: on CUDA, true asks for full precision. This serves the graphs that a user
	// runs on the backend directly. A Program sees to its own, convolutions included.
	if isCUDA {
		backend.DotGeneralUseTF32 = true
	}
	return backend, nil
}

// prepareCUDA sets up what the plugin and go-xla read as it loads.
func prepareCUDA(plugin string) (undo func()) {
	before := os.Getenv(plugins.FlagsVar)
	_ = os.Setenv(plugins.FlagsVar, plugins.CUDAFlags(plugin))
	_ = os.Setenv("GOPJRT_CUDA_CHECKS", "0") // go-xla would warn of any layout of folders but its own, and add a flag untried.
	for _, library := range plugins.Preloads(plugin) {
		preload(library)
	}
	return func() { _ = os.Setenv(plugins.FlagsVar, before) }
}
