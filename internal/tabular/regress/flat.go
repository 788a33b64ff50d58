package regress

import (
	"errors"
	"slices"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/flat"
)

// ErrInconsistent is for a file whose checksum is right but whose parts do not fit together.
var ErrInconsistent = errors.New("the file's parameters do not fit the model that it describes")

// A Cursor reads a flat list from the front. Files, checkpoints and compiled graphs all take flat
// lists, of arrays or of nodes, and each model's unflatten names their entries with a Cursor.
type Cursor[T any] flat.List[T]

// Next removes and returns the first entry.
func (c *Cursor[T]) Next() T { return c.Take(1)[0] }

// NextIf is Next for an entry that may be absent, and is then zero.
func (c *Cursor[T]) NextIf(present bool) (entry T) {
	if present {
		entry = c.Next()
	}
	return entry
}

// Take removes and returns the first n entries.
func (c *Cursor[T]) Take(n int) []T { return (*flat.List[T])(c).Take(n) }

// Dense reads one layer.
func (c *Cursor[T]) Dense() Dense[T] { return Dense[T]{W: c.Next(), B: c.Next()} }

// MLP reads layers until only the given number of entries is left.
func (c *Cursor[T]) MLP(leave int) (layers MLP[T]) {
	for len(*c) > leave {
		layers = append(layers, c.Dense())
	}
	return layers
}

// HasShapes reports whether the arrays have the given dimensions, one for one.
func HasShapes(arrays []array.Array, shapes [][]int) bool {
	return slices.EqualFunc(arrays, shapes, func(a array.Array, dims []int) bool { return slices.Equal(a.Dims, dims) })
}
