package data

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"gonum.org/v1/gonum/mat"
)

const cleanTable = "Größe,dose\n1.5,1200.25\n-2,3\n"

func selectFrom(content, x, y string, decimal rune) (Selection, error) {
	table, err := readTable(inMemory("t.csv", []byte(content)), TableOptions{Decimal: decimal})
	if err != nil {
		return Selection{}, err
	}
	return table.Select(x, y)
}

func messyTables() map[string]string {
	return map[string]string{
		"BOM and CRLF":      "\ufeff" + strings.ReplaceAll(cleanTable, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(cleanTable, "\n", "\r"),
		"UTF-16":            must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanTable)),
		"DOS":               strings.ReplaceAll(cleanTable, "\n", "\r\n") + "\x1a",
		"Windows-1252":      must(charmap.Windows1252.NewEncoder().String(cleanTable)),
		"decimal commas":    "Größe;dose\n1,5;1.200,25\n-2;3\n",
		"quoted commas":     "\"Größe\",\"dose\"\n\"1,5\",\"1\u00a0200,25\"\n\"−2\",3",
		"accountants":       "sep=,\nGröße,dose\n1.5,\"1,200.25\"\n(2),3\n",
		"tabs":              "\tGröße\tnote\tdose\n0\t1.5\t\t1200.25\n1\t-2\ta, b; 5\" c\t3\n",
		"blanks":            "# Größe dose\n 1.5e0   1200.25\n-2 3\n",
		"titles":            "Trial 7, March\nRows:,2\n\n" + cleanTable,
		"padded titles":     "Trial,\n,\nGröße,dose\ncm,mg\n1.5,1200.25\n,\n\n-2,3\nSource: us,\n",
		"dash for no unit":  "Größe,dose\n-,mg\n1.5,1200.25\n-2,3\n",
		"groups and totals": "id,Measured,\nid,Größe,dose\na,1.5,1200.25\nb,-2,3\nTotal,-0.5,1203.25\n",
		"header spelling":   " GRÖSSE , Do se ,\n1.5, 1200.25,\n# checked\n-2, 3,\n",
		"text of two lines": "Größe,note,dose\n1.5,\"a\nb\",1200.25\n-2,\"c \"\"d\"\"\",3\n",
	}
}

func TestMessyTablesReadAsTheCleanOne(t *testing.T) {
	want := must(selectFrom(cleanTable, "", "", 0)).Pairs
	equal(t, "clean", slices.Concat(values(want.X), values(want.Y)), []float64{1.5, -2, 1200.25, 3})
	for name, content := range messyTables() {
		for _, columns := range [][2]string{{"größe", " DOSE "}, {"", ""}} {
			got, err := selectFrom(content, columns[0], columns[1], 0)
			equal(t, name, []any{got.Pairs.X, got.Pairs.Y, got.Dropped, err}, []any{want.X, want.Y, 0, nil})
		}
	}
}

func TestEncodingsAgreeWhenTheFirstAccentComesLate(t *testing.T) {
	content := "\"a\";b;c\n" + strings.Repeat("1;2;x\n", 5000) + "1\u00a0200,5;–3;Café\n"
	for _, code := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, charmap.Windows1252,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		table := tableFrom(must(code.NewEncoder().String(content)), TableOptions{})
		equal(t, fmt.Sprint(code), []any{table.Columns[0], table.Values.RawRowView(5000)[:2], table.Text[2][5000]}, []any{"a", []float64{1200.5, -3}, "Café"})
		equal(t, fmt.Sprint(code, " has a note"), strings.Contains(table.String(), "set Encoding"), code == charmap.Windows1252)
	}
}

func TestOtherEncodingsAreReadOnceNamed(t *testing.T) {
	for _, c := range []struct {
		name   string
		code   encoding.Encoding
		column string
	}{
		{"Shift-JIS", japanese.ShiftJIS, "ポンプ"}, {" windows-1251", charmap.Windows1251, "ярус"}, {"GBK", simplifiedchinese.GBK, "温度"},
		{"utf-16be", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "Größe"}, {"utf-16le", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "ярус"},
	} {
		content := must(c.code.NewEncoder().String(c.column + ",y\n1.5,2\n3,4\n"))
		table := tableFrom(content, TableOptions{Encoding: c.name})
		equal(t, c.name, []any{table.Columns, values(table.Values), len(table.Notes)}, []any{[]string{c.column, "y"}, []float64{1.5, 2, 3, 4}, 0})
		_, err := selectFrom(content, c.column, "y", 0)
		refused(t, err, "t.csv", "set Encoding")
		_, err = selectFrom(content+must(c.code.NewEncoder().String("5,6,7\n")), "", "", 0)
		refused(t, err, "t.csv", "set Encoding")
	}
	noted(t, tableFrom("Gr\xf6\xdfe,y\n1,2\n", TableOptions{Encoding: "utf-8"}).Notes, "could not be read; set Encoding")
	equal(t, "a byte-order mark wins", tableFrom("\ufeff"+cleanTable, TableOptions{Encoding: "gbk"}).Columns[0], "Größe")
	_, err := readTable(inMemory("t.csv", []byte(cleanTable)), TableOptions{Encoding: "klingon"})
	refused(t, err, `"klingon"`, "set Encoding")
}

