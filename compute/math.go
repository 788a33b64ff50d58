package compute

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/ops"
)

// LogSumExp returns log Σ eˣ over one axis, without overflow: a mixture's log density, from its
// components' joint ones.
func LogSumExp(x *graph.Node, axis int) *graph.Node { return ops.LogSumExp(x, axis) }
