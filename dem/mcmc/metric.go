package mcmc

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/ops"
)

// A Metric is a square root R of the covariance RᵀR that the chains have found, which is HMC's
// inverse mass matrix. A kernel works in whitened coordinates u, where v = uR. The zero value is
// the identity.
type Metric struct {
	root  *Node // [1, D] or [chains, D] for a diagonal R; [D, D] if dense
	dense bool
}

// Move returns uR, the move in v for a move u in whitened coordinates.
func (m Metric) Move(u *Node) *Node {
	if m.dense {
		return ops.Times(u, m.root)
	}
	return m.Slope(u)
}

// Slope returns gRᵀ, the gradient in whitened coordinates for a gradient g in v.
func (m Metric) Slope(g *Node) *Node {
	switch {
	case m.root == nil:
		return g
	case m.dense:
		return ops.TimesT(g, m.root)
	}
	return Mul(g, m.root)
}
