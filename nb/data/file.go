package data

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
)

// A file lies in a folder or in a zip archive.
type file struct {
	name  string // with slashes, from the folder's or the archive's root
	where string // for messages
	size  int64
	open  func() (io.ReadCloser, error)
}

func onDisk(name, where string) file {
	return file{name: name, where: where, open: func() (io.ReadCloser, error) { return os.Open(where) }}
}

func (f file) base() string { return path.Base(f.name) }
func (f file) ext() string  { return strings.ToLower(path.Ext(f.name)) }

// fail names the file in an error, if there is one. It does not wrap the cause, so a broken link
// never reads as an absent set.
func (f file) fail(cause error) error {
	switch {
	case cause == nil:
		return nil
	case errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF):
		return fmt.Errorf("data: %s: the file is cut short; fetch or copy it again", f.where)
	}
	return fmt.Errorf("data: %s: %v", f.where, cause)
}

// load parses a whole file of up to limit bytes, and names it in any error.
func load[T any](f file, limit int64, parse func(content []byte) (T, error)) (value T, err error) {
	content, err := f.bytes(limit)
	if err == nil {
		value, err = parse(content)
	}
	return value, f.fail(err)
}

func (f file) bytes(limit int64) ([]byte, error) {
	if f.size < 0 || f.size > limit {
		return nil, fmt.Errorf("its %d bytes pass the limit of %d MiB", f.size, limit>>20)
	}
	r, err := f.open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	// Reading to the end makes a zip archive check its checksum.
	content := make([]byte, f.size+1)
	n, err := io.ReadFull(r, content)
	switch {
	case err == nil:
		return nil, fmt.Errorf("it is longer than its stated %d bytes", f.size)
	case int64(n) != f.size || (err != io.EOF && err != io.ErrUnexpectedEOF):
		return nil, err
	}
	return content[:n], nil
}
