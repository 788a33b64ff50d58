package sheet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decodeText returns a file's text, and a note if its letters may be wrong. A byte-order mark settles
// the encoding. Without one it is the stated one, or UTF-8, or for any other file Windows-1252.
func decodeText(content []byte, stated string) (text, note string, err error) {
	name := cmp.Or(stated, "UTF-8")
	if stated == "" && !utf8.Valid(content) {
		name = "Windows-1252"
	}
	code, err := htmlindex.Get(name)
	if err != nil {
		return "", "", fmt.Errorf("no encoding is called %q; %s", name, setEncoding)
	}
	text, _, err = transform.String(unicode.BOMOverride(code.NewDecoder()), string(content))
	switch before, _, hasZero := strings.Cut(text, "\x00"); {
	case hasZero:
		err = fmt.Errorf("line %d has a zero byte, so it is neither text nor a known format of table; "+
			"save it as CSV or, if it is UTF-16, set Encoding to utf-16le or utf-16be", 1+strings.Count(before, "\n"))
	case stated == "" && name != "UTF-8" && utf8.RuneCountInString(text) == len(content): // so it had no byte-order mark
		note = "the file is not UTF-8, so it was read as Windows-1252; if its letters look wrong, " + setEncoding
	case strings.ContainsRune(text, utf8.RuneError):
		note = "some of the file's letters could not be read; " + setEncoding
	}
	return text, note, err
}

const setEncoding = "set Encoding to the file's own, such as shift_jis, windows-1251 or utf-8"

// lineEnds turns those of any system into LF.
var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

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
