package data

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	maxArrayBytes = 1 << 30
	maxArrayRows  = 1 << 24
	maxInflation  = 1032 // the most that deflate expands
)

// An array is an open IDX or NORB file, positioned at its values.
type array struct {
	io.Reader
	dims       []int
	valueBytes int
}

// readArray passes an array, gzipped or not, to use, and names the file in any error. It first
// checks the header against the file's size, so that use may allocate by it.
func readArray(f file, use func(a *array) error) (err error) {
	defer func() { err = f.fail(err) }()
	raw, err := f.open()
	if err != nil {
		return err
	}
	defer func() { _ = raw.Close() }() // only read
	r := bufio.NewReaderSize(raw, 1<<16)
	a, inflation := &array{Reader: r}, 1
	if magic, _ := r.Peek(2); string(magic) == gzipMagic {
		inflation = maxInflation
		if a.Reader, err = gzip.NewReader(r); err != nil {
			return err
		}
	}
	if err := a.readHeader(); err != nil {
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
	if int64(need/inflation) > f.size {
		return fmt.Errorf("the file is cut short: its header claims sizes %v, or %d bytes, and it has %d; fetch it again", a.dims, need, f.size)
	}
	return use(a)
}

func (a *array) readHeader() error {
	const idxBytes, norbBytes, norbIntegers = 0x080000, 0x1E3D4C55, 0x1E3D4C54 // read as little-endian
	var magic, rank uint32
	err := binary.Read(a, binary.LittleEndian, &magic)
	order, fewest := binary.ByteOrder(binary.LittleEndian), uint32(3) // NORB pads its sizes to three
	if a.valueBytes = map[uint32]int{norbBytes: 1, norbIntegers: 4}[magic]; a.valueBytes > 0 {
		err = binary.Read(a, order, &rank)
	} else if magic&0xffffff == idxBytes {
		a.valueBytes, rank, order, fewest = 1, magic>>24, binary.BigEndian, 0
	}
	if err != nil || rank < 1 || rank > 4 {
		return cmp.Or(err, errors.New("it is not an IDX file of bytes, or a NORB file"))
	}
	sizes := make([]uint32, max(rank, fewest))
	err = binary.Read(a, order, sizes)
	for _, size := range sizes[:rank] {
		a.dims = append(a.dims, int(size))
	}
	return err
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
			return err
		}
		use(i, row)
	}
	if _, err := io.ReadFull(a, row[:1]); err != io.EOF {
		return cmp.Or(err, errors.New("it is longer than its header claims"))
	}
	return nil
}

// readLabels returns the first value in each row, and checks that it is below limit.
func readLabels(f file, limit int) (labels []int, err error) {
	err = readArray(f, func(a *array) error {
		if len(a.dims) > 2 || len(a.dims) == 2 && a.dims[1] > 16 {
			return fmt.Errorf("its sizes are %v, not those of a list of labels", a.dims)
		}
		return a.eachRow(func(_ int, row []byte) {
			var value [4]byte
			copy(value[:], row[:a.valueBytes])
			labels = append(labels, int(binary.LittleEndian.Uint32(value[:])))
		})
	})
	if i := slices.IndexFunc(labels, func(label int) bool { return label >= limit }); err == nil && i >= 0 {
		err = f.fail(fmt.Errorf("label %d is %d, not from 0 to %d", i, labels[i], limit-1))
	}
	return labels, err
}
