package tables

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/nb/data"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func fixture(name string) string { return filepath.Join("..", "testdata", name) }

func readBytes(t *testing.T, content []byte) error {
	path := filepath.Join(t.TempDir(), "odd")
	must(0, os.WriteFile(path, content, 0o644))
	_, err := Read(path, data.TableOptions{})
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
	for _, name := range []string{"houses.csv.gz", "houses.xlsx", "houses.parquet"} {
		s := must(must(Read(fixture(name), data.TableOptions{})).Select("", ""))
		mentions(t, fmt.Sprint(s.XNames, s.Pairs.X.RawMatrix().Data, s.YNames, s.Pairs.Y.RawMatrix().Data),
			"[town=Ayr town=Ely town=Rye garden area] [1 0 0 1 51.125 1 0 0 0 120.375 0 0 1 1 1.234] [price] [41000 99000 1.25e+06]")
		mentions(t, s, "dates or times", `1 in "area"`)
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
	book, path := excelize.NewFile(), filepath.Join(t.TempDir(), "typed.xlsx")
	for i, row := range [][]any{{"area", "price"}, {50, "41.125"}, {70, "62.500"}} {
		must(0, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	must(0, book.SaveAs(path))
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
	type word struct {
		Text string `parquet:",dict"`
	}
	var tall, wordy bytes.Buffer
	must(0, parquet.Write(&tall, make([]struct{ Flag bool }, 1_000_001)))
	words := make([]word, 2100)
	words[0].Text = strings.Repeat("a", 1<<16)
	for i := range words {
		words[i] = words[0]
	}
	must(0, parquet.Write(&wordy, words))
	book := excelize.NewFile()
	must(0, book.SetCellInt("Sheet1", "XFD1", 1))
	for _, content := range [][]byte{tall.Bytes(), wordy.Bytes(), must(book.WriteToBuffer()).Bytes()} {
		mentions(t, readBytes(t, content), "odd", "limit")
	}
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
