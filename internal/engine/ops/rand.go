package ops

import (
	"math"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// Rand draws random numbers in a graph by hashing (seed, counters, draw, position).
//
// It has no state to carry, so a run resumes from its step number alone. It is cheaper than XLA's
// generator, since it fuses with the arithmetic that uses it, and every backend draws the same bits.
// Inside a Loop, a stream from outside draws fresh numbers in each pass.
type Rand struct {
	low, high *Node // the 64-bit key, as two uint32 scalars
	draws     uint32
	scope     *Function // where the key was made
}

func newRand(low, high *Node) *Rand {
	return &Rand{low: low, high: high, scope: low.Graph().CurrentFunc()}
}

// here returns r, or a child of it for the present pass of each loop begun since r was made.
func (r *Rand) here() *Rand {
	for _, counter := range countersSince(r.low.Graph(), r.scope) {
		r = r.fold(counter)
	}
	return r
}

// Seed returns a seed in the form that NewRand takes: four 16-bit pieces, each exact as a float32.
func Seed(seed uint64) array.Array {
	pieces := array.Zeros(4)
	for i := range pieces.Values {
		pieces.Values[i] = float64(uint16(seed >> (16 * i)))
	}
	return pieces
}

// NewRand returns the stream for a Seed and some whole-number scalars, such as the step.
func NewRand(seed *Node, counters ...*Node) *Rand {
	g := seed.Graph()
	r := newRand(Const(g, uint32(0x243f6a88)), Const(g, uint32(0x85a308d3)))
	for i := range 4 {
		r = r.Fold(Reshape(Slice(seed, AxisElem(i))))
	}
	for _, counter := range counters {
		r = r.Fold(counter)
	}
	return r
}

// Fold returns an independent stream for each value of a whole-number scalar.
func (r *Rand) Fold(counter *Node) *Rand { return r.here().fold(counter) }

func (r *Rand) fold(counter *Node) *Rand {
	r.draws++
	value := Add(ConvertDType(StopGradient(counter), dtypes.Uint32), r.salt())
	low := mix(BitwiseXor(r.low, value))
	high := mix(Add(r.high, low))
	return newRand(mix(Add(low, high)), high)
}

func (r *Rand) salt() *Node { return Const(r.low.Graph(), r.draws*0x9e3779b9) }

// mix is a bijection of uint32 in which each input bit flips half of the output bits. The
// multipliers are those of Chris Wellons's "lowbias32". The go backend has no shifts, and XLA turns
// these divisions into them.
func mix(x *Node) *Node {
	constant := func(v uint32) *Node { return Const(x.Graph(), v) }
	x = Mul(BitwiseXor(x, Div(x, constant(1<<16))), constant(0x7feb352d))
	x = Mul(BitwiseXor(x, Div(x, constant(1<<15))), constant(0x846ca68b))
	return BitwiseXor(x, Div(x, constant(1<<16)))
}

func (r *Rand) bits(dims ...int) *Node {
	r = r.here()
	r.draws++
	shape := shapes.Make(dtypes.Uint32, dims...)
	position := Reshape(Iota(r.low.Graph(), shapes.Make(dtypes.Uint32, shape.Size()), 0), dims...)
	first := mix(Add(r.low, r.salt()))
	return mix(Add(mix(BitwiseXor(position, first)), BitwiseXor(r.high, r.salt())))
}

// Uniform draws from the open interval (0, 1), on a grid of 2⁻²³.
func (r *Rand) Uniform(shape shapes.Shape) *Node {
	whole := Div(r.bits(shape.Dimensions...), Const(r.low.Graph(), uint32(1<<9)))
	value := ConvertDType(ConvertDType(whole, dtypes.Int32), shape.DType) // Signed conversion vectorises.
	return StopGradient(MulScalar(AddScalar(value, 0.5), 1.0/(1<<23)))
}

// Normal draws from N(0, 1) by Box and Muller's method.
func (r *Rand) Normal(shape shapes.Shape) *Node {
	radius := Sqrt(MulScalar(Log(r.Uniform(shape)), -2))
	return Mul(radius, sinHalfTurn(AddScalar(r.Uniform(shape), -0.5)))
}

// sinHalfTurn returns sin πt for |t| ≤ ½ by its series, to 6e-8. XLA calls the C library for each
// element of a Sin.
func sinHalfTurn(t *Node) *Node {
	x := MulScalar(t, math.Pi)
	square, sum := Square(x), OnesLike(x)
	for k := 5; k >= 1; k-- {
		sum = OneMinus(Mul(MulScalar(square, 1/float64(2*k*(2*k+1))), sum))
	}
	return Mul(x, sum)
}

// Bernoulli draws 0 or 1 with the given probabilities of 1.
func (r *Rand) Bernoulli(p *Node) *Node { return Indicator(LessThan(r.Uniform(p.Shape()), p), p) }

// Batch draws size rows with replacement, the same ones from each of the tensors.
func (r *Rand) Batch(size int, data ...*Node) []*Node {
	rows := Const(r.low.Graph(), uint32(Dim(data[0], 0)))
	index := ConvertDType(Rem(r.bits(size, 1), rows), dtypes.Int32)
	batch := make([]*Node, len(data))
	for i, d := range data {
		batch[i] = StopGradient(Gather(d, index))
	}
	return batch
}
