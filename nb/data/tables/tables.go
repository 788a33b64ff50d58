// Package tables reads every format of table that manymodes knows: those of [data.ReadTable], and
// also Excel workbooks and Parquet files. It stands apart from package data because its libraries
// are large, and would slow every cell that only draws a data set.
package tables

import (
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/manymodes/manymodes/internal/formats/sheet"
	"github.com/manymodes/manymodes/nb/data"
)

func init() {
	sheet.Workbook, sheet.Parquet = guarded("workbook", readWorkbook), guarded("Parquet file", readParquet)
	sheet.XZ = func(packed io.Reader) (io.Reader, error) { return xz.NewReader(packed) }
	// With a concurrency of 1 it starts no goroutine, and so needs no Close.
	sheet.Zstandard = func(packed io.Reader) (io.Reader, error) {
		return zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
	}
}

// Read is [data.ReadTable] for a file that may also be an .xlsx workbook or Parquet, or be packed
// with xz or Zstandard.
func Read(path string, options data.TableOptions) (data.Table, error) {
	return data.ReadTable(path, options)
}

// guarded turns into an error a library's panic on a damaged file.
func guarded(format string, decode sheet.Decoder) sheet.Decoder {
	return func(content []byte, options sheet.Options) (s *sheet.Sheet, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				s, err = nil, damaged(format, cause)
			}
		}()
		return decode(content, options)
	}
}

func damaged(format string, cause any) error {
	return fmt.Errorf("it is a %s that is cut short or damaged (%v); fetch or save it again", format, cause)
}
