package keep

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// Load fills the variables, which must be zero, from a file that Save wrote. Of the file's other
// variables it reads only what these share with them.
func Load(path string, code Code, variables []Variable) (err error) {
	content, err := mapFile(path)
	if err != nil {
		return err
	}
	defer syscall.Munmap(content) //nolint:errcheck // It was only read.
	if name, _ := fileName(content); name != filepath.Base(path) {
		return errors.New("its file is damaged")
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case loadError:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	d := &decoder{shapes: shapes{}, code: code, content: content, known: map[typeName]reflect.Type{}, named: map[string][]reflect.Type{}}
	d.readTable()
	d.readVariables(variables)
	for ; len(d.queue) > 0; d.queue = d.queue[1:] {
		d.queue[0]()
	}
	return nil
}

func mapFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_PRIVATE)
}

// A loadError ends the decoding from any depth.
type loadError struct{ error }

func fail(format string, args ...any) { panic(loadError{fmt.Errorf(format, args...)}) }

type typeName struct {
	spelling string
	layout   uint64
}

type storedBlock struct {
	offset, kind, count uint64
	address             unsafe.Pointer // once it has been asked for
}

type decoder struct {
	shapes
	code          Code
	content, rest []byte
	types         []typeName
	blocks        []storedBlock
	queue         []func() // fills the blocks that have been made
	known         map[typeName]reflect.Type
	named         map[string][]reflect.Type
}

func (d *decoder) number() uint64 {
	n, width := binary.Uvarint(d.rest)
	d.rest = d.rest[width:]
	return n
}

func (d *decoder) take(size uint64) (taken []byte) {
	taken, d.rest = d.rest[:size], d.rest[size:]
	return taken
}

func (d *decoder) text() string { return string(d.take(d.number())) }

func (d *decoder) readTable() {
	d.rest = d.content[binary.LittleEndian.Uint64(d.content[len(d.content)-8:]):]
	for range d.number() {
		d.types = append(d.types, typeName{d.text(), d.number()})
	}
	for range d.number() {
		d.blocks = append(d.blocks, storedBlock{offset: d.number(), kind: d.number(), count: d.number()})
	}
}

func (d *decoder) readVariables(variables []Variable) {
	wanted, seen := map[string]reflect.Value{}, map[reflect.Type]bool{}
	for _, v := range variables {
		wanted[v.Name] = reflect.ValueOf(v.Pointer)
		visit(reflect.TypeOf(v.Pointer), seen, d.learn)
	}
	for _, pointer := range d.code.Types {
		visit(reflect.TypeOf(pointer), seen, d.learn)
	}
	d.rest = d.content
	for range d.number() {
		name, stored, index := d.text(), d.number(), d.number()
		if index >= firstIndex {
			d.number()
		}
		pointer, ok := wanted[name]
		if delete(wanted, name); !ok {
			continue
		}
		t := pointer.Type().Elem()
		if layout(t) != stored {
			fail("the definition of %s has changed", t)
		}
		if index >= firstIndex {
			b := &d.blocks[index-firstIndex]
			b.address = pointer.UnsafePointer()
			d.fill(b, func() { d.root(b, t) })
		}
	}
	for name := range wanted {
		fail("its file does not hold %s", name)
	}
}

// root reads a variable as the type that its block was written as, which may be its only field's.
func (d *decoder) root(b *storedBlock, t reflect.Type) {
	if b.kind >= firstIndex {
		d.values(b.address, d.typeAt(b.kind), b.count)
	} else {
		copy(unsafe.Slice((*byte)(b.address), t.Size()), d.take(b.count))
	}
}

func (d *decoder) fill(b *storedBlock, read func()) {
	d.queue = append(d.queue, func() {
		d.rest = d.content[b.offset:]
		read()
	})
}

func (d *decoder) learn(t reflect.Type) { d.named[spell(t)] = append(d.named[spell(t)], t) }

func (d *decoder) typeAt(index uint64) reflect.Type {
	name := d.types[index-firstIndex]
	if t, ok := d.known[name]; ok {
		return t
	}
	matches := func(t reflect.Type) bool { return layout(t) == name.layout }
	candidates := d.named[name.spelling]
	if !slices.ContainsFunc(candidates, matches) {
		candidates = allTypes()[name.spelling]
	}
	i := slices.IndexFunc(candidates, matches)
	if i < 0 {
		fail("the type %s has changed, or is not in this program", name.spelling)
	}
	d.known[name] = candidates[i]
	return candidates[i]
}

// address makes a block when it is first asked for. asker is the type of the reference to it.
func (d *decoder) address(index uint64, asker reflect.Type) unsafe.Pointer {
	if index == isEmpty {
		return unsafe.Pointer(new(struct{}))
	}
	b, within := &d.blocks[index-firstIndex], d.number()
	switch {
	case b.address != nil:
	case b.kind == isNil:
		m := reflect.MakeMap(asker)
		b.address = m.UnsafePointer()
		d.fill(b, func() {
			for range d.number() {
				m.SetMapIndex(d.fresh(asker.Key()), d.fresh(asker.Elem()))
			}
		})
	case b.kind == isEmpty:
		b.address = unsafe.Pointer(unsafe.SliceData(make([]uint64, (b.count+7)/8)))
		copy(unsafe.Slice((*byte)(b.address), b.count), d.content[b.offset:])
	default:
		t := d.typeAt(b.kind)
		if b.address = d.knownError(b, t); b.address != nil {
			break
		}
		b.address = reflect.MakeSlice(reflect.SliceOf(t), int(b.count), int(b.count)).UnsafePointer()
		d.fill(b, func() { d.values(b.address, t, b.count) })
	}
	return unsafe.Add(b.address, within)
}

