package data

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/google/renameio/v2"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/formats/sheet"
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

// An npyArray is a NumPy array of one or two dimensions, whose header has been read.
type npyArray struct {
	name          string // within an .npz file
	reader        *npy.Reader
	element       reflect.Type
	rows, columns int
}

// notColumns is the error for a sound array that cannot be part of a table.
type notColumns struct{ error }

// openNPY checks the header, since the library allocates whatever that claims.
func openNPY(name string, content []byte) (a *npyArray, err error) {
	defer func() {
		if recover() != nil { // the library slices the header without checking it
			a, err = nil, errors.New("its .npy header is damaged")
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
		return nil, notColumns{fmt.Errorf("its type is %.60s; save plain numbers, with astype(float)", dtype)}
	}
	if len(shape) < 1 || len(shape) > 2 || slices.Min(shape) < 1 {
		return nil, notColumns{fmt.Errorf("its shape is %v; reshape it to one case a row", shape)}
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
	return &npyArray{name, r, element, rows, columns}, nil
}

// addTo adds the array's columns to a sheet. Those of an array X are called X[0], X[1] and so on.
func (a *npyArray) addTo(s *sheet.Sheet) error {
	if err := sheet.CheckSize(a.rows, len(s.Columns)+a.columns); err != nil {
		return err
	}
	stored := reflect.New(reflect.SliceOf(a.element))
	if err := a.reader.Read(stored.Interface()); err != nil {
		return err
	}
	rowStep, columnStep := a.columns, 1
	if a.reader.Header.Descr.Fortran {
		rowStep, columnStep = 1, a.rows
	}
	for j := range a.columns {
		values := make([]float64, a.rows)
		for i := range values {
			values[i] = asFloat(stored.Elem().Index(i*rowStep + j*columnStep))
		}
		name := cmp.Or(a.name, strconv.Itoa(j+1))
		if a.name != "" && a.columns > 1 {
			name = fmt.Sprintf("%s[%d]", a.name, j)
		}
		s.AddNumbers(name, values)
	}
	return nil
}

func parseNPY(content []byte) (*sheet.Sheet, error) {
	a, err := openNPY("", content)
	if err != nil {
		return nil, err
	}
	s := &sheet.Sheet{}
	return s, a.addTo(s)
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
