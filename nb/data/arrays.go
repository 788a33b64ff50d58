package data

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	maxArrayBytes = 1 << 30
	maxArrayRows  = 1 << 24
	maxInflation  = 1032 // the most that deflate expands
)

// An array is an open IDX or NORB file, gzipped or not, positioned at its values.
type array struct {
	file
	io.Reader
	io.Closer
	arrayHeader
}

type arrayHeader struct {
	dims                    []int
	valueBytes, headerBytes int
}

// openArray reads the header, and checks it against the file's size before anything is allocated.
func openArray(f file, readHeader func(io.Reader) (arrayHeader, error)) (*array, error) {
	raw, err := f.open()
	if err != nil {
		return nil, f.fail(err)
	}
	a := &array{file: f, Closer: raw}
	if err := a.start(bufio.NewReaderSize(raw, 1<<16), readHeader); err != nil {
		a.close()
		return nil, f.fail(err)
	}
	return a, nil
}

func (a *array) close() { _ = a.Close() } // only read

func (a *array) start(r *bufio.Reader, readHeader func(io.Reader) (arrayHeader, error)) (err error) {
	a.Reader = r
	magic, _ := r.Peek(2)
	packed := string(magic) == "\x1f\x8b"
	if packed {
		if a.Reader, err = gzip.NewReader(r); err != nil {
			return err
		}
	}
	if a.arrayHeader, err = readHeader(a.Reader); err != nil {
		return err
	}
	need := a.valueBytes
	for _, d := range a.dims {
		if d < 1 || d > maxArrayRows || d > maxArrayBytes/need {
			return fmt.Errorf("its header claims sizes %v, which are empty or pass the limit of %d MiB; the file is damaged",
				a.dims, maxArrayBytes>>20)
		}
		need *= d
	}
	need += a.headerBytes
	switch {
	case packed && int64(need/maxInflation) > a.size, !packed && int64(need) > a.size:
		return fmt.Errorf("the file is cut short: its header claims sizes %v, or %d bytes, and it has %d; fetch it again", a.dims, need, a.size)
	case !packed && int64(need) < a.size:
		return fmt.Errorf("it has %d bytes, but its header claims sizes %v, or %d bytes", a.size, a.dims, need)
	}
	return nil
}

// eachRow calls use on the bytes of every row, then checks that the file ends, and its checksum.
func (a *array) eachRow(use func(i int, row []byte)) error {
	size := a.valueBytes
	for _, d := range a.dims[1:] {
		size *= d
	}
	row := make([]byte, size)
	for i := range a.dims[0] {
		if _, err := io.ReadFull(a, row); err != nil {
			return a.fail(err)
		}
		use(i, row)
	}
	if _, err := io.ReadFull(a, row[:1]); err == nil {
		return a.fail(errors.New("it is longer than its header claims"))
	} else if err != io.EOF {
		return a.fail(err)
	}
	return nil
}

// readLabels returns the first value in each of n rows, and checks that it is below limit.
func readLabels(f file, readHeader func(io.Reader) (arrayHeader, error), n, limit int) ([]int, error) {
	a, err := openArray(f, readHeader)
	if err != nil {
		return nil, err
	}
	defer a.close()
	if a.dims[0] != n || len(a.dims) > 2 || a.dims[len(a.dims)-1] > max(n, 16) {
		return nil, f.fail(fmt.Errorf("its sizes are %v, but there are %d pictures to label", a.dims, n))
	}
	var labels []int
	err = a.eachRow(func(_ int, row []byte) {
		if a.valueBytes == 4 {
			labels = append(labels, int(binary.LittleEndian.Uint32(row)))
		} else {
			labels = append(labels, int(row[0]))
		}
	})
	if err != nil {
		return nil, err
	}
	for i, label := range labels {
		if label < 0 || label >= limit {
			return nil, f.fail(fmt.Errorf("label %d is %d, not from 0 to %d", i, label, limit-1))
		}
	}
	return labels, nil
}

func idxHeader(r io.Reader) (arrayHeader, error) {
	var magic [4]byte
	if _, err := io.ReadFull(r, magic[:]); err != nil {
		return arrayHeader{}, err
	}
	rank := int(magic[3])
	if string(magic[:3]) != "\x00\x00\x08" || rank < 1 || rank > 4 {
		return arrayHeader{}, fmt.Errorf("it starts % x, so it is not an IDX file of bytes", magic)
	}
	dims, err := readDims(r, binary.BigEndian, rank)
	return arrayHeader{dims, 1, 4 + 4*rank}, err
}

func norbHeader(r io.Reader) (arrayHeader, error) {
	start, err := readDims(r, binary.LittleEndian, 2)
	if err != nil {
		return arrayHeader{}, err
	}
	valueBytes, rank := map[int]int{0x1E3D4C55: 1, 0x1E3D4C54: 4}[start[0]], start[1]
	if valueBytes == 0 || rank < 1 || rank > 4 {
		return arrayHeader{}, errors.New("it does not start like a NORB file")
	}
	dims, err := readDims(r, binary.LittleEndian, max(3, rank)) // padded to three
	return arrayHeader{dims[:rank], valueBytes, 8 + 4*len(dims)}, err
}

func readDims(r io.Reader, order binary.ByteOrder, n int) ([]int, error) {
	raw, dims := make([]uint32, n), make([]int, n)
	err := binary.Read(r, order, raw)
	for i, d := range raw {
		dims[i] = int(d)
	}
	return dims, err
}
