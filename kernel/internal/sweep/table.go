package sweep

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/manymodes/manymodes/internal/results"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

const (
	tableFile = "table.csv"
	plotFile  = "plot.png"
)

// Save writes the table, the plot and, last, results.json.
func (r Report) Save(dir string) error {
	err := step.WriteFile(filepath.Join(dir, tableFile), r.csv())
	if len(r.Results) > 0 {
		picture, failure := r.plot()
		if failure == nil {
			failure = step.WriteFile(filepath.Join(dir, plotFile), picture)
		}
		err = errors.Join(err, failure)
	}
	return errors.Join(err, writeJSON(filepath.Join(dir, resultsFile), r))
}

func (r Report) csv() []byte {
	number := func(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }
	rows := [][]string{slices.Concat([]string{"notebook", "id"}, r.Varied, []string{"value", "stderr", "jobs", "method", "paper", "holds", "data", "warnings", "verdict"})}
	for _, result := range r.Results {
		row, paper, holds := []string{result.Notebook, result.ID}, "", ""
		for _, name := range r.Varied {
			row = append(row, result.Params[name])
		}
		if result.Paper != nil {
			paper = number(*result.Paper)
		}
		if result.Holds != nil {
			holds = strconv.FormatBool(*result.Holds)
		}
		rows = append(rows, append(row, number(result.Value), number(result.StdErr), strconv.Itoa(len(result.Values)), result.Method,
			paper, holds, result.Data, strings.Join(result.Warnings, "; "), result.Verdict))
	}
	for _, failure := range r.Failed {
		row := make([]string, len(rows[0]))
		row[0], row[len(row)-2] = failure.Job, "failed: "+failure.Error
		rows = append(rows, row)
	}
	for _, row := range rows {
		for i, text := range row {
			if _, err := strconv.ParseFloat(text, 64); err != nil && strings.ContainsAny(text[:min(1, len(text))], "=+-@\t\r") {
				row[i] = "'" + text // A spreadsheet would run it as a formula.
			}
		}
	}
	var out bytes.Buffer
	_ = csv.NewWriter(&out).WriteAll(rows) // A buffer cannot fail.
	return out.Bytes()
}

// setting returns the result's values of the named parameters.
func setting(result results.Merged, names []string) string {
	var params []Param
	for _, name := range names {
		if value, ok := result.Params[name]; ok {
			params = append(params, Param{name, value})
		}
	}
	return paramsText(params)
}

// byID groups the results, in the order in which their ids first come.
func (r Report) byID() (groups [][]results.Merged) {
	index := map[[2]string]int{}
	for _, result := range r.Results {
		key := [2]string{result.Notebook, result.ID}
		if _, seen := index[key]; !seen {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], result)
	}
	return groups
}

// Print writes the table for a terminal, then the warnings, then each failed job with its log.
func (r Report) Print(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(r.Results) > 0 {
		_, _ = fmt.Fprintln(table, "ID\tSETTING\tVALUE\tJOBS\tPAPER\tDATA")
	}
	var warnings []string
	for _, result := range slices.Concat(r.byID()...) {
		value, paper := result.Evidence(), ""
		if result.Verdict != "" {
			value += ", " + result.Verdict
		}
		for _, warning := range result.Warnings {
			warnings = addNew(warnings, warning)
			value += fmt.Sprint(" ⚠", slices.Index(warnings, warning)+1)
		}
		if result.Paper != nil {
			paper = fmt.Sprint(*result.Paper)
		}
		jobs := strings.TrimSuffix(fmt.Sprint(len(result.Values), " ", result.Method), " single")
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", result.ID, setting(result, r.Varied), value, jobs, paper, result.Data)
	}
	_ = table.Flush()
	for i, warning := range warnings {
		_, _ = fmt.Fprintf(w, "⚠%d %s\n", i+1, warning)
	}
	for _, failure := range r.Failed {
		_, _ = fmt.Fprintf(w, "\nFAIL  %s: %s\n", failure.Job, failure.Error)
		if log, err := os.ReadFile(failure.Log); err == nil {
			_, _ = fmt.Fprintf(w, "Its log is %s, which ends:\n%s\n", failure.Log, step.Tail(string(log), 8))
		}
	}
}
