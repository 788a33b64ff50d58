//go:build gpucompile

package device

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/gomlx/gomlx/backends/xla"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/pkg/errors"

	"github.com/manymodes/manymodes/internal/engine/workaround"
)

// Under this tag, every test runs on the CPU what a GPU would be given, and leaves each program in a
// folder, with the lines that built it. tools/gpucompile reads them.
func init() { recorder = folder(os.Getenv("MANYMODES_PROGRAMS")) }

type folder string

var pretendedGPU = sync.OnceValues(func() (*Device, error) {
	d, err := Open("xla:cpu")
	if err == nil {
		d.Kind = "xla:cuda"
	}
	return d, err
})

// replace spares a test's own wrapper of XLA, through which that test reads the programs.
func (folder) replace(chosen *Device) (*Device, error) {
	if chosen != nil && chosen.Name() == xla.BackendName {
		if _, plain := chosen.Backend.(*xla.Backend); !plain {
			return chosen, nil
		}
	}
	return pretendedGPU()
}

func (f folder) watch(g *graph.Graph) (built func()) {
	g.SetTraced(true)
	return func() {
		calls := map[errors.Frame]bool{}
		for _, node := range g.Nodes() {
			if traced, ok := node.Trace().(interface{ StackTrace() errors.StackTrace }); ok {
				for _, call := range traced.StackTrace() {
					calls[call] = true
				}
			}
		}
		lines := map[string]bool{}
		for call := range calls {
			frame, _ := runtime.CallersFrames([]uintptr{uintptr(call)}).Next()
			lines[fmt.Sprint(frame.File, ":", frame.Line)] = true
		}
		workaround.OnCompile(g, func(program []byte) {
			record := Must(json.Marshal(map[string]any{"StableHLO": string(program), "Lines": slices.Sorted(maps.Keys(lines))}))
			if err := os.WriteFile(filepath.Join(string(f), fmt.Sprintf("%.8x.json", sha256.Sum256(record))), record, 0o644); err != nil {
				panic(err)
			}
		})
	}
}
