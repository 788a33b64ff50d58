package compute

import "github.com/manymodes/manymodes/internal/ops"

// Rand draws random numbers inside a graph. Each call gives fresh ones, and every backend draws the
// same ones from a seed.
//
//	Uniform(shape), Normal(shape)   draws from (0, 1) and from N(0, 1)
//	Bernoulli(p)                    0 or 1, with the probabilities p of 1
//	Batch(size, data...)            the same random rows of each tensor
type Rand = ops.Rand
