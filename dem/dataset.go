package dem

import (
	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A dataset is what a stage keeps on the device.
type dataset[T any] struct {
	cases                T            // [n, D]
	labelled, validation *examples[T] // for the classifier

	gaussian *gaussian[T] // of the cases, if any are held out or blurred
	heldOut  *T           // nil if there are none
	blur     float64      // the share of the Gaussian's spread that each batch gets as noise
}

func drawBatch(d dataset[*g.Node], size int, rng *ops.Rand) *g.Node {
	cases := rng.Batch(size, d.cases)[0]
	if d.blur == 0 {
		return cases
	}
	return g.Add(cases, g.MulScalar(ops.Times(rng.Normal(cases.Shape()), d.gaussian.root), d.blur))
}

func (d dataset[T]) flatten() []T {
	flat := []T{d.cases}
	if d.labelled != nil {
		flat = append(append(flat, d.labelled.flatten()...), d.validation.flatten()...)
	}
	if d.gaussian != nil {
		flat = append(flat, d.gaussian.flatten()...)
	}
	if d.heldOut != nil {
		flat = append(flat, *d.heldOut)
	}
	return flat
}

func unflattenDataset[T any](like dataset[array.Array], flat list[T]) dataset[T] {
	d := dataset[T]{cases: flat.Next(), blur: like.blur}
	if like.labelled != nil {
		size := len(like.labelled.flatten())
		d.labelled, d.validation = unflattenExamples(flat.Take(size)), unflattenExamples(flat.Take(size))
	}
	if like.gaussian != nil {
		d.gaussian = unflattenGaussian(&flat)
	}
	if like.heldOut != nil {
		d.heldOut = new(flat.Next())
	}
	return d
}

// examples are cases with their labels, which are one-hot.
type examples[T any] struct{ cases, labels T }

func (e *examples[T]) flatten() []T { return []T{e.cases, e.labels} }

func unflattenExamples[T any](flat list[T]) *examples[T] {
	return &examples[T]{cases: flat.Next(), labels: flat.Next()}
}
