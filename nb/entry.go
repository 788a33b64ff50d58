package nb

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"reflect"

	"github.com/manymodes/manymodes/internal/cell/watch"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/internal/store"
)

// entryFormat is part of every key, so that an entry which lacks a field is not taken for one where it is empty.
const entryFormat = 2

// A cache entry is a gob of this, then its CRC-32.
type entry[R any] struct {
	Value   R
	Reads   []watch.Read // the files that were read or written to make it
	Records []recorded   // what was recorded meanwhile
}

var errOutdated = errors.New("a file behind the result has changed")

// writeEntry stores only what it can read back whole, since gob drops some things in silence.
func writeEntry[R any](path string, e entry[R]) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // Gob panics on a nil pointer in a list, and on an embedded model.
			err = fmt.Errorf("%v", cause)
		}
	}()
	want, err := store.Key(e.Value)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	var twin entry[R]
	if err := gob.NewEncoder(&out).Encode(&e); err != nil {
		return err
	}
	if err := gob.NewDecoder(bytes.NewReader(out.Bytes())).Decode(&twin); err != nil {
		return err
	}
	if got, _ := store.Key(twin.Value); got != want {
		return fmt.Errorf("a part of the %T would be lost", e.Value)
	}
	return modelfile.WriteAtomic(path, binary.LittleEndian.AppendUint32(out.Bytes(), crc32.ChecksumIEEE(out.Bytes())))
}

func readEntry[R any](path string) (e entry[R], err error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return e, err
	}
	end := len(file) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(file[:end]) != binary.LittleEndian.Uint32(file[end:]) {
		return e, errors.New("wrong checksum")
	}
	if err := gob.NewDecoder(bytes.NewReader(file[:end])).Decode(&e); err != nil {
		return e, err
	}
	for _, read := range e.Reads {
		if watch.Fingerprint(read.Path) != read.Fingerprint {
			return e, errOutdated
		}
	}
	return e, nil
}

// storable refuses, before any work is done, a type of the user's of which gob would drop a part.
// The library's settings have fields for functions, which are mostly nil: writeEntry judges those.
func storable(t reflect.Type, seen map[reflect.Type]bool) error {
	pointer := reflect.PointerTo(t)
	if seen[t] || pointer.Implements(reflect.TypeFor[encoding.BinaryMarshaler]()) || pointer.Implements(reflect.TypeFor[gob.GobEncoder]()) {
		return nil
	}
	seen[t] = true
	if store.IsLibraryType(t) {
		return nil
	}
	switch t.Kind() {
	case reflect.Func, reflect.Chan:
		return fmt.Errorf("a %s cannot be cached: return the numbers that it is made from", t)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return storable(t.Elem(), seen)
	case reflect.Map:
		return errors.Join(storable(t.Key(), seen), storable(t.Elem(), seen))
	case reflect.Struct:
		for field := range t.Fields() {
			if !field.IsExported() {
				return fmt.Errorf("%s cannot be cached, since its field %s would be lost: begin the name with a capital", t, field.Name)
			}
			if err := storable(field.Type, seen); err != nil {
				return err
			}
		}
	}
	return nil
}
