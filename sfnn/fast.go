package sfnn

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/ops"
)

// This file gives the same numbers as the textbook algebra of network.go and output.go, for less.

// splitAffine is Wh + b with the two kinds of unit multiplied apart. Deterministic units that do not
// depend on the draw are then multiplied once a case, not once a sample.
func splitAffine(below activations, w, b *Node) *Node {
	if below.stochastic == nil || below.deterministic == nil {
		return ops.Affine(below.joined(), w, b)
	}
	s := ops.Dim(below.stochastic, -1)
	shared := ops.Affine(below.deterministic, Slice(w, AxisRangeToEnd(s)), b)
	return Add(ops.Times(below.stochastic, Slice(w, AxisRangeFromStart(s))), shared)
}

// sumUnits sums over the last axis.
func sumUnits(x *Node) *Node { return ReduceSum(x, -1) }

// gram scores samples without making their [cases, samples, outputs] means. With a linear Gaussian
// output, precisions P and r = y − b,
//
//	−½ ‖r − hW‖²_P = −½ rPrᵀ + h(WPrᵀ) − ½ h(WPWᵀ)hᵀ.
//
// h and r are measured from h = ½, which keeps the three terms small: float32 would cancel.
type gram struct {
	constant  *Node // [cases, 1]
	linear    *Node // [cases, 1, units]
	quadratic *Node // −½ WPWᵀ, [units, units]
}

func (a *architecture) usesGram() bool {
	return !a.textbook && a.Output == Gaussian && !a.SigmoidMean && a.allUnits() > 0 &&
		a.Scaler.Outputs() > a.Hidden[len(a.Hidden)-1]
}

func (n network) newGram(y *Node) *gram {
	w, b := n.layer(len(n.Hidden))
	variance := n.variance()
	whiten := ops.Row(Reciprocal(Sqrt(variance)), y)
	centre := ops.Affine(MulScalar(Ones(y.Graph(), ops.Like(y, 1, ops.Dim(w, 0))), 0.5), w, b)
	r, w := Mul(Sub(y, centre), whiten), Mul(w, whiten)
	constant := Add(sumUnits(Square(r)), ReduceAllSum(AddScalar(Log(variance), ops.Log2Pi)))
	return &gram{
		constant:  InsertAxes(MulScalar(constant, -0.5), 1),
		linear:    InsertAxes(ops.TimesT(r, w), 1),
		quadratic: MulScalar(ops.TimesT(w, w), -0.5),
	}
}

func (g *gram) logLikelihood(top *Node) *Node {
	h := AddScalar(top, -0.5)
	return Add(g.constant, sumUnits(Mul(h, Add(g.linear, ops.Times(h, g.quadratic)))))
}
