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

	"github.com/manymodes/manymodes/internal/modelfile"
)

// A cache entry is a gob of this, then its CRC-32. The wrapper lets the value be nil.
type entry[R any] struct{ Value R }

func writeEntry[R any](path string, value R) error {
	var out bytes.Buffer
	if err := gob.NewEncoder(&out).Encode(&entry[R]{value}); err != nil {
		return err
	}
	return modelfile.WriteAtomic(path, binary.LittleEndian.AppendUint32(out.Bytes(), crc32.ChecksumIEEE(out.Bytes())))
}

func readEntry[R any](path string) (R, error) {
	var e entry[R]
	file, err := os.ReadFile(path)
	if err != nil {
		return e.Value, err
	}
	end := len(file) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(file[:end]) != binary.LittleEndian.Uint32(file[end:]) {
		return e.Value, errors.New("wrong checksum")
	}
	err = gob.NewDecoder(bytes.NewReader(file[:end])).Decode(&e)
	return e.Value, err
}

// storable refuses, before any work is done, a type of which gob would silently drop a part.
func storable(t reflect.Type, seen map[reflect.Type]bool) error {
	pointer := reflect.PointerTo(t)
	if seen[t] || pointer.Implements(reflect.TypeFor[encoding.BinaryMarshaler]()) || pointer.Implements(reflect.TypeFor[gob.GobEncoder]()) {
		return nil
	}
	seen[t] = true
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
