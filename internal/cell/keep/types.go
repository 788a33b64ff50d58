package keep

import (
	"fmt"
	"hash/crc32"
	"io"
	"reflect"
	"strings"
	"sync"
	"unsafe"
)

// A form is how the values of a type are kept.
type form int

const (
	byKind     form = iota
	flat            // bytes with no pointer among them
	dropped         // a lock or a cache, which comes back as zero
	outside         // a handle on something that ends with the process
	syncMap         // kept by its entries
	marshalled      // by its own MarshalBinary
	interned        // a unique.Handle, which is made again from its value
)

const devicePackage = "github.com/manymodes/manymodes/internal/engine/device"

var specialForms = map[string]form{
	"sync.Mutex": dropped, "sync.RWMutex": dropped, "sync.WaitGroup": dropped, "sync.Pool": dropped,
	"sync.copyChecker": dropped, "sync.notifyList": dropped, // of a Cond
	devicePackage + ".Programs": dropped, devicePackage + ".Resident": dropped,
	"sync.Map": syncMap,
}

// handles says what the types are that mean nothing in another process.
var handles = map[string]string{
	"os.file": "an open file", "os.root": "an open folder", "os.Process": "a process",
	"internal/poll.FD": "an open file or connection", "time.Timer": "a timer", "time.Ticker": "a timer",
	"context.cancelCtx": "a context that can be cancelled", "runtime/cgo.Handle": "a handle on C's memory",
	"reflect.rtype": "a reflect.Type", "internal/abi.Type": "a reflect.Value",
	"hash/maphash.Seed": "a maphash.Seed", "log/slog.Value": "a slog.Value",
	"github.com/gomlx/gomlx/pkg/core/graph.Graph": "a computation graph",
	"github.com/gomlx/go-xla/pkg/pjrt.Client":     "an open backend", "github.com/gomlx/go-xla/pkg/pjrt.Buffer": "an array on the device",
}

// A shape is what is worked out once for each type.
type shape struct {
	form   form
	fields []field
	isTime bool
}

type field struct {
	name   string
	offset uintptr
	typ    reflect.Type
}

type shapes map[reflect.Type]*shape

func (known shapes) of(t reflect.Type) *shape {
	if s, ok := known[t]; ok {
		return s
	}
	name := t.PkgPath() + "." + t.Name()
	s := &shape{form: specialForms[name]}
	known[t] = s
	switch kind := t.Kind(); {
	case s.form != byKind:
	case handles[name] != "" || strings.HasPrefix(t.Name(), "_Ctype_struct"):
		s.form = outside
	case kind <= reflect.Complex128, t.Size() == 0, kind == reflect.Array && known.of(t.Elem()).form == flat:
		s.form = flat
	case t.PkgPath() == "sync/atomic" && strings.HasPrefix(t.Name(), "Pointer["):
		s.fields = []field{{"v", t.Field(t.NumField() - 1).Offset, t.Field(0).Type.Elem()}}
	case kind == reflect.Struct && t.Field(0).PkgPath == "unique":
		s.form = interned
	case kind == reflect.Struct:
		s.form, s.isTime = flat, t.Field(0).PkgPath == "time" && t.Field(0).Name == "wall"
		for f := range t.Fields() {
			isCache := f.Tag.Get("keep") == "-"
			if isCache || known.of(f.Type).form != flat {
				s.form = byKind
			}
			if !isCache {
				s.fields = append(s.fields, field{f.Name, f.Offset, f.Type})
			}
		}
	}
	return s
}

// handleOf returns the value behind the unique.Handle at p, which is nil if the handle is zero, and its type.
func handleOf(p unsafe.Pointer, t reflect.Type) (unsafe.Pointer, reflect.Type) {
	return *(*unsafe.Pointer)(p), t.Field(0).Type.Elem()
}

// at returns the value at an address, free of reflect's ban on unexported fields.
func at(p unsafe.Pointer, t reflect.Type) reflect.Value { return reflect.NewAt(t, p).Elem() }

// copyOf gives an address to a value that has none, such as a map's key.
func copyOf(v reflect.Value) unsafe.Pointer {
	p := reflect.New(v.Type())
	p.Elem().Set(v)
	return p.UnsafePointer()
}

