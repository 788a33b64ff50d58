package learn

import (
	"context"

	"gonum.org/v1/gonum/mat"
)

// A LogProber scores cases under a model of p(y|x).
type LogProber interface {
	// LogProb returns the mean of log p(y|x), in nats and the data's own units, with each case's
	// value. It is the model's LogLikelihood, with settings that the model chooses.
	LogProb(ctx context.Context, data Pairs) (Estimate, error)
}

// A Sampler draws from a model of p(y|x).
type Sampler interface {
	// Sample draws one y for each row of x.
	Sample(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error)
}

// A Conditional is any model of p(y|x): an SFNN, or one of its baselines.
type Conditional interface {
	LogProber
	Sampler
}
