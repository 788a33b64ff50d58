package tables

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"

	"github.com/manymodes/manymodes/internal/formats/sheet"
	"github.com/manymodes/manymodes/nb/data"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func fixture(name string) string { return filepath.Join("..", "testdata", name) }

func save(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "odd")
	must(0, os.WriteFile(path, content, 0o644))
	return path
}

func readBytes(t *testing.T, content []byte) error {
	_, err := Read(save(t, content), data.TableOptions{})
	return err
}

func mentions(t *testing.T, got any, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(fmt.Sprint(got), phrase) {
			t.Errorf("want %q in: %v", phrase, got)
		}
	}
}

func TestEveryFormatGivesTheSameSelection(t *testing.T) {
	for _, name := range []string{"houses.csv.gz", "houses.csv.xz", "houses.xlsx", "houses.parquet"} {
		s := must(must(Read(fixture(name), data.TableOptions{})).Select("", ""))
		mentions(t, fmt.Sprint(s.XNames, s.Pairs.X.RawMatrix().Data, s.YNames, s.Pairs.Y.RawMatrix().Data),
			"[sold town=Ayr town=Ely town=Rye garden area] [19727 1 0 0 1 51.125 19742 1 0 0 0 120.375 19753 0 0 1 1 1.234] [price] [41000 99000 1.25e+06]")
		mentions(t, s, "is a time", `1 in "area"`)
	}
}

func TestSheetsAreChosenOpenly(t *testing.T) {
	mentions(t, must(Read(fixture("houses.xlsx"), data.TableOptions{})), `sheet "Sales" was read, and not "Cover"`, "line 3 is the header")
	mentions(t, must(Read(fixture("houses.xlsx"), data.TableOptions{Sheet: "cover"})), `1 rows of "About"`)
	mentions(t, must(Read(fixture("houses.xlsx"), data.TableOptions{SkipRows: 4, Header: data.NoHeader})), `3 rows of "1"`)
	_, err := Read(fixture("houses.xlsx"), data.TableOptions{Sheet: "Rents"})
	mentions(t, err, "houses.xlsx", `"Cover", "Sales"`)
	mentions(t, must(Read(fixture("houses.parquet"), data.TableOptions{SkipRows: 1})), "4 rows", "not used")
}

func TestCellsAreReadAsTheyAreShown(t *testing.T) {
	for _, decimal := range []rune{0, ','} {
		table := must(Read(fixture("formats.xlsx"), data.TableOptions{Decimal: decimal}))
		s := must(table.Select("1-3", "dose"))
		mentions(t, fmt.Sprint(s.Pairs.X.RawMatrix().Data, s.Pairs.Y.RawMatrix().Data), "[12.5 12.5 1.5 7 7 2.25 100 100 3] [1.234 2.345 3.456]")
		_, err := table.Select("spoilt", "dose")
		mentions(t, err, "line 3, column 5")
	}
}

func TestTypedThousandsAreNotTakenForFractions(t *testing.T) {
	path := save(t, workbook(nil, row(1, "area", "price")+row(2, 50, "41.125")+row(3, 70, "62.500"), ""))
	mentions(t, must(Read(path, data.TableOptions{})).Problems, "set decimal")
	mentions(t, must(Read(path, data.TableOptions{Decimal: ','})).Values.RawMatrix().Data, "[50 41125 70 62500]")
}

func TestParquetTypes(t *testing.T) {
	table := must(Read(fixture("kinds.parquet"), data.TableOptions{}))
	mentions(t, table.Values.RawMatrix().Data, "[-1.25 4e+09 -3 0.5 1.5 NaN NaN 300.1 1 NaN -2 2 NaN NaN]")
	mentions(t, table.Problems, "(list) holds lists")
	mentions(t, fmt.Sprint(table.Days(6, "")), "[19723 19723]")
}

func TestLongIntegersKeepTheirDigits(t *testing.T) {
	type row struct {
		Signed   int64
		Unsigned uint64
		Small    int64
	}
	path := filepath.Join(t.TempDir(), "ids.parquet")
	must(0, parquet.WriteFile(path, []row{{-(1<<53 + 1), 1<<64 - 1, 5}}))
	mentions(t, must(Read(path, data.TableOptions{})).Written, "[[-9007199254740993] [18446744073709551615] []]")
}

func TestLimitsHold(t *testing.T) {
	defer func(limit int) { sheet.MaxBytes = limit }(sheet.MaxBytes)
	sheet.MaxBytes = 1 << 20
	type word struct {
		Text string `parquet:",dict"`
	}
	var tall, wordy bytes.Buffer
	must(0, parquet.Write(&tall, make([]struct{ Flag bool }, 1_000_001)))
	words := make([]word, 20)
	words[0].Text = strings.Repeat("a", 1<<16)
	for i := range words {
		words[i] = words[0]
	}
	must(0, parquet.Write(&wordy, words))
	for limit, content := range map[string][]byte{
		"1000000 rows": tall.Bytes(), "512 MiB": wordy.Bytes(), "10000 columns": workbook(nil, `<row><c r="XFD1"><v>1</v></c></row>`, ""),
	} {
		mentions(t, readBytes(t, content), "odd", "limit of "+limit)
	}
}

func TestZstandard(t *testing.T) {
	packed := must(zstd.NewWriter(nil)).EncodeAll([]byte("a,b\n1,2.5\n"), nil)
	mentions(t, must(Read(save(t, packed), data.TableOptions{})).Values.RawMatrix().Data, "[1 2.5]")
}

func TestDamagedFilesGiveErrorsNotPanics(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"houses.xlsx", "houses.parquet", "arrays.npz"} {
		whole := must(os.ReadFile(fixture(name)))
		mentions(t, readBytes(t, whole[:len(whole)/2]), "odd", "cut short")
		for range 100 {
			content := bytes.Clone(whole)
			content[random.IntN(len(content))] ^= 1 << random.IntN(8)
			if err := readBytes(t, content); err != nil {
				mentions(t, err, "odd")
			}
		}
	}
}
