package mixture

import (
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/ops"
)

// Nodes is a mixture in a graph.
type Nodes = Arrays[*g.Node]

// Whiten returns each case in each component's coordinates z, [n, K, D].
func Whiten(m Nodes, v *g.Node) *g.Node {
	k, dim := ops.Dim(m.Means, 0), ops.Dim(v, 1)
	if ops.Dim(m.Inverses, 1) == 1 {
		return g.Mul(g.Sub(g.InsertAxes(v, 1), g.InsertAxes(m.Means, 0)), g.Reshape(m.Inverses, 1, k, dim))
	}
	stack := g.Reshape(g.Transpose(m.Inverses, 0, 1), dim, k*dim) // for one large product
	return g.Sub(g.Reshape(ops.Times(v, stack), -1, k, dim), g.InsertAxes(Times(m.Means, m.Inverses), 0))
}

// LogJoint returns the logarithm of each component's weighted density, [n, K].
func LogJoint(m Nodes, v *g.Node) *g.Node {
	peaks := g.AddScalar(g.Sub(m.LogWeights, m.LogVolumes), LogPeak(ops.Dim(v, 1)))
	return g.Sub(peaks, g.MulScalar(g.ReduceSum(g.Square(Whiten(m, v)), 2), 0.5))
}

// LogDensity returns the mixture's, [n].
func LogDensity(m Nodes, v *g.Node) *g.Node { return ops.LogSumExp(LogJoint(m, v), 1) }

// Times multiplies the rows of x, in equal groups, each by its group's matrix: [groups, D, D] or [groups, 1, D].
func Times(x, matrices *g.Node) *g.Node { return times(x, matrices, 1) }

// TimesT multiplies them by the transposes.
func TimesT(x, matrices *g.Node) *g.Node { return times(x, matrices, 2) }

func times(x, matrices *g.Node, axis int) *g.Node {
	dim := ops.Dim(x, 1)
	groups := g.Reshape(x, ops.Dim(matrices, 0), -1, dim)
	if ops.Dim(matrices, 1) == 1 {
		return g.Reshape(g.Mul(groups, matrices), -1, dim)
	}
	return g.Reshape(g.DotGeneral(groups, []int{2}, []int{0}, matrices, []int{axis}, []int{0}), -1, dim)
}

// Pick returns the components that the rows of which name, [n, 1]. It leaves out their weights and volumes.
func Pick(m Nodes, which *g.Node) Nodes {
	if ops.Dim(m.Means, 0) == 1 { // All the rows form one group.
		return m
	}
	which = g.ConvertDType(which, dtypes.Int32)
	return Nodes{Means: g.Gather(m.Means, which), Roots: g.Gather(m.Roots, which), Inverses: g.Gather(m.Inverses, which)}
}

// At takes the rows of z, in one equal group for each component, to v.
func At(m Nodes, z *g.Node) *g.Node { return g.Add(Times(z, m.Roots), Spread(m.Means, z)) }

// Coordinates undoes At.
func Coordinates(m Nodes, v *g.Node) *g.Node { return Times(g.Sub(v, Spread(m.Means, v)), m.Inverses) }

// Spread repeats each row of x in place, until there are as many rows as like has.
func Spread(x, like *g.Node) *g.Node {
	rows, columns := ops.Dim(x, 0), ops.Dim(x, 1)
	return g.Reshape(g.BroadcastToDims(g.Reshape(x, rows, 1, columns), rows, ops.Dim(like, 0)/rows, columns), -1, columns)
}
