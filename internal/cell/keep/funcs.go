package keep

import (
	"fmt"
	"path"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"unsafe"
)

// A func value points to a record that starts with the address of its code. Variables that it has
// captured follow, in a layout that only the compiler knows, so a closure cannot be copied. A bound
// method can: it has captured only its receiver, whose type is in its name. So the kernel makes bound
// methods of the notebook's own closures.

func codeOf(record unsafe.Pointer) uintptr { return *(*uintptr)(record) }

// firstData lies in the executable after its code and its constants, and before all else that can change.
var firstData = 1

// isClosure reports whether a record may have captured anything. The others are the executable's constants.
func isClosure(record unsafe.Pointer) bool {
	return uintptr(record) < codeOf(record) || uintptr(record) > uintptr(unsafe.Pointer(&firstData))
}

// funcAt returns the function that starts at entry, rather than one inlined into its start.
// FuncForPC describes the latter with a new value each time.
func funcAt(entry uintptr) *runtime.Func {
	for pc := entry; ; pc++ {
		if first, second := runtime.FuncForPC(pc), runtime.FuncForPC(pc); first == second {
			return first
		}
	}
}

// libraryName names a function outside package main. A literal's name is only a serial number,
// which an edit of its package could pass to another, so its line is added.
func libraryName(entry uintptr) string {
	f := funcAt(entry)
	if !strings.Contains(path.Base(f.Name()), ".func") {
		return f.Name()
	}
	_, line := f.FileLine(entry)
	return fmt.Sprintf("%s@%d", f.Name(), line)
}

// linkedFuncs lists the program's functions by libraryName. Those that share a name, as the
// instances of a generic one do, are listed as zero.
func linkedFuncs() map[string]uintptr {
	const alignment = 16
	entries := map[string]uintptr{}
	start := reflect.ValueOf(linkedFuncs).Pointer()
	for runtime.FuncForPC(start-alignment) != nil {
		start -= alignment
	}
	for pc := start; ; pc += alignment {
		f := runtime.FuncForPC(pc)
		if f == nil {
			return entries
		}
		if f.Entry() == pc {
			name := libraryName(pc)
			if _, taken := entries[name]; taken {
				entries[name] = 0
			} else {
				entries[name] = pc
			}
		}
	}
}

// loadedFuncs holds the records that loading has made, which are on the heap but capture nothing.
var loadedFuncs = map[unsafe.Pointer]bool{}

func newRecord(entry uintptr) unsafe.Pointer {
	record := unsafe.Pointer(&entry)
	loadedFuncs[record] = true
	return record
}

const receiverOffset = unsafe.Sizeof(uintptr(0))

// newBoundRecord returns a record with room for a receiver.
func newBoundRecord(entry uintptr, receiver reflect.Type) unsafe.Pointer {
	record := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "Code", Type: reflect.TypeFor[uintptr]()}, {Name: "Receiver", Type: receiver}}))
	record.Elem().Field(0).SetUint(uint64(entry))
	return record.UnsafePointer()
}

var boundName = regexp.MustCompile(`^([^()]+)\.\(?(\*?)([^.()]+)\)?\.([^.]+)-fm$`)

// BoundMethod returns the receiver's type and the method, if a function's name is that of a bound method.
func BoundMethod(name string) (receiver, method string, ok bool) {
	parts := boundName.FindStringSubmatch(name)
	if parts == nil {
		return "", "", false
	}
	return parts[2] + parts[1] + "." + parts[3], parts[4], true
}

// funcName names the function in a record, or says why another program could not find it.
func (r *rules) funcName(record unsafe.Pointer) (name string, receiver reflect.Type, problem *problem) {
	entry := codeOf(record)
	if name, ok := r.mainFuncs[entry]; ok {
		return "main." + name, reflect.TypeOf(r.code.Captures[name]), nil
	}
	name = libraryName(entry)
	file, _ := funcAt(entry).FileLine(entry) // A library's literal takes the name of the function that it is inlined into.
	switch spelling, _, isBound := BoundMethod(name); {
	case strings.Contains(name, "["):
		return "", nil, cannotKeep("an instance of a generic function")
	case isBound && len(allTypes()[spelling]) == 1:
		return name, allTypes()[spelling][0], nil
	case strings.HasPrefix(name, "main.") && path.Base(file) == "main.go":
		return "", nil, cannotKeep("a closure that uses a type which a later cell could not name")
	case isBound, strings.HasPrefix(name, "main."), isClosure(record) && !loadedFuncs[record]:
		return "", nil, cannotKeep("a closure that a library made")
	}
	return name, nil, nil
}
