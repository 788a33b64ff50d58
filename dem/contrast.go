package dem

import (
	"math"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/shell"
)

// A contrastTerm is part of some stored models of patches. It adds G(ℓ) − r²/σ² to eq. 4, where r is a case's
// distance from the Axis and ℓ = log r. The slope of G is linear between its knots, and its values at the knots are
// the term's parameters. Beyond them G rises as a wall.
type contrastTerm struct {
	Axis            []float64 `json:",omitempty"`
	Lowest, Highest float64   // ℓ at the first knot and at the last
}

const (
	knots     = 32
	innerWall = 10 // nats at one unit of ℓ below the first knot

	leastSquare = 1e-30 // of r
)

func (c contrastTerm) spacing() float64 { return (c.Highest - c.Lowest) / (knots - 1) }

// A contrastPlace says where cases lie among the knots.
type contrastPlace struct {
	across, square, logRadius *g.Node // the part of v across the axis, r² and ℓ
	past                      *g.Node // [n, knots−1]: ℓ less each knot but the last, in spacings
	below, above              *g.Node // how far ℓ is below the first knot, and r/exp(Highest) − 1 if it is above the last
}

func (c contrastTerm) place(v *g.Node) (p contrastPlace) {
	p.across, _ = shell.NewAxis(v, c.Axis).Across(v)
	p.square = g.MaxScalar(shell.Sums(g.Square(p.across)), leastSquare)
	p.logRadius = g.MulScalar(g.Log(p.square), 0.5)
	p.past = g.Sub(g.DivScalar(g.AddScalar(p.logRadius, -c.Lowest), c.spacing()), g.Iota(v.Graph(), ops.Like(v, 1, knots-1), 1))
	p.below = g.MaxScalar(g.AddScalar(g.Neg(p.logRadius), c.Lowest), 0)
	p.above = g.MaxScalar(g.AddScalar(g.MulScalar(g.Sqrt(p.square), math.Exp(-c.Highest)), -1), 0)
	return p
}

// crossed is the share of each gap between knots that lies below ℓ, [n, knots−1].
func (p contrastPlace) crossed() *g.Node { return g.ClipScalar(p.past, 0, 1) }

// changes returns the slope at the first knot, [1, 1], and its change over each gap, [1, knots−1].
func changes(slopes *g.Node) (first, change *g.Node) {
	slopes = g.Reshape(slopes, 1, knots)
	return ops.Columns(slopes, 0, 1), g.Sub(ops.Columns(slopes, 1, knots), ops.Columns(slopes, 0, knots-1))
}

// energy returns G(ℓ) − r²/σ², [n].
func (c contrastTerm) energy(v *g.Node, p nodes) *g.Node {
	at := c.place(v)
	first, change := changes(*p.contrastSlopes)
	integral := g.Add(g.MulScalar(g.Square(at.crossed()), 0.5), g.MaxScalar(g.AddScalar(at.past, -1), 0))
	spline := g.Add(g.Mul(first, g.AddScalar(at.logRadius, -c.Lowest)), g.MulScalar(shell.Sums(g.Mul(change, integral)), c.spacing()))
	walls := g.Add(g.MulScalar(g.Square(at.below), innerWall), g.MulScalar(g.Square(at.above), float64(ops.Dim(v, 1))))
	return g.Reshape(g.Sub(g.Add(spline, walls), g.Mul(at.square, precision(p))), -1)
}

// gradient returns the slope of energy in v, where ∂ℓ/∂v is the part across the axis over r².
func (c contrastTerm) gradient(v *g.Node, p nodes) *g.Node {
	at := c.place(v)
	first, change := changes(*p.contrastSlopes)
	walls := g.Sub(g.MulScalar(g.Mul(at.above, g.OnePlus(at.above)), 2*float64(ops.Dim(v, 1))), g.MulScalar(at.below, 2*innerWall))
	slope := g.Add(g.Add(first, shell.Sums(g.Mul(change, at.crossed()))), walls)
	return g.Mul(at.across, g.Sub(g.Div(slope, at.square), g.MulScalar(precision(p), 2)))
}

// valid reports whether a term from a file suits a model of that many dimensions.
func (c *contrastTerm) valid(dim int) bool {
	return c == nil || c.Highest > c.Lowest && (c.Axis == nil || len(c.Axis) == dim && floats.Norm(c.Axis, 2) > 0)
}
