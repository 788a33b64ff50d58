package device

import (
	"context"
	"fmt"
	"sync"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"

	"github.com/manymodes/manymodes/internal/store"
)

// A pool holds a *graph.Exec for each poolKey.
type pool interface {
	LoadOrStore(key, value any) (actual any, loaded bool)
}

type poolKey struct {
	fingerprint string
	device      *Device
	donated     int
}

type sharingKey struct{}

// SharePrograms returns a context under which programs with the same graph, for inputs of the same
// shapes, are compiled once: the folds of a cross-validation, say, or the seeds of an ensemble. What
// differs between them must be an input and not a constant. Each program is still built, to compare it.
//
// After release, the collector frees each compiled graph along with the last program that has run it.
func SharePrograms(ctx context.Context) (shared context.Context, release func()) {
	if Sharing(ctx) {
		return ctx, func() {}
	}
	p := new(sync.Map)
	return context.WithValue(ctx, sharingKey{}, p), p.Clear
}

// Sharing reports whether programs are shared under the context.
func Sharing(ctx context.Context) bool { return poolOf(ctx) != nil }

func poolOf(ctx context.Context) pool {
	if p, ok := ctx.Value(sharingKey{}).(pool); ok {
		return p
	}
	if p := store.Warm(); p != nil { // A live figure is being drawn.
		return p
	}
	return nil
}

// execFor returns the program's own executor, or the pool's one for its graph on these inputs.
func (p *Program) execFor(inputs []Tensor) (*graph.Exec, error) {
	if p.pool == nil {
		return p.exec, nil
	}
	inputShapes := make([]shapes.Shape, len(inputs))
	for i, t := range inputs {
		inputShapes[i] = t.Shape()
	}
	signature := fmt.Sprint(inputShapes)
	exec := p.borrowed.find(signature)
	if exec == nil {
		digest, err := trace(func() (*Device, error) { return p.device, nil }, p.build, inputShapes)
		if err != nil {
			return nil, err
		}
		fresh, err := p.newExec()
		if err != nil {
			return nil, err
		}
		exec, _ = p.pool.LoadOrStore(poolKey{digest, p.device, p.donated}, fresh)
		p.borrowed.get(signature, func() any { return exec })
	}
	return exec.(*graph.Exec), nil
}
