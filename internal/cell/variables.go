package cell

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/manymodes/manymodes/internal/cell/keep"
	"github.com/manymodes/manymodes/internal/cell/watch"
)

// A Plan is what the kernel writes into a cell's program about its variables.
type Plan struct {
	Dir       string
	Variables []Variable
	Code      keep.Code
}

// A Variable is one that the cell uses or declares.
type Variable struct {
	keep.Variable
	File     string // to load it from, if an earlier cell declared it
	Cell     string // that cell
	Replaced bool   // by another of its name, and so not saved
}

var current struct {
	Plan
	declared []string
	watched  []keep.Variable
	digests  map[string]uint64 // of those, and of libraries' variables, when the cell began
}

// Register tells the cache of a package-level variable. The result is there to be assigned, so that
// the call can take its place among the package's initialisers.
func Register(name string, pointer any) bool {
	watch.Variable(name, pointer)
	return true
}

// Link keeps in the program the functions and variables that a kept value came from, and with them
// the unexported types and functions that it holds. It calls none of them.
//
//go:noinline
func Link(code ...any) {}

// Zero gives Link a receiver to bind a method to.
//
//go:noinline
func Zero[T any]() (zero T) { return zero }

// Begin loads the variables. Its result is there to be assigned, as Register's is.
func Begin(plan Plan) bool {
	if !InKernel() { // The cell has started its own executable.
		return false
	}
	current.Plan, current.digests = plan, map[string]uint64{}
	for name, global := range plan.Code.Globals {
		current.digests[name] = keep.Digest(&global)
	}
	byFile := map[string][]keep.Variable{}
	for _, v := range plan.Variables {
		byFile[v.File] = append(byFile[v.File], v.Variable)
	}
	for _, v := range plan.Variables {
		if group := byFile[v.File]; v.File != "" && group != nil {
			if err := keep.Load(filepath.Join(plan.Dir, v.File), plan.Code, group); err != nil {
				failf("%s cannot be loaded: %v. Declare it again, as %s did.", v.Name, err, v.Cell)
			}
			delete(byFile, v.File)
		}
	}
	return true
}

// Watch notes package-level variables whose changes will be lost, so that End can report any.
func Watch(variables ...keep.Variable) {
	if !InKernel() {
		return
	}
	current.watched = variables
	for _, v := range variables {
		current.digests[v.Name] = keep.Digest(v.Pointer)
	}
}

// Reset forgets what lasts for one cell, in a program that runs several. Package nb sets it.
var Reset = func() {}

// SetZero lets such a program declare a variable again.
func SetZero[T any](variable *T) { *variable = Zero[T]() }

// Declared notes that the cell has reached the declaration of these variables.
func Declared(names ...string) { current.declared = append(current.declared, names...) }

// End saves the variables and reports to the kernel. It then serves the handlers, if there are any.
func End() {
	if !InKernel() {
		return
	}
	outcome := &Outcome{Summaries: map[string]string{}, Handlers: handlerIDs()}
	var reached []keep.Variable
	for _, v := range current.Variables {
		switch {
		case v.Replaced:
		case v.File == "" && !slices.Contains(current.declared, v.Name):
			outcome.Unreached = append(outcome.Unreached, v.Name)
		default:
			reached = append(reached, v.Variable)
			outcome.Summaries[v.Name] = summary(reflect.ValueOf(v.Pointer).Elem())
		}
	}
	for _, v := range current.watched {
		if keep.Digest(v.Pointer) != current.digests[v.Name] {
			outcome.Changed = append(outcome.Changed, v.Name)
		}
	}
	// The next program's will not have this one's changes, so a variable that refers to it takes a copy.
	maps.DeleteFunc(current.Code.Globals, func(name string, global any) bool { return keep.Digest(&global) != current.digests[name] })
	var err error
	if outcome.Stored, err = keep.Save(current.Dir, current.Code, reached); err != nil {
		failf("the cell's variables could not be written, and are as they were before it: %v", err)
	}
	serving.Store(true)
	if kernel.send(Message{Outcome: outcome}) == nil && len(outcome.Handlers) > 0 {
		serve()
	}
}

// summary is a value in a few characters, for %who. It runs none of the user's code.
func summary(v reflect.Value) string {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		return fmt.Sprint(v.Bool())
	case v.CanInt():
		return fmt.Sprint(v.Int())
	case v.CanUint():
		return fmt.Sprint(v.Uint())
	case v.CanFloat():
		return fmt.Sprintf("%.6g", v.Float())
	case kind == reflect.String && v.Len() <= 40:
		return fmt.Sprintf("%q", v.String())
	case kind == reflect.String, kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		return fmt.Sprint("length ", v.Len())
	case (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Func) && v.IsNil():
		return "nil"
	case kind == reflect.Pointer && v.Type().Elem().PkgPath() == "gonum.org/v1/gonum/mat":
		if matrix, ok := v.Interface().(interface{ Dims() (int, int) }); ok {
			rows, columns := matrix.Dims()
			return fmt.Sprintf("%d×%d", rows, columns)
		}
	}
	return ""
}
