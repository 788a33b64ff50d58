// Package matfile reads real numeric arrays, and cell arrays of them, from MATLAB's level 5 files:
// those saved with -v6 or -v7.
package matfile

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// MaxBytes is the most that a file may hold, once unpacked.
const MaxBytes = 1 << 30

// Element types and array classes, from MathWorks' "MAT-File Format".
const (
	typeInt8, typeUint8, typeInt16, typeUint16, typeInt32, typeUint32 = 1, 2, 3, 4, 5, 6
	typeSingle, typeDouble, typeInt64, typeUint64                     = 7, 9, 12, 13
	typeMatrix, typeCompressed                                        = 14, 15
	classCell, classDouble, classUint64                               = 1, 6, 15
	flagComplex                                                       = 0x800
	headerBytes, maxDepth, maxCells                                   = 128, 4, 1 << 16
)

// Array is a numeric or cell array. Arrays of other kinds have neither values nor cells.
type Array struct {
	Dims  []int
	Cells []Array

	values []byte // as stored, so that bytes take no more room than in the file
	kind   uint32
	order  binary.ByteOrder
}

var valueBytes = map[uint32]int{
	typeInt8: 1, typeUint8: 1, typeInt16: 2, typeUint16: 2, typeInt32: 4, typeUint32: 4,
	typeSingle: 4, typeDouble: 8, typeInt64: 8, typeUint64: 8,
}

// Len returns the number of numeric values.
func (a Array) Len() int { return len(a.values) / max(1, valueBytes[a.kind]) }

// At returns value i, counted with the first index fastest.
func (a Array) At(i int) float64 {
	switch a.kind {
	case typeInt8:
		return float64(int8(a.values[i]))
	case typeUint8:
		return float64(a.values[i])
	case typeInt16:
		return float64(int16(a.order.Uint16(a.values[2*i:])))
	case typeUint16:
		return float64(a.order.Uint16(a.values[2*i:]))
	case typeInt32:
		return float64(int32(a.order.Uint32(a.values[4*i:])))
	case typeUint32:
		return float64(a.order.Uint32(a.values[4*i:]))
	case typeSingle:
		return float64(math.Float32frombits(a.order.Uint32(a.values[4*i:])))
	case typeInt64:
		return float64(int64(a.order.Uint64(a.values[8*i:])))
	case typeUint64:
		return float64(a.order.Uint64(a.values[8*i:]))
	}
	return math.Float64frombits(a.order.Uint64(a.values[8*i:]))
}

type decoder struct {
	order       binary.ByteOrder
	room, cells int // what the limits still allow
}

// Decode returns a file's variables by name. They share memory with content.
func Decode(content []byte) (map[string]Array, error) {
	if len(content) < headerBytes {
		return nil, io.ErrUnexpectedEOF
	}
	d := decoder{room: MaxBytes, cells: maxCells}
	switch string(content[headerBytes-4 : headerBytes]) {
	case "\x00\x01IM":
		d.order = binary.LittleEndian
	case "\x01\x00MI":
		d.order = binary.BigEndian
	case "\x00\x02IM", "\x02\x00MI":
		return nil, errors.New("it is a version 7.3 MAT-file; save it again with -v7")
	default:
		return nil, errors.New("it is not a MATLAB level 5 file; save it again with -v7")
	}
	variables := map[string]Array{}
	for rest := content[headerBytes:]; len(rest) > 0; {
		kind, body, after, err := d.element(rest)
		if err == nil && kind == typeCompressed {
			kind, body, err = d.inflate(body)
		}
		if err != nil {
			return nil, err
		}
		if rest = after; kind != typeMatrix {
			return nil, fmt.Errorf("it has an element of type %d where a variable should be", kind)
		}
		name, array, err := d.matrix(body, 0)
		if err != nil {
			return nil, err
		}
		variables[name] = array
	}
	return variables, nil
}

