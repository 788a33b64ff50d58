package store

import (
	"crypto/sha256"
	"encoding"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/zeebo/xxh3"
	"gonum.org/v1/gonum/mat"
)

// ErrNoKey marks a value that has no identity outside this process, such as a function.
var ErrNoKey = errors.New("cannot be part of a cache key")

// maxDepth stops the walk of a value that refers to itself.
const maxDepth = 64

// Key returns a digest of the values' types and whole contents, unexported fields included.
// A model counts as its file.
func Key(values ...any) (string, error) { return KeyWith(nil, values...) }

// Code accounts for the code that values carry with them. Its methods are called in no fixed order.
type Code interface {
	Func(reflect.Value) (identity string, err error)
	Type(reflect.Type) error
	Nil(reflect.Type) // is told of each pointer, interface or function that is nil
}

// KeyWith is Key for values that may hold functions, or have methods that matter.
func KeyWith(code Code, values ...any) (string, error) {
	h := hasher{sha256.New(), code}
	if err := h.value(reflect.ValueOf(values), 0); err != nil {
		return "", err
	}
	return hex.EncodeToString(h.Sum(nil)[:16]), nil
}

type hasher struct {
	hash.Hash
	code Code
}

func (h hasher) printf(format string, args ...any) { _, _ = fmt.Fprintf(h, format, args...) }

func (h hasher) value(v reflect.Value, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("a %s that refers to itself %w", v.Type(), ErrNoKey)
	}
	if h.code != nil {
		if err := h.code.Type(v.Type()); err != nil {
			return err
		}
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Func, reflect.Chan:
		if v.IsNil() {
			if h.printf("nil;"); h.code != nil {
				h.code.Nil(v.Type())
			}
			return nil
		}
	}
	if v.Kind() == reflect.Func && h.code != nil {
		identity, err := h.code.Func(v)
		h.printf("%q;", identity)
		return err
	}
	if v.Kind() == reflect.Pointer && IsLibraryType(v.Type().Elem()) {
		// NewAt gives a pointer whose methods can be called even if it came from an unexported field.
		if done, err := h.whole(reflect.NewAt(v.Type().Elem(), v.UnsafePointer()).Interface()); done {
			return err
		}
	}
	switch v.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return fmt.Errorf("a %s %w", v.Type(), ErrNoKey)
	case reflect.Pointer, reflect.Interface:
		h.printf("%s:", v.Elem().Type())
		return h.value(v.Elem(), depth+1)
	case reflect.Struct:
		for i := range v.NumField() {
			h.printf("%s=", v.Type().Field(i).Name)
			if err := h.value(v.Field(i), depth+1); err != nil {
				return err
			}
		}
	case reflect.Slice, reflect.Array:
		return h.list(v, depth)
	case reflect.Map:
		return h.entries(v, depth)
	case reflect.String:
		h.printf("%q;", v.String())
	case reflect.Bool:
		h.printf("%t;", v.Bool())
	default:
		h.number(v)
	}
	return nil
}

// number avoids %v, which would print what a String method chooses to show.
func (h hasher) number(v reflect.Value) {
	switch {
	case v.CanInt():
		h.printf("%d;", v.Int())
	case v.CanUint():
		h.printf("%d;", v.Uint())
	case v.CanFloat():
		h.printf("%x;", v.Float())
	default:
		h.printf("%x;", v.Complex())
	}
}

// IsLibraryType reports whether this module or gonum declares t. Anyone else's MarshalBinary may
// leave something out, not least when it is promoted from an embedded model.
func IsLibraryType(t reflect.Type) bool {
	return strings.HasPrefix(t.PkgPath(), "github.com/manymodes/manymodes/") || strings.HasPrefix(t.PkgPath(), "gonum.org/")
}

func (h hasher) whole(pointer any) (done bool, err error) {
	switch p := pointer.(type) {
	case *mat.Dense:
		rows, columns := p.Dims()
		h.printf("%dx%d", rows, columns)
		for i := range rows {
			h.raw(unsafe.Pointer(unsafe.SliceData(p.RawRowView(i))), 8*columns)
		}
		return true, nil
	case encoding.BinaryMarshaler:
		content, err := p.MarshalBinary()
		h.printf("%T[%d]", p, len(content))
		_, _ = h.Write(content)
		// A file that cannot be read back lacks something, such as the user's own energy.
		if twin, ok := reflect.New(reflect.TypeOf(p).Elem()).Interface().(encoding.BinaryUnmarshaler); ok && err == nil {
			err = twin.UnmarshalBinary(content)
		}
		if err != nil {
			return true, fmt.Errorf("a %T %w: %w", p, ErrNoKey, err)
		}
		return true, nil
	}
	return false, nil
}

func (h hasher) raw(start unsafe.Pointer, size int) {
	block := unsafe.Slice((*byte)(start), size)
	if h.code != nil && size > 64 { // A cell names its data at every cached call, and SHA-256 takes a second for 400 MB.
		sum := xxh3.Hash128(block).Bytes()
		block = sum[:]
	}
	_, _ = h.Write(block)
}

func (h hasher) list(v reflect.Value, depth int) error {
	h.printf("[%d]", v.Len())
	if element := v.Type().Elem(); v.Kind() == reflect.Slice && element.Kind() <= reflect.Complex128 {
		h.raw(v.UnsafePointer(), v.Len()*int(element.Size()))
		return nil
	}
	for i := range v.Len() {
		if err := h.value(v.Index(i), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (h hasher) entries(v reflect.Value, depth int) error {
	var digests []string
	for key, value := range v.Seq2() {
		entry := hasher{sha256.New(), h.code}
		if err := errors.Join(entry.value(key, depth+1), entry.value(value, depth+1)); err != nil {
			return err
		}
		digests = append(digests, string(entry.Sum(nil)))
	}
	slices.Sort(digests)
	h.printf("%x;", digests)
	return nil
}
