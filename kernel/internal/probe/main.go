// Probe proves that the backend named by GOMLX_BACKEND computes, or with the argument "download"
// runs GoMLX's own installer. It is a separate program because a bad plugin can crash its host.
package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/gomlx/gomlx/backends"
	_ "github.com/gomlx/gomlx/backends/simplego"
	"github.com/gomlx/gomlx/backends/xla"
	. "github.com/gomlx/gomlx/pkg/core/graph"
)

func main() {
	work := compute
	if slices.Equal(os.Args[1:], []string{"download"}) {
		work = xla.AutoInstall
	}
	if err := work(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func compute() error {
	xla.EnableAutoInstall(false)
	backend, err := backends.New()
	if err != nil {
		return err
	}
	sum, err := ExecOnce(backend, func(x *Node) *Node {
		return ReduceAllSum(DotGeneral(x, []int{1}, nil, x, []int{0}, nil))
	}, [][]float32{{1, 2}, {3, 4}})
	if err != nil {
		return err
	}
	if got := sum.Value(); got != float32(54) {
		return fmt.Errorf("a test product came to %v, not 54", got)
	}
	return nil
}
