// Package sparse packs the embedded clothes and digits. Half of their pixels or more are black, so
// leaving those out is nearly as small as gzip, and several times quicker to undo.
//
// A record is a label, then for each run of eight pixels a byte that marks those that are not
// black, followed by their values.
package sparse

import "math/bits"

// Append adds a picture, whose size must be a multiple of eight, to the records.
func Append(records []byte, label byte, pixels []byte) []byte {
	records = append(records, label)
	for ; len(pixels) > 0; pixels = pixels[8:] {
		marks := len(records)
		records = append(records, 0)
		for i, v := range pixels[:8] {
			if v != 0 {
				records[marks] |= 1 << i
				records = append(records, v)
			}
		}
	}
	return records
}

// Next unpacks the first record into pixels, which must be zero, scaled to [0, 1].
func Next(records string, pixels []float64) (label int, rest string) {
	at := 1
	for i := 0; i < len(pixels); i += 8 {
		marks := records[at]
		for at++; marks != 0; marks &= marks - 1 {
			pixels[i+bits.TrailingZeros8(marks)] = float64(records[at]) / 255
			at++
		}
	}
	return int(records[0]), records[at:]
}
