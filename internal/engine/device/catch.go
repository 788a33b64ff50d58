package device

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/graph"
)

// Must panics on an error. It is for tests and benchmarks: nothing recovers from it.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// catch, deferred around a call of GoMLX, stores its panic in *err.
func catch(err *error) {
	if cause := recover(); cause != nil {
		*err = asError(cause)
	}
}

// asError must be called before the panic has unwound, since a runtime error is a bug that only its
// stack explains.
func asError(cause any) error {
	switch cause := cause.(type) {
	case runtime.Error:
		return fmt.Errorf("%w\n\n%s", cause, debug.Stack())
	case error:
		return plainest(cause)
	}
	return fmt.Errorf("%v", cause)
}

// A wholeError would only be obscured by GoMLX's account of the call in which it arose.
type wholeError interface {
	error
	NeedsNoContext()
}

func plainest(err error) error {
	if whole, ok := errors.AsType[wholeError](err); ok {
		return whole
	}
	return err
}

// A buildError is a failure of a Func itself.
type buildError struct{ error }

func (e buildError) Unwrap() error { return e.error }

func (buildError) NeedsNoContext() {}

// buildGraph calls build. An error that arose under a line of the user's names that line.
func buildGraph(build Func, inputs []*graph.Node) (outputs []*graph.Node, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = asError(cause)
			if _, hasStack := errors.AsType[runtime.Error](err); !hasStack {
				err = fmt.Errorf("%w%s", err, usersLine())
			}
		}
	}()
	outputs = build(inputs)
	if i := slices.Index(outputs, nil); i >= 0 {
		return nil, fmt.Errorf("result %d of the graph is nil: return a node", i)
	}
	return outputs, nil
}

// usersLine finds the innermost caller, below buildGraph, that is neither GoMLX nor this module.
func usersLine() string {
	callers := make([]uintptr, 256)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if !more || strings.HasSuffix(frame.Function, "/internal/engine/device.buildGraph") {
			return ""
		}
		within := func(prefix string) bool { return strings.HasPrefix(frame.Function, prefix) }
		ours := within("github.com/manymodes/manymodes/") && !strings.Contains(frame.Function, "_test.")
		if !ours && !within("github.com/gomlx/") && !within("runtime.") {
			if !strings.Contains(frame.File, "/_cells/") { // The kernel turns a cell's path into its name.
				frame.File = filepath.Base(frame.File)
			}
			return fmt.Sprintf(" (at %s:%d)", frame.File, frame.Line)
		}
	}
}
