package keep

import (
	"hash/maphash"
	"reflect"
	"unsafe"
)

var digestSeed = maphash.MakeSeed()

// Digest returns a number that changes, within one run of a program, when what a pointer reaches
// does. It takes any value: what cannot be kept counts by its address.
func Digest(pointer any) uint64 {
	d := digester{newRules(Code{}), map[span]uint64{}}
	v := reflect.ValueOf(pointer)
	return d.values(v.UnsafePointer(), v.Type().Elem(), 1)
}

type digester struct {
	*rules
	known map[span]uint64
}

func mix(a, b uint64) uint64 { return maphash.Comparable(digestSeed, [2]uint64{a, b}) }

func (d digester) values(p unsafe.Pointer, t reflect.Type, count int) (sum uint64) {
	if d.of(t).form == flat {
		return maphash.Bytes(digestSeed, unsafe.Slice((*byte)(p), uintptr(count)*t.Size()))
	}
	for i := range uintptr(count) {
		sum = mix(sum, d.value(unsafe.Add(p, i*t.Size()), t))
	}
	return sum
}

// once digests memory that may be met again, even from within itself.
func (d digester) once(s span, digest func() uint64) uint64 {
	if _, ok := d.known[s]; !ok && s.start != nil && d.shared[s.start] == "" {
		d.known[s] = 1 // Zero stands for nil.
		d.known[s] = digest()
	}
	return d.known[s]
}

func (d digester) value(p unsafe.Pointer, t reflect.Type) (sum uint64) {
	v, shape := at(p, t), d.of(t)
	switch {
	case shape.form == flat:
		return d.values(p, t, 1)
	case shape.form == syncMap:
		all := entries(p)
		for i := 0; i < len(all); i += 2 {
			sum += d.values(unsafe.Pointer(&all[i]), anyType, 2)
		}
		return sum
	case shape.form == interned:
		return uint64(*(*uintptr)(p))
	case shape.form != byKind:
		return 0
	}
	switch t.Kind() {
	case reflect.String:
		return maphash.String(digestSeed, v.String())
	case reflect.Array:
		return d.values(p, t.Elem(), t.Len())
	case reflect.Struct:
		for _, f := range shape.fields {
			sum = mix(sum, d.value(unsafe.Add(p, f.offset), f.typ))
		}
		return sum
	case reflect.Pointer:
		return d.once(span{v.UnsafePointer(), t, 1}, func() uint64 { return d.values(v.UnsafePointer(), t.Elem(), 1) })
	case reflect.Slice:
		return d.once(span{v.UnsafePointer(), t, v.Len()}, func() uint64 { return d.values(v.UnsafePointer(), t.Elem(), v.Len()) })
	case reflect.Map:
		return d.once(span{v.UnsafePointer(), t, -1}, func() uint64 {
			for key, value := range v.Seq2() { // A sum does not depend on the order.
				sum += mix(d.value(copyOf(key), t.Key()), d.value(copyOf(value), t.Elem()))
			}
			return sum
		})
	case reflect.Interface:
		if v.IsNil() {
			return 0
		}
		return mix(maphash.Comparable(digestSeed, v.Elem().Type()), d.value(copyOf(v.Elem()), v.Elem().Type()))
	}
	return uint64(*(*uintptr)(p))
}
