package keep

import (
	"cmp"
	"encoding"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/manymodes/manymodes/internal/cell/shared"
)

// A problem is a part of a value that cannot be kept.
type problem struct {
	what      string
	fields    []string     // the way to it, from the inside out
	marshaler reflect.Type // the innermost type around it that can write itself
}

func cannotKeep(what string) *problem { return &problem{what: what} }

func (p *problem) String() string {
	if len(p.fields) == 0 {
		return p.what
	}
	outermost := slices.Clone(p.fields[max(0, len(p.fields)-3):])
	slices.Reverse(outermost)
	return p.what + ", in the field " + strings.Join(outermost, ".")
}

type marshaler interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// writesItself is false of a struct that may owe its methods to an embedded field, since they would
// leave out the other fields.
func writesItself(t reflect.Type) bool {
	writer := reflect.TypeFor[encoding.BinaryMarshaler]()
	for f := range t.Fields() {
		if f.Anonymous && (f.Type.Implements(writer) || reflect.PointerTo(f.Type).Implements(writer)) {
			return false
		}
	}
	return reflect.PointerTo(t).Implements(reflect.TypeFor[marshaler]())
}

// rules are what all the variables of one Save have in common.
type rules struct {
	shapes
	code      Code
	mainFuncs map[uintptr]string
	shared    map[unsafe.Pointer]string
}

func newRules(code Code) *rules {
	r := &rules{shapes{}, code, map[uintptr]string{}, code.sharedNames()}
	for name, f := range code.Funcs {
		r.mainFuncs[reflect.ValueOf(f).Pointer()] = name
	}
	return r
}

// sharedName names a pointer that means the same in every program. One to the first field of what
// that points to has its address, but not its name.
func (r *rules) sharedName(pointer reflect.Value) string {
	if pointer.Kind() != reflect.Pointer {
		return ""
	}
	name := r.shared[pointer.UnsafePointer()]
	if name == "" || r.code.named(name).Type().Elem() != pointer.Type().Elem() {
		return ""
	}
	return name
}

// A span is memory that a variable reaches: count values of one type, or a map if count is -1.
type span struct {
	start unsafe.Pointer
	typ   reflect.Type
	count int
}

func (s span) isMap() bool { return s.count < 0 }

func (s span) end() uintptr {
	if s.isMap() {
		return uintptr(s.start) + 1
	}
	return uintptr(s.start) + uintptr(s.count)*s.typ.Size()
}

// A scan finds the memory, types and functions that one variable reaches.
type scan struct {
	*rules
	index             int
	name              string
	typ               reflect.Type
	address           unsafe.Pointer
	spans             []span
	seen              map[span]bool
	types, funcs      map[string]bool
	interned, globals map[string]bool
	dynamic           map[reflect.Type]bool
	problem           *problem
}

// scanAll falls back on a type's own MarshalBinary only where its fields cannot be copied, because
// such a method may drop some of them, and hides the memory that they share.
func (r *rules) scanAll(variables []Variable) []*scan {
	var scans []*scan
	for i, v := range variables {
		pointer := reflect.ValueOf(v.Pointer)
		s := &scan{rules: r, index: i, name: v.Name, typ: pointer.Type().Elem(), address: pointer.UnsafePointer(),
			seen: map[span]bool{}, types: map[string]bool{}, funcs: map[string]bool{}, dynamic: map[reflect.Type]bool{},
			interned: map[string]bool{}, globals: map[string]bool{}}
		s.problem = s.memory(s.address, s.typ, 1)
		if s.problem != nil && s.problem.marshaler != nil {
			r.of(s.problem.marshaler).form = marshalled
			return r.scanAll(variables)
		}
		scans = append(scans, s)
	}
	return scans
}

func (s *scan) isNew(found span) bool {
	if s.seen[found] {
		return false
	}
	s.seen[found], s.spans = true, append(s.spans, found)
	return true
}

func (s *scan) memory(p unsafe.Pointer, t reflect.Type, count int) *problem {
	for t.Kind() == reflect.Array {
		t, count = t.Elem(), count*t.Len()
	}
	if count == 0 || t.Size() == 0 || !s.isNew(span{p, t, count}) {
		return nil
	}
	return s.values(p, t, count)
}