// element splits off the first tagged element.
func (d *decoder) element(b []byte) (kind uint32, body, rest []byte, err error) {
	if len(b) < 8 {
		return 0, nil, nil, io.ErrUnexpectedEOF
	}
	kind = d.order.Uint32(b)
	if size := kind >> 16; size > 4 {
		return 0, nil, nil, errors.New("it has a damaged tag")
	} else if size > 0 { // a small element shares eight bytes with its tag
		return kind & 0xffff, b[4 : 4+size], b[8:], nil
	}
	size := int(d.order.Uint32(b[4:]))
	if size < 0 || size > len(b)-8 {
		return 0, nil, nil, io.ErrUnexpectedEOF
	}
	end := 8 + size
	if kind != typeCompressed {
		end = min((end+7)&^7, len(b))
	}
	return kind, b[8 : 8+size], b[end:], nil
}

func (d *decoder) inflate(packed []byte) (kind uint32, body []byte, err error) {
	r, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return 0, nil, err
	}
	var tag [2]uint32
	if err := binary.Read(r, d.order, &tag); err != nil {
		return 0, nil, err
	}
	if int64(tag[1]) > int64(d.room) {
		return 0, nil, fmt.Errorf("a variable claims %d bytes, which passes the limit of %d MiB in all", tag[1], MaxBytes>>20)
	}
	if int(tag[1])/1032 > len(packed) { // more than deflate can expand
		return 0, nil, io.ErrUnexpectedEOF
	}
	d.room -= int(tag[1])
	body = make([]byte, tag[1])
	if _, err := io.ReadFull(r, body); err != nil {
		return 0, nil, err
	}
	if _, err := io.CopyN(io.Discard, r, 8); err != nil && err != io.EOF { // reaches the checksum
		return 0, nil, err
	}
	return tag[0], body, nil
}

func (d *decoder) matrix(b []byte, depth int) (name string, a Array, err error) {
	if len(b) == 0 { // an empty cell
		return "", a, nil
	}
	var parts [3][]byte // flags, sizes, name
	for i := range parts {
		if _, parts[i], b, err = d.element(b); err != nil {
			return "", a, err
		}
	}
	if len(parts[0]) < 4 {
		return "", a, errors.New("a variable has no class")
	}
	name = string(parts[2])
	flags := d.order.Uint32(parts[0])
	class := flags & 0xff
	if class != classCell && (class < classDouble || class > classUint64 || flags&flagComplex != 0) {
		return name, a, nil
	}
	count := 1
	for sizes := parts[1]; len(sizes) >= 4; sizes = sizes[4:] {
		size := int(int32(d.order.Uint32(sizes)))
		if size < 0 || size > MaxBytes/max(count, 1) || len(a.Dims) == 32 {
			return "", a, fmt.Errorf("variable %q claims more values than the limit of %d", name, MaxBytes)
		}
		a.Dims, count = append(a.Dims, size), count*size
	}
	if class == classCell {
		a.Cells, err = d.cellsOf(b, count, depth)
		return name, a, err
	}
	a.order = d.order
	if a.kind, a.values, _, err = d.element(b); err != nil {
		return "", a, err
	}
	if valueBytes[a.kind] == 0 || a.Len() != count {
		return "", a, fmt.Errorf("variable %q has sizes %v but %d bytes of type %d", name, a.Dims, len(a.values), a.kind)
	}
	return name, a, nil
}

func (d *decoder) cellsOf(b []byte, count, depth int) ([]Array, error) {
	if d.cells -= count; d.cells < 0 || depth == maxDepth {
		return nil, fmt.Errorf("its cells pass the limit of %d, nested %d deep", maxCells, maxDepth)
	}
	cells := make([]Array, count)
	for i := range cells {
		_, body, rest, err := d.element(b)
		if err != nil {
			return nil, err
		}
		if _, cells[i], err = d.matrix(body, depth+1); err != nil {
			return nil, err
		}
		b = rest
	}
	return cells, nil
}
