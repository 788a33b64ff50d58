package data

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/formats/sheet"
)

// Cell returns row i of column j as it was typed, without blanks around it. A date that the file
// stores as a number is written as 2024-01-31 or 2024-01-31 09:30:00.
func (t Table) Cell(i, j int) string {
	for _, cells := range [][]string{item(t.Text, j), item(t.Written, j)} {
		if len(cells) == t.rows() {
			return cells[i]
		}
	}
	if v := t.Values.At(i, j); !math.IsNaN(v) {
		return plainNumber(v)
	}
	return ""
}

// Line returns the number that the file gives to row i: its line in a text file, its row in a
// workbook, and otherwise i+1.
func (t Table) Line(i int) int {
	if len(t.Lines) == t.rows() {
		return t.Lines[i]
	}
	return i + 1
}

// place names a cell in a message.
func (t Table) place(i, j int) string {
	return fmt.Sprintf("line %d, column %d (%s): %s", t.Line(i), j+1, t.label(j), sheet.Quote(t.Cell(i, j)))
}

// IsTime reports whether column j holds dates, moments or times of day. Numbers count only if all are
// dates such as 20240131, or are a spreadsheet's serial numbers under a name such as "order date".
func (t Table) IsTime(j int) bool { return sheet.AreDates(t.rows(), t.timeCells(j)) }

var dateName = regexp.MustCompile(`(?i:(^|[^a-z])(date|datum|fecha))([^a-z]|$)|[a-z]Date$`)

// timeCells gives column j's cells, with dates in place of serial numbers that have lost their format.
func (t Table) timeCells(j int) func(i int) string {
	const first, last = 30_000, 60_000 // 1982 to 2064
	outside := func(v float64) bool { return v < first || v > last }
	serial := dateName.MatchString(t.Columns[j]) && !slices.ContainsFunc(mat.Col(nil, j, t.Values), outside)
	return func(i int) string {
		if v := t.Values.At(i, j); serial && !math.IsNaN(v) {
			return sheet.FormatTime(time.Unix(int64(math.Round((v-sheet.SerialOf1970)*24*60*60)), 0))
		}
		return t.Cell(i, j)
	}
}

// A DateOrder says how dates such as 01/02/03 are meant. It is "" for dates that have one meaning.
type DateOrder string

// The orders of a date's parts.
const (
	DayFirst   DateOrder = sheet.DayFirst
	MonthFirst DateOrder = sheet.MonthFirst
	YearFirst  DateOrder = sheet.YearFirst
)

// Days returns column j as days since 1970-01-01, with NaN where a value is missing. A time of day
// is a fraction, and a moment with a zone is in UTC.
//
// The whole column settles the order of day and month, which is returned. If several orders fit, Days
// takes the usual one, such as that of an earlier table; if that is "", it is an error.
func (t Table) Days(j int, usual DateOrder) ([]float64, DateOrder, error) {
	days, order, err := sheet.ReadDates(t.rows(), t.timeCells(j), string(usual), func(i int) string { return t.place(i, j) })
	return days, DateOrder(order), err
}
