package sheet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// takeHeader returns a name for each column, and the rows of data.
func (r *reader) takeHeader(rows []row) (names []string, cases []row, err error) {
	sample := rows[:min(len(rows), sampleRows)]
	l := layoutOf(sample)
	var header row
	if at := r.chooseHeader(l, sample); at >= 0 {
		header, rows = rows[at], rows[at+1:]
		if len(rows) > 0 && l.isUnits(rows[0]) {
			r.out.Note("line %d has no numbers, and was skipped as units", rows[0].line)
			rows = rows[1:]
		}
	}
	if rows = r.withoutFooter(r.withoutComments(rows, l), l); len(rows) == 0 {
		return nil, nil, fmt.Errorf("%w below its header", ErrNoRows)
	}
	if header.line > 0 && r.hasRowNames(header, rows) {
		r.out.Note("the header is one field short, so the first column was taken for row names, as R writes them")
		header.cells = slices.Concat([]string{""}, header.cells)
	}
	model := header
	if header.line == 0 {
		model = rows[0]
	}
	width := model.width()
	for _, row := range rows {
		if row.width() > len(model.cells) || len(row.cells) < model.width() {
			return nil, nil, fmt.Errorf("line %d, column %d: the line has %d fields, but line %d has %d; give every line the same number, "+
				"and quote any field that contains the separator; or set Separator or SkipRows",
				row.line, min(len(row.cells), len(model.cells))+1, len(row.cells), model.line, len(model.cells))
		}
		width = max(width, row.width())
	}
	for j := range width {
		name := strings.Join(strings.Fields(header.cell(j)), " ")
		if j == 0 && len(name) > 1 {
			name = strings.TrimLeft(name, "# ")
		}
		if header.line == 0 {
			name = strconv.Itoa(j + 1)
		}
		names = append(names, name)
	}
	return names, rows, nil
}

// chooseHeader returns the header's place among the rows, or −1.
func (r *reader) chooseHeader(l layout, rows []row) int {
	switch {
	case r.HasHeader:
		return 0
	case r.NoHeader:
		return -1
	}
	at, ambiguous := l.findHeader(rows)
	if at < 0 {
		r.out.Note("there is no header, so the columns are numbered from 1; if line %d names them, set Header to HasHeader", rows[0].line)
		return at
	}
	if at > 0 {
		r.out.Note("line %d is the header; the lines above it were skipped", rows[at].line)
	}
	if ambiguous {
		r.out.Note("line %d was taken for the header, though it could be a case; if it is one, set Header to NoHeader", rows[at].line)
	}
	return at
}

// hasRowNames recognises R's write.table, whose header has no field for the column of row names.
func (r *reader) hasRowNames(header row, rows []row) bool {
	seen := map[string]bool{}
	numbered, named := true, true
	for i, row := range rows {
		name := row.cells[0]
		if len(row.cells) != len(header.cells)+1 || name == "" || seen[name] {
			return false
		}
		seen[name] = true
		numbered, named = numbered && name == strconv.Itoa(i+1), named && kindOf(name) == words
	}
	// A separator at the end of each case adds a field too, and so does an unquoted decimal comma.
	filled := slices.ContainsFunc(rows, func(row row) bool { return row.width() > len(header.cells) })
	return filled && (named || r.quoted || numbered && len(rows) > 1)
}