// entries returns a sync.Map's keys and values in turn.
func entries(p unsafe.Pointer) (all []any) {
	for key, value := range (*sync.Map)(p).Range {
		all = append(all, key, value)
	}
	return all
}

var anyType = reflect.TypeFor[any]()

// spell writes a type as Go does, but with each package's whole path.
func spell(t reflect.Type) string {
	if t.Name() != "" {
		return strings.TrimPrefix(t.PkgPath()+"."+t.Name(), ".")
	}
	var parts []string
	switch t.Kind() {
	case reflect.Pointer:
		return "*" + spell(t.Elem())
	case reflect.Slice:
		return "[]" + spell(t.Elem())
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), spell(t.Elem()))
	case reflect.Map:
		return "map[" + spell(t.Key()) + "]" + spell(t.Elem())
	case reflect.Chan:
		return t.ChanDir().String() + " (" + spell(t.Elem()) + ")"
	case reflect.Func:
		return "func" + spellSignature(t)
	case reflect.Interface:
		return t.String() // Asking for its methods would make the linker keep every method of every type.
	}
	for f := range t.Fields() {
		part := spell(f.Type)
		if !f.Anonymous {
			part = fieldName(f) + " " + part
		}
		if f.Tag != "" {
			part += fmt.Sprintf(" %q", f.Tag)
		}
		parts = append(parts, part)
	}
	return "struct{" + strings.Join(parts, "; ") + "}"
}

// fieldName qualifies a field that package main could not write.
func fieldName(f reflect.StructField) string {
	if f.PkgPath == "" || f.PkgPath == "main" {
		return f.Name
	}
	return f.PkgPath + "." + f.Name
}

func spellSignature(t reflect.Type) string {
	var in, out []string
	for parameter := range t.Ins() {
		in = append(in, spell(parameter))
	}
	if t.IsVariadic() {
		in[len(in)-1] = "..." + strings.TrimPrefix(in[len(in)-1], "[]")
	}
	for result := range t.Outs() {
		out = append(out, spell(result))
	}
	return "(" + strings.Join(in, ", ") + ") (" + strings.Join(out, ", ") + ")"
}

// visit calls f for a type and for all that it is made of, once each.
func visit(t reflect.Type, seen map[reflect.Type]bool, f func(reflect.Type)) {
	if seen[t] {
		return
	}
	seen[t] = true
	f(t)
	switch t.Kind() {
	case reflect.Map:
		visit(t.Key(), seen, f)
		fallthrough
	case reflect.Pointer, reflect.Slice, reflect.Array:
		visit(t.Elem(), seen, f)
	case reflect.Struct:
		for member := range t.Fields() {
			visit(member.Type, seen, f)
		}
	}
}

// layout digests the definition of a type, so that a value is never read as another of that name.
func layout(t reflect.Type) uint64 {
	h := crc32.NewIEEE()
	visit(t, map[reflect.Type]bool{}, func(t reflect.Type) {
		_, _ = fmt.Fprintln(h, spell(t), t.Kind(), t.Size())
		if t.Kind() == reflect.Struct {
			for f := range t.Fields() {
				_, _ = io.WriteString(h, f.Name+" "+spell(f.Type)+" "+f.Tag.Get("keep"))
			}
		}
	})
	return uint64(h.Sum32())
}

//go:linkname typelinks reflect.typelinks
func typelinks() (sections []unsafe.Pointer, offsets [][]int32)

// allTypes lists the program's types by their spelling. The linker's table has the unnamed ones,
// among them the pointer to every named one.
var allTypes = sync.OnceValue(func() map[string][]reflect.Type {
	named, seen := map[string][]reflect.Type{}, map[reflect.Type]bool{}
	sections, offsets := typelinks()
	for i, section := range sections {
		for _, offset := range offsets[i] {
			var sample any
			*(*unsafe.Pointer)(unsafe.Pointer(&sample)) = unsafe.Add(section, offset)
			visit(reflect.TypeOf(sample), seen, func(t reflect.Type) { named[spell(t)] = append(named[spell(t)], t) })
		}
	}
	return named
})
