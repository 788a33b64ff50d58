package data

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/cell/watch"
	"github.com/manymodes/manymodes/internal/formats/sheet"
)

// Table is a file's rows and columns. Choose inputs and outputs from it with Select.
type Table struct {
	Name     string     // the file's name, without its folder
	Columns  []string   // from the header; "1", "2", … if there is none
	Values   *mat.Dense // 1 for true and 0 for false; NaN where a value is missing, and throughout a column of text
	Problems []string   // for each column, why its Values cannot be used, or ""
	Notes    []string   // the lines that were skipped and what was inferred, to show to the user
	Text     [][]string // for each column, its cells if any of them is a word, or nil
	Units    []string   // for each column, what is written beside its numbers, such as "%" or "$"
	Written  [][]string // for each column of numbers, its cells if Values would not give them back, as with 007 or $5; or nil
	Lines    []int      // for each row, its line in a text file or its row in a workbook; or nil
}

// TableOptions settle what a file leaves ambiguous. What is left at zero is inferred.
type TableOptions struct {
	Decimal       rune   // '.' or ','
	Separator     rune   // between fields; ' ' stands for any run of blanks
	Header        Header // whether the first line that is not skipped or blank names the columns
	SkipRows      int    // lines to pass over at the top, blank ones too
	KeepSummaries bool   // keep last rows that are called Total, Mean and the like
	Sheet         string // a workbook's sheet, or arrays of an .npz file with commas between
	Encoding      string // of text without a byte-order mark, such as "shift_jis" or "windows-1251"
}

// Header says whether a table has a header.
type Header int

// The choices for TableOptions.Header.
const (
	FindHeader Header = iota
	HasHeader
	NoHeader
)

func (o TableOptions) check() error {
	switch {
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return fmt.Errorf("data: Decimal is %q; it must be '.' or ','", o.Decimal)
	case strings.ContainsRune("\"\r\n.\ufffd", o.Separator) || unicode.IsDigit(o.Separator) || unicode.IsLetter(o.Separator):
		return fmt.Errorf("data: Separator is %q; give a mark such as ',', ';', '\\t' or ' '", o.Separator)
	case o.Header < FindHeader || o.Header > NoHeader:
		return fmt.Errorf("data: Header is %d; it must be FindHeader, HasHeader or NoHeader", o.Header)
	case o.SkipRows < 0:
		return fmt.Errorf("data: SkipRows is %d; it cannot be negative", o.SkipRows)
	}
	return nil
}

// ReadTable reads a CSV, TSV, NumPy .npy or .npz file, which may be packed with gzip, bzip2 or zip.
// For Excel workbooks and Parquet, call Read in package nb/data/tables. A table has at most 512 MiB
// once unpacked, a million rows, 10,000 columns and 50 million cells.
//
// Text is UTF-8, UTF-16 or Windows-1252 unless Encoding names another. It finds the separator, header
// and decimal mark. A bad or ambiguous number is an error only when Select takes its column.
func ReadTable(path string, options TableOptions) (Table, error) {
	if err := options.check(); err != nil {
		return Table{}, err
	}
	f := onDisk(filepath.Base(path), path)
	watch.File(path)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		whole, _ := filepath.Abs(path)
		return Table{}, absent("%s does not exist", whole)
	case err != nil:
		return Table{}, f.fail(err)
	case !info.Mode().IsRegular():
		return Table{}, f.fail(errors.New("it is not a file; give the table's own file"))
	}
	f.size = info.Size()
	return readTable(f, options)
}

func readTable(f file, o TableOptions) (Table, error) {
	s, err := load(f, int64(sheet.MaxBytes), func(content []byte) (*sheet.Sheet, error) {
		return decodeTable(f.name, content, sheet.Options{
			Decimal: o.Decimal, Separator: o.Separator, HasHeader: o.Header == HasHeader, NoHeader: o.Header == NoHeader,
			SkipRows: o.SkipRows, KeepSummaries: o.KeepSummaries, Sheet: o.Sheet, Encoding: o.Encoding,
		})
	})
	if err != nil {
		return Table{}, err
	}
	t := Table{Name: f.name, Notes: s.Notes, Lines: s.Lines, Values: mat.NewDense(len(s.Columns[0].Values), len(s.Columns), nil)}
	for j, c := range s.Columns {
		t.Values.SetCol(j, c.Values)
		t.Columns, t.Problems = append(t.Columns, c.Name), append(t.Problems, c.Problem)
		t.Text, t.Units, t.Written = append(t.Text, c.Text), append(t.Units, c.Unit), append(t.Written, c.Written)
	}
	return t, nil
}

// String gives the table's size, columns and notes.
func (t Table) String() string {
	if t.Values == nil {
		return "an empty table"
	}
	return withNotes(fmt.Sprintf("%s: %d rows of %s", t.Name, t.rows(), sheet.Names(t.Columns)), t.Notes)
}

func withNotes(text string, notes []string) string {
	for _, note := range notes {
		text += "\nNote: " + note + "."
	}
	return text
}

// ExampleTable returns 3,000 synthetic shots of a ball launcher, with the columns distance_m,
// pressure_Pa, flight_s and angle_rad. A low shot and a high one land in the same place, so the
// angle given distance and pressure has two modes. About one distance in a hundred is missing.
func ExampleTable() Table {
	const shots, gravity = 3000, 9.81
	random := newRandom(1, streamTable)
	values := mat.NewDense(shots, 4, nil)
	for i := range shots {
		pressure, angle := 200_000+40_000*random.Float64(), 0.1+1.35*random.Float64()
		speed := 0.045 * math.Sqrt(pressure) * (1 + 0.01*random.NormFloat64())
		flight := 2 * speed * math.Sin(angle) / gravity
		distance := speed*math.Cos(angle)*flight + 0.5*random.NormFloat64()
		if random.IntN(100) == 0 {
			distance = math.NaN()
		}
		values.SetRow(i, []float64{distance, pressure, flight + 0.03*random.NormFloat64(), angle})
	}
	return Table{
		Name: "synthetic launcher", Columns: []string{"distance_m", "pressure_Pa", "flight_s", "angle_rad"},
		Values: values, Problems: make([]string, 4),
	}
}
