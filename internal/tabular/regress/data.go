package regress

import (
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// Cases are rows in standard units. An array that is absent has no values.
type Cases struct {
	X, Y  array.Array
	Known array.Array // 1 for each value of Y that is seen and 0 for each that is missing; absent if all are seen

	Warnings []string // about these cases
}

// A Batch is Cases in a graph. A node that is absent is nil.
type Batch struct{ X, Y, Known *graph.Node }

func present(a array.Array) bool { return a.Values != nil }

func (c Cases) flatten() []array.Array {
	return slices.DeleteFunc([]array.Array{c.X, c.Y, c.Known}, func(a array.Array) bool { return !present(a) })
}

func (c Cases) unflatten(in *Cursor[*graph.Node]) Batch {
	return Batch{X: in.NextIf(present(c.X)), Y: in.NextIf(present(c.Y)), Known: in.NextIf(present(c.Known))}
}

// Len returns the number of cases.
func (c Cases) Len() int {
	if !present(c.X) {
		return 0
	}
	return c.X.Dims[0]
}

// Rows returns a copy of the given cases.
func (c Cases) Rows(index []int) Cases {
	rows := func(a array.Array) array.Array {
		if !present(a) || len(index) == 0 {
			return array.Array{}
		}
		return array.FromMatrix(learn.Rows(a.Matrix(), index...))
	}
	return Cases{X: rows(c.X), Y: rows(c.Y), Known: rows(c.Known)}
}

// CheckY passes check each value of Y that is seen, and says where the first error arose.
func (c Cases) CheckY(check func(output int, y float64) error) error {
	for i, y := range c.Y.Values {
		if present(c.Known) && c.Known.Values[i] == 0 {
			continue
		}
		row, column := i/c.Y.Dims[1], i%c.Y.Dims[1]
		if err := check(column, y); err != nil {
			return fmt.Errorf("the value of Y at row %d, column %d is %v, but %w", row, column, y, err)
		}
	}
	return nil
}

// Seen returns terms [cases, samples, outputs] with zero wherever known [cases, outputs] is, if it is not nil.
func Seen(terms, known *graph.Node) *graph.Node {
	if known == nil {
		return terms
	}
	seen := graph.BroadcastToDims(graph.InsertAxes(known, 1), terms.Shape().Dimensions...)
	return graph.Where(graph.GreaterThan(seen, graph.ZerosLike(seen)), terms, graph.ZerosLike(terms))
}

// Draw returns size of the cases, drawn with replacement.
func (b Batch) Draw(size int, rng *ops.Rand) Batch {
	rows := Cursor[*graph.Node](rng.Batch(size, Present(b.X, b.Y, b.Known)...))
	return Batch{X: rows.Next(), Y: rows.Next(), Known: rows.NextIf(b.Known != nil)}
}

// Present returns the nodes that are not nil.
func Present(nodes ...*graph.Node) []*graph.Node {
	return slices.DeleteFunc(nodes, func(n *graph.Node) bool { return n == nil })
}

// Data is what a job keeps on the device. There may be no validation cases.
type Data struct {
	Training, Validation Cases
	logScales            array.Array // of y; may be absent
}

// NewData checks the cases, and returns them in standard units.
func (s Scaler) NewData(training, validation learn.Pairs) (d Data, err error) {
	if d.Training, err = s.Cases(training, nil); err != nil {
		return d, err
	}
	if validation.X != nil || validation.Y != nil {
		if d.Validation, err = s.Cases(validation, nil); err != nil {
			return d, fmt.Errorf("in Validation, %w", err)
		}
	}
	return Data{Training: d.Training.withoutHoles(), Validation: d.Validation}, nil
}

// Flatten returns a job's Data.
func (d Data) Flatten() []array.Array {
	flat := slices.Concat(d.Training.flatten(), d.Validation.flatten())
	if present(d.logScales) {
		flat = append(flat, d.logScales)
	}
	return flat
}

// Batches is Data in a graph.
type Batches struct {
	Training, Validation Batch
	logScales            *graph.Node
}

// Unflatten names the nodes of what Flatten returned.
func (d Data) Unflatten(nodes []*graph.Node) Batches {
	in := Cursor[*graph.Node](nodes)
	return Batches{Training: d.Training.unflatten(&in), Validation: d.Validation.unflatten(&in), logScales: in.NextIf(present(d.logScales))}
}

// Describe is the String of a model of the given name.
func (s Scaler) Describe(name string, h train.History) string {
	text := fmt.Sprintf("%s: from %d columns of x to %d of y", name, s.Inputs(), s.Outputs())
	if h.Step > 0 {
		text += fmt.Sprintf(", after %d steps", h.Step)
	}
	for _, warning := range h.Warnings {
		text += "\nWarning: " + warning
	}
	return text
}

// Task names a run for the live display.
func Task(model string, data learn.Pairs) string {
	if data.Name == "" {
		return model
	}
	return model + " on " + data.Name
}
