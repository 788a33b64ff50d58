// Package modelfile is the one file format of models and checkpoints. docs/architecture.md
// describes it. A file is
//
//	"MANYMODE" | version u32 | header length u32 | JSON header | arrays | CRC-32C u32
//
// with all numbers little-endian, and the checksum over all that precedes it.
package modelfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// Version is the format that is written. All have one layout. Raise it when a description gains a field
// that an earlier reader would ignore, and so misread the model.
const Version = 4

const (
	magic      = "MANYMODE"
	prefixSize = len(magic) + 8
	crcSize    = 4
)

// ErrNeedsCode marks a whole file whose model was built on a function of the user's, which no
// file can hold.
var ErrNeedsCode = errors.New("the model uses a function that a file cannot hold")

// A KindError is for a whole file that holds another kind of model.
type KindError struct{ Have, Want string }

func (e KindError) Error() string {
	return fmt.Sprintf("the file holds a model of kind %q, not %q: load it with that package", e.Have, e.Want)
}

var (
	errDamaged = errors.New("the file is cut short or damaged")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

type header struct {
	Kind   string          `json:"kind"`
	Meta   json.RawMessage `json:"meta"`
	Arrays []arrayHeader   `json:"arrays"`
}

type arrayHeader struct {
	Dims   []int `json:"dims"`
	Double bool  `json:"double,omitempty"`
}

// Encode returns the file for a kind of model, its JSON-encodable description and its arrays.
func Encode(kind string, meta any, arrays []array.Array) ([]byte, error) {
	description, err := json.Marshal(meta)
	if err != nil {
		return nil, err
	}
	h := header{Kind: kind, Meta: description}
	for _, a := range arrays {
		h.Arrays = append(h.Arrays, arrayHeader{a.Dims, a.Double})
	}
	text, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	out := binary.LittleEndian.AppendUint32([]byte(magic), Version)
	out = append(binary.LittleEndian.AppendUint32(out, uint32(len(text))), text...)
	for _, a := range arrays {
		for _, v := range a.Values {
			if a.Double {
				out = binary.LittleEndian.AppendUint64(out, math.Float64bits(v))
			} else {
				out = binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(v)))
			}
		}
	}
	return binary.LittleEndian.AppendUint32(out, crc32.Checksum(out, castagnoli)), nil
}

// Decode reads a file of the given kind, fills in meta and returns the arrays.
func Decode(file []byte, kind string, meta any) ([]array.Array, error) {
	if !bytes.HasPrefix(file, []byte(magic)) {
		return nil, errors.New("this is not a manymodes model file")
	}
	if len(file) < prefixSize+crcSize {
		return nil, errDamaged
	}
	if v := binary.LittleEndian.Uint32(file[len(magic):]); v > Version {
		return nil, fmt.Errorf("the file has format %d, and this release reads up to %d: upgrade manymodes", v, Version)
	}
	body, sum := file[:len(file)-crcSize], binary.LittleEndian.Uint32(file[len(file)-crcSize:])
	length := int(binary.LittleEndian.Uint32(file[len(magic)+4:]))
	var h header
	if crc32.Checksum(body, castagnoli) != sum || length > len(body)-prefixSize ||
		json.Unmarshal(body[prefixSize:prefixSize+length], &h) != nil {
		return nil, errDamaged
	}
	if h.Kind != kind {
		return nil, KindError{h.Kind, kind}
	}
	if err := json.Unmarshal(h.Meta, meta); err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return decodeArrays(h.Arrays, body[prefixSize+length:])
}

func decodeArrays(headers []arrayHeader, raw []byte) ([]array.Array, error) {
	arrays := make([]array.Array, len(headers))
	for i, h := range headers {
		width := 4
		if h.Double {
			width = 8
		}
		size := width
		for _, d := range h.Dims {
			if d < 0 || (d > 0 && size > len(raw)/d) {
				return nil, errDamaged
			}
			size *= d
		}
		if size > len(raw) {
			return nil, errDamaged
		}
		values := make([]float64, size/width)
		for j := range values {
			if h.Double {
				values[j] = math.Float64frombits(binary.LittleEndian.Uint64(raw[8*j:]))
			} else {
				values[j] = float64(math.Float32frombits(binary.LittleEndian.Uint32(raw[4*j:])))
			}
		}
		arrays[i], raw = array.Array{Dims: h.Dims, Values: values, Double: h.Double}, raw[size:]
	}
	if len(raw) != 0 {
		return nil, errDamaged
	}
	return arrays, nil
}
