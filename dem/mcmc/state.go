package mcmc

import (
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/flat"
)

// A compiled program takes and returns flat lists. Each struct here names the places in one, and
// serves both the host (T is array.Array) and the graph (T is *Node).

// points is the target's Point.
type points[T any] struct{ position, energy, gradient T }

func (p *points[T]) fields() []*T { return []*T{&p.position, &p.energy, &p.gradient} }

func pointOf(p points[*Node]) Point {
	return Point{Position: p.position, Energy: p.energy, Gradient: p.gradient}
}

func pointsOf(p Point) points[*Node] { return points[*Node]{p.Position, p.Energy, p.Gradient} }

// chains is what every sampler carries. The target's energy and gradient go with the position, so
// that no step, at whatever temperature, computes them twice.
type chains[T any] struct {
	points[T]
	logStep T
	own     []T // the kernel's, in the order of their names
}

// flattenWith lists the position, what else the job carries, and then the rest of the chains. A
// job's snapshots keep the start of this list.
func (c chains[T]) flattenWith(others ...*T) []T {
	return append(flatten(c.fieldsWith(others)), c.own...)
}

func unflattenChains[T any](flat []T, others ...*T) (c chains[T]) {
	c.own = unflatten(c.fieldsWith(others), flat)
	return c
}

func (c *chains[T]) fieldsWith(others []*T) []*T {
	return slices.Concat([]*T{&c.position}, others, []*T{&c.energy, &c.gradient, &c.logStep})
}

func flatten[T any](fields []*T) []T {
	flat := make([]T, len(fields))
	for i, field := range fields {
		flat[i] = *field
	}
	return flat
}

// unflatten fills as many fields as flat has values for, and returns the values left over.
func unflatten[T any](fields []*T, flat []T) []T {
	n := min(len(fields), len(flat))
	for i, field := range fields[:n] {
		*field = flat[i]
	}
	return flat[n:]
}

// fixed is what a job reads and never changes.
type fixed[T any] struct {
	schedule             T // the job's temperatures, or its number of steps
	metric, base, target []T
}

func (f fixed[T]) flatten() []T { return slices.Concat([]T{f.schedule}, f.metric, f.base, f.target) }

func unflattenFixed(like fixed[array.Array], list flat.List[*Node]) fixed[*Node] {
	return fixed[*Node]{schedule: list.Next(), metric: list.Take(len(like.metric)), base: list.Take(len(like.base)), target: list.Take(len(like.target))}
}

// pick returns the given rows of the chains. The step size and the kernel's values stay as they are.
func pick(c points[array.Array], rows []int) points[array.Array] {
	for _, field := range c.fields() {
		width := len(field.Values) / field.Dims[0]
		picked := array.Zeros(append([]int{len(rows)}, field.Dims[1:]...)...)
		for i, row := range rows {
			copy(picked.Values[i*width:], field.Values[row*width:(row+1)*width])
		}
		*field = picked
	}
	return c
}
