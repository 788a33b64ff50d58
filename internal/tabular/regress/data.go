package regress

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular"
	"github.com/manymodes/manymodes/learn"
)

// Cases are rows in standard units. An array that is absent has no values.
type Cases struct {
	X, Y  array.Array
	Known array.Array // 1 for each value of Y that is seen and 0 for each that is missing; absent if all are seen
	Frame array.Array // as frame.go describes it; absent unless the coding is Framed

	logVolumes array.Array // beside a frame, for each value of Y

	Warnings []string // about these cases
}

// A Batch is Cases in a graph. A node that is absent is nil.
type Batch struct{ X, Y, Known, Frame *graph.Node }

func present(a array.Array) bool { return a.Values != nil }

func (c Cases) flatten() []array.Array {
	return slices.DeleteFunc([]array.Array{c.X, c.Y, c.Known, c.Frame}, func(a array.Array) bool { return !present(a) })
}

func (c Cases) unflatten(in *flat.List[*graph.Node]) Batch {
	return Batch{X: in.NextIf(present(c.X)), Y: in.NextIf(present(c.Y)), Known: in.NextIf(present(c.Known)), Frame: in.NextIf(present(c.Frame))}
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
	return Cases{X: rows(c.X), Y: rows(c.Y), Known: rows(c.Known), Frame: rows(c.Frame), logVolumes: rows(c.logVolumes)}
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
	rows := flat.List[*graph.Node](rng.Batch(size, Present(b.X, b.Y, b.Known, b.Frame)...))
	return Batch{X: rows.Next(), Y: rows.Next(), Known: rows.NextIf(b.Known != nil), Frame: rows.NextIf(b.Frame != nil)}
}

// Present returns the nodes that are not nil.
func Present(nodes ...*graph.Node) []*graph.Node {
	return slices.DeleteFunc(nodes, func(n *graph.Node) bool { return n == nil })
}

// Data is what a job keeps on the device. There may be no validation cases.
type Data struct{ Training, Validation Cases }

// NewData checks the cases that the coding has kept, and returns them in standard units.
func NewData(s Coding, training, validation learn.Pairs) (d Data, err error) {
	if d.Training, err = s.Cases(training, nil); err != nil {
		return d, err
	}
	if validation.X != nil || validation.Y != nil {
		if d.Validation, err = s.Cases(validation, nil); err != nil {
			return d, fmt.Errorf("in Validation, %w", err)
		}
	}
	if s.Effects != nil {
		_, order := training.HoldOut(0, rand.New(rand.NewPCG(0, 1)))
		s.inOrder(d.Training, training.X, order, nil)
	}
	return Data{d.Training.withoutHoles(), d.Validation}, nil
}

// Sides are Data with the same cases in their own units.
type Sides struct {
	Data
	TrainingValues, HeldValues learn.Pairs
}

// HoldOut returns the cases that early stopping leaves for training, and those that it holds out.
func HoldOut(s Coding, all learn.Pairs, seed uint64) (Sides, error) {
	cases, err := s.Cases(all, nil)
	if err != nil {
		return Sides{}, err
	}
	held, training := all.HoldOut(tabular.HeldOut(all.Len()), rand.New(rand.NewPCG(seed, 1)))
	s.inOrder(cases, all.X, training, held)
	cases = cases.withoutHoles()
	return Sides{Data{cases.Rows(training), cases.Rows(held)}, all.Rows(training...), all.Rows(held...)}, nil
}

// Flatten returns the start of a job's Data.
func (d Data) Flatten() []array.Array {
	return slices.Concat(d.Training.flatten(), d.Validation.flatten())
}

// Unflatten names the nodes of what Flatten returned.
func (d Data) Unflatten(in flat.List[*graph.Node]) (training, validation Batch) {
	return d.Training.unflatten(&in), d.Validation.unflatten(&in)
}

// Task names a run for the live display.
func Task(model string, data learn.Pairs) string {
	if data.Name == "" {
		return model
	}
	return model + " on " + data.Name
}
