package sheet

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode"

	"golang.org/x/net/html/charset"
)

// decodeText returns UTF-8 with LF line ends, from UTF-8, UTF-16 or Windows-1252.
func decodeText(content []byte) (string, error) {
	// The library reads 1,024 bytes, and leading ASCII would tell it nothing.
	encoding, _, _ := charset.DetermineEncoding(bytes.TrimLeftFunc(content, func(c rune) bool { return c <= unicode.MaxASCII }), "")
	text, err := encoding.NewDecoder().String(string(content))
	if err != nil || strings.Contains(text, "\x00\x00") {
		return "", errors.New("it is neither text nor a known format of table; save it as CSV")
	}
	text = strings.Trim(strings.ReplaceAll(text, "\x00", ""), "\ufeff\x1a")
	for _, end := range []string{"\r\r\n", "\r\n", "\r"} {
		text = strings.ReplaceAll(text, end, "\n")
	}
	if strings.Count(text, "\n") > 2*MaxRows+sampleRows { // every other line may be blank
		return "", errTooLarge()
	}
	return text, nil
}

// markup names the format of text that has a structure other than rows, or returns "".
func markup(text string) string {
	text = strings.TrimSpace(text)
	first, _, _ := strings.Cut(text, "\n")
	starts := func(prefix string) bool {
		return len(first) >= len(prefix) && strings.EqualFold(first[:len(prefix)], prefix)
	}
	switch {
	case (starts("{") || starts("[")) && (json.Valid([]byte(first)) || json.Valid([]byte(text))):
		return "JSON"
	case starts("<!doctype html"), starts("<html"), starts("<table"):
		return "a web page"
	case starts("<?xml"):
		return "XML"
	case starts("version https://git-lfs"):
		return "a Git LFS pointer"
	}
	return ""
}

// blankLines empties the first n lines, so that the others keep their numbers.
func blankLines(text string, n int) string {
	blanked := 0
	for ; blanked < n && text != ""; blanked++ {
		_, text, _ = strings.Cut(text, "\n")
	}
	return strings.Repeat("\n", blanked) + text
}
