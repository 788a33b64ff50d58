package tables

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/manymodes/manymodes/internal/formats/sheet"
)

func readParquet(content []byte, options sheet.Options) (*sheet.Sheet, error) {
	s, err := readColumns(content, options)
	if err != nil && !errors.Is(err, sheet.ErrLimit) && !errors.Is(err, sheet.ErrNoRows) && !errors.Is(err, errLZO) {
		return nil, damaged("Parquet file", err)
	}
	return s, err
}

func openParquet(content []byte) (*parquet.File, error) {
	return parquet.OpenFile(bytes.NewReader(content), int64(len(content)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
}

func readColumns(content []byte, options sheet.Options) (*sheet.Sheet, error) {
	file, err := openParquet(content)
	if err != nil {
		return nil, err
	}
	r := parquetReader{rows: int(file.NumRows()), room: sheet.MaxBytes, options: options}
	if r.rows < 1 || len(file.Root().Columns()) < 1 {
		return nil, fmt.Errorf("%w: it is empty", sheet.ErrNoRows)
	}
	if err := sheet.CheckSize(r.rows, len(file.Root().Columns())); err != nil {
		return nil, err
	}
	if content, err = unpackPages(content, file.Metadata()); err != nil {
		return nil, err
	}
	if file, err = openParquet(content); err != nil {
		return nil, err
	}
	for _, column := range indexFirst(file) {
		if err := r.add(column); err != nil {
			return nil, fmt.Errorf("column %s: %w", sheet.Quote(column.Name()), err)
		}
	}
	return &r.sheet, nil
}

// indexFirst orders the columns as pandas shows them. It stores a named index last, where it would be
// taken for y.
func indexFirst(file *parquet.File) []*parquet.Column {
	var pandas struct {
		Index []any `json:"index_columns"`
	}
	description, _ := file.Lookup("pandas")
	_ = json.Unmarshal([]byte(description), &pandas) // Other writers have no index.
	var index, others []*parquet.Column
	for _, column := range file.Root().Columns() {
		if name := column.Name(); slices.Contains(pandas.Index, any(name)) && !strings.HasPrefix(name, "__index_level_") {
			index = append(index, column)
		} else {
			others = append(others, column)
		}
	}
	return append(index, others...)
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
	case *format.NullType:
		r.sheet.AddNumbers(column.Name(), slices.Repeat([]float64{math.NaN()}, r.rows))
		return nil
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
		return r.addDigits(column, func(v parquet.Value) string { return decimal(v, int(logical.Scale)) })
	case *format.IntType:
		if !logical.IsSigned && kind == parquet.Int32 {
			return r.addNumbers(column, func(v parquet.Value) float64 { return float64(v.Uint32()) })
		} else if !logical.IsSigned {
			return r.addDigits(column, func(v parquet.Value) string { return strconv.FormatUint(v.Uint64(), 10) })
		}
	}
	switch kind {
	case parquet.Int32:
		return r.addNumbers(column, func(v parquet.Value) float64 { return float64(v.Int32()) })
	case parquet.Int64:
		return r.addDigits(column, parquet.Value.String)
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

// addDigits adds whole numbers or decimals, and also their digits if a float64 would round any.
func (r *parquetReader) addDigits(column *parquet.Column, digits func(parquet.Value) string) error {
	err := r.addNumbers(column, func(v parquet.Value) float64 {
		value, _ := strconv.ParseFloat(digits(v), 64) // ±Inf if too large
		return value
	})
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
func decimal(v parquet.Value, scale int) string {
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
	return strings.TrimSuffix(whole.String()+"e"+strconv.Itoa(-scale), "e0")
}
