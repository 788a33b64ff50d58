package mcmc

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A mixture is the default base: Student-t components, each diagonal in the whitened coordinates
// u = (v − centre) R⁻¹. It is normalised, and its tails are heavy enough to cover most targets'.
type mixture struct {
	centre     []float64
	frame      frame
	components []component
}

type component struct {
	student
	weight float64
	wide   bool // it spans all the modes, in case the search has missed some between them
	lone   bool // only one of the two independent searches found its mode
}

func (m *mixture) logZ() float64 { return 0 }

func (m *mixture) whiten(points *mat.Dense) [][]float64 {
	return rowsOf(m.frame.whiten(centred(points, m.centre)))
}

// recentre moves the origin of u from that of v to the heaviest component, which spares float32's digits.
func (m *mixture) recentre() {
	origin := slices.Clone(slices.MaxFunc(m.components, func(a, b component) int { return cmp.Compare(a.weight, b.weight) }).mean)
	m.centre = m.frame.move(mat.NewDense(1, len(origin), origin)).RawRowView(0)
	for k := range m.components {
		m.components[k].mean = floats.SubTo(make([]float64, len(origin)), m.components[k].mean, origin)
	}
}

func centred(points *mat.Dense, centre []float64) *mat.Dense {
	out := mat.DenseCopyOf(points)
	for _, row := range rowsOf(out) {
		floats.Sub(row, centre)
	}
	return out
}

func (m *mixture) draw(n int, rng *rand.Rand) *mat.Dense {
	weights := make([]float64, len(m.components))
	for k, c := range m.components {
		weights[k] = c.weight
	}
	choice, u := distuv.NewCategorical(weights, rng), mat.NewDense(n, len(m.centre), nil)
	for _, row := range rowsOf(u) {
		m.components[int(choice.Rand())].draw(row, rng)
	}
	draws := m.frame.move(u)
	for _, row := range rowsOf(draws) {
		floats.Add(row, m.centre)
	}
	return draws
}

func (m *mixture) energies(points *mat.Dense) []float64 {
	_, energies := responsibilities(m.components, m.whiten(points))
	floats.Scale(-1, energies)
	floats.AddConst(m.frame.logVolume(), energies)
	return energies
}

// responsibilities returns p(k | u) with a row for each component, and log p(u).
func responsibilities(components []component, points [][]float64) (shares [][]float64, logDensities []float64) {
	shares, logDensities = make([][]float64, len(components)), make([]float64, len(points))
	for k, c := range components {
		shares[k] = c.logDensities(points)
		floats.AddConst(math.Log(c.weight), shares[k])
	}
	for i := range points {
		peak, sum := math.Inf(-1), 0.0
		for _, row := range shares {
			peak = max(peak, row[i])
		}
		for _, row := range shares {
			row[i] = math.Exp(row[i] - peak)
			sum += row[i]
		}
		for _, row := range shares {
			row[i] /= sum
		}
		logDensities[i] = peak + math.Log(sum)
	}
	return shares, logDensities
}

// mixtureParams is a mixture on the device. With q = Σ_d precisions (u − means)², a component's
// weighted log density is offsets − powers · log(1 + q).
type mixtureParams[T any] struct {
	centre, inverse   T // [1, D]; R⁻¹
	means, precisions T // [1, D, K]
	offsets, powers   T // [1, K]
}

func (p *mixtureParams[T]) fields() []*T {
	return []*T{&p.centre, &p.inverse, &p.means, &p.precisions, &p.offsets, &p.powers}
}

// params pads the components to a few sizes, so that similar mixtures share one compiled graph.
func (m *mixture) params() []array.Array {
	dim, count := len(m.centre), len(m.components)
	size := min(1<<bits.Len(uint(count-1)), (count+7)/8*8)
	p := mixtureParams[array.Array]{centre: array.Array{Dims: []int{1, dim}, Values: m.centre}, inverse: array.FromMatrix(m.frame.inverse),
		means: array.Zeros(1, dim, size), precisions: array.Zeros(1, dim, size), offsets: array.Full(-outside, 1, size), powers: array.Zeros(1, size)}
	logVolume := m.frame.logVolume()
	for k, c := range m.components {
		p.offsets.Values[k], p.powers.Values[k] = math.Log(c.weight)+c.logPeak()-logVolume, c.power()
		for d, variance := range c.variance {
			p.means.Values[d*size+k], p.precisions.Values[d*size+k] = c.mean[d], 1/(c.freedom*variance)
		}
	}
	return flatten(p.fields())
}

func (m *mixture) density(params []*Node) Density {
	var p mixtureParams[*Node]
	unflatten(p.fields(), params)
	return Density{at: func(v *Node) Point {
		u := apply(Sub(v, p.centre), p.inverse, ops.Times)
		z := Sub(InsertAxes(u, -1), p.means)
		spread := OnePlus(ReduceSum(Mul(Square(z), p.precisions), 1)) // 1 + q, [n, K]
		logDensities := func(spread *Node) *Node { return Sub(p.offsets, Mul(p.powers, Log(spread))) }
		if len(m.components) == 1 {
			slope := Mul(Div(MulScalar(p.powers, 2), spread), Reshape(Mul(z, p.precisions), u.Shape().Dimensions...))
			return Point{Position: v, Energy: Neg(Reshape(logDensities(spread), -1)), Gradient: apply(slope, p.inverse, ops.TimesT)}
		}
		energy := Neg(ops.LogSumExp(logDensities(spread), 1))

		// The gradient is Σ_k pull_k precision_k (u − mean_k). It is made of matrix products, which are
		// fast but cancel. Rounding in a gradient costs acceptance, and never accuracy.
		precisions, weighted := Squeeze(p.precisions, 0), Squeeze(Mul(p.precisions, p.means), 0)
		if len(m.centre) >= manyDimensions {
			q := Sub(ops.Times(Square(u), precisions), MulScalar(ops.Times(u, weighted), 2))
			spread = OnePlus(MaxScalar(Add(q, ReduceSum(Mul(p.precisions, Square(p.means)), 1)), 0))
		}
		pull := Mul(Div(MulScalar(p.powers, 2), spread), ops.Normalize(logDensities(spread), 1))
		slope := Sub(Mul(u, ops.TimesT(pull, precisions)), ops.TimesT(pull, weighted))
		return Point{Position: v, Energy: energy, Gradient: apply(slope, p.inverse, ops.TimesT)}
	}}
}

// manyDimensions is where the distances to the components come to cost more than all else.
const manyDimensions = 16
