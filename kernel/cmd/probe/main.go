// Probe proves that the backend named by GOMLX_BACKEND computes, opened as a cell opens it. It is a
// separate program because a bad plugin can crash its host. It also runs GoMLX's installers:
//
//	probe download                    the plugin for the CPU
//	probe download cuda12|cuda13 DIR  a plugin for CUDA, with NVIDIA's libraries
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/gomlx/gomlx/backends/xla"
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
)

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 0:
		err = compute()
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

func compute() error {
	if err := os.Setenv(xla.NoAutoInstallEnv, "1"); err != nil {
		return err
	}
	sum, err := device.Eval(context.Background(), func(in []*Node) []*Node {
		return []*Node{ReduceAllSum(MatMul(in[0], in[0]))}
	}, array.Array{Dims: []int{2, 2}, Values: []float64{1, 2, 3, 4}})
	if err != nil {
		return err
	}
	if got := sum[0].Values[0]; got != 54 {
		return fmt.Errorf("a test product came to %v, not 54", got)
	}
	return nil
}
