package workaround

import (
	"slices"

	"github.com/gomlx/go-xla/pkg/stablehlo"
	"github.com/gomlx/gomlx/backends/xla"
	"github.com/gomlx/gomlx/pkg/core/graph"
)

// At the default precision a GPU multiplies in TF32, whose factors have 10 bits. GoMLX's one switch
// holds for a whole backend and misses convolutions, so the precision is set here in each statement.
const precisionAttribute = "precision_config"

type precision string

const (
	full precision = "HIGHEST"
	tf32 precision = "DEFAULT"
)

func (p precision) ToStableHLO() string {
	return "[#stablehlo<precision " + string(p) + ">, #stablehlo<precision " + string(p) + ">]"
}

// KeepFullPrecision asks for float32 in each product and convolution of g that AllowTF32 has not marked.
func KeepFullPrecision(g *graph.Graph) {
	builder, ok := field(g, "builder").Interface().(*xla.Builder)
	if !ok {
		return
	}
	for _, function := range field(field(builder, "builder").Interface(), "functions").Interface().([]*stablehlo.Function) {
		for _, statement := range function.Statements {
			if old, ok := statement.Attributes[precisionAttribute]; ok && old != tf32 {
				statement.Attributes[precisionAttribute] = full
			}
		}
	}
}

// AllowTF32 marks the products of the forward and backward passes that make the gradients. It stops
// wherever a gradient would: at StopGradient, a loop or a comparison. So what serves only to draw
// samples, or to accept them, keeps full precision. It returns the gradients as new nodes, so that the
// graph's digest changes.
func AllowTF32(gradients []*graph.Node) []*graph.Node {
	seen := map[*graph.Node]bool{}
	for pending := slices.Clone(gradients); len(pending) > 0; pending = pending[1:] {
		node := pending[0]
		if seen[node] || node.StopGradient() || !node.DType().IsFloat() { // A loop has many outputs, and so no type.
			continue
		}
		seen[node], pending = true, append(pending, node.Inputs()...)
		if node.Type() == graph.NodeTypeDotGeneral || node.Type() == graph.NodeTypeConvGeneral {
			for _, value := range emitted(node) {
				field(value, "stmt").Interface().(*stablehlo.Statement).Attributes[precisionAttribute] = tf32
			}
		}
	}
	marked := make([]*graph.Node, len(gradients))
	for i, g := range gradients {
		marked[i] = graph.Identity(g)
	}
	return marked
}
