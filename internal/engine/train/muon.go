package train

import (
	"math"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/ops"
)

// leastMuonSide is the fewest rows and columns of a matrix whose steps Muon makes orthogonal.
const leastMuonSide = 8

func isWeightMatrix(p *Node) bool {
	return p.Rank() == 2 && slices.Min(p.Shape().Dimensions) >= leastMuonSide
}

// orthogonal brings a matrix's singular values near to one another, by the quintic Newton-Schulz iteration of
// Jordan et al. (2024). Its entries then have a root mean square of about 0.2, as those of Adam's steps do.
func orthogonal(x *Node) *Node {
	if ops.Dim(x, 0) > ops.Dim(x, 1) {
		return Transpose(orthogonal(Transpose(x, 0, 1)), 0, 1)
	}
	x = Div(x, AddScalar(Sqrt(ReduceAllSum(Square(x))), 1e-12))
	for range 4 {
		gram := ops.TimesT(x, x)
		x = Add(MulScalar(x, 3.4445), ops.Times(Add(MulScalar(gram, -4.775), MulScalar(ops.Times(gram, gram), 2.0315)), x))
	}
	return MulScalar(x, 0.2*math.Sqrt(float64(ops.Dim(x, 1))))
}
