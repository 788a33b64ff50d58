// Package keep carries Go values from one program to the next: it is how a notebook's variables
// outlive their cell.
//
// A value is copied as it lies in memory, unexported fields included. Whatever shares memory, as
// two pointers or two slices of one array do, is stored as one block and shares it again when
// loaded. Variables that share anything go into one file, and all others into files of their own.
// A value is kept whole or not at all.
//
// Functions and the types inside interfaces are stored by name, so the program that loads them must
// hold them too: see [Code]. A struct field tagged keep:"-" is a cache, and comes back as zero.
//
// All this leans on the Go runtime in ways that no release promises. kernel/cmd/keepcheck tries each.
package keep

import (
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/manymodes/manymodes/internal/cell/shared"
)

// A Variable is a name and a pointer to what it holds.
type Variable struct {
	Name    string
	Pointer any
}

// Stored says what became of a variable.
type Stored struct {
	Name    string
	Problem string   // why it was not kept, as a noun: "a channel, in the field jobs"
	File    string   // within the folder; the same for variables that share memory
	Bytes   int64    // the file's size
	Types   []string // those that its own type does not lead to, with packages spelled as paths
	Funcs   []string // as the runtime names them

	Interned []string // the types of the values behind its unique.Handles
	Globals  []string // those of Code.Globals that it refers to
}

// Code is what a program holds for the values that it saves and loads. Types and functions of other
// packages need only be linked into it.
type Code struct {
	Types []any          // a nil pointer to each type
	Funcs map[string]any // package main's functions, by name

	// Captures has a zero receiver for each of Funcs that is a bound method. The kernel turns a closure
	// into one, whose receiver points to the variables that it captures.
	Captures map[string]any

	// Interners has unique.Make for each type of [Stored.Interned].
	Interners []any

	// Globals are libraries' variables, by their spelling. A pointer that one of them holds is kept by
	// that name, and so is still equal to it.
	Globals map[string]any

	// Errors are the package-level ones that the program compares with. Each program makes its own,
	// so a kept error of the same text is loaded as that one.
	Errors []any
}

func (c Code) sharedNames() map[unsafe.Pointer]string {
	names := map[unsafe.Pointer]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Globals)) {
		if v := reflect.ValueOf(c.Globals[name]); v.Kind() == reflect.Pointer && !v.IsNil() && v.Type().Elem().Size() > 0 {
			names[v.UnsafePointer()] = name
		}
	}
	for name, pointer := range shared.Pointers {
		names[reflect.ValueOf(pointer).UnsafePointer()] = name
	}
	return names
}

func (c Code) named(name string) reflect.Value {
	if pointer, ok := shared.Pointers[name]; ok {
		return reflect.ValueOf(pointer)
	}
	return reflect.ValueOf(c.Globals[name])
}

// Save writes the variables into dir. A file is named after its content, so one that has not
// changed is not written again.
func Save(dir string, code Code, variables []Variable) ([]Stored, error) {
	rules := newRules(code)
	scans := rules.scanAll(variables)
	stored := make([]Stored, len(variables))
	for _, group := range groups(scans) {
		file, size, err := group.write(dir, rules)
		if err != nil {
			return nil, err
		}
		for _, s := range group.members {
			stored[s.index] = Stored{File: file, Bytes: size, Types: slices.Sorted(maps.Keys(s.types)), Funcs: slices.Sorted(maps.Keys(s.funcs)),
				Interned: slices.Sorted(maps.Keys(s.interned)), Globals: slices.Sorted(maps.Keys(s.globals))}
		}
	}
	for i, s := range scans {
		if stored[i].Name = s.name; s.problem != nil {
			stored[i].Problem = s.problem.String()
		}
	}
	return stored, nil
}
