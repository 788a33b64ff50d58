package data

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/learn"
)

// columnOf makes a table whose first column has the cells, which stand between bars.
func columnOf(cells string) Table {
	return tableFrom("a\tb\n"+strings.ReplaceAll(cells, "|", "\t1.5\n")+"\t2.5\n", TableOptions{Header: HasHeader})
}

func TestDatesInTheirUsualSpellings(t *testing.T) {
	const day = 19753 // 2024-01-31
	for want, cells := range map[float64]string{
		day: "2024-01-31|2024/1/31|20240131|31.1.2024|31. 1. 2024|31.01.24|1/31/24|31/01/2024|01-31-2024|31 Jan 2024|31-JAN-24|31Jan2024|" +
			"Wednesday, January 31st, 2024|Wed 31/01/2024|2024年1月31日|2024-01-31T00:00:00Z|1/31/2024 12:00 AM",
		day + 0.75: "2024-01-31 18:00|2024-01-31T18:00:00.000|2024-01-31T23:30:00+05:30|2024-01-31 10:00:00-08|2024-02-01 03:00:00 +0900|" +
			"1/31/2024 6:00:00 PM|Wed, 31 Jan 2024 18:00:00 GMT|2024-01-31 18:00:00 UTC",
		day - 30: "2024-01|Jan-24|January 2024|1/2024|2024Q1|2024年1月|01/01/2024",
		0.75:     "18:00|6:00 pm",
	} {
		for cell := range strings.SplitSeq(cells, "|") {
			table := columnOf(cell + "|NA")
			days, _, err := table.Days(0, "")
			equal(t, cell, fmt.Sprint(table.IsTime(0), days, err), fmt.Sprint(true, []float64{want, math.NaN()}, nil))
		}
	}
	for _, cells := range []string{"2024", "2024.01", "1-2", "1/2", "1-2/3", "May", "Monday", "3 marks", "Market 1", "a1:2", "4WD", "1.2.3",
		"40-47-84", "Q1", "2010-11|2011-12|2012-13", "20240131|20240132", "NA"} {
		equal(t, cells+" is a time", columnOf(cells).IsTime(0), false)
	}
}

func TestSerialNumbersAreDatesOnlyUnderSuchAName(t *testing.T) {
	table := tableFrom("Order date,salary,updates,date\n45322.75,45322,45322,7\n,45323,45323,45323\n", TableOptions{})
	days, _, err := table.Days(0, "")
	equal(t, "days", fmt.Sprint(days, err, table.IsTime(0), table.IsTime(1), table.IsTime(2), table.IsTime(3)), "[19753.75 NaN] <nil> true false false false")
}

func TestTheWholeColumnSettlesDayAndMonth(t *testing.T) {
	for _, c := range []struct {
		cells string
		usual DateOrder
		want  string
	}{
		{"01/02/1970|13/02/1970", "", "[31 43] day first"},
		{"01/02/1970|02/13/1970", "", "[1 43] month first"},
		{"01/02/1970|02/13/1970", DayFirst, "[1 43] month first"},
		{"01/02/1970", MonthFirst, "[1] month first"},
		{"01.02.1970|70-01-03", "", "[31 2] year first"},
		{"1970-02-01", "", "[31] "},
	} {
		days, order, err := columnOf(c.cells).Days(0, c.usual)
		equal(t, c.cells, []any{fmt.Sprintf("%v %s", days, order), err}, []any{c.want, nil})
	}
	for cells, phrases := range map[string][]string{
		"01/01/2024|01/02/2024":            {`line 3, column 1 (a): "01/02/2024"`, "day first or the month first"},
		"13/01/2024|01/13/2024":            {"line 2", "line 3", "different orders"},
		"2024-01-31|2024-02-30|2024-03-01": {"line 3", "not a date"},
		"31-Jan|1-Feb":                     {"line 2", "no year"},
	} {
		_, _, err := columnOf(cells).Days(0, "")
		equal(t, cells, columnOf(cells).IsTime(0), true)
		refused(t, err, phrases...)
	}
}

func TestRowsKnowTheirLines(t *testing.T) {
	table := tableFrom("Title\n\na,b\n\"two\nlines\",1\n\n# remark\nx,2.50\n", TableOptions{})
	equal(t, "lines", []any{table.Line(0), table.Line(1), table.Cell(1, 1), ExampleTable().Line(0)}, []any{4, 8, "2.50", 1})
}

func TestCodesStayAsTyped(t *testing.T) {
	table := columnOf("250.10|250.1|1234567890123456782|1234567890123456781|007|7")
	s := must(table.SelectWith(SelectOptions{Categories: "a"}))
	equal(t, "levels", s.Columns.X[0].Levels, strings.Fields("007 7 250.1 250.10 1234567890123456781 1234567890123456782"))
	for _, c := range [][3]string{
		{"007 250.10 1234567890123456781", "250.10|7|250.1|1234567890123456782", "[0 1 0" + strings.Repeat(" NaN", 9) + "]"},
		{"1.0 2.0 3.0", "2", "[0 1 0]"},
		// Saved models may have levels that are plain numbers, whatever was typed.
		{"7 250.1 1234567890123456800", "007|250.10|1234567890123456781", "[1 0 0 0 1 0 0 0 1]"},
		{"1.5$ 2$ 3$", "$1.50|$3", "[1 0 0 0 0 1]"},
	} {
		x, _, err := columnOf(c[1]).Code([]learn.Column{{Name: "a", Kind: learn.CategoryColumn, Levels: strings.Fields(c[0])}})
		equal(t, c[1], []any{printed(x), err}, []any{c[2], nil})
	}
}
