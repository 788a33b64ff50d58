package dem

import (
	"cmp"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/mixture"
)

// A dataset is what a stage keeps on the device. Each pointer is nil where it is not needed.
type dataset[T any] struct {
	cases                T            // [n, D]; sorted by component for a model with a base
	labelled, validation *examples[T] // for the classifier
	heldOut              *T

	chains, rows *allotment[T]      // to a base's components, of the chains and of a batch of another size
	guide        *mixture.Arrays[T] // of a model with no base
	root         *T                 // of the cases' covariance, [1, D, D] or [1, 1, D]
	blur         float64            // the share of that spread, or of a component's, that each batch gets as noise
}

func (d dataset[T]) batch() allotment[T] { return *cmp.Or(d.rows, d.chains) }

func drawBatch(d dataset[*g.Node], size int, rng *ops.Rand) *g.Node {
	cases := rng.Batch(size, d.cases)[0]
	if d.root == nil {
		return cases
	}
	return g.Add(cases, g.MulScalar(mixture.Times(rng.Normal(cases.Shape()), *d.root), d.blur))
}

func (d dataset[T]) flatten() []T {
	flat := []T{d.cases}
	if d.labelled != nil {
		flat = append(append(flat, d.labelled.flatten()...), d.validation.flatten()...)
	}
	for _, one := range []*T{d.heldOut, d.root} {
		if one != nil {
			flat = append(flat, *one)
		}
	}
	for _, rows := range []*allotment[T]{d.chains, d.rows} {
		if rows != nil {
			flat = append(flat, rows.flatten()...)
		}
	}
	if d.guide != nil {
		flat = append(flat, d.guide.Flatten()...)
	}
	return flat
}

func unflattenDataset[T any](like dataset[array.Array], flat list[T]) dataset[T] {
	d := dataset[T]{cases: flat.Next(), blur: like.blur}
	if like.labelled != nil {
		size := len(like.labelled.flatten())
		d.labelled, d.validation = unflattenExamples(flat.Take(size)), unflattenExamples(flat.Take(size))
	}
	if like.heldOut != nil {
		d.heldOut = new(flat.Next())
	}
	if like.root != nil {
		d.root = new(flat.Next())
	}
	if like.chains != nil {
		d.chains = unflattenAllotment(&flat)
	}
	if like.rows != nil {
		d.rows = unflattenAllotment(&flat)
	}
	if like.guide != nil {
		d.guide = new(mixture.Unflatten(flat.Next))
	}
	return d
}

// examples are cases with their labels, which are one-hot.
type examples[T any] struct{ cases, labels T }

func (e *examples[T]) flatten() []T { return []T{e.cases, e.labels} }

func unflattenExamples[T any](flat list[T]) *examples[T] {
	return &examples[T]{cases: flat.Next(), labels: flat.Next()}
}
