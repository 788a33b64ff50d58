package device

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"sync"

	"github.com/gomlx/gomlx/backends/simplego"
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/array"
)

// tracer builds graphs that never run. Unlike XLA, it costs nothing to open.
var tracer = sync.OnceValue(func() *Device { return Must(Open(simplego.BackendName)) })

// A graph forgets its large constants by default, and Fingerprint must see them.
func init() { graph.MinConstValueSizeToKeep = math.MaxInt }

// Fingerprint digests the graph that build makes for inputs of these shapes. It changes with
// every operation and constant, captured ones too, and with nothing else in the source.
func Fingerprint(build Func, inputs ...array.Array) (digest string, err error) {
	defer Catch(&err)
	g := graph.NewGraph(tracer().Backend, "fingerprint")
	defer g.Finalize()
	parameters := make([]*graph.Node, len(inputs))
	for i, a := range inputs {
		parameters[i] = graph.Parameter(g, fmt.Sprint("input", i), ShapeOf(a))
	}
	outputs := build(parameters)
	h := sha256.New()
	for _, node := range g.Nodes() {
		_, _ = fmt.Fprintln(h, node, constantValues(node))
	}
	for _, node := range outputs {
		_, _ = fmt.Fprintln(h, node.Id())
	}
	return hex.EncodeToString(h.Sum(nil)[:16]), nil
}

// constantValues prints a constant in full, where Node.String rounds it.
func constantValues(node *graph.Node) (text string) {
	if node.Type() == graph.NodeTypeConstant {
		node.ConstantValue().MustConstFlatData(func(flat any) { text = fmt.Sprint(flat) })
	}
	return text
}
