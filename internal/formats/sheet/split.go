package sheet

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// sampleRows is how many rows decide the separator and the header.
const sampleRows = 200

// findSeparator obeys the stated separator, or else Excel's "sep=" line, which it removes. Otherwise
// it takes the one that yields the most numbers, and runs of blanks (' ') only if no other yields any.
func findSeparator(text string, stated rune) (rest string, separator rune) {
	first, _, _ := strings.Cut(text, "\n")
	if hint := strings.Trim(first, `"`); len(hint) >= 5 && strings.EqualFold(hint[:4], "sep=") && strings.ContainsRune(",;\t|", rune(hint[4])) {
		return text[len(first):], cmp.Or(stated, rune(hint[4]))
	}
	if stated != 0 {
		return text, stated
	}
	separator = ','
	mostNumbers, mostRows := 0, 1
	for _, candidate := range "\t;|, " {
		if candidate == ' ' && mostNumbers > 0 {
			break
		}
		rows, _ := split(text, candidate, sampleRows)
		rows = slices.DeleteFunc(rows, func(r row) bool { return len(r.cells) == 1 })
		numbers := 0
		for _, r := range rows {
			for _, cell := range r.cells {
				if kindOf(cell) == numeric {
					numbers++
				}
			}
		}
		// In a table of text alone, it is the one found on the most lines.
		if numbers > mostNumbers || mostNumbers == 0 && candidate != ' ' && len(rows) > mostRows {
			separator, mostNumbers, mostRows = candidate, numbers, len(rows)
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

func (r *row) widen(cells int) {
	r.cells = append(r.cells, make([]string, max(cells-len(r.cells), 0))...)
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
			return nil, errCells
		}
		text = text[:min(len(text), 1<<20)] // enough for a sample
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
		for rest := strings.TrimSpace(strings.TrimPrefix(content, "# ")); rest != ""; {
			if total++; total > MaxCells+MaxColumns {
				return rows, errCells
			} else if len(cells) > MaxColumns {
				return rows, errColumns
			}
			var cell string
			cell, rest = cutField(rest)
			cells = append(cells, cell)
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

// cutField splits off the text up to a blank, or a field in quotes as R's write.table makes it.
func cutField(text string) (field, rest string) {
	if text[0] == '"' {
		for i := 1; i < len(text); i++ {
			if strings.HasPrefix(text[i:], `\"`) || strings.HasPrefix(text[i:], `""`) {
				i++
			} else if text[i] == '"' && (i+1 == len(text) || text[i+1] <= ' ') {
				return strings.ReplaceAll(strings.ReplaceAll(text[1:i], `\"`, `"`), `""`, `"`), strings.TrimSpace(text[i+1:])
			} else if text[i] == '"' {
				break
			}
		}
	}
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		end = len(text)
	}
	return strings.Trim(text[:end], `"`), strings.TrimSpace(text[end:])
}

func appendRow(rows []row, line int, cells []string) ([]row, error) {
	for j, cell := range cells {
		cells[j] = strings.TrimFunc(cell, isBlank)
	}
	r := row{line, cells}
	if r.width() == 0 || strings.HasPrefix(cells[0], "```") {
		return rows, nil
	}
	if len(rows) >= MaxRows+sampleRows {
		return rows, errRows
	} else if r.width() > MaxColumns {
		return rows, errColumns
	}
	return append(rows, r), nil
}

// isBlank is also true of the spaces without width, and of the mark with which DOS ends a file.
func isBlank(c rune) bool { return unicode.IsSpace(c) || c == '\u200b' || c == '\ufeff' || c == '\x1a' }
