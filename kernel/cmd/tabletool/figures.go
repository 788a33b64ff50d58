package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
	"github.com/manymodes/manymodes/nb/fig"
)

const fanRows = 120

// seen lists the cases that have a value of the output.
func seen(o output, cases learn.Pairs) (rows []int) {
	for i := range cases.Len() {
		if !math.IsNaN(cases.Y.At(i, o.from)) {
			rows = append(rows, i)
		}
	}
	return rows
}

// calibration returns the figures that set an output's predictions against its held-out values.
func calibration(o output, p predict.Prediction, held learn.Pairs) []fig.Figure {
	rows := seen(o, held)
	switch {
	case len(rows) < 2:
		return nil
	case !o.isNumber():
		return []fig.Figure{fig.WithAlt(reliability(o, p, held, rows), "How often a value of "+o.Name+" occurred, against the probability that the model gave it.")}
	}
	return []fig.Figure{
		fig.WithAlt(fig.Calibration(o.Name, p, o.from, held.Y), "The share of held-out values of "+o.Name+" in each central interval, against the interval's probability."),
		fig.WithAlt(fan(o, p, held, rows[:min(len(rows), fanRows)]), "The predicted intervals of "+o.Name+" for some held-out rows, with their true values."),
	}
}

func fan(o output, p predict.Prediction, held learn.Pairs, rows []int) *fig.Plot {
	medians := map[int]float64{}
	for _, i := range rows {
		medians[i] = p.Cases[i].Marginal(o.from).Quantile(0.5)
	}
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(medians[a], medians[b]) })
	var some predict.Prediction
	for _, i := range rows {
		some.Cases = append(some.Cases, p.Cases[i])
	}
	places := fig.Span(1, float64(len(rows)), len(rows))
	return fig.New(o.Name, fmt.Sprintf("%d held-out rows, in the order of their medians", len(rows)), o.Name).
		Fan(places, some, o.from).Points("true value", places, fig.Col(held.Rows(rows...).Y, o.from))
}

// reliability pools all levels' probabilities into fifths, and plots how often each fifth came true.
func reliability(o output, p predict.Prediction, held learn.Pairs, rows []int) *fig.Plot {
	const bins = 5
	var given, happened [bins][]float64
	for _, i := range rows {
		chances, truth := o.chances(p.Cases[i].Mean()), o.chances(held.Y.RawRowView(i))
		for l, chance := range chances {
			if bin := min(int(chance*bins), bins-1); l > 0 || o.Kind != learn.BinaryColumn { // Its two levels say the same.
				given[bin], happened[bin] = append(given[bin], chance), append(happened[bin], truth[l])
			}
		}
	}
	var x []float64
	var y []learn.Estimate
	for bin := range bins {
		if len(given[bin]) > 0 {
			x, y = append(x, stat.Mean(given[bin], nil)), append(y, learn.Mean(happened[bin]))
		}
	}
	return fig.New(o.Name, "predicted probability", "share that came true").XRange(0, 1).YRange(0, 1).
		Reference("calibrated", []float64{0, 1}, []float64{0, 1}).Estimates("model", x, y)
}

// density draws one row's distribution of a number, with its true value, which may be NaN.
func density(o output, m predict.Marginal, truth float64) fig.Figure {
	const points = 300
	low, high := m.Quantile(0.002), m.Quantile(0.998)
	if !math.IsNaN(truth) {
		low, high = min(low, truth), max(high, truth)
	}
	support := o.Support
	if o.Kind == learn.CountColumn {
		support = learn.Support{High: math.Inf(1), Step: 1}
	}
	least, greatest := support.Bounds()
	margin := max(0.05*(high-low), support.Step)
	if low, high = max(low-margin, least), min(high+margin, greatest); support.Circular {
		low, high = least, greatest
	}
	x, label := fig.Span(low, high, points), "density"
	for _, peak := range m.Modes(leastWeight) {
		x = append(x, peak.Value)
	}
	for i := 0; support.Step > 0 && i < len(x); i++ {
		x[i], label = support.Origin+support.Step*math.Round((x[i]-support.Origin)/support.Step), "probability"
	}
	x = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(x))), func(v float64) bool { return slices.Contains(support.Atoms, v) })
	y := make([]float64, len(x))
	for i := range x {
		y[i] = math.Exp(m.LogProb(x[i]))
	}
	if len(x) == 0 {
		return nil
	}
	plot := fig.New("", o.Name, label).Size(340, 190)
	if support.Step > 0 {
		plot.Points("", x, y)
	} else {
		plot.Line("", x, y)
	}
	if !math.IsNaN(truth) {
		plot.Reference("", []float64{truth, truth}, []float64{0, floats.Max(y)})
	}
	return fig.WithAlt(plot, "The predicted "+label+" of "+o.Name+" for this row. A dashed line marks the true value.")
}
