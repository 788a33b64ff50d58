package data

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"os/exec"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/formats/sheet"
)

func TestNPZ(t *testing.T) {
	read := func(arrays string) (Table, error) {
		return ReadTable("testdata/arrays.npz", TableOptions{Sheet: arrays})
	}
	table := must(read(""))
	s := must(table.Select("X", "y"))
	equal(t, "arrays", []any{s.XNames, printed(s.Pairs.X), printed(s.Pairs.Y)}, []any{[]string{"X[0]", "X[1]"}, "[1 2 3 4 5 6]", "[7 8 9]"})
	noted(t, table.Notes, `"X", "y", side by side`, `"X_test" (it has 1 rows`, `"names" (its type`, `"seed" (its shape`)
	equal(t, "chosen", printed(must(read("y_test, X_test")).Values), "[0 1 2]")
	for arrays, cause := range map[string]string{"Z": `"X_test"`, "X,y_test": "one length", "names": "astype"} {
		_, err := read(arrays)
		refused(t, err, "arrays.npz", cause)
	}
}

func TestOtherFormatsAreNamed(t *testing.T) {
	packed := gzipped([]byte(cleanTable))
	for _, c := range [][2]string{
		{string(fixture("tfd.mat")), "MATLAB"}, {`[{"a": 1, "b": 2}]`, "JSON"}, {"{\"a\": 1}\n{\"a\": 2}\n", "JSON"}, {"{\n \"a\": [1,\n2]\n}", "JSON"},
		{"<!DOCTYPE html>\n<p>1,2", "web page"}, {string(greyPNG(1, 0)), "PNG"}, {"\x01\x00\x00\x00", "known format"},
		{string(tree{"a.csv": nil, "b.csv": nil}.zipped()), "zip archive"}, {string(packed[:len(packed)-9]), "cut short"},
		{string(fixture("houses.csv.xz")), "tables.Read"}, {string(fixture("houses.xlsx")), "tables.Read"}, {string(fixture("houses.parquet")), "tables.Read"},
	} {
		_, err := readTable(inMemory("t.csv", []byte(c[0])), TableOptions{})
		refused(t, err, "t.csv", c[1])
	}
	equal(t, "text that starts like a format", tableFrom("RDX,MATLAB \n1,2\n", TableOptions{}).rows(), 1)
}

func TestPackedFilesAreRead(t *testing.T) {
	packed := fixture("houses.csv.gz")
	plain := must(unpack(packed))
	want := tableFrom(string(plain), TableOptions{})
	for name, content := range map[string][]byte{
		"gzip": packed, "twice": gzipped(packed), "bzip2": fixture("houses.csv.bz2"), "zip": tree{"in/a.csv": plain, "__MACOSX/in/._a.csv": nil}.zipped(),
	} {
		got := tableFrom(string(content), TableOptions{})
		equal(t, name, []any{got.Columns[5], printed(got.Values)}, []any{"price", printed(want.Values)})
	}
}

func TestALongTableOfSomeWidthIsWithinTheLimits(t *testing.T) {
	equal(t, "500,000 rows of 21 columns", sheet.CheckSize(500_000, 21), nil)
	refused(t, sheet.CheckSize(500_000, 101), "limit of 50000000 cells")
}

func TestUnpackedSizesAreLimited(t *testing.T) {
	defer func(limit int) { sheet.MaxBytes = limit }(sheet.MaxBytes)
	sheet.MaxBytes = 1 << 20
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range []string{"x.npy", "y.npy"} {
		must(w.CreateRaw(&zip.FileHeader{Name: name, UncompressedSize64: 600 << 10}))
	}
	must(0, w.Close())
	for _, content := range [][]byte{archive.Bytes(), bytes.Repeat(gzipped(make([]byte, 1<<20)), 2)} {
		_, err := readTable(inMemory("big", content), TableOptions{})
		refused(t, err, "unpacked", "512 MiB")
	}
}

func TestUnreadKindsOfPictureAreNamed(t *testing.T) {
	bmp := func(bits uint16, compression uint32) []byte {
		return must(binary.Append([]byte("BM"), binary.LittleEndian, struct {
			Size, Reserved, Offset, Header, Width, Height uint32
			Planes, Bits                                  uint16
			Compression                                   uint32
			Rest                                          [40]byte
		}{Offset: 54, Header: 40, Width: 1, Height: 1, Planes: 1, Bits: bits, Compression: compression}))
	}
	for kind, content := range map[string][]byte{
		"TIFF with floating-point samples": fixture("odd-F.tif"), "32 bits a sample": fixture("odd-I.tif"), "CMYK": fixture("odd-CMYK.tif"),
		"2 channels": fixture("odd-LA.tif"), "separate colour planes": fixture("odd-planes.tif"), "BigTIFF": []byte("II+\x00\x08\x00\x00\x00"),
		"BMP with 16 bits": bmp(16, 0), "run-length": bmp(8, 1), "WebP,": []byte("RIFF\x00\x00\x00\x00WEBPVP8 "),
	} {
		_, err := ReadImages(tree{"a.png": greyPNG(1, 0), "odd.tif": content}.write(t), ImageOptions{})
		refused(t, err, "odd.tif", kind, "convert")
	}
}

func TestTheLargeReadersStayOutOfThisPackage(t *testing.T) {
	imports := string(must(exec.Command("go", "list", "-deps", ".").Output()))
	for _, library := range []string{"parquet", "zstd", "ulikunitz"} {
		equal(t, "links "+library, strings.Contains(imports, library), false)
	}
}
