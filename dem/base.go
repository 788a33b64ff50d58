package dem

import (
	"math"
	"slices"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/mixture"
)

// Base is the density that the net's exp(−H) multiplies.
type Base int

const (
	// AutoBase is Mixture, or Spherical for the Normalized family. It is Quadratic if the energy is custom, the objective
	// is score matching, or the model is a classifier's.
	AutoBase Base = iota
	// Mixture is a mixture of Gaussians that is fitted to the data first. Each chain keeps to one component, and the
	// components are weighed at the end, so the model's modes have the data's shares however far apart they lie.
	Mixture
	// Quadratic is the paper's vᵀv/σ² − bᵀv, which leaves all the structure to the net. Unless Components is 1, a
	// mixture still guides the chains, which jump between its components. If training leaves the data's far clusters
	// with the wrong shares, the model is then balanced: a constant is added to the energy of each cluster.
	Quadratic
	// Spherical is a Mixture whose components are round. They sort whitened patches by contrast, and leave their
	// patterns to the net, which learns those better than whole covariances do.
	Spherical
)

func (b Base) mixed() bool { return b == Mixture || b == Spherical }

// A base gives each component of the data's mixture its own σ and μ of eq. 4, in its whitened coordinates z_k:
//
//	F(v) = H(v) − log Σ_k exp(c_k − ‖z_k − μ_k‖²/σ_k²) / ((2π)^(D/2) det R_k),   v = m_k + z_k R_k
type base[T any] struct {
	logVariances T // log σ², [K]
	centres      T // μ, [K·D], so that no optimiser takes it for a matrix of weights

	offsets T // c, [1, K], which give each component its share
	shares  T // of the data, [1, K]
	mixture mixture.Arrays[T]
}

func (b *base[T]) flatten() []T {
	return append([]T{b.logVariances, b.centres, b.offsets, b.shares}, b.mixture.Flatten()...)
}

func unflattenBase[T any](flat *list[T]) *base[T] {
	return &base[T]{flat.Next(), flat.Next(), flat.Next(), flat.Next(), mixture.Unflatten(flat.Next)}
}

func (a architecture) baseLayout() *base[spec] {
	k, rows := a.Components, a.Dim
	if a.Diagonal {
		rows = 1
	}
	row, matrices := inLayer(untrained, 1, k), inLayer(untrained, k, rows, a.Dim)
	return &base[spec]{spec{dims: []int{k}}, spec{dims: []int{k * a.Dim}}, row, row,
		mixture.Arrays[spec]{LogWeights: row, LogVolumes: row, Means: inLayer(untrained, k, a.Dim), Roots: matrices, Inverses: matrices}}
}

// newBase returns the base that is the mixture itself.
func newBase(m mixture.Mixture, shares array.Array) *base[array.Array] {
	a := m.Arrays().Map(array.Array.Rounded)
	return &base[array.Array]{logVariances: array.Full(math.Ln2, len(m)), centres: array.Zeros(len(a.Means.Values)),
		offsets: a.LogWeights, shares: shares, mixture: a}
}

// baseEnergy is F less H, [n].
func baseEnergy(b *base[*g.Node], v *g.Node) *g.Node {
	squares := g.ReduceSum(g.Square(g.Sub(mixture.Whiten(b.mixture, v), g.Reshape(b.centres, 1, -1, ops.Dim(v, 1)))), 2)
	terms := g.Sub(g.Sub(b.offsets, b.mixture.LogVolumes), g.Mul(squares, g.Reshape(g.Exp(g.Neg(b.logVariances)), 1, -1)))
	return g.Neg(g.AddScalar(ops.LogSumExp(terms, 1), mixture.LogPeak(ops.Dim(v, 1))))
}

// gaussians returns the base as plain weighted Gaussians, so that F is H less the logarithm of their sum.
func gaussians(b *base[array.Array]) mixture.Mixture {
	m := mixture.FromArrays(b.mixture)
	for k, c := range m {
		logWidth := (b.logVariances.Values[k] - math.Ln2) / 2
		m[k].Gaussian, m[k].LogWeight = c.Scaled(math.Exp(logWidth)), b.offsets.Values[k]+float64(len(c.Mean))*logWidth
		m[k].Mean = c.At(b.centres.Values[k*len(c.Mean):][:len(c.Mean)])
	}
	return m
}

