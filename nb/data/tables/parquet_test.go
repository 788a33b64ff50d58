package tables

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"

	"github.com/manymodes/manymodes/nb/data"
)

type visit struct {
	Dose     *float64 `parquet:"dose"`
	Response float64  `parquet:"response,dict"`
	Patient  int64    `parquet:"patient_id"`
}

func visits(options ...parquet.WriterOption) []byte {
	var content bytes.Buffer
	must(0, parquet.Write(&content, []visit{{nil, 1.5, 17}, {new(2.0), 2.5, 12}}, append(options, parquet.MaxRowsPerRowGroup(1))...))
	return content.Bytes()
}

func TestAPandasIndexComesFirst(t *testing.T) {
	table := tableOf(t, visits(parquet.KeyValueMetadata("pandas", `{"index_columns": [{"kind": "range"}, "patient_id"]}`)))
	s := must(table.Select("", ""))
	mentions(t, fmt.Sprint(table.Columns, s.XNames, s.YNames), "[patient_id dose response] [dose] [response]")
}

// otherWriter compresses pages as another program does.
type otherWriter struct {
	compress.Codec
	code   format.CompressionCodec
	encode func(page []byte) []byte
}

func (w otherWriter) CompressionCodec() format.CompressionCodec { return w.code }
func (w otherWriter) Encode(_, page []byte) ([]byte, error)     { return w.encode(page), nil }

func TestEachWritersPagesAreRead(t *testing.T) {
	block := func(page []byte) []byte { return must(parquet.Lz4Raw.Encode(nil, page)) }
	hadoop := func(page []byte) (packed []byte) {
		for _, part := range [][]byte{page[:len(page)/2], page[len(page)/2:]} {
			packed = append(must(binary.Append(packed, binary.BigEndian, []int32{int32(len(part)), int32(len(block(part)))})), block(part)...)
		}
		return packed
	}
	spark := func(page []byte) []byte {
		if len(page) == 0 {
			return nil
		}
		return must(parquet.Snappy.Encode(nil, page))
	}
	for _, codec := range []compress.Codec{
		otherWriter{&parquet.Snappy, format.Lz4, hadoop}, otherWriter{&parquet.Snappy, format.Lz4, block},
		otherWriter{&parquet.Snappy, format.Snappy, spark}, &parquet.Lz4Raw, &parquet.Gzip, &parquet.Uncompressed,
	} {
		for _, version := range []int{1, 2} {
			mentions(t, tableOf(t, visits(parquet.Compression(codec), parquet.DataPageVersion(version))).Values.RawMatrix().Data, "[NaN 1.5 17 2 2.5 12]")
		}
	}
	mentions(t, readBytes(t, visits(parquet.Compression(otherWriter{&parquet.Snappy, format.LZO, block}))), "compressed with LZO")
	mentions(t, readBytes(t, visits(parquet.Compression(otherWriter{&parquet.Snappy, format.Lz4Raw, hadoop}))), "damaged")
}

func TestParquetTimes(t *testing.T) {
	for _, name := range []string{"times.parquet", "times-int96.parquet"} {
		table := must(Read(fixture(name), data.TableOptions{}))
		mentions(t, "<"+table.Problems[4]+table.Cell(0, 4)+">", "<>")
		for j, want := range []string{"[19753.75 NaN]", "[19753.75 NaN]", "[19753.75 NaN]", "[0.75 NaN]"} {
			days, _, err := table.Days(j, "")
			mentions(t, fmt.Sprint(table.IsTime(j), days, err), "true "+want+" <nil>")
		}
	}
}
