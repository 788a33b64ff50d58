package sweep

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/fig"
)

const (
	panelsAcross = 3
	maxPanels    = 60
)

// plot draws a panel for each id.
func (r Report) plot() ([]byte, error) {
	groups := r.byID()
	var rows []fig.Figure
	for row := range slices.Chunk(groups[:min(len(groups), maxPanels)], panelsAcross) {
		var panels []fig.Figure
		for _, results := range row {
			panels = append(panels, r.panel(results).Size(380, 260))
		}
		rows = append(rows, fig.Beside(panels...))
	}
	return fig.PNG(fig.Stack(rows...))
}

// panel plots one id against the first parameter whose values are numbers, with a line for each
// setting of the others. Failing that it plots each setting's jobs in turn, about their mean.
func (r Report) panel(results []Result) *fig.Plot {
	for i, name := range r.varied {
		if !slices.ContainsFunc(results, func(result Result) bool { return math.IsNaN(result.number(name)) }) {
			return curves(results, name, slices.Delete(slices.Clone(r.varied), i, i+1))
		}
	}
	plot, job := fig.New(results[0].ID, "job", results[0].axisLabel()), 1.0
	for _, result := range results {
		var jobs []float64
		for range result.Values {
			jobs, job = append(jobs, job), job+1
		}
		plot.Points(result.setting(r.varied), jobs, result.Values)
		plot.Reference("", []float64{jobs[0] - 0.4, job - 0.6}, []float64{result.Value, result.Value})
	}
	return plot
}

func (r Result) axisLabel() string { return strings.TrimSuffix("value on "+r.Data, " on ") }

func (r Result) number(name string) float64 {
	if v, err := strconv.ParseFloat(r.Params[name], 64); err == nil && !math.IsInf(v, 0) {
		return v
	}
	return math.NaN()
}

func curves(results []Result, name string, others []string) *fig.Plot {
	var labels []string
	for _, result := range results {
		labels = addNew(labels, result.setting(others))
	}
	results = slices.SortedFunc(slices.Values(results), func(a, b Result) int { return cmp.Compare(a.number(name), b.number(name)) })
	plot := fig.New(results[0].ID, name, results[0].axisLabel())
	if lo, hi := results[0].number(name), results[len(results)-1].number(name); lo > 0 && hi >= 30*lo {
		plot.LogX()
	}
	for _, label := range labels {
		var x []float64
		var y []learn.Estimate
		for _, result := range results {
			if result.setting(others) == label {
				x, y = append(x, result.number(name)), append(y, result.estimate())
			}
		}
		plot.Estimates(label, x, y)
	}
	return plot
}