func (s *scan) values(p unsafe.Pointer, t reflect.Type, count int) *problem {
	if s.of(t).form == flat {
		return nil
	}
	for i := range uintptr(count) {
		if problem := s.value(unsafe.Add(p, i*t.Size()), t); problem != nil {
			return problem
		}
	}
	return nil
}

func (s *scan) value(p unsafe.Pointer, t reflect.Type) *problem {
	switch s.of(t).form {
	case flat, dropped:
		return nil
	case outside:
		if at(p, t).IsZero() {
			return nil
		}
		return cannotKeep(cmp.Or(handles[t.PkgPath()+"."+t.Name()], "memory of C's"))
	case syncMap:
		all := entries(p)
		return s.values(unsafe.Pointer(unsafe.SliceData(all)), anyType, len(all))
	case interned:
		value, inner := handleOf(p, t)
		if value == nil {
			return nil
		}
		if !Writable(spell(inner)) { // No program could name its unique.Make.
			return cannotKeep("a unique.Handle of a type that is private to its package")
		}
		s.need(inner)
		s.interned[spell(inner)] = true
		return s.value(value, inner)
	case marshalled:
		content, err := reflect.NewAt(t, p).Interface().(marshaler).MarshalBinary()
		if err == nil {
			err = reflect.New(t).Interface().(marshaler).UnmarshalBinary(content)
		}
		if err != nil {
			return cannotKeep("a " + t.String() + " that cannot be written and read back (" + err.Error() + ")")
		}
		return nil
	}
	switch t.Kind() {
	case reflect.String:
		return nil
	case reflect.Array:
		return s.values(p, t.Elem(), t.Len())
	case reflect.Struct:
		return s.fields(p, t)
	}
	if v := at(p, t); !v.IsNil() {
		return s.reference(v, *(*unsafe.Pointer)(p))
	}
	return nil
}

func (s *scan) fields(p unsafe.Pointer, t reflect.Type) *problem {
	for _, f := range s.of(t).fields {
		if problem := s.value(unsafe.Add(p, f.offset), f.typ); problem != nil {
			if t.PkgPath() == "main" || t.Name() == "" {
				problem.fields = append(problem.fields, f.name)
			}
			if problem.marshaler == nil && writesItself(t) {
				problem.marshaler = t
			}
			return problem
		}
	}
	return nil
}

// reference follows a value that is not nil. word is its first, which for most kinds is an address.
func (s *scan) reference(v reflect.Value, word unsafe.Pointer) *problem {
	if name := s.sharedName(concrete(v)); name != "" {
		if shared.Pointers[name] == nil {
			s.globals[name] = true
		}
		return nil
	}
	switch t := v.Type(); t.Kind() {
	case reflect.Pointer:
		return s.memory(word, t.Elem(), 1)
	case reflect.Slice:
		return s.memory(word, t.Elem(), v.Cap())
	case reflect.Map:
		if !s.isNew(span{word, t, -1}) || (s.of(t.Key()).form == flat && s.of(t.Elem()).form == flat) {
			return nil
		}
		for key, value := range v.Seq2() {
			if problem := cmp.Or(s.value(copyOf(key), t.Key()), s.value(copyOf(value), t.Elem())); problem != nil {
				return problem
			}
		}
		return nil
	case reflect.Interface:
		inner := v.Elem()
		s.need(inner.Type())
		return s.value(copyOf(inner), inner.Type())
	case reflect.Func:
		name, receiver, problem := s.funcName(word)
		if s.funcs[name] = true; receiver == nil {
			return problem
		}
		s.need(receiver)
		return s.value(unsafe.Add(word, receiverOffset), receiver)
	case reflect.Chan:
		return cannotKeep("a channel")
	}
	return cannotKeep("an unsafe pointer")
}

func (s *scan) need(t reflect.Type) {
	if !s.dynamic[t] {
		s.dynamic[t], s.types[spell(t)] = true, true
	}
}

// concrete returns what an interface holds, or any other value as it is.
func concrete(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface {
		return v.Elem()
	}
	return v
}
