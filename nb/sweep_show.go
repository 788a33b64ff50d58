package nb

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/fig"
)

// Plot draws a result against a parameter, with its standard error, and with a series for each setting
// of the other parameters. Values that are not numbers become categories, and the axis is logarithmic
// if they are positive and span a factor of 30.
func (s Sweep) Plot(id, against string) *fig.Plot {
	Check(among("parameter", against, s.Params))
	chosen, plot := s.of(id), fig.New("", against, id)
	settings, others := valuesOf(chosen, against), s.varying(chosen, against)
	places := map[string]float64{}
	if slices.ContainsFunc(settings, func(value string) bool { return !isNumber(value) }) {
		for i, value := range settings {
			places[value] = float64(i)
		}
		plot.XCategories(settings...)
	} else {
		var x []float64
		for _, value := range settings {
			places[value], x = numberOf(value), append(x, numberOf(value))
		}
		if slices.Sort(x); x[0] > 0 && x[len(x)-1] >= 30*x[0] {
			plot.LogX()
		}
	}
	for _, series := range groups(chosen, others) {
		slices.SortStableFunc(series, func(a, b SweepResult) int { return cmp.Compare(places[a.Params[against]], places[b.Params[against]]) })
		var x []float64
		var y []learn.Estimate
		for _, r := range series {
			x, y = append(x, places[r.Params[against]]), append(y, r.Estimate)
		}
		plot.Estimates(series[0].label(others...), x, y)
	}
	return plot
}

// Curves draws the curve of that name which was recorded with a result: for each setting, its mean over
// the seeds within a band of one standard error.
func (s Sweep) Curves(id, name string) *fig.Plot {
	chosen, plot := s.of(id), fig.New("", "step", name)
	params := s.varying(chosen, "")
	var known []string
	for _, r := range chosen {
		var runs []learn.Curve
		for _, c := range r.Curves {
			if known = addNew(known, c.Name); c.Name == name {
				runs = append(runs, c)
			}
		}
		if len(runs) > 0 {
			plot.Seeds(r.label(params...), runs...)
		}
	}
	if len(known) == 0 {
		Check(errors.New("no curves were recorded with " + id + ": give its nb.Result some Curves, and run the sweep again"))
	}
	Check(among("curve", name, known))
	return plot
}

// Table has a column for each id at each value of the parameter across, and a row for each setting of
// the other parameters. If across is "", each id has one column.
func (s Sweep) Table(title, across string, ids ...string) *Table {
	if len(ids) == 0 {
		Check(errors.New("the table has no columns: name at least one result's id"))
	}
	if across != "" {
		Check(among("parameter", across, s.Params))
	}
	chosen := s.of(ids...)
	down := s.varying(chosen, across)
	headings := slices.Clone(down)
	var columns [][2]string // an id, and a value of across
	for _, id := range ids {
		for _, same := range groups(s.of(id), []string{across}) {
			heading := same[0].label(across)
			if len(ids) > 1 || heading == "" {
				heading = strings.TrimSuffix(id+", "+heading, ", ")
			}
			headings, columns = append(headings, heading), append(columns, [2]string{id, same[0].Params[across]})
		}
	}
	table := NewTable(title, headings...)
	for _, row := range groups(chosen, down) {
		var cells []any
		for _, param := range down {
			cells = append(cells, row[0].Params[param])
		}
		for _, column := range columns {
			var cell any = "–"
			if i := slices.IndexFunc(row, func(r SweepResult) bool { return [2]string{r.ID, r.Params[across]} == column }); i >= 0 {
				cell = row[i].Estimate
			}
			cells = append(cells, cell)
		}
		table.Row(cells...)
	}
	return table
}

// numberOf returns NaN for text that is not a finite number.
func numberOf(text string) float64 {
	if v, err := strconv.ParseFloat(text, 64); err == nil && !math.IsInf(v, 0) {
		return v
	}
	return math.NaN()
}

func isNumber(text string) bool { return !math.IsNaN(numberOf(text)) }
