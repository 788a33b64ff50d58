package sheet

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A layout is what the first rows say of the table.
type layout struct {
	numeric []bool // the columns that hold numbers
	width   int    // the commonest among rows with numbers
}

func layoutOf(rows []row) layout {
	var l layout
	var votes []int
	widths := map[int]int{}
	for _, r := range rows {
		if !slices.ContainsFunc(r.cells, func(cell string) bool { return kindOf(cell) == numeric }) {
			continue
		}
		width := r.width()
		if widths[width]++; widths[width] >= widths[l.width] {
			l.width = width
		}
		for j, cell := range r.cells[:width] {
			if j == len(votes) {
				votes = append(votes, 0)
			}
			switch kindOf(cell) {
			case numeric:
				votes[j] += 2
			case words:
				votes[j]--
			}
		}
	}
	for _, v := range votes {
		l.numeric = append(l.numeric, v > 0)
	}
	return l
}

// count returns how many of a row's cells in the numeric columns are numbers, and how many words.
func (l layout) count(r row) (numbers, others int) {
	for j, is := range l.numeric {
		if kind := kindOf(r.cell(j)); is && kind == numeric {
			numbers++
		} else if is && kind == words {
			others++
		}
	}
	return numbers, others
}

// findHeader returns the row with the most different names above the first full row of numbers, or
// −1. Titles and group names fill fewer cells; units fill as many, but come on the next line.
func (l layout) findHeader(rows []row) int {
	header, most := -1, 0
	for i, r := range rows {
		numbers, others := l.count(r)
		if isPositions(r) && i == 0 {
			return 0
		}
		if numbers > others && r.width() >= l.width {
			break
		}
		names := map[string]bool{}
		for _, cell := range r.cells {
			if cell != "" && kindOf(cell) != numeric {
				names[cell] = true
			}
		}
		if isComment(r) && r.width() < l.width || numbers > others || strings.HasSuffix(r.cells[0], ":") {
			continue
		}
		apart := header >= 0 && r.line > rows[header].line+1
		if (len(names) > most || len(names) == most && apart) && (others > 0 || numbers == 0) {
			header, most = i, len(names)
		}
	}
	return header
}

// isPositions recognises the header that pandas writes for unnamed columns: "0,1,2" or ",0,1".
func isPositions(r row) bool {
	cells := r.cells[:r.width()]
	if len(cells) < 3 {
		return false
	}
	if cells[0] == "" {
		cells = cells[1:]
	}
	for j, cell := range cells {
		if cell != strconv.Itoa(j) {
			return false
		}
	}
	return true
}

func isComment(r row) bool { return strings.HasPrefix(r.cells[0], "#") && kindOf(r.cells[0]) == words }

// takeHeader names the columns, and returns the rows of data.
func (s *Sheet) takeHeader(rows []row) ([]row, error) {
	l := layoutOf(rows[:min(len(rows), sampleRows)])
	if l.width == 0 {
		return nil, errors.New("it has no rows of numbers near its top")
	}
	header, names := row{}, []string{}
	if at := l.findHeader(rows[:min(len(rows), sampleRows)]); at >= 0 {
		if header, rows = rows[at], rows[at+1:]; at > 0 {
			s.note("line %d is the header; the lines above it were skipped", header.line)
		}
		names = header.cells
		if len(rows) > 0 && l.isUnits(rows[0]) {
			s.note("line %d has no numbers, and was skipped as units", rows[0].line)
			rows = rows[1:]
		}
	} else {
		s.note("there is no header, so the columns are numbered from 1")
	}
	rows = s.withoutRemarks(rows, l)
	if len(rows) == 0 {
		return nil, errors.New("it has no rows of numbers below its header")
	}
	if header.line == 0 {
		header = rows[0]
	}
	width := header.width()
	for _, r := range rows {
		if r.width() > len(header.cells) || len(r.cells) < header.width() {
			return nil, fmt.Errorf("line %d, column %d: the line has %d fields, but line %d has %d; "+
				"give every line the same number, and quote any field that contains the separator",
				r.line, min(len(r.cells), len(header.cells))+1, len(r.cells), header.line, len(header.cells))
		}
		width = max(width, r.width())
	}
	for j := range width {
		name := strings.Join(strings.Fields(row{cells: names}.cell(j)), " ")
		if j == 0 && len(name) > 1 {
			name = strings.TrimLeft(name, "# ")
		}
		if name == "" && len(names) == 0 {
			name = strconv.Itoa(j + 1)
		}
		s.Columns = append(s.Columns, name)
	}
	return rows, nil
}

// isUnits tells "s, mg, m2" from a first case such as "<0.1, 5 mg, 12%".
func (l layout) isUnits(r row) bool {
	for j, is := range l.numeric {
		cell := strings.TrimLeft(r.cell(j), "<>=~≤≥$€£+-. ")
		if is && cell != "" && '0' <= cell[0] && cell[0] <= '9' && !strings.HasPrefix(cell, "1/") {
			return false
		}
	}
	numbers, others := l.count(r)
	return numbers == 0 && (others > 0 || slices.Contains(r.cells, "-")) // a dash marks a pure number
}

// withoutRemarks removes comments, and the totals and footnotes below the table.
func (s *Sheet) withoutRemarks(rows []row, l layout) []row {
	rows = slices.DeleteFunc(rows, func(r row) bool {
		numbers, _ := l.count(r)
		remark := isComment(r) && (numbers == 0 || l.numeric[0]) || strings.HasSuffix(r.cells[0], ":") && r.width() < l.width
		if remark {
			s.note("line %d was skipped as a comment", r.line)
		}
		return remark
	})
	for len(rows) > 0 {
		last := rows[len(rows)-1]
		first := strings.ToLower(strings.TrimSuffix(last.cells[0], ":"))
		total := slices.Contains([]string{"total", "totals", "grand total", "sum", "mean", "average"}, first)
		footnote := last.width() == 1 && l.width > 1 && kindOf(first) == words && (l.numeric[0] || len(last.cells) == 1)
		if !total && !footnote {
			break
		}
		s.note("line %d, %s, was skipped as a total or a footnote", last.line, quote(last.cells[0]))
		rows = rows[:len(rows)-1]
	}
	return rows
}
