package data

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/google/renameio/v2"
	"github.com/manymodes/manymodes/nb/data/internal/sheet"
	"gonum.org/v1/gonum/mat"
)

const npyMagic = "\x93NUMPY"

// WriteNPY saves a matrix as a NumPy file of float64, which ReadTable and numpy.load read. The
// file appears whole or not at all.
func WriteNPY(path string, m *mat.Dense) error {
	if m == nil || m.IsEmpty() {
		return fmt.Errorf("data: %s: the matrix to write is empty", path)
	}
	var content bytes.Buffer
	err := npy.Write(&content, mat.DenseCopyOf(m))
	if err == nil {
		err = renameio.WriteFile(path, content.Bytes(), 0o644, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err != nil {
		return fmt.Errorf("data: writing %s: %w", path, err)
	}
	return nil
}

// parseNPY checks every size first, since the library allocates whatever a header claims.
func parseNPY(content []byte) (s *sheet.Sheet, err error) {
	defer func() {
		if recover() != nil { // the library slices the header without checking it
			s, err = nil, errors.New("its .npy header is damaged")
		}
	}()
	if !bytes.HasPrefix(content, []byte(npyMagic)) {
		return nil, errors.New("it is not a NumPy file; write it with numpy.save")
	}
	if len(content) < 12 || (content[6] > 1 && int64(binary.LittleEndian.Uint32(content[8:])) > int64(len(content))) {
		return nil, io.ErrUnexpectedEOF
	}
	body := bytes.NewReader(content)
	r, err := npy.NewReader(body)
	if err != nil {
		return nil, err
	}
	dtype, shape := strings.Trim(r.Header.Descr.Type, "'"), r.Header.Descr.Shape
	if code := strings.TrimLeft(dtype, "<>|="); !slices.Contains(strings.Fields("f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1"), code) {
		return nil, fmt.Errorf("its type is %.60s; save plain numbers, with astype(float)", dtype)
	}
	if len(shape) < 1 || len(shape) > 2 || slices.Min(shape) < 1 {
		return nil, fmt.Errorf("its shape is %v; reshape it to one case a row", shape)
	}
	rows, columns := shape[0], 1
	if len(shape) == 2 {
		columns = shape[1]
	}
	if err := sheet.CheckSize(rows, columns); err != nil {
		return nil, err
	}
	element := npy.TypeFrom(dtype)
	if rows*columns*int(element.Size()) > body.Len() {
		return nil, io.ErrUnexpectedEOF
	}
	values := reflect.New(reflect.SliceOf(element))
	if err := r.Read(values.Interface()); err != nil {
		return nil, err
	}
	return npySheet(values.Elem(), rows, columns, r.Header.Descr.Fortran), nil
}

func npySheet(values reflect.Value, rows, columns int, byColumns bool) *sheet.Sheet {
	s := &sheet.Sheet{Values: make([]float64, rows*columns), Problems: make([]string, columns)}
	for j := range columns {
		s.Columns = append(s.Columns, strconv.Itoa(j+1))
	}
	for at := range s.Values {
		i, j := at/columns, at%columns
		if byColumns {
			i, j = at%rows, at/rows
		}
		v := asFloat(values.Index(at))
		if s.Values[i*columns+j] = v; math.IsInf(v, 0) && s.Problems[j] == "" {
			s.Problems[j] = fmt.Sprintf("row %d, column %d is infinite; correct it, or make it NaN to drop the row", i+1, j+1)
		}
	}
	return s
}

func asFloat(v reflect.Value) float64 {
	switch {
	case v.CanFloat():
		return v.Float()
	case v.CanInt():
		return float64(v.Int())
	case v.CanUint():
		return float64(v.Uint())
	}
	return indicator(v.Bool())
}
