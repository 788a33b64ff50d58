package sweep

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/manymodes/manymodes/internal/results"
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
		for _, group := range row {
			panels = append(panels, r.panel(group).Size(380, 260))
		}
		rows = append(rows, fig.Beside(panels...))
	}
	return fig.PNG(fig.Stack(rows...))
}

// panel plots one id against the first parameter whose values are numbers, with a line for each
// setting of the others. Failing that it plots each setting's jobs in turn, about their mean.
func (r Report) panel(group []results.Merged) *fig.Plot {
	for i, name := range r.Varied {
		if !slices.ContainsFunc(group, func(result results.Merged) bool { return math.IsNaN(number(result, name)) }) {
			return curves(group, name, slices.Delete(slices.Clone(r.Varied), i, i+1))
		}
	}
	plot, job := fig.New(group[0].ID, "job", axisLabel(group[0])), 1.0
	for _, result := range group {
		var jobs []float64
		for range result.Values {
			jobs, job = append(jobs, job), job+1
		}
		plot.Points(setting(result, r.Varied), jobs, result.Values)
		plot.Reference("", []float64{jobs[0] - 0.4, job - 0.6}, []float64{result.Value, result.Value})
	}
	return plot
}

func axisLabel(r results.Merged) string { return strings.TrimSuffix("value on "+r.Data, " on ") }

func number(r results.Merged, name string) float64 {
	if v, err := strconv.ParseFloat(r.Params[name], 64); err == nil && !math.IsInf(v, 0) {
		return v
	}
	return math.NaN()
}

func curves(group []results.Merged, name string, others []string) *fig.Plot {
	var labels []string
	for _, result := range group {
		labels = addNew(labels, setting(result, others))
	}
	group = slices.SortedFunc(slices.Values(group), func(a, b results.Merged) int { return cmp.Compare(number(a, name), number(b, name)) })
	plot := fig.New(group[0].ID, name, axisLabel(group[0]))
	if lo, hi := number(group[0], name), number(group[len(group)-1], name); lo > 0 && hi >= 30*lo {
		plot.LogX()
	}
	for _, label := range labels {
		var x []float64
		var y []learn.Estimate
		for _, result := range group {
			if setting(result, others) == label {
				x, y = append(x, number(result, name)), append(y, learn.Estimate{Value: result.Value, StdErr: result.StdErr})
			}
		}
		plot.Estimates(label, x, y)
	}
	return plot
}
