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

	"github.com/manymodes/manymodes/internal/array"
)

// tracer builds graphs that never run. Unlike XLA, it costs nothing to open.
var tracer = sync.OnceValues(func() (*Device, error) { return Open(simplego.BackendName) })

// A graph forgets its large constants by default, and a digest must see them.
func init() { graph.MinConstValueSizeToKeep = math.MaxInt }

// A Digest identifies a graph. It changes with every operation and constant, captured ones too, and
// with nothing else in the source. It has two parts since stored files are named by the first alone.
type Digest struct {
	Nodes  string // the operations, their settings and the outputs
	Wiring string // which nodes go into each loop and come out of its body
}

// Fingerprint returns the Nodes of a graph's Digest.
func Fingerprint(build Func, inputs ...array.Array) (string, error) {
	digest, err := Trace(build, inputs...)
	return digest.Nodes, err
}

// Trace digests the graph that build makes for inputs of these shapes. It opens the process's backend
// only for a graph that GoMLX's go backend cannot build, as one with an operation that it lacks.
func Trace(build Func, inputs ...array.Array) (Digest, error) {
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

// NoteWiring adds to the graph's Digest a choice of nodes that no node records.
func NoteWiring(nodes []*graph.Node) {
	if h, ok := wirings.Load(nodes[0].Graph()); ok {
		writeIDs(h.(hash.Hash), nodes)
	}
}

func trace(open func() (*Device, error), build Func, inputs []shapes.Shape) (digest Digest, err error) {
	d, err := open()
	if err != nil {
		return digest, err
	}
	defer catch(&err)
	g, nodes, wiring := graph.NewGraph(d.Backend, TraceName), sha256.New(), sha256.New()
	defer g.Finalize()
	wirings.Store(g, wiring)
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
	return Digest{hex.EncodeToString(nodes.Sum(nil)[:16]), hex.EncodeToString(wiring.Sum(nil)[:16])}, nil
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