// A tilt is what a model adds to the energy of a mixture. The parameters must have their transposes.
type tilt struct{ energy, slope func(v *g.Node) *g.Node }

// tilt returns H for a model on a mixture. For any other, it returns eq. 4 less the guide's energy.
func (a architecture) tilt(p nodes, guide mixture.Nodes) tilt {
	if a.Balanced {
		guide, p.base = p.base.mixture, nil
	} else if p.base != nil {
		return tilt{func(v *g.Node) *g.Node { return a.net(v, p) }, func(v *g.Node) *g.Node { return a.netGradient(v, g.ZerosLike(v), p) }}
	}
	return tilt{
		func(v *g.Node) *g.Node { return g.Add(a.freeEnergy(v, p), mixture.LogDensity(guide, v)) },
		func(v *g.Node) *g.Node {
			return g.Add(a.gradient(v, p), g.Gradient(g.ReduceAllSum(mixture.LogDensity(guide, v)), v)[0])
		}}
}

// A chart is p(v | k) in the coordinates z of component k, where it is close to N(0, I) however thin the component
// is. The rows of z form one equal group for each of the chart's components.
type chart struct {
	tilt
	components          mixture.Nodes
	centres, precisions *g.Node // μ and 1/σ², a row for each component
}

// chart has each component of the base, or else of the guide, once.
func (a architecture) chart(p nodes, guide mixture.Nodes) chart {
	if b := p.base; b != nil {
		return chart{a.tilt(p, guide), b.mixture, g.Reshape(b.centres, -1, a.Dim), g.Reshape(g.Exp(g.Neg(b.logVariances)), -1, 1)}
	}
	return chart{a.tilt(p, guide), guide, g.ZerosLike(guide.Means), g.AddScalar(g.ZerosLike(g.Reshape(guide.LogWeights, -1, 1)), 0.5)}
}

// of gives each row the component that the allotment names.
func (c chart) of(rows allotment[*g.Node]) chart {
	member := oneHot(rows.component, ops.Dim(c.centres, 0))
	return chart{c.tilt, mixture.Pick(c.components, rows.component), ops.Times(member, c.centres), ops.Times(member, c.precisions)}
}

// quadratic is ‖z − μ‖²/σ².
func (c chart) quadratic(z *g.Node) *g.Node {
	return g.ReduceSum(g.Mul(g.Square(g.Sub(z, mixture.Spread(c.centres, z))), mixture.Spread(c.precisions, z)), 1)
}

func (c chart) energyAt(z *g.Node) *g.Node {
	return g.Add(c.quadratic(z), c.energy(mixture.At(c.components, z)))
}

func (c chart) slopeAt(z *g.Node) *g.Node {
	quadratic := g.Mul(g.Sub(z, mixture.Spread(c.centres, z)), mixture.Spread(g.MulScalar(c.precisions, 2), z))
	return g.Add(quadratic, mixture.TimesT(c.slope(mixture.At(c.components, z)), c.components.Roots))
}

func (c chart) density() mcmc.Density {
	return mcmc.NewDensity(func(z *g.Node, _ []*g.Node) *g.Node { return c.energyAt(z) }, func(z *g.Node, _ []*g.Node) *g.Node { return c.slopeAt(z) }, nil)
}

// annealing leads so many runs for each component from its Gaussian to p(v | k).
func (c chart) annealing(runs int, power float64) annealing {
	return annealing{runs: runs, power: power,
		excess: func(z *g.Node) *g.Node { return g.Sub(c.energyAt(z), halfSquare(z)) },
		slope:  func(z *g.Node) *g.Node { return g.Sub(c.slopeAt(z), z) }}
}

// withOffsets returns the parameters with other values of c.
func withOffsets[T any](p params[T], offsets T) params[T] {
	p.base = new(*p.base)
	p.base.offsets = offsets
	return p
}

func logarithms(values []float64) []float64 {
	logs := slices.Clone(values)
	for i, x := range logs {
		logs[i] = math.Log(x)
	}
	return logs
}
