package mcmc

import (
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A mixture of Student-t components is the default base. It is normalised.
type mixture struct {
	components []component
	metric     frame // the shape of a typical mode
	full       bool  // whether the components have whole covariances
	explored   cloud // where the search's chains went
}

type component struct {
	student
	weight float64
	wide   bool // it spans all the modes, in case the search has missed some between them
	lone   bool // only one chain of the search found its mode
}

// maxFull is the dimension past which a component's covariance is diagonal under the metric.
const maxFull = 256

// componentLimit bounds the cost of the mixture's gradient.
func componentLimit(dim int) int { return max(8, min(128, 1<<17/(dim*dim))) }

// evenShare is the share of the weight that does not follow the target's estimated mass, which may be wrong.
const evenShare = 0.05

func (m *mixture) normalised() *mixture {
	var total float64
	for _, c := range m.components {
		total += c.weight
	}
	for k := range m.components {
		m.components[k].weight /= total
	}
	return m
}

// withReserves gives every component some weight.
func (m *mixture) withReserves() *mixture {
	for k := range m.normalised().components {
		m.components[k].weight += evenShare / float64(len(m.components))
	}
	return m.normalised()
}

// spanning returns a component over all the others.
func (m *mixture) spanning() component {
	dim, count := len(m.components[0].mean), float64(len(m.components))
	s, scales := student{make([]float64, dim), m.metric, 4}, slices.Repeat([]float64{1}, dim)
	var means [][]float64
	for _, c := range m.components {
		floats.AddScaled(s.mean, 1/count, c.mean)
		means = append(means, c.mean)
	}
	for _, z := range s.whitened(means) {
		for d := range scales {
			scales[d] = math.Hypot(scales[d], z[d]/math.Sqrt(count))
		}
	}
	s.frame = diagonalFrame(scales).within(m.metric)
	return component{student: s, wide: true}
}

func (m *mixture) logZ() float64 { return 0 }

// draw gives each component its due number of rows, to within one, so that none is left out by chance.
func (m *mixture) draw(n int, rng *rand.Rand) *mat.Dense {
	logWeights, dim := make([]float64, len(m.components)), len(m.components[0].mean)
	for k, c := range m.components {
		logWeights[k] = math.Log(c.weight)
	}
	draws, z := mat.NewDense(n, dim, nil), make([]float64, dim)
	for i, k := range anneal.Resample(logWeights, n, rng) {
		m.components[k].draw(draws.RawRowView(i), z, rng)
	}
	return draws
}

// mixtureParams is a mixture of K components on the device. A stack of K matrices is [D, D·K], with a row for
// each coordinate of v, or [1, D·K] if they are diagonal.
type mixtureParams[T any] struct {
	roots, inverses T // stacks of Rᵀ and of R⁻¹
	means           T // [K, D]
	whiteMeans      T // [1, D, K]: mean·R⁻¹

	weights, freedoms, logPeaks T // [1, K]
	offsets                     T // [1, K]: log weight + log peak − log det R
}

func (p *mixtureParams[T]) fields() []*T {
	return []*T{&p.roots, &p.inverses, &p.means, &p.whiteMeans, &p.weights, &p.freedoms, &p.logPeaks, &p.offsets}
}

// params pads the components to a few sizes, so that similar mixtures share one compiled graph.
func (m *mixture) params() []array.Array {
	dim, size := len(m.components[0].mean), (len(m.components)+15)/16*16
	for _, smaller := range []int{8, 4, 1} {
		if len(m.components) <= smaller {
			size = smaller
		}
	}
	rows := m.metric.root.RawMatrix().Rows
	if m.full {
		rows = dim
	}
	p := mixtureParams[array.Array]{roots: array.Zeros(rows, dim*size), inverses: array.Zeros(rows, dim*size), means: array.Zeros(size, dim),
		whiteMeans: array.Zeros(1, dim, size), weights: array.Zeros(1, size), freedoms: array.Full(1, 1, size), logPeaks: array.Zeros(1, size),
		offsets: array.Full(-outside, 1, size)}
	white := make([]float64, dim)
	for k, c := range m.components {
		f, root := c.frame, mat.Matrix(c.frame.root)
		if rows > 1 {
			f = f.dense()
			root = f.root.T()
		}
		copy(p.means.Values[k*dim:], c.mean)
		rowTimes(white, c.mean, f.inverse)
		for d := range dim {
			p.whiteMeans.Values[d*size+k] = white[d]
			for row := range rows {
				p.roots.Values[(row*dim+d)*size+k], p.inverses.Values[(row*dim+d)*size+k] = root.At(row, d), f.inverse.At(row, d)
			}
		}
		p.weights.Values[k], p.freedoms.Values[k], p.logPeaks.Values[k] = c.weight, c.freedom, c.logPeak()
		p.offsets.Values[k] = math.Log(c.weight) + c.logPeak() - c.frame.logVolume()
	}
	return flatten(p.fields())
}

// mixtureGraph is a mixture in a graph.
type mixtureGraph struct{ mixtureParams[*Node] }

func mixtureOf(params []*Node) (m mixtureGraph) {
	unflatten(m.fields(), params)
	return m
}

func (*mixture) density(params []*Node) Density { return Density{at: mixtureOf(params).at} }

func (m mixtureGraph) size() int { return ops.Dim(m.weights, 1) }

// spread multiplies x, [n, D], by each matrix of a stack, and returns [n, D, K].
func (m mixtureGraph) spread(x, stack *Node) *Node {
	if ops.Dim(stack, 0) == 1 {
		return Mul(InsertAxes(x, -1), Reshape(stack, 1, -1, m.size()))
	}
	return Reshape(ops.Times(x, stack), ops.Dim(x, 0), -1, m.size())
}

// gather is the transpose of spread.
func (m mixtureGraph) gather(y, stack *Node) *Node {
	if ops.Dim(stack, 0) == 1 {
		return ReduceSum(Mul(y, Reshape(stack, 1, -1, m.size())), 2)
	}
	return ops.TimesT(Reshape(y, ops.Dim(y, 0), -1), stack)
}

// terms returns each component's z, [n, D, K], with ‖z‖² and the log of its weighted density, both [n, K].
func (m mixtureGraph) terms(v *Node) (z, distances, logJoint *Node) {
	z = Sub(m.spread(v, m.inverses), m.whiteMeans)
	distances = ReduceSum(Square(z), 1)
	return z, distances, Sub(m.offsets, studentEnergy(distances, m.freedoms, ops.Dim(v, 1)))
}

func (m mixtureGraph) at(v *Node) Point {
	z, distances, logJoint := m.terms(v)
	pull := Mul(ops.Normalize(logJoint, 1), studentPull(distances, m.freedoms, ops.Dim(v, 1)))
	return Point{Position: v, Energy: Neg(ops.LogSumExp(logJoint, 1)), Gradient: m.gather(Mul(z, InsertAxes(pull, 1)), m.inverses)}
}

// studentEnergy is that of a standard t vector z, less its value at zero, given ‖z‖².
func studentEnergy(distances, freedom *Node, dim int) *Node {
	return Mul(MulScalar(AddScalar(freedom, float64(dim)), 0.5), Log(OnePlus(Div(distances, freedom))))
}

// studentPull times z is that energy's gradient.
func studentPull(distances, freedom *Node, dim int) *Node {
	return Div(AddScalar(freedom, float64(dim)), Add(freedom, distances))
}