func TestMissingValuesAreDroppedAndCounted(t *testing.T) {
	s := must(selectFrom("a,b,c\nNA,1,1\n1,,1\n2,3,\n#DIV/0!,1,1\n4,5,x\nnan,n/a,1\n", "a", "b", 0))
	equal(t, "rows", []any{values(s.Pairs.X), s.Dropped}, []any{[]float64{2, 4}, 4})
}

func TestAmbiguityIsNamed(t *testing.T) {
	for content, phrases := range map[string][]string{
		"a;b\n1;2\n1,234;5\n":                 {"line 3, column 1", "set decimal"},
		"a;b\n1.234;5\n":                      {"line 2, column 1", "set decimal"},
		"a;b\n1;2,5\n1;2.5\n":                 {"line 2, column 2", "line 3"},
		"title\n\na,b\n1,2\n\n3,<4\n5,6\n":    {"line 6, column 2", `"<4"`},
		"a,b\nabout 1,2\n3,4\n5,6\n":          {"line 2, column 1"},
		"a,b\n1,2\n3,inf\n":                   {"line 3, column 2", "finite"},
		"a,b\n1,5,2,5\n":                      {"line 2, column 3", "4 fields"},
		"a,b\n1,2\n3\n4,5\n":                  {"line 3, column 2"},
		"a,b\n1,2\n3,4\na,b\n5,6\n":           {"line 4, column 1"},
		"a,b,c\n1,2,\"x\n3,4,y\n":             {"line 2, column 3", "quote"},
		"a,b,a\n1,2,3\n":                      {"columns 1 and 3"},
		"a,c\n1,2\n":                          {`"b"`, `"a", "c"`},
		"a,b\n1,\n,2\n":                       {"lacks a value"},
		"a,b\n1,2\x00\n":                      {"line 2 has a zero byte"},
		"a,b\n":                               {"no rows"},
		"":                                    {"empty"},
		"PK\x03\x04":                          {"cut short"},
		strings.Repeat("1,", 10_001) + "\n":   {"limit of 10000 columns"},
		strings.Repeat("\n", 2_100_000) + "1": {"limit of 1000000 rows"},
	} {
		_, err := selectFrom(content, "a", "b", 0)
		refused(t, err, append(phrases, "t.csv")...)
	}
	for decimal, want := range map[rune]float64{',': 1.234, '.': 1234} {
		equal(t, "settled", must(selectFrom("a;b\n1,234;5\n", "a", "b", decimal)).Pairs.X.At(0, 0), want)
	}
	equal(t, "settled by another column", must(selectFrom("a;b\n1,234;5,5\n", "a", "b", 0)).Pairs.X.At(0, 0), 1.234)
	_, err := readTable(file{where: "big.csv", size: 1 << 30}, TableOptions{})
	refused(t, err, "big.csv", "512 MiB")
}

func TestChoosingColumns(t *testing.T) {
	s := must(selectFrom("T,t,\"mass, kg\",d\n1,2,3,4\n", "mass, kg,t", "T", 0))
	equal(t, "names", []any{s.XNames, values(s.Pairs.X), values(s.Pairs.Y)}, []any{[]string{"mass, kg", "t"}, []float64{3, 2}, []float64{1}})
	for _, content := range []string{"5,6,7,8\n", "0,1,2,3\n5,6,7,8\n"} {
		s = must(selectFrom(content, "", "", 0))
		equal(t, "no names", values(s.Pairs.X), []float64{5, 6, 7})
	}
	equal(t, "range", values(must(selectFrom("5,6,7,8\n", "2-4", "", 0)).Pairs.Y), []float64{5})
	_, err := selectFrom(cleanTable, "dose", "2", 0)
	refused(t, err, "twice")
}

func TestNPY(t *testing.T) {
	want := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6})
	for _, name := range []string{"fortran-f4.npy", "big-endian-i2.npy", "u1.npy"} {
		equal(t, name, must(ReadTable(filepath.Join("testdata", name), TableOptions{})).Values, want)
	}
	path := filepath.Join(t.TempDir(), "out.npy")
	want.Set(1, 2, math.Pi)
	must(0, WriteNPY(path, want.Slice(0, 2, 1, 3).(*mat.Dense)))
	equal(t, "round trip", values(must(ReadTable(path, TableOptions{})).Values), []float64{2, 3, 5, math.Pi})
	good := string(fixture("u1.npy"))
	for cause, content := range map[string]string{
		"cut short": good[:len(good)-1], "astype": strings.Replace(good, "|u1", "<U9", 1),
		"limit":   strings.Replace(good, "(2, 3), }         ", "(2147483648, 3), }", 1),
		"reshape": strings.Replace(good, "(2, 3), }   ", "(1, 2, 3), }", 1), "damaged": strings.ReplaceAll(good, "\n", " "),
	} {
		_, err := readTable(inMemory("bad.npy", []byte(content)), TableOptions{})
		refused(t, err, "bad.npy", cause)
	}
}
