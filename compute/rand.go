package compute

import (
	"fmt"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/ops"
)

// Rand draws random numbers inside a graph. Each call gives fresh ones, as does each pass of a [Loop]
// and each step of [Train]. Every backend draws the same ones from a seed.
//
//	Uniform(shape), Normal(shape)   draws from (0, 1) and from N(0, 1)
//	Bernoulli(p)                    0 or 1, with the probabilities p of 1
//	Batch(size, data...)            the same random rows of each node, drawn with replacement
//	Fold(n)                         an independent stream for each value of a whole-number scalar
type Rand = ops.Rand

// Seed returns a seed as an input for [Eval] or a [Function], whose graph passes it to [NewRand].
// Being an input, it can change without a new compilation.
func Seed(seed uint64) *mat.Dense { return ops.Seed(seed).Matrix() }

// NewRand returns the stream of an input that was made by [Seed].
func NewRand(seed *graph.Node) *Rand {
	if seed.Shape().Size() != len(ops.Seed(0).Values) {
		panic(fmt.Errorf("NewRand was given %s: pass it the input that compute.Seed made", seed.Shape())) //nolint:staticcheck // NewRand is a name.
	}
	return ops.NewRand(graph.Reshape(seed, -1))
}
