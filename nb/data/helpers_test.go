package data

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
)

type tree map[string][]byte

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// write returns a new folder that holds the files.
func (files tree) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func (files tree) zipped() []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for name, content := range files {
		must(must(w.CreateHeader(&zip.FileHeader{Name: name})).Write(content))
	}
	must(0, w.Close())
	return b.Bytes()
}

func gzipped(content []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(w.Write(content))
	must(0, w.Close())
	return b.Bytes()
}

func inMemory(name string, content []byte) file {
	return file{name, name, int64(len(content)), func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }}
}

func fixture(name string) []byte { return must(os.ReadFile(filepath.Join("testdata", name))) }

func greyPNG(width int, pixels ...byte) []byte {
	var b bytes.Buffer
	must(0, png.Encode(&b, &image.Gray{Pix: pixels, Stride: width, Rect: image.Rect(0, 0, width, len(pixels)/width)}))
	return b.Bytes()
}

func greyPGM(width int, pixels ...byte) []byte {
	return append(fmt.Appendf(nil, "P5\n%d %d\n255\n", width, len(pixels)/width), pixels...)
}

func words(order binary.ByteOrder, values ...uint32) []byte {
	return must(binary.Append(nil, order, values))
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s: got %v, want %v ± %v", what, got, want, tolerance)
	}
}

// levels compares pixels with grey levels out of 255.
func levels(t *testing.T, what string, got []float64, want ...float64) {
	t.Helper()
	if scaled := floats.ScaleTo(make([]float64, len(got)), 255, got); !floats.EqualApprox(scaled, want, 1e-4) {
		t.Errorf("%s: got %v, want %v", what, scaled, want)
	}
}

// refused checks for an error that has each phrase and does not pass for an absent set.
func refused(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), phrase) {
			t.Errorf("want an error with %q, got %v", phrase, err)
		}
	}
}
