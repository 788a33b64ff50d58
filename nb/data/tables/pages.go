package tables

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/manymodes/manymodes/internal/formats/sheet"
)

var errLZO = errors.New("it is a Parquet file compressed with LZO, which is not read; save it with Snappy or Zstandard")

// unpackPages writes a Parquet file again without compression. The library lacks Hadoop's LZ4, fails
// on a page whose values are all missing, and sets no limit on what a page may unpack to.
func unpackPages(content []byte, meta *format.FileMetaData) ([]byte, error) {
	out := []byte("PAR1")
	for _, group := range meta.RowGroups {
		for j := range group.Columns {
			chunk := &group.Columns[j].MetaData
			from, start := chunk.DataPageOffset, int64(len(out))
			if chunk.DictionaryPageOffset > 0 && (from == 0 || chunk.DictionaryPageOffset < from) {
				from = chunk.DictionaryPageOffset
			}
			for pages := bytes.NewBuffer(content[from : from+chunk.TotalCompressedSize]); pages.Len() > 0 && chunk.NumValues > 0; {
				var err error
				if out, err = appendPage(out, pages, chunk.Codec); err != nil {
					return nil, err
				}
			}
			chunk.Codec, chunk.DictionaryPageOffset, chunk.DataPageOffset = format.Uncompressed, 0, start
			chunk.TotalCompressedSize = int64(len(out)) - start
		}
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), meta)
	return append(binary.LittleEndian.AppendUint32(append(out, footer...), uint32(len(footer))), "PAR1"...), err
}

func appendPage(out []byte, pages *bytes.Buffer, codec format.CompressionCodec) ([]byte, error) {
	var header format.PageHeader
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(pages)).Decode(&header); err != nil {
		return nil, err
	}
	if len(out)+int(header.UncompressedPageSize) > sheet.MaxBytes {
		return nil, sheet.ErrUnpacked
	}
	values := pages.Next(int(header.CompressedPageSize))
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(values) {
		return nil, errors.New("a page fails its checksum")
	}
	var levels []byte // a page of version 2 keeps them uncompressed
	if v2 := header.DataPageHeaderV2.V; header.Type == format.DataPageV2 {
		n := v2.RepetitionLevelsByteLength + v2.DefinitionLevelsByteLength
		if levels, values = values[:n], values[n:]; v2.IsCompressed.Valid && !v2.IsCompressed.V {
			codec = format.Uncompressed
		}
	}
	values, err := unpack(codec, values, make([]byte, int(header.UncompressedPageSize)-len(levels)))
	if err != nil {
		return nil, err
	} else if size := len(levels) + len(values); size != int(header.UncompressedPageSize) {
		return nil, fmt.Errorf("a page has %d bytes, not %d", size, header.UncompressedPageSize)
	}
	header.CRC, header.CompressedPageSize = 0, header.UncompressedPageSize
	start, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	return append(append(append(out, start...), levels...), values...), err
}

func unpack(codec format.CompressionCodec, packed, room []byte) ([]byte, error) {
	switch {
	case len(room) == 0:
		return nil, nil
	case codec == format.LZO:
		return nil, errLZO
	case codec == format.Lz4 && unpackHadoop(packed, room):
		return room, nil
	case codec == format.Lz4, codec == format.Lz4Raw: // some writers give a bare block the older name
		n, err := lz4.UncompressBlock(packed, room)
		return room[:n], err
	}
	return parquet.LookupCompressionCodec(codec).Decode(room, packed)
}

// unpackHadoop fills room from LZ4 blocks that each follow their two sizes, and reports whether it could.
func unpackHadoop(packed, room []byte) bool {
	for len(packed) >= 8 {
		size := int(binary.BigEndian.Uint32(packed[4:]))
		if packed = packed[8:]; size > len(packed) {
			return false
		}
		n, err := lz4.UncompressBlock(packed[:size], room)
		if err != nil {
			return false
		}
		packed, room = packed[size:], room[n:]
	}
	return len(room) == 0
}
