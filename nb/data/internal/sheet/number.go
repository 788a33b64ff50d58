package sheet

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

type kind int

const (
	missing kind = iota
	numeric
	words
)

func kindOf(cell string) kind {
	if point, comma := readings(cell); !math.IsNaN(point) || !math.IsNaN(comma) {
		return numeric
	}
	switch strings.ToLower(cell) {
	case "", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "null", "none", "nil", "missing", `\n`, "?", ".", "-", "--", "–", "—",
		"#n/a", "#na", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!":
		return missing
	}
	return words
}

// readings returns a cell's value if the decimal mark is a point, and if it is a comma. Each is NaN
// if the cell cannot be read that way, or is not finite.
func readings(cell string) (point, comma float64) {
	cell = strings.Map(func(c rune) rune {
		switch {
		case c == '−' || c == '–':
			return '-'
		case c == '\u00a0' || c == '\u202f' || c == '\u2009' || c == '\'' || c == '’':
			return ' '
		case '！' <= c && c <= '～': // full-width forms
			return c - '！' + '!'
		}
		return c
	}, cell)
	if last := len(cell) - 1; last > 1 && cell[0] == '(' && cell[last] == ')' { // accountants' negatives
		cell = "-" + cell[1:last]
	} else if last > 0 && cell[last] == '-' {
		cell = "-" + cell[:last]
	}
	if strings.ContainsFunc(cell, func(c rune) bool { return (c < '0' || c > '9') && !strings.ContainsRune(".,+-eE ", c) }) {
		return math.NaN(), math.NaN()
	}
	return reading(cell, ".", ","), reading(cell, ",", ".")
}

func reading(cell, decimal, thousands string) float64 {
	whole, fraction, hasFraction := strings.Cut(cell, decimal)
	if strings.Contains(whole, " ") {
		thousands = " "
	}
	if last := strings.LastIndex(whole, thousands); last >= 0 {
		if len(whole)-last != len(",000") { // the common case, settled without allocating
			return math.NaN()
		}
		groups := strings.Split(strings.TrimLeft(whole, "+-"), thousands)
		for i, group := range groups {
			if strings.Trim(group, "0123456789") != "" || len(group) > 3 || (i > 0 && len(group) < 3) || (i == 0 && (group == "" || group[0] == '0')) {
				return math.NaN()
			}
		}
		whole = strings.ReplaceAll(whole, thousands, "")
	} else if decimal == "." || !hasFraction {
		whole, hasFraction = cell, false
	}
	if hasFraction {
		whole += "." + fraction
	}
	v, err := strconv.ParseFloat(whole, 64)
	if err != nil {
		return math.NaN()
	}
	return v
}

// evidence holds the first row of a column, counted from 1, that shows each thing; 0 if none does.
type evidence struct {
	point, comma  int // can be read only with that decimal mark
	ambiguous     int // such as 1,234
	plain         int // the same either way
	bad           int // not a number
	numbers, bads int
}

func first(at *int, i int) {
	if *at == 0 {
		*at = i + 1
	}
}

// readNumbers decides each column's decimal mark from its own cells, or else from the other columns.
func (s *Sheet) readNumbers(rows []row, separator, decimal rune) {
	width := len(s.Columns)
	s.Values, s.Problems = make([]float64, len(rows)*width), make([]string, width)
	withComma, columns := make([]float64, len(s.Values)), make([]evidence, width)
	for i, r := range rows {
		for j := range width {
			point, comma := readings(r.cell(j))
			switch decimal {
			case '.':
				comma = point
			case ',':
				point = comma
			}
			s.Values[i*width+j], withComma[i*width+j] = point, comma
			columns[j].add(i, r.cell(j), point, comma)
		}
	}
	var points, commas bool
	for _, e := range columns {
		points, commas = points || (e.point > 0 && !e.isText()), commas || (e.comma > 0 && !e.isText())
	}
	for j, e := range columns {
		at := func(i int) string {
			return fmt.Sprintf("line %d, column %d (%s): %s", rows[i-1].line, j+1, s.Columns[j], quote(rows[i-1].cell(j)))
		}
		useComma := e.comma > 0 || (e.point == 0 && commas && !points)
		switch {
		case e.bad > 0:
			s.Problems[j] = at(e.bad) + " is not a finite number; correct it, or leave the cell empty to drop the row"
		case e.point > 0 && e.comma > 0:
			s.Problems[j] = fmt.Sprintf("%s has a decimal comma, but %s on line %d has a point; use one or the other",
				at(e.comma), quote(rows[e.point-1].cell(j)), rows[e.point-1].line)
		case e.ambiguous > 0 && e.point == 0 && e.comma == 0:
			cell := rows[e.ambiguous-1].cell(j)
			// Programs write 1.234 between commas, tabs or blanks; only spreadsheets group digits.
			usual := !commas && !strings.Contains(cell, ",") && (separator == ',' || (separator != ';' && e.plain == 0))
			if points == commas && !usual {
				s.Problems[j] = at(e.ambiguous) + " may have a decimal mark or a thousands separator; set decimal to point or comma"
			} else if useComma != strings.Contains(cell, ",") {
				s.note("%s was read as thousands, going by the other columns", at(e.ambiguous))
			}
		}
		for i := j; i < len(s.Values); i += width {
			if e.isText() {
				s.Values[i] = math.NaN()
			} else if useComma {
				s.Values[i] = withComma[i]
			}
		}
	}
}

func (e *evidence) isText() bool { return e.bads > e.numbers }

func (e *evidence) add(i int, cell string, point, comma float64) {
	switch {
	case math.IsNaN(point) && math.IsNaN(comma):
		if kindOf(cell) != missing {
			first(&e.bad, i)
			e.bads++
		}
		return
	case math.IsNaN(comma):
		first(&e.point, i)
	case math.IsNaN(point):
		first(&e.comma, i)
	case point != comma:
		first(&e.ambiguous, i)
	default:
		first(&e.plain, i)
	}
	e.numbers++
}
