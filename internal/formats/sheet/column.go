package sheet

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A draft is a column that has been read under both decimal marks. Each place is the first row,
// counted from 1, that shows the thing; 0 if none does.
type draft struct {
	Column
	withComma []float64

	point, comma int // can be read only with that decimal mark
	ambiguous    int // such as 1,234
	plain        int // the same either way
	accountants  int // such as (2) or 2-
	bad          int // not a number
	none         int // a word that means missing only among numbers
	unit         int // has the column's Unit
	otherUnit    int
	noUnit       int

	numbers, bads int
}

func first(at *int, i int) {
	if *at == 0 {
		*at = i + 1
	}
}

func (d *draft) isText() bool { return d.bads > d.numbers }

// ReadCells reads one column of a format that stores text apart from numbers. The text may still
// hold numbers.
func (s *Sheet) ReadCells(name string, cells []string, options Options) {
	rows := make([]row, len(cells))
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
		rows[i] = row{i + 1, cells[i : i+1]}
	}
	r := reader{Options: options, out: *s, separator: ','}
	r.readColumns([]string{name}, rows)
	*s = r.out
}

// readColumns decides each column's decimal mark from its own cells, or else from the other columns.
func (r *reader) readColumns(names []string, rows []row) {
	drafts := make([]draft, len(names))
	var points, commas bool
	for j, name := range names {
		d := &drafts[j]
		d.Name, d.Values, d.withComma = name, make([]float64, len(rows)), make([]float64, len(rows))
		stored := r.stored && !slices.ContainsFunc(rows, func(row row) bool { return isTyped(row.cell(j)) })
		for i, row := range rows {
			d.add(i, row.cell(j), r.number(row.cell(j), stored))
		}
		points, commas = points || (d.point > 0 && !d.isText()), commas || (d.comma > 0 && !d.isText())
	}
	var remarks []string
	for j := range drafts {
		d := &drafts[j]
		position := len(r.out.Columns) + 1
		at := func(i int) string {
			return fmt.Sprintf("line %d, column %d (%s): %s", rows[i-1].line, position, d.Name, Quote(rows[i-1].cell(j)))
		}
		if d.bad > 0 || d.otherUnit > 0 || d.numbers == 0 && d.none > 0 {
			d.Text = cellsOf(rows, j)
		}
		if d.bad == 0 || !d.readBooleans() {
			remarks = append(remarks, d.settle(at, r.separator, points, commas)...)
		}
		if d.Text == nil && !givesBack(d.Values, rows, j) {
			d.Written = cellsOf(rows, j)
		}
		r.out.Columns = append(r.out.Columns, d.Column)
	}
	const most = 20
	if len(remarks) > most {
		remarks = append(remarks[:most], fmt.Sprintf("%d more notes of these kinds are not shown", len(remarks)-most))
	}
	r.out.Notes = append(r.out.Notes, remarks...)
}

func cellsOf(rows []row, j int) []string {
	cells := make([]string, len(rows))
	for i, row := range rows {
		cells[i] = row.cell(j)
	}
	return cells
}

// givesBack is false of cells such as 007, 250.10, $5 or a long account number.
func givesBack(values []float64, rows []row, j int) bool {
	var digits []byte
	for i, v := range values {
		if digits = digits[:0]; !math.IsNaN(v) {
			digits = strconv.AppendFloat(digits, v, 'f', -1, 64)
		}
		if string(digits) != rows[i].cell(j) {
			return false
		}
	}
	return true
}

// isTyped recognises 41.500 in a spreadsheet as text, since the number would be stored as 41.5.
func isTyped(cell string) bool {
	if !strings.HasSuffix(cell, "0") || !strings.Contains(cell, ".") {
		return false
	}
	n := readNumber(cell)
	return !math.IsNaN(n.comma) && n.point != n.comma
}

func (r *reader) number(cell string, stored bool) number {
	n := readNumber(cell)
	if stored && n.ok() {
		if v, err := strconv.ParseFloat(strings.TrimSuffix(cell, "%"), 64); err == nil && v != n.comma {
			if n.comma = math.NaN(); r.Decimal == ',' {
				n.comma = v
			}
		}
	}
	switch r.Decimal {
	case '.':
		n.comma = n.point
	case ',':
		n.point = n.comma
	}
	return n
}

