package dem

import "github.com/manymodes/manymodes/internal/array"

// A dataset is what a stage keeps on the device.
type dataset[T any] struct {
	cases                T            // [n, D]
	labelled, validation *examples[T] // for the classifier
}

func (d dataset[T]) flatten() []T {
	flat := []T{d.cases}
	if d.labelled != nil {
		flat = append(append(flat, d.labelled.flatten()...), d.validation.flatten()...)
	}
	return flat
}

func unflattenDataset[T any](like dataset[array.Array], flat list[T]) dataset[T] {
	d := dataset[T]{cases: flat.Next()}
	if like.labelled != nil {
		size := len(like.labelled.flatten())
		d.labelled, d.validation = unflattenExamples(flat.Take(size)), unflattenExamples(flat.Take(size))
	}
	return d
}

// examples are cases with their labels, which are one-hot.
type examples[T any] struct{ cases, labels T }

func (e *examples[T]) flatten() []T { return []T{e.cases, e.labels} }

func unflattenExamples[T any](flat list[T]) *examples[T] {
	return &examples[T]{cases: flat.Next(), labels: flat.Next()}
}