var plainError = reflect.TypeOf(errors.New(""))

// knownError returns the address of the one of Code.Errors that a block holds, or nil.
func (d *decoder) knownError(b *storedBlock, t reflect.Type) unsafe.Pointer {
	if t != plainError.Elem() {
		return nil
	}
	ahead := decoder{shapes: d.shapes, rest: d.content[b.offset:]}
	text := ahead.fresh(t).Field(0).String()
	for _, known := range d.code.Errors {
		if reflect.TypeOf(known) == plainError && known.(error).Error() == text {
			return reflect.ValueOf(known).UnsafePointer()
		}
	}
	return nil
}

func (d *decoder) fresh(t reflect.Type) reflect.Value {
	v := reflect.New(t)
	d.value(v.UnsafePointer(), t)
	return v.Elem()
}

func (d *decoder) values(p unsafe.Pointer, t reflect.Type, count uint64) {
	for i := range uintptr(count) {
		d.value(unsafe.Add(p, i*t.Size()), t)
	}
}

func (d *decoder) value(p unsafe.Pointer, t reflect.Type) {
	switch shape := d.of(t); {
	case shape.form == flat:
		copy(unsafe.Slice((*byte)(p), t.Size()), d.take(uint64(t.Size())))
	case shape.form == dropped, shape.form == outside:
	case shape.form == syncMap:
		for range d.number() / 2 {
			(*sync.Map)(p).Store(d.fresh(anyType).Interface(), d.fresh(anyType).Interface())
		}
	case shape.form == interned:
		if _, inner := handleOf(p, t); d.number() != isNil {
			at(p, t).Set(d.intern(d.fresh(inner)).Convert(t))
		}
	case t.Kind() == reflect.String:
		*(*string)(p) = d.text()
	case t.Kind() == reflect.Array:
		d.values(p, t.Elem(), uint64(t.Len()))
	case t.Kind() != reflect.Struct:
		d.reference(p, t)
	case d.number() == 0:
		for _, f := range shape.fields {
			d.value(unsafe.Add(p, f.offset), f.typ)
		}
		if shape.isTime { // Its monotonic reading counts from the start of the process that took it.
			*(*time.Time)(p) = (*time.Time)(p).Round(0)
		}
	default:
		self, ok := reflect.NewAt(t, p).Interface().(marshaler)
		if !ok {
			fail("%s has lost its UnmarshalBinary", t)
		}
		if err := self.UnmarshalBinary([]byte(d.text())); err != nil {
			fail("%w", err)
		}
	}
}

func (d *decoder) intern(value reflect.Value) reflect.Value {
	for _, f := range d.code.Interners {
		if f := reflect.ValueOf(f); f.Type().In(0) == value.Type() {
			return f.Call([]reflect.Value{value})[0]
		}
	}
	fail("this program cannot make a unique.Handle of a %s", value.Type())
	return value
}

func (d *decoder) reference(p unsafe.Pointer, t reflect.Type) {
	switch index := d.number(); {
	case index == isNil:
	case index == isShared:
		name := d.text()
		pointer := d.code.named(name)
		if !pointer.IsValid() || !pointer.CanConvert(t) {
			fail("%s is not in this program", name)
		}
		if t.Kind() == reflect.Interface {
			at(p, t).Set(pointer)
		} else {
			*(*unsafe.Pointer)(p) = pointer.UnsafePointer()
		}
	case t.Kind() == reflect.Interface:
		inner := d.typeAt(index)
		if !inner.Implements(t) {
			fail("%s no longer implements %s", inner, t)
		}
		at(p, t).Set(d.fresh(inner))
	case t.Kind() == reflect.Func && index == isEmpty:
		*(*unsafe.Pointer)(p) = newRecord(d.entryOf(d.text(), t))
	case t.Kind() == reflect.Func:
		record := newBoundRecord(d.entryOf(d.text(), t), d.typeAt(index))
		d.value(unsafe.Add(record, receiverOffset), d.typeAt(index))
		*(*unsafe.Pointer)(p) = record
	case t.Kind() == reflect.Slice:
		start, length, capacity := d.address(index, t), d.number(), d.number()
		at(p, t).Set(reflect.SliceAt(t.Elem(), start, int(capacity)).Slice(0, int(length)))
	default:
		*(*unsafe.Pointer)(p) = d.address(index, t)
	}
}

var libraryFuncs = sync.OnceValue(linkedFuncs)

func (d *decoder) entryOf(name string, t reflect.Type) (entry uintptr) {
	if own, inMain := strings.CutPrefix(name, "main."); !inMain || strings.HasSuffix(name, "-fm") {
		entry = libraryFuncs()[name]
	} else if f := reflect.ValueOf(d.code.Funcs[own]); f.IsValid() && f.CanConvert(t) {
		entry = f.Pointer()
	}
	if entry == 0 {
		fail("the function %s has changed, or is not in this program", name)
	}
	return entry
}