func (d *draft) add(i int, cell string, n number) {
	d.Values[i], d.withComma[i] = n.point, n.comma
	switch {
	case !n.ok():
		if kindOf(cell) != missing {
			first(&d.bad, i)
			d.bads++
		} else if !IsMissing(cell) {
			first(&d.none, i)
		}
		return
	case math.IsNaN(n.comma):
		first(&d.point, i)
	case math.IsNaN(n.point):
		first(&d.comma, i)
	case n.point != n.comma:
		first(&d.ambiguous, i)
	default:
		first(&d.plain, i)
	}
	switch {
	case n.unit == "" && n.point != 0: // zero is the same in any unit
		first(&d.noUnit, i)
	case n.unit != "" && d.Unit == "":
		d.Unit, d.unit = n.unit, i+1
	case n.unit != "" && n.unit != d.Unit:
		first(&d.otherUnit, i)
	}
	if n.accountants {
		first(&d.accountants, i)
	}
	d.numbers++
}

// readBooleans reads a column of true and false, among which there may be 1 and 0.
func (d *draft) readBooleans() bool {
	values := slices.Clone(d.Values)
	for i, cell := range d.Text {
		if b := readBoolean(cell); !math.IsNaN(b) {
			values[i] = b
		} else if cell != "0" && cell != "1" && cell != "-" && !IsMissing(cell) {
			return false
		}
	}
	d.Values = values
	return true
}

// settle chooses the decimal mark, and returns notes on what it inferred. points and commas say
// whether any column has that mark for certain.
func (d *draft) settle(at func(i int) string, separator rune, points, commas bool) (notes []string) {
	if d.unit > 0 && d.noUnit > 0 && !isCurrency(d.Unit) {
		first(&d.otherUnit, d.noUnit-1)
	}
	useComma := d.comma > 0 || (d.point == 0 && commas && !points)
	switch {
	case d.bad > 0:
		d.Problem = at(d.bad) + " is not a finite number; correct it, or leave the cell empty to drop the row"
	case d.otherUnit > 0:
		d.Problem = fmt.Sprintf("%s is not in the unit of %s; write the whole column in one unit", at(d.otherUnit), at(d.unit))
	case d.point > 0 && d.comma > 0:
		d.Problem = fmt.Sprintf("%s has a decimal comma, but %s has a point; use one or the other", at(d.comma), at(d.point))
	case d.ambiguous > 0 && d.point == 0 && d.comma == 0:
		hasComma := math.Abs(d.Values[d.ambiguous-1]) > math.Abs(d.withComma[d.ambiguous-1])
		// Programs write 1.234 between commas, tabs or blanks; only spreadsheets group digits.
		usual := !commas && !hasComma && (separator == ',' || (separator != ';' && d.plain == 0))
		money := !commas && hasComma && isCurrency(d.Unit) && (separator == ',' || strings.Contains("$£¥₹", d.Unit))
		if points == commas && !usual && !money {
			d.Problem = at(d.ambiguous) + " may have a decimal mark or a thousands separator; set decimal to point or comma"
		} else if useComma != hasComma {
			notes = append(notes, at(d.ambiguous)+" was read as thousands; set decimal if that is wrong")
		}
	}
	if useComma {
		d.Values = d.withComma
	}
	switch {
	case d.isText():
		d.Values, d.Unit = slices.Repeat([]float64{math.NaN()}, len(d.Values)), ""
		return nil
	case d.otherUnit > 0:
		d.Values = slices.Repeat([]float64{math.NaN()}, len(d.Values))
		return nil
	case d.unit > 0:
		notes = append(notes, fmt.Sprintf("%s was read as %v, and the whole column likewise in %s", at(d.unit), d.Values[d.unit-1], d.Unit))
	}
	if d.accountants > 0 {
		notes = append(notes, fmt.Sprintf("%s was read as %v, as accountants write it", at(d.accountants), d.Values[d.accountants-1]))
	}
	return notes
}

// AddNumbers adds a column of a format that stores numbers as such.
func (s *Sheet) AddNumbers(name string, values []float64) {
	c := Column{Name: name, Values: values}
	if i := slices.IndexFunc(values, func(v float64) bool { return math.IsInf(v, 0) }); i >= 0 {
		c.Problem = fmt.Sprintf("row %d, column %d is infinite; correct it, or make it NaN to drop the row", i+1, len(s.Columns)+1)
	}
	s.Columns = append(s.Columns, c)
}

// AddUnread adds a column that holds something other than single numbers or text.
func (s *Sheet) AddUnread(name string, rows int, what string) {
	s.Columns = append(s.Columns, Column{
		Name: name, Values: slices.Repeat([]float64{math.NaN()}, rows),
		Problem: fmt.Sprintf("column %d (%s) holds %s; turn them into numbers first", len(s.Columns)+1, name, what),
	})
}
