package sheet

import (
	"slices"
	"strconv"
	"strings"
)

func isComment(r row) bool { return strings.HasPrefix(r.cells[0], "#") && kindOf(r.cells[0]) == words }

// isUnits tells "s, mg, m2" from a first case such as "<0.1, 5 mg, 12%".
func (l layout) isUnits(r row) bool {
	dashes := 0 // a dash marks a pure number
	for j, is := range l.numeric {
		cell := strings.TrimLeft(r.cell(j), "<>=~≤≥$€£+-. ")
		if is && cell != "" && isDigit(rune(cell[0])) && !strings.HasPrefix(cell, "1/") {
			return false
		}
		dashes += count(is && r.cell(j) == "-")
	}
	numbers, others := l.count(r)
	return numbers == 0 && others+dashes > 0
}

func (r *reader) withoutComments(rows []row, l layout) []row {
	var lines []string
	rows = slices.DeleteFunc(rows, func(row row) bool {
		remark := strings.HasSuffix(row.cells[0], ":") && row.width() < l.width
		if isComment(row) {
			numbers, _ := l.count(row)
			remark = remark || numbers == 0 || l.numeric[0]
		}
		if remark {
			lines = append(lines, strconv.Itoa(row.line))
		}
		return remark
	})
	if len(lines) == 1 {
		r.out.Note("line %s was skipped as a comment", lines[0])
	} else if len(lines) > 1 {
		r.out.Note("lines %s were skipped as comments", List(lines))
	}
	return rows
}

// withoutFooter removes the summaries and footnotes below the table.
func (r *reader) withoutFooter(rows []row, l layout) []row {
	isFootnote := func(row row) bool {
		return row.width() == 1 && l.width > 1 && kindOf(row.cells[0]) == words && (l.numeric[0] || len(row.cells) == 1)
	}
	end := len(rows)
	for end > max(len(rows)-sampleRows, 0) && (isFootnote(rows[end-1]) || !r.KeepSummaries && isSummary(labelOf(rows[end-1]))) {
		end--
	}
	above := rows[:end]
	for i := end; i < len(rows); i++ {
		if !isFootnote(rows[i]) && isCase(rows[i], above) {
			end = i + 1
		}
	}
	var summaries, footnotes []string
	for _, row := range rows[end:] {
		if isFootnote(row) {
			footnotes = append(footnotes, "line "+strconv.Itoa(row.line)+", "+Quote(row.cells[0]))
		} else {
			summaries = append(summaries, "line "+strconv.Itoa(row.line)+", "+Quote(labelOf(row)))
		}
	}
	r.noteSubtotals(rows[:end])
	if len(summaries) > 0 {
		r.out.Note("skipped as totals or summaries: %s; set KeepSummaries to keep them", List(summaries))
	}
	if len(footnotes) > 0 {
		r.out.Note("skipped as footnotes: %s", List(footnotes))
	}
	return rows[:end]
}

func (r *reader) noteSubtotals(cases []row) {
	at := slices.IndexFunc(cases, func(row row) bool {
		label := strings.ToLower(labelOf(row))
		return slices.Contains([]string{"total", "subtotal", "all", "mean", "average"}, label) || strings.HasSuffix(label, " total")
	})
	if at >= 0 && !r.KeepSummaries {
		r.out.Note("line %d, %s, was kept as a case; if it is a summary, remove it and any like it", cases[at].line, Quote(labelOf(cases[at])))
	}
}

// labelOf returns the first cell that is not blank, or the one after a row's number.
func labelOf(r row) string {
	j := slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })
	if j == 0 && kindOf(r.cells[0]) == numeric {
		j++
	}
	return r.cell(j)
}

func isSummary(label string) bool {
	label, _, _ = strings.Cut(strings.ToLower(label), "(")
	switch strings.Join(strings.FieldsFunc(label, func(c rune) bool { return strings.ContainsRune(" .:_", c) }), "") {
	case "total", "totals", "grandtotal", "subtotal", "sum", "all", "overall", "count", "mean", "average", "avg", "median",
		"sd", "std", "stdev", "stddev", "standarddeviation", "se", "sem", "stderr", "standarderror", "var", "variance",
		"min", "max", "minimum", "maximum", "summe", "gesamt", "mittelwert", "moyenne", "合计", "合計":
		return true
	}
	return false
}

// isCase reports whether a row with a summary's label is like the cases above it after all: the
// label is one of their categories, or is a code such as South Dakota's among others.
func isCase(r row, above []row) bool {
	label := labelOf(r)
	isCode := func(s string) bool { return len(s) == 2 && strings.Trim(s, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" }
	if len(above) == 0 || isCode(label) && isCode(labelOf(above[len(above)-1])) {
		return true
	}
	j, lower := slices.Index(r.cells, label), strings.ToLower(label)
	return !strings.Contains(lower, "total") && slices.ContainsFunc(above, func(other row) bool { return other.cell(j) == label })
}
