// Package anneal is annealed importance sampling (Neal, 2001), for every model and sampler, and the
// summary of the importance weights that it leaves.
package anneal

import (
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A Path leads runs through unnormalised densities f_β. S is the state of all the runs.
type Path[S any] struct {
	Beta     func(step *Node) *Node          // β after that many steps
	LogRatio func(s S, from, to *Node) *Node // log f_to − log f_from, for each run
	Move     func(s S, beta *Node) S         // a transition that leaves f_β unchanged
}

// Step is the whole of AIS, from step k to k + 1: it weighs the runs, and then moves them. The log
// weights are float64, since they add up thousands of small terms.
func (p Path[S]) Step(k *Node, s S, logWeights *Node) (S, *Node) {
	from, to := p.Beta(k), p.Beta(OnePlus(k))
	logWeights = Add(logWeights, ConvertDType(p.LogRatio(s, from, to), dtypes.Float64))
	return p.Move(s, to), logWeights
}

// Run takes count steps in one compiled loop. A run that reports progress calls Step from a train.Job instead.
func Run(p Path[[]*Node], count *Node, start []*Node, logWeights *Node) ([]*Node, *Node) {
	end := ops.Loop(count, append([]*Node{ConvertDType(logWeights, dtypes.Float64)}, start...), func(k *Node, state []*Node) []*Node {
		s, logWeights := p.Step(ConvertDType(k, count.DType()), state[1:], state[0])
		return append([]*Node{logWeights}, s...)
	})
	return end[1:], end[0]
}
