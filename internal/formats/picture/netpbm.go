package picture

import (
	"bytes"
	"fmt"
	"io"
)

func isNetpbm(content []byte) bool {
	return len(content) > 2 && content[0] == 'P' && bytes.IndexByte([]byte("2356"), content[1]) >= 0
}

// decodeNetpbm reads PGM and PPM, as text (P2, P3) or binary (P5, P6), scaled exactly by maxval.
func decodeNetpbm(content []byte) (*Picture, error) {
	text, channels := content[1] <= '3', 1
	if content[1] == '3' || content[1] == '6' {
		channels = 3
	}
	rest := content[2:]
	var header [3]int
	var err error
	for i := range header {
		if header[i], rest, err = nextNumber(rest); err != nil {
			return nil, err
		}
	}
	width, height, maxval := header[0], header[1], header[2]
	if err := checkSize(width, height); err != nil {
		return nil, err
	}
	if maxval < 1 || maxval > 0xffff {
		return nil, fmt.Errorf("its maxval is %d, not from 1 to 65535", maxval)
	}
	sampleBytes := 1
	if text || maxval > 0xff {
		sampleBytes = 2 // as text, at least a separator and a digit
	}
	need := width * height * channels * sampleBytes
	if !text && len(rest) > 0 {
		// One blank ends the header. The next byte is a pixel even if it looks blank, unless
		// the length shows that the header was written with CR LF.
		if bytes.HasPrefix(rest, []byte("\r\n")) && len(rest) > need+1 {
			if rest = rest[1:]; len(rest) > need+3 {
				return nil, fmt.Errorf("it has %d bytes too many: its line ends were converted; copy it again as binary", len(rest)-1-need)
			}
		}
		rest = rest[1:]
	}
	if len(rest) < need {
		return nil, io.ErrUnexpectedEOF
	}
	p := New(width, height, channels)
	for i := range p.Values {
		var v int
		switch {
		case text:
			if v, rest, err = nextNumber(rest); err != nil {
				return nil, err
			}
		case sampleBytes == 1:
			v = int(rest[i])
		default:
			v = int(rest[2*i])<<8 | int(rest[2*i+1])
		}
		p.Values[i] = float32(min(v, maxval)) / float32(maxval)
	}
	return p, nil
}

// nextNumber skips blanks and comments, and reads a decimal number.
func nextNumber(text []byte) (n int, rest []byte, err error) {
	for comment := false; len(text) > 0; text = text[1:] {
		c := text[0]
		comment = c == '#' || (comment && c != '\n' && c != '\r')
		if !comment && c != ' ' && (c < '\t' || c > '\r') {
			break
		}
	}
	if len(text) == 0 {
		return 0, nil, io.ErrUnexpectedEOF
	}
	digits := 0
	for ; digits < len(text) && '0' <= text[digits] && text[digits] <= '9'; digits++ {
		n = 10*n + int(text[digits]-'0')
	}
	if digits == 0 || digits > 12 {
		return 0, nil, fmt.Errorf("it has %q where a number should be", text[:min(len(text), 16)])
	}
	return n, text[digits:], nil
}
