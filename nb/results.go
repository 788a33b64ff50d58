package nb

import (
	"cmp"
	"encoding"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/results"
	"github.com/manymodes/manymodes/learn"
)

// A Result is a number that a notebook has measured.
type Result struct {
	ID       string // such as "sfnn/table1/A/sfnn"
	Data     string // the data set that was really used
	Estimate learn.Estimate
	Paper    float64 // the paper's number; zero if it has none

	// Row and Column place the result in Compare's table. Row defaults to the last part of ID.
	Row, Column string

	// Curves are kept with the result, as a model's Curves are, for [Sweep.Curves] to draw over the seeds.
	Curves []learn.Curve

	// LogZ is the *mcmc.LogZ that Estimate came from, if it is a log Z. A sweep then pools the AIS
	// runs of all its seeds, rather than average their estimates.
	LogZ encoding.BinaryMarshaler
}

// Record adds results to the results.json of a headless run. It does nothing elsewhere.
func Record(measured ...Result) {
	for _, r := range measured {
		entry := results.Entry{ID: r.ID, Value: r.Estimate.Value, StdErr: r.Estimate.StdErr, Data: r.Data, Warnings: r.Estimate.Warnings}
		if r.Paper != 0 {
			entry.Paper = &r.Paper
		}
		for _, c := range r.Curves {
			entry.Curves = append(entry.Curves, Must(results.NewCurve(c)))
		}
		Check(record(entry, r.LogZ, r.Estimate))
	}
}

// Compare records the results, and shows them beside the paper's numbers with the data's name and
// any warnings. Results that have a Column form a grid, with the paper's numbers in brackets.
func Compare(title string, results ...Result) {
	Record(results...)
	var rows, columns, sets []string
	cells := map[[2]string]Result{}
	for _, r := range results {
		row := cmp.Or(r.Row, path.Base(r.ID))
		rows, columns, sets = addNew(rows, row), addNew(columns, r.Column), addNew(sets, r.Data)
		cells[[2]string{row, r.Column}] = r
	}
	title = fmt.Sprintf("%s. Data: %s.", strings.TrimSuffix(title, "."), strings.Join(sets, "; "))
	hasPaper := slices.ContainsFunc(results, func(r Result) bool { return r.Paper != 0 })
	list := slices.Equal(columns, []string{""})
	table := NewTable(title, append([]string{""}, columns...)...)
	switch {
	case list && hasPaper:
		table = NewTable(title, "", "ours", "paper")
	case hasPaper:
		table.title += " The paper's numbers are in brackets."
	}
	for _, row := range rows {
		line := []any{row}
		for _, column := range columns {
			r, found := cells[[2]string{row, column}]
			switch ours := table.text(r.Estimate); {
			case !found:
				line = append(line, "")
			case r.Paper == 0:
				line = append(line, ours)
			case list:
				line = append(line, ours, r.Paper)
			default:
				line = append(line, fmt.Sprintf("%s (%s)", ours, cellText(r.Paper)))
			}
		}
		table.Row(line...)
	}
	Show(table)
}

func addNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
