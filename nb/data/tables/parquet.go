package tables

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/manymodes/manymodes/internal/formats/sheet"
)

func readParquet(content []byte, options sheet.Options) (*sheet.Sheet, error) {
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, damaged("Parquet file", err)
	}
	if err := checkParquetSize(file); err != nil {
		return nil, err
	}
	r := parquetReader{rows: int(file.NumRows()), room: sheet.MaxBytes, options: options}
	for _, column := range file.Root().Columns() {
		if err := r.add(column); errors.Is(err, sheet.ErrUnpacked) {
			return nil, err
		} else if err != nil {
			return nil, damaged("Parquet file", "column "+sheet.Quote(column.Name())+": "+err.Error())
		}
	}
	return &r.sheet, nil
}

func checkParquetSize(file *parquet.File) error {
	rows, columns := file.NumRows(), len(file.Root().Columns())
	if rows < 1 || columns < 1 {
		return errors.New("it is empty")
	}
	if err := sheet.CheckSize(int(rows), columns); err != nil {
		return err
	}
	var unpacked int64
	for _, group := range file.Metadata().RowGroups {
		for _, chunk := range group.Columns {
			if unpacked += min(chunk.MetaData.TotalUncompressedSize, sheet.MaxBytes+1); unpacked > sheet.MaxBytes {
				return sheet.ErrUnpacked
			}
		}
	}
	return nil
}

type parquetReader struct {
	sheet   sheet.Sheet
	rows    int
	room    int // for text, which a dictionary can make far larger than its pages
	options sheet.Options
}

func (r *parquetReader) add(column *parquet.Column) error {
	if !column.Leaf() || column.Repeated() {
		r.sheet.AddUnread(column.Name(), r.rows, "lists or records")
		return nil
	}
	var logical format.LogicalTypeValue
	if annotation := column.Type().LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	kind := column.Type().Kind()
	switch logical := logical.(type) {
	case *format.DateType:
		return r.addText(column, func(v parquet.Value) string { return sheet.FormatTime(epoch.AddDate(0, 0, int(v.Int32()))) })
	case *format.TimeType:
		unit := logical.Unit.Value.Duration()
		return r.addText(column, func(v parquet.Value) string { return sheet.FormatClock(time.Duration(v.Int64()) * unit) })
	case *format.TimestampType:
		unit := int64(logical.Unit.Value.Duration())
		inSecond := int64(time.Second) / unit
		return r.addText(column, func(v parquet.Value) string {
			return sheet.FormatTime(time.Unix(v.Int64()/inSecond, v.Int64()%inSecond*unit))
		})
	case *format.DecimalType:
		return r.addNumbers(column, func(v parquet.Value) float64 { return decimal(v, int(logical.Scale)) })
	case *format.IntType:
		if !logical.IsSigned && kind == parquet.Int32 {
			return r.addNumbers(column, func(v parquet.Value) float64 { return float64(v.Uint32()) })
		} else if !logical.IsSigned {
			return r.addLongs(column, false)
		}
	}
	switch kind {
	case parquet.Int32:
		return r.addNumbers(column, func(v parquet.Value) float64 { return float64(v.Int32()) })
	case parquet.Int64:
		return r.addLongs(column, true)
	case parquet.Float:
		return r.addNumbers(column, func(v parquet.Value) float64 { return float64(v.Float()) })
	case parquet.Double:
		return r.addNumbers(column, parquet.Value.Double)
	case parquet.Boolean, parquet.ByteArray:
		return r.addText(column, parquet.Value.String)
	case parquet.Int96:
		return r.addText(column, julianTime)
	default:
		r.sheet.AddUnread(column.Name(), r.rows, "raw bytes or 16-bit floats")
	}
	return nil
}

func (r *parquetReader) addNumbers(column *parquet.Column, number func(parquet.Value) float64) error {
	values := make([]float64, r.rows)
	err := r.each(column, func(i int, v parquet.Value) {
		if values[i] = math.NaN(); !v.IsNull() {
			values[i] = number(v)
		}
	})
	r.sheet.AddNumbers(column.Name(), values)
	return err
}

// addLongs adds 64-bit integers, and also their digits if a float64 would round any.
func (r *parquetReader) addLongs(column *parquet.Column, signed bool) error {
	number, digits := func(v parquet.Value) float64 { return float64(v.Int64()) }, parquet.Value.String
	if !signed {
		number = func(v parquet.Value) float64 { return float64(v.Uint64()) }
		digits = func(v parquet.Value) string { return strconv.FormatUint(v.Uint64(), 10) }
	}
	err := r.addNumbers(column, number)
	added := &r.sheet.Columns[len(r.sheet.Columns)-1]
	if err != nil || !slices.ContainsFunc(added.Values, func(v float64) bool { return math.Abs(v) >= 1<<53 }) {
		return err
	}
	added.Written = make([]string, r.rows)
	return r.each(column, func(i int, v parquet.Value) {
		if !v.IsNull() {
			added.Written[i] = digits(v)
		}
	})
}

func (r *parquetReader) addText(column *parquet.Column, text func(parquet.Value) string) error {
	cells := make([]string, r.rows)
	err := r.each(column, func(i int, v parquet.Value) {
		if !v.IsNull() && r.room >= 0 {
			cells[i] = text(v)
			r.room -= len(cells[i])
		}
	})
	if r.room < 0 {
		return sheet.ErrUnpacked
	}
	r.sheet.ReadCells(column.Name(), cells, r.options)
	return err
}

// each calls use with the value of each row in turn.
func (r *parquetReader) each(column *parquet.Column, use func(i int, v parquet.Value)) error {
	pages := column.Pages()
	defer func() { _ = pages.Close() }() // only read
	batch := make([]parquet.Value, 1024)
	for i := 0; i < r.rows; {
		page, err := pages.ReadPage()
		if err != nil {
			return err
		}
		if page.NumValues() > int64(r.rows-i) {
			return errors.New("it has more values than the file has rows")
		}
		for values, n := page.Values(), 0; err == nil; i += n {
			n, err = values.ReadValues(batch)
			for k, v := range batch[:n] {
				use(i+k, v)
			}
		}
		if parquet.Release(page); err != io.EOF {
			return err
		}
	}
	return nil
}

var epoch = time.Unix(0, 0).UTC()

// julianTime reads the timestamps of Spark and Impala: nanoseconds, and then a Julian day.
func julianTime(v parquet.Value) string {
	const julianEpoch = 2_440_588
	words := v.Int96()
	return sheet.FormatTime(epoch.AddDate(0, 0, int(words[2])-julianEpoch).Add(time.Duration(words.Int64())))
}

// decimal reads a whole number of units of 10^−scale, which may be big-endian bytes with a sign.
func decimal(v parquet.Value, scale int) float64 {
	whole := new(big.Int)
	switch v.Kind() {
	case parquet.Int32:
		whole.SetInt64(int64(v.Int32()))
	case parquet.Int64:
		whole.SetInt64(v.Int64())
	default:
		stored := v.ByteArray()
		if whole.SetBytes(stored); len(stored) > 0 && stored[0] >= 0x80 {
			whole.Sub(whole, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
		}
	}
	value, _ := strconv.ParseFloat(whole.String()+"e"+strconv.Itoa(-scale), 64) // ±Inf if too large
	return value
}
