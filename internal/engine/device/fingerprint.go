package device

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"math"
	"sync"

	"github.com/gomlx/gomlx/backends/simplego"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// tracer builds graphs that never run. Unlike XLA, it costs nothing to open.
var tracer = sync.OnceValues(func() (*Device, error) { return Open(simplego.BackendName) })

// A graph forgets its large constants by default, and a digest must see them.
func init() { graph.MinConstValueSizeToKeep = math.MaxInt }

// Fingerprint identifies the graph that build makes for inputs of these shapes. It changes with every operation,
// constant and wire, and with nothing else in the source. It opens the process's backend only for a graph that
// GoMLX's go backend cannot build, as one with an operation that it lacks.
func Fingerprint(build Func, inputs ...array.Array) (string, error) {
	inputShapes := make([]shapes.Shape, len(inputs))
	for i, a := range inputs {
		inputShapes[i] = ShapeOf(a)
	}
	digest, err := trace(tracer, build, inputShapes)
	if err != nil {
		return trace(Default, build, inputShapes)
	}
	return digest, err
}

// TraceName is the name of a graph that is built only to be digested.
const TraceName = "fingerprint"

// wirings has a hash.Hash for each graph that is being traced.
var wirings sync.Map

// NoteWiring adds to the graph's Fingerprint a choice of nodes that no node records.
func NoteWiring(nodes []*graph.Node) {
	if h, ok := wirings.Load(nodes[0].Graph()); ok {
		writeIDs(h.(hash.Hash), nodes)
	}
}

func trace(open func() (*Device, error), build Func, inputs []shapes.Shape) (digest string, err error) {
	d, err := open()
	if err != nil {
		return digest, err
	}
	defer catch(&err)
	g, nodes := graph.NewGraph(d.Backend, TraceName), sha256.New()
	defer g.Finalize()
	wirings.Store(g, nodes)
	defer wirings.Delete(g)
	parameters := make([]*graph.Node, len(inputs))
	for i, shape := range inputs {
		parameters[i] = graph.Parameter(g, fmt.Sprint("input", i), shape)
	}
	outputs, err := buildGraph(build, parameters)
	if err != nil {
		return digest, err
	}
	for _, node := range g.Nodes() {
		_, _ = fmt.Fprintln(nodes, node, constantValues(node))
	}
	writeIDs(nodes, outputs)
	return hex.EncodeToString(nodes.Sum(nil)[:16]), nil
}

func writeIDs(h hash.Hash, nodes []*graph.Node) {
	for _, node := range nodes {
		_, _ = fmt.Fprintln(h, node.Id())
	}
}

// constantValues prints a constant in full, where Node.String rounds it.
func constantValues(node *graph.Node) (text string) {
	if node.Type() == graph.NodeTypeConstant {
		node.ConstantValue().MustConstFlatData(func(flat any) { text = fmt.Sprint(flat) })
	}
	return text
}
