package nb

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/manymodes/manymodes/learn"
)

// A Table is rows of text and numbers. An estimate's warnings become footnotes.
type Table struct {
	title string
	rows  [][]any // the header first; each cell is a string or a float64
	notes []string
}

// NewTable returns a table with these column headings and no rows.
func NewTable(title string, headings ...string) *Table {
	header := make([]any, len(headings))
	for i, heading := range headings {
		header[i] = heading
	}
	return &Table{title: title, rows: [][]any{header}}
}

// Row adds a row. Floats are shown to four significant digits, or more if that hides a difference.
func (t *Table) Row(cells ...any) *Table {
	row := slices.Clone(cells)
	for i, cell := range cells {
		if _, isFloat := cell.(float64); !isFloat {
			row[i] = t.text(cell)
		}
	}
	t.rows = append(t.rows, row)
	return t
}

func (t *Table) text(cell any) string {
	text := cellText(cell)
	if e, ok := cell.(learn.Estimate); ok {
		for _, warning := range e.Warnings {
			if !slices.Contains(t.notes, warning) {
				t.notes = append(t.notes, warning)
			}
			text += fmt.Sprintf(" ⚠%d", 1+slices.Index(t.notes, warning))
		}
	}
	return text
}

func cellText(cell any) string {
	if v, ok := cell.(float64); ok {
		return floatText(v, leastDigits)
	}
	return fmt.Sprint(cell)
}

// String returns the table as aligned text.
func (t *Table) String() string {
	var out strings.Builder
	if t.title != "" {
		say(&out, t.title)
	}
	aligned := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range withFloats(t.rows) {
		say(aligned, strings.Join(row, "\t"))
	}
	_ = aligned.Flush() // A Builder takes every write.
	for _, line := range t.footnotes() {
		say(&out, line)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func (t *Table) html() string {
	var out strings.Builder
	fmt.Fprintf(&out, `<p><b>%s</b></p><table style="margin-left:0">`, escapeHTML(t.title))
	for i, row := range withFloats(t.rows) {
		tag := "td"
		if i == 0 {
			tag = "th"
		}
		out.WriteString("<tr>")
		for _, cell := range row {
			fmt.Fprintf(&out, `<%s style="text-align:left">%s</%[1]s>`, tag, escapeHTML(cell))
		}
		out.WriteString("</tr>")
	}
	out.WriteString("</table>")
	return out.String() + warningsHTML(t.footnotes())
}

func (t *Table) footnotes() (lines []string) {
	for i, note := range t.notes {
		lines = append(lines, fmt.Sprintf("⚠%d %s", i+1, note))
	}
	return lines
}
