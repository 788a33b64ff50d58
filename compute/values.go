package compute

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
)

// Values are matrices with names: a data set's parts, or a model's parameters.
type Values map[string]*mat.Dense

// Nodes are [Values] inside a graph.
type Nodes struct {
	kind  string
	names []string
	nodes []*graph.Node
	read  []bool
}

// Get returns the float32 node of that name, of shape [rows, columns]. An unknown name becomes an
// error, which lists the known ones, of the call that builds the graph.
func (n Nodes) Get(name string) *graph.Node {
	i := n.index(name)
	n.read[i] = true
	return n.nodes[i]
}

func (n Nodes) index(name string) int {
	i := slices.Index(n.names, name)
	if i < 0 {
		panic(fmt.Errorf("there is no %s named %q: the names are %q", n.kind, name, n.names))
	}
	return i
}

// A table is Values in the order of their names, as the device takes them.
type table struct {
	kind   string // what messages call one of them
	names  []string
	arrays []array.Array
}

// table requires each matrix to be non-empty and, as float32, finite.
func (v Values) table(kind string) (table, error) {
	t := table{kind: kind, names: slices.Sorted(maps.Keys(v))}
	for _, name := range t.names {
		label := fmt.Sprintf("%s %q", kind, name)
		if err := check.Matrix(label, v[name], check.AnyWidth); err != nil {
			return table{}, err
		}
		if largest := max(mat.Max(v[name]), -mat.Min(v[name])); largest > math.MaxFloat32 {
			return table{}, fmt.Errorf("%s has a value of size %v, beyond the range of float32: rescale it", label, largest)
		}
		t.arrays = append(t.arrays, array.FromMatrix(v[name]))
	}
	return t, nil
}

// nodes names the nodes that stand for t's arrays. One that is held flat gets its shape back.
func (t table) nodes(nodes []*graph.Node) Nodes {
	nodes = slices.Clone(nodes)
	for i, node := range nodes {
		if node.Rank() == 1 {
			nodes[i] = graph.Reshape(node, t.arrays[i].Dims...)
		}
	}
	return Nodes{t.kind, t.names, nodes, make([]bool, len(nodes))}
}

// values names arrays that have as many values as t's.
func (t table) values(arrays []array.Array) Values {
	v := Values{}
	for i, name := range t.names {
		v[name] = array.Array{Dims: t.arrays[i].Dims, Values: slices.Clone(arrays[i].Values)}.Matrix()
	}
	return v
}

func (t table) String() string {
	parts := make([]string, len(t.names))
	for i, name := range t.names {
		rows, columns := t.arrays[i].Matrix().Dims()
		parts[i] = fmt.Sprintf("%s %d×%d", name, rows, columns)
	}
	return strings.Join(parts, ", ")
}
