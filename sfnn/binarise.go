package sfnn

import (
	"fmt"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// checkProbabilities requires cases that Config.Binarise can draw from.
func checkProbabilities(data learn.Pairs) error {
	for part, m := range []*mat.Dense{data.X, data.Y} {
		for i := range m.RawMatrix().Rows {
			row := m.RawRowView(i)
			if j := slices.IndexFunc(row, func(v float64) bool { return !(v >= 0 && v <= 1) }); j >= 0 {
				return fmt.Errorf("the value of %c at row %d, column %d is %v, but Binarise takes probabilities: scale them to [0, 1]", "XY"[part], i, j, row[j])
			}
		}
	}
	return nil
}

// scaleForDraws gives every input the pooled deviation of the binary draws. A faint pixel's own
// deviation would make its rare 1 enormous.
func scaleForDraws(s *regress.Coding) {
	variance := 0.0
	for _, p := range s.XMean {
		variance += p * (1 - p) / float64(s.Inputs())
	}
	s.XScale = array.Full(max(math.Sqrt(variance), 0.01), s.Inputs()).Values
}

// binarise draws each value of x and y. Those of x come and go in standard units.
func (a *architecture) binarise(cases regress.Batch, rng *ops.Rand) regress.Batch {
	mean, scale := ops.Row(ops.Constant(cases.X, array.Vector(a.Coding.XMean)), cases.X), a.Coding.XScale[0]
	cases.X = DivScalar(Sub(rng.Bernoulli(Add(MulScalar(cases.X, scale), mean)), mean), scale)
	cases.Y = rng.Bernoulli(cases.Y)
	return cases
}
