package data

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/manymodes/manymodes/internal/watch"
	"github.com/manymodes/manymodes/nb/data/internal/sheet"
	"gonum.org/v1/gonum/mat"
)

const maxTableBytes = 128 << 20

// Table is a file's rows and columns. Choose inputs and outputs from it with Select.
type Table struct {
	Name     string     // the file's name, without its folder
	Columns  []string   // from the header; "1", "2", … if there is none
	Values   *mat.Dense // NaN where a value is missing, and throughout a column of text
	Problems []string   // for each column, why its Values cannot be used, or ""
	Notes    []string   // the lines that were skipped and what was inferred, to show to the user
}

// TableOptions settle what a file leaves ambiguous.
type TableOptions struct {
	Decimal rune // '.' or ','; inferred if zero
}

// ReadTable reads a CSV, TSV or NumPy .npy file of at most 128 MiB, a million rows, 10,000 columns
// and ten million cells. It finds a text file's encoding, separator, header and decimal mark. Text
// or an ambiguous number in a column is an error only when Select is asked for that column.
func ReadTable(path string, options TableOptions) (Table, error) {
	if options.Decimal != 0 && options.Decimal != '.' && options.Decimal != ',' {
		return Table{}, fmt.Errorf("data: Decimal is %q; it must be '.' or ','", options.Decimal)
	}
	f := file{name: filepath.Base(path), where: path, open: func() (io.ReadCloser, error) { return os.Open(path) }}
	watch.File(path)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		whole, _ := filepath.Abs(path)
		return Table{}, absent("%s does not exist", whole)
	case err != nil:
		return Table{}, f.fail(err)
	case !info.Mode().IsRegular():
		return Table{}, f.fail(errors.New("it is not a file; give a CSV, TSV or .npy file"))
	}
	f.size = info.Size()
	return readTable(f, options)
}

func readTable(f file, options TableOptions) (Table, error) {
	content, err := f.bytes(maxTableBytes)
	if err != nil {
		return Table{}, f.fail(err)
	}
	var s *sheet.Sheet
	if f.ext() == ".npy" || bytes.HasPrefix(content, []byte(npyMagic)) {
		s, err = parseNPY(content)
	} else if bytes.HasPrefix(content, []byte("PK\x03\x04")) {
		err = errors.New("it is a workbook or an archive; save the table as CSV")
	} else {
		s, err = sheet.Parse(content, options.Decimal)
	}
	if err != nil {
		return Table{}, f.fail(err)
	}
	values := mat.NewDense(len(s.Values)/len(s.Columns), len(s.Columns), s.Values)
	return Table{Name: f.name, Columns: s.Columns, Values: values, Problems: s.Problems, Notes: s.Notes}, nil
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
