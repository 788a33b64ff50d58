package baseline

import (
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

const (
	splineBound = 6    // of the knots. A logistic variable lies within it 99.5% of the time.
	leastShare  = 0.01 // of the range, which the bins share equally so that none vanishes
	leastSlope  = 1e-3
)

// A spline is Durkan et al.'s increasing rational-quadratic map, which is the identity beyond its knots.
// Each field is [cases, bins + 1].
type spline struct{ from, to, slopes *Node }

// splineReadout is how many numbers describe a spline: each bin's width and height, and each inner knot's slope.
func splineReadout(bins int) int { return 3*bins - 1 }

// newSpline takes any numbers. Zeros give the identity.
func newSpline(raw *Node, bins int) spline {
	runningSum := array.Zeros(bins, bins-1)
	for i := range bins {
		for j := i; j < bins-1; j++ {
			runningSum.Matrix().Set(i, j, 1)
		}
	}
	one := OnesLike(ops.Columns(raw, 0, 1))
	knots := func(logits *Node) *Node {
		shares := AddScalar(MulScalar(ops.Normalize(logits, -1), 1-leastShare), leastShare/float64(bins))
		inner := AddScalar(MulScalar(ops.Times(shares, ops.Constant(raw, runningSum)), 2), -1)
		return MulScalar(Concatenate([]*Node{Neg(one), inner, one}, -1), splineBound)
	}
	slopes := AddScalar(ops.Log1pExp(AddScalar(ops.Columns(raw, 2*bins, splineReadout(bins)), math.Log(math.Expm1(1-leastSlope)))), leastSlope)
	return spline{knots(ops.Columns(raw, 0, bins)), knots(ops.Columns(raw, bins, 2*bins)), Concatenate([]*Node{one, slopes, one}, -1)}
}

// A bin is the piece of a spline between two knots. Each field is [cases, 1].
type bin struct {
	from, to, width, height *Node
	left, right, mean       *Node // slopes: at each end, and height/width
}

// binOf returns the bin that holds v, among knots that are s.from or s.to, and v moved within the bounds.
func (s spline) binOf(v, knots *Node) (b bin, within *Node) {
	bins := ops.Dim(knots, 1) - 1
	inner := ops.Columns(knots, 1, bins)
	passed := ReduceAndKeep(ops.Indicator(GreaterOrEqual(BroadcastToShape(v, inner.Shape()), inner), v), ReduceSum, -1)
	places := Iota(v.Graph(), knots.Shape(), 1)
	pick := func(offset float64) func(*Node) *Node {
		chosen := ops.Indicator(Equal(places, BroadcastToShape(AddScalar(passed, offset), knots.Shape())), v)
		return func(values *Node) *Node { return ReduceAndKeep(Mul(chosen, values), ReduceSum, -1) }
	}
	low, high := pick(0), pick(1)
	b = bin{from: low(s.from), to: low(s.to), left: low(s.slopes), right: high(s.slopes)}
	b.width, b.height = Sub(high(s.from), b.from), Sub(high(s.to), b.to)
	b.mean = Div(b.height, b.width)
	return b, ClipScalar(v, -splineBound, splineBound)
}

// bend is δₖ + δₖ₊₁ − 2s in the paper.
func (b bin) bend() *Node { return Sub(Add(b.left, b.right), MulScalar(b.mean, 2)) }

// forward returns the map of u [cases, 1] and the logarithm of its slope: eq. 4 and 5. At the bounds
// the slope is 1, so what lies beyond them is simply added.
func (s spline) forward(u *Node) (z, logSlope *Node) {
	b, within := s.binOf(u, s.from)
	t := Div(Sub(within, b.from), b.width)
	cross := Mul(t, OneMinus(t))
	below := Add(b.mean, Mul(b.bend(), cross))
	z = Add(b.to, Div(Mul(b.height, Add(Mul(b.mean, Square(t)), Mul(b.left, cross))), below))
	above := Add(Add(Mul(b.right, Square(t)), MulScalar(Mul(b.mean, cross), 2)), Mul(b.left, Square(OneMinus(t))))
	return Add(z, Sub(u, within)), Log(Mul(Square(Div(b.mean, below)), above))
}

// inverse undoes forward, by the root of the quadratic in eq. 6 to 8.
func (s spline) inverse(z *Node) *Node {
	b, within := s.binOf(z, s.to)
	rise := Div(Sub(within, b.to), b.height)
	linear := Sub(b.left, Mul(rise, b.bend()))
	square, constant := Sub(b.mean, linear), Mul(b.mean, rise)
	root := Sqrt(MaxScalar(Add(Square(linear), MulScalar(Mul(square, constant), 4)), 0))
	t := MinScalar(Div(MulScalar(constant, 2), Add(linear, root)), 1)
	return Add(Add(b.from, Mul(t, b.width)), Sub(z, within))
}
