package keep

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"unsafe"
)

// A file is its variables, the content of each block, a table of types and blocks, and last the
// table's offset as 8 bytes. Other numbers are uvarints. Only the kernel's own sessions read it.

// The first number of a pointer, slice, map, interface or function. Greater ones count blocks or types.
const (
	isNil = iota
	isEmpty
	isShared
	firstIndex
)

// largeChunk is the size from which memory is written from where it lies, with no copy.
const largeChunk = 1 << 16

type encoder struct {
	*rules
	group
	chunks  [][]byte
	size    int // of the chunks
	pending []byte
	queue   []*block
	types   []reflect.Type
	indices map[reflect.Type]int
	err     error
}

func (e *encoder) number(n uint64) { e.pending = binary.AppendUvarint(e.pending, n) }
func (e *encoder) text(s string)   { e.number(uint64(len(s))); e.pending = append(e.pending, s...) }
func (e *encoder) offset() uint64  { return uint64(e.size + len(e.pending)) }

func (e *encoder) raw(p unsafe.Pointer, size uintptr) {
	content := unsafe.Slice((*byte)(p), size)
	if size < largeChunk {
		e.pending = append(e.pending, content...)
		return
	}
	e.size += len(e.pending) + len(content)
	e.chunks, e.pending = append(e.chunks, e.pending, content), nil
}

func (e *encoder) typeIndex(t reflect.Type) uint64 {
	if _, ok := e.indices[t]; !ok {
		e.indices[t], e.types = len(e.types), append(e.types, t)
	}
	return uint64(e.indices[t])
}

// address writes a block's number, and queues the block if it is new.
func (e *encoder) address(p unsafe.Pointer, size uintptr) {
	if size == 0 {
		e.number(isEmpty)
		return
	}
	b, within := e.find(p)
	if b.number == 0 {
		e.queue = append(e.queue, b)
		b.number = len(e.queue)
	}
	e.number(uint64(firstIndex + b.number - 1))
	e.number(uint64(within))
}

func (e *encoder) values(p unsafe.Pointer, t reflect.Type, count int) {
	if e.of(t).form == flat {
		e.raw(p, uintptr(count)*t.Size())
		return
	}
	for i := range uintptr(count) {
		e.value(unsafe.Add(p, i*t.Size()), t)
	}
}

func (e *encoder) value(p unsafe.Pointer, t reflect.Type) {
	shape := e.of(t)
	switch {
	case shape.form == flat:
		e.raw(p, t.Size())
	case shape.form == dropped, shape.form == outside:
	case shape.form == syncMap:
		all := entries(p)
		e.number(uint64(len(all)))
		e.values(unsafe.Pointer(unsafe.SliceData(all)), anyType, len(all))
	case shape.form == interned:
		if value, inner := handleOf(p, t); value == nil {
			e.number(isNil)
		} else {
			e.number(isShared)
			e.value(value, inner)
		}
	case shape.form == marshalled:
		content, err := reflect.NewAt(t, p).Interface().(marshaler).MarshalBinary()
		e.err = errors.Join(e.err, err)
		e.number(1)
		e.text(string(content))
	case t.Kind() == reflect.String:
		e.text(*(*string)(p))
	case t.Kind() == reflect.Array:
		e.values(p, t.Elem(), t.Len())
	case t.Kind() == reflect.Struct:
		e.number(0)
		for _, f := range shape.fields {
			e.value(unsafe.Add(p, f.offset), f.typ)
		}
	case at(p, t).IsNil():
		e.number(isNil)
	default:
		e.reference(at(p, t), *(*unsafe.Pointer)(p))
	}
}

func (e *encoder) reference(v reflect.Value, word unsafe.Pointer) {
	inner := concrete(v)
	if name := e.sharedName(inner); name != "" {
		e.number(isShared)
		e.text(name)
		return
	}
	switch t := v.Type(); t.Kind() {
	case reflect.Pointer:
		e.address(word, t.Elem().Size())
	case reflect.Slice:
		e.address(word, uintptr(v.Cap())*t.Elem().Size())
		e.number(uint64(v.Len()))
		e.number(uint64(v.Cap()))
	case reflect.Map:
		e.address(word, 1)
	case reflect.Interface:
		e.number(firstIndex + e.typeIndex(inner.Type()))
		e.value(copyOf(inner), inner.Type())
	case reflect.Func:
		name, receiver, _ := e.funcName(word) // The scan found no problem.
		if receiver == nil {
			e.number(isEmpty)
			e.text(name)
			return
		}
		e.number(firstIndex + e.typeIndex(receiver))
		e.text(name)
		e.value(unsafe.Add(word, receiverOffset), receiver)
	}
}

func (e *encoder) block(b *block) {
	if !b.isMap() {
		e.values(b.start, b.typ, b.count)
		return
	}
	m := at(unsafe.Pointer(&b.start), b.typ)
	e.number(uint64(m.Len()))
	for key, value := range m.Seq2() {
		e.value(copyOf(key), b.typ.Key())
		e.value(copyOf(value), b.typ.Elem())
	}
}

func (e *encoder) encode() [][]byte {
	e.number(uint64(len(e.members)))
	for _, s := range e.members {
		e.text(s.name)
		e.number(layout(s.typ))
		e.address(s.address, s.typ.Size())
	}
	var blocks []uint64
	for i := 0; i < len(e.queue); i++ {
		b := e.queue[i]
		switch {
		case b.isMap():
			blocks = append(blocks, e.offset(), isNil, 0)
		case e.of(b.typ).form == flat:
			blocks = append(blocks, e.offset(), isEmpty, uint64(b.end()-uintptr(b.start)))
		default:
			blocks = append(blocks, e.offset(), firstIndex+e.typeIndex(b.typ), uint64(b.count))
		}
		e.block(b)
	}
	table := e.offset()
	e.number(uint64(len(e.types)))
	for _, t := range e.types {
		e.text(spell(t))
		e.number(layout(t))
	}
	e.number(uint64(len(e.queue)))
	for _, n := range blocks {
		e.number(n)
	}
	e.pending = binary.LittleEndian.AppendUint64(e.pending, table)
	return append(e.chunks, e.pending)
}

// fileName is two checksums that processors compute at the speed of memory, and the size.
func fileName(chunks ...[]byte) (name string, size int64) {
	var first, second uint32
	for _, chunk := range chunks {
		first = crc32.Update(first, crc32.IEEETable, chunk)
		second = crc32.Update(second, crc32.MakeTable(crc32.Castagnoli), chunk)
		size += int64(len(chunk))
	}
	return fmt.Sprintf("%08x%08x-%d.value", first, second, size), size
}

func (g group) write(dir string, r *rules) (name string, size int64, err error) {
	e := &encoder{rules: r, group: g, indices: map[reflect.Type]int{}}
	chunks := e.encode()
	name, size = fileName(chunks...)
	if _, err := os.Stat(filepath.Join(dir, name)); err == nil || e.err != nil {
		return name, size, e.err
	}
	file, err := os.CreateTemp(dir, "*.value")
	if err != nil {
		return "", 0, err
	}
	for _, chunk := range chunks {
		if err == nil {
			_, err = file.Write(chunk)
		}
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return "", 0, errors.Join(err, os.Remove(file.Name()))
	}
	return name, size, os.Rename(file.Name(), filepath.Join(dir, name))
}
