// Device is the one program of the kernel's that opens XLA, since a bad plugin can crash its host.
//
//	device                             proves that the backend named by GOMLX_BACKEND computes
//	device compute                     is one process of that proof
//	device serve                       is a kernel's warm process: see package warm
//	device download                    runs GoMLX's installer for the CPU
//	device download cuda12|cuda13 DIR  fetches a plugin for CUDA, with NVIDIA's libraries
package main

import (
	"context"
	"fmt"
	"os"
	"syscall"

	"github.com/gomlx/go-xla/pkg/pjrt"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/plugins"
	"github.com/manymodes/manymodes/internal/engine/warm/server"
	"github.com/manymodes/manymodes/internal/engine/workaround"
)

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 0:
		err = prove()
	case len(args) == 1 && args[0] == "compute":
		err = compute(context.Background())
	case len(args) == 1 && args[0] == "serve":
		syscall.CloseOnExec(3) // XLA starts compilers.
		err = server.Serve(os.NewFile(3, "kernel"), open)
	case len(args) == 1 && args[0] == "download":
		err = device.DownloadCPUPlugin()
	case len(args) == 3 && args[0] == "download":
		err = downloadCUDA(args[1], args[2])
	default:
		err = fmt.Errorf("unknown arguments %q", args)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// open opens a plugin just as a plain Go program does.
func open(plugin string, options pjrt.NamedValuesMap) (client *pjrt.Client, onHost bool, err error) {
	if err := vet(plugin); err != nil {
		return nil, false, err
	}
	backend, err := device.OpenXLA(plugin, "", options)
	if err != nil {
		return nil, false, err
	}
	client = workaround.Client(backend)
	return client, plugins.Kind(plugin) == "cpu" && client.Platform() == "cpu", nil
}
