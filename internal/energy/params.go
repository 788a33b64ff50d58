package energy

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/array"
)

// Dims returns the dimensions of each parameter, in order.
func (n Net) Dims() [][]int {
	dims := [][]int{nil, {n.Dim}}
	switch n.Family {
	case Custom:
		dims = append(dims, n.Shapes...)
	case CRBM, MCRBM:
		dims = append(dims, []int{n.Dim, n.Hidden[0]}, []int{n.Hidden[0], n.Hidden[1]}, []int{n.Hidden[1]})
		if n.Family == MCRBM {
			dims = append(dims, []int{n.Dim, n.Hidden[2]}, []int{n.Hidden[2]})
		}
	default:
		below := n.Dim
		for _, units := range n.Hidden {
			dims, below = append(dims, []int{below, units}, []int{units}), units
		}
		if n.Family == SPoT {
			dims = append(dims, []int{below})
		}
	}
	if n.Classes > 0 {
		for l := range n.Depth() {
			dims = append(dims, []int{n.Width(l), n.Classes})
		}
		dims = append(dims, []int{n.Classes})
	}
	return dims
}

// Width returns the number of features of a layer, counted from 0.
func (n Net) Width(layer int) int {
	switch n.Family {
	case CRBM:
		return n.Hidden[1]
	case MCRBM:
		return n.Hidden[1] + n.Hidden[2]
	}
	return n.Hidden[layer]
}

// Free returns the places of the parameters that a stage trains: those of the layers (counted
// from 1), and those that belong to no layer.
func (n Net) Free(layers []int) (places []int) {
	dims := n.Dims()
	own := len(dims)
	if n.Classes > 0 {
		own -= n.Depth() + 1
	}
	for i := range dims {
		if i < FirstOwn || i >= own || slices.Contains(layers, min((i-FirstOwn)/2+1, n.Depth())) {
			places = append(places, i)
		}
	}
	return places
}

// Visible returns log σ² and μ for the Gaussian with that mean and deviation. The paper's vᵀv/σ²
// is a Gaussian of variance σ²/2.
func Visible(mean []float64, deviation float64) []array.Array {
	return []array.Array{array.Full(math.Log(2 * deviation * deviation)), array.Vector(mean)}
}

// FirstLayer returns the starting values of a one-layer net's own parameters, for data of the
// given deviation.
func (n Net) FirstLayer(deviation float64, rng *rand.Rand) []array.Array {
	unit := 1 / (deviation * math.Sqrt(float64(n.Dim))) // gives responses of variance 1
	units := n.Hidden[0]
	filters := func(gain float64, units int) array.Array { return array.Normal(rng, gain*unit, n.Dim, units) }
	switch n.Family {
	case SPoT:
		alpha := min(1, float64(n.Dim)/float64(units))
		return []array.Array{filters(1, units), array.Normal(rng, n.spread(), units), array.Full(math.Log(alpha), units)}
	case SigmoidDEM:
		c := array.Normal(rng, n.spread(), units)
		floats.AddConst(-2, c.Values) // Units that start mostly off can learn heavy tails.
		return []array.Array{filters(1, units), c}
	}
	pooling := array.Normal(rng, 0.02, units, n.Hidden[1])
	forDiagonal(units, n.Hidden[1], func(i, j int) { pooling.Values[i*n.Hidden[1]+j] = math.Sqrt(0.5) })
	own := []array.Array{filters(1, units), pooling, array.Full(2, n.Hidden[1])}
	if n.Family == MCRBM {
		toM := 2 * deviation * deviation / n.MeanGain() // at the σ of Visible
		own = append(own, filters(0.1*toM, n.Hidden[2]), array.Full(-2, n.Hidden[2]))
	}
	return own
}

// spread is the deviation of the first biases. In few dimensions units differ mostly by where
// their edge lies, and in many by its direction.
func (n Net) spread() float64 { return min(1, 2/float64(n.Dim)) }

// Stack returns the net and parameters with one more layer on top.
//
// A SPoT's new layer starts as a copy of the old top energy Σ αᵢaᵢ, plus noise. It can, because
// log(1 + (1 + x)²) = log 2 + x + O(x³). A sigmoid layer starts from small random weights.
func (n Net) Stack(p []array.Array, units int, rng *rand.Rand) (Net, []array.Array) {
	below := n.Hidden[len(n.Hidden)-1]
	n.Hidden = append(slices.Clone(n.Hidden), units)
	if n.Family == SigmoidDEM {
		return n, append(slices.Clone(p), array.Normal(rng, 1/math.Sqrt(float64(below)), below, units), array.Zeros(units))
	}
	const slope = 0.3
	w := array.Normal(rng, 0.1*slope/math.Sqrt(float64(below)), below, units)
	oldAlpha, alpha := p[len(p)-1].Values, array.Zeros(units)
	copies, sources := make([]float64, below), make([]float64, units)
	forDiagonal(below, units, func(i, j int) { copies[i]++; sources[j]++ })
	forDiagonal(below, units, func(i, j int) {
		w.Values[i*units+j] += slope
		alpha.Values[j] += math.Exp(oldAlpha[i]) / (slope * copies[i] * sources[j])
	})
	for j, a := range alpha.Values {
		alpha.Values[j] = math.Log(max(a, 1e-30))
	}
	return n, append(slices.Clone(p[:len(p)-1]), w, array.Full(1, units), alpha)
}

// forDiagonal visits the diagonal of a matrix, wrapping round so as to meet every row and column.
func forDiagonal(rows, columns int, visit func(i, j int)) {
	for k := range max(rows, columns) {
		visit(k%rows, k%columns)
	}
}

// Scramble returns p with every layer's weights and biases drawn at random, scaled so that each
// layer's inputs vary by about 1. It is the start of a net that has no generative training.
func (n Net) Scramble(p []array.Array, deviation float64, rng *rand.Rand) []array.Array {
	p = slices.Clone(p)
	if !n.Layered() {
		return p
	}
	for l := range n.Hidden {
		dims := p[FirstOwn+2*l].Dims
		p[FirstOwn+2*l] = array.Normal(rng, 1/(deviation*math.Sqrt(float64(dims[0]))), dims...)
		p[FirstOwn+2*l+1] = array.Normal(rng, 1, dims[1])
		deviation = 1
	}
	return p
}

// WithClasses returns the net and parameters with the label terms of eq. 6, at zero.
func (n Net) WithClasses(p []array.Array, classes int) (Net, []array.Array) {
	n.Classes, p = classes, slices.Clone(p)
	for _, dims := range n.Dims()[len(p):] {
		p = append(p, array.Zeros(dims...))
	}
	return n, p
}

// Sizes returns how many numbers in Hidden describe a cRBM or an mcRBM, and 0 for other families.
func (n Net) Sizes() int { return map[Family]int{CRBM: 2, MCRBM: 3}[n.Family] }

// Valid reports whether a net read from a file is one that the other methods can work on.
func (n Net) Valid() bool {
	if n.Dim < 1 || n.Classes < 0 || slices.ContainsFunc(n.Hidden, func(units int) bool { return units < 1 }) {
		return false
	}
	switch {
	case n.Family == Custom:
		return n.Classes == 0
	case n.Layered():
		return len(n.Hidden) > 0
	}
	return n.Sizes() > 0 && len(n.Hidden) == n.Sizes()
}
