// Package parallel spreads the host's own arithmetic over its cores.
package parallel

import (
	"runtime"

	"golang.org/x/sync/errgroup"
)

// For calls do for each number below n.
func For(n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error {
			do(i)
			return nil
		})
	}
	_ = group.Wait() // None fails.
}
