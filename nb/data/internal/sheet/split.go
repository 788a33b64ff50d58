package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/net/html/charset"
)

// sampleRows is how many rows decide the separator and the header.
const sampleRows = 200

// decodeText returns UTF-8 with LF line ends, from UTF-8, UTF-16 or Windows-1252.
func decodeText(content []byte) (string, error) {
	// The library reads 1,024 bytes, and leading ASCII would tell it nothing.
	encoding, _, _ := charset.DetermineEncoding(bytes.TrimLeftFunc(content, func(c rune) bool { return c <= unicode.MaxASCII }), "")
	text, err := encoding.NewDecoder().String(string(content))
	if err != nil || strings.Contains(text, "\x00\x00") {
		return "", errors.New("it is not plain text; give a CSV, TSV or .npy file")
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

// findSeparator obeys Excel's "sep=" line, which it removes. Otherwise it takes the separator that
// yields the most numbers, and runs of blanks (' ') only if no other yields any.
func findSeparator(text string) (rest string, separator rune) {
	first, _, _ := strings.Cut(text, "\n")
	if hint := strings.Trim(first, `"`); len(hint) >= 5 && strings.EqualFold(hint[:4], "sep=") && strings.ContainsRune(",;\t|", rune(hint[4])) {
		return text[len(first):], rune(hint[4])
	}
	separator, most := ',', 0
	for _, candidate := range "\t;|, " {
		if candidate == ' ' && most > 0 {
			break
		}
		rows, _ := split(text, candidate, sampleRows)
		numbers := 0
		for _, r := range rows {
			for _, cell := range r.cells {
				if len(r.cells) > 1 && kindOf(cell) == numeric {
					numbers++
				}
			}
		}
		if numbers > most {
			separator, most = candidate, numbers
		}
	}
	return text, separator
}

// A row has at least one cell that is not blank.
type row struct {
	line  int
	cells []string
}

// width does not count blank cells at the end.
func (r row) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

func (r row) cell(j int) string {
	if j < len(r.cells) {
		return r.cells[j]
	}
	return ""
}

// split returns the first limit rows, or all if limit is negative. It forgives stray quotes, unless
// one would swallow the lines after it.
func split(text string, separator rune, limit int) ([]row, error) {
	if separator == ' ' {
		return splitOnBlanks(text, limit)
	}
	if strings.Count(text, string(separator)) > MaxCells+MaxRows {
		if limit < 0 {
			return nil, errTooLarge()
		}
		text = text[:1<<20] // enough for a sample
	}
	rows, err := splitCSV(text, separator, limit, false)
	if parseError := (*csv.ParseError)(nil); errors.As(err, &parseError) {
		return splitCSV(text, separator, limit, true)
	}
	return rows, err
}

func splitCSV(text string, separator rune, limit int, lazy bool) (rows []row, err error) {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, lazy, separator != '\t'
	for len(rows) != limit {
		cells, err := r.Read()
		if err == io.EOF {
			break
		} else if err != nil {
			return rows, err
		}
		for j, cell := range cells {
			if lazy && strings.Contains(cell, "\n") {
				line, _ := r.FieldPos(j)
				return rows, fmt.Errorf("line %d, column %d: a quote is not closed where its field ends; close or remove it", line, j+1)
			}
		}
		line, _ := r.FieldPos(0)
		if rows, err = appendRow(rows, line, cells); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

func splitOnBlanks(text string, limit int) (rows []row, err error) {
	line, total := 0, 0
	for content := range strings.Lines(text) {
		var cells []string
		for cell := range strings.FieldsSeq(strings.TrimPrefix(content, "# ")) {
			if total++; total > MaxCells+MaxColumns || len(cells) > MaxColumns {
				return rows, errTooLarge()
			}
			cells = append(cells, strings.Trim(cell, `"`))
		}
		line++
		if strings.HasPrefix(content, "# ") && len(cells) > 0 {
			cells[0] = "#" + cells[0]
		}
		if rows, err = appendRow(rows, line, cells); err != nil || len(rows) == limit {
			break
		}
	}
	return rows, err
}

func appendRow(rows []row, line int, cells []string) ([]row, error) {
	for j, cell := range cells {
		cells[j] = strings.TrimFunc(cell, func(c rune) bool { return unicode.IsSpace(c) || c == '\u200b' || c == '\ufeff' })
	}
	r := row{line, cells}
	if r.width() == 0 || strings.HasPrefix(cells[0], "```") {
		return rows, nil
	}
	if len(rows) >= MaxRows+sampleRows || r.width() > MaxColumns {
		return rows, errTooLarge()
	}
	return append(rows, r), nil
}
