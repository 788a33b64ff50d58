package data

import (
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/formats/sheet"
)

const (
	gzipMagic = "\x1f\x8b"
	zipMagic  = "PK\x03\x04"
)

// unpack returns what a compressed file holds, and any other file as it is.
func unpack(content []byte) ([]byte, error) {
	const mostLayers = 3 // a download may pack a packed file again
	for range mostLayers {
		r, err := openPacked(content)
		if r == nil || err != nil {
			return content, err
		}
		if content, err = io.ReadAll(io.LimitReader(r, int64(sheet.MaxBytes)+1)); err != nil {
			return nil, err
		} else if len(content) > sheet.MaxBytes {
			return nil, sheet.ErrUnpacked
		}
	}
	return nil, errors.New("it is packed again and again; unpack it")
}

// openPacked returns nil for a file that is not packed.
func openPacked(content []byte) (io.Reader, error) {
	packed, start := bytes.NewReader(content), string(content[:min(len(content), 10)])
	open := func(format string, with sheet.Unpacker) (io.Reader, error) {
		if with == nil {
			return nil, needsTables("packed with " + format)
		}
		return with(packed)
	}
	switch {
	case strings.HasPrefix(start, gzipMagic):
		return gzip.NewReader(packed)
	case strings.HasPrefix(start, "BZh") && strings.HasSuffix(start, "1AY&SY"):
		return bzip2.NewReader(packed), nil
	case strings.HasPrefix(start, "\xfd7zXZ"):
		return open("xz", sheet.XZ)
	case strings.HasPrefix(start, "\x28\xb5\x2f\xfd"):
		return open("Zstandard", sheet.Zstandard)
	case strings.HasPrefix(start, zipMagic):
		if only := onlyEntry(packed); only != nil {
			return only.Open()
		}
	}
	return nil, nil
}

// onlyEntry returns the file of a zip archive that has just one, unless the archive is an .npz file.
func onlyEntry(packed *bytes.Reader) *zip.File {
	archive, err := zip.NewReader(packed, packed.Size())
	if err != nil {
		return nil
	}
	entries := slices.DeleteFunc(archive.File, func(entry *zip.File) bool {
		return entry.FileInfo().IsDir() || strings.HasPrefix(path.Base(entry.Name), ".")
	})
	if len(entries) != 1 || path.Ext(entries[0].Name) == ".npy" {
		return nil
	}
	return entries[0]
}
