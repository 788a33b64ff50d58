package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/kernel/internal/request"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
	"github.com/manymodes/manymodes/nb/fig"
)

//go:embed report.html
var reportSource string

var reportTemplate = template.Must(template.New("report").Funcs(template.FuncMap{
	"inFlags": inFlags,
	"shell":   forShell,
	"alt":     fig.AltText,
	"png": func(f fig.Figure) (template.URL, error) {
		picture, err := fig.PNG(f)
		return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(picture)), err //nolint:gosec // Base 64 holds no markup.
	},
}).Parse(reportSource))

// How much the report shows.
const (
	reportOutputs = 4
	reportInputs  = 12
	reportRows    = 3 // of each of two kinds
	reportDigits  = 1 // beyond a distribution's spread
)

// A page is what report.html shows.
type page struct {
	Table, Inputs, Outputs string
	Trained, Held, Shown   int
	All                    int
	Best, Verdict, Split   string
	Gain                   string // whether the inputs predict anything
	Predicts               bool
	Importances            []importanceRow
	Idle                   int // inputs that are not listed
	Members                int
	Warnings, Notes        []string
	Scored                 string // the output whose coverage and CRPS are compared; "" if none is a number
	Models                 []modelRow
	Calibration            []fig.Figure
	Cases                  []caseRow
	Hidden                 int // outputs that are not shown
	Folder, LoadCall       string
}

type modelRow struct{ Title, Score, Behind, Coverage, CRPS, Seconds string }

type importanceRow struct {
	Name, Loss string
	Percent    int // of the greatest
}

const blindTitle = "Without the inputs"

type caseRow struct {
	Number  int
	Inputs  []string
	Outputs []outputRow
	Joint   []string
}

type outputRow struct {
	Name, Truth, Region string
	Modes               []string
	Figure              fig.Figure
}

func listNames(columns []learn.Column) string {
	var names []string
	for _, c := range columns[:min(len(columns), reportInputs)] {
		names = append(names, c.Name)
	}
	if more := len(columns) - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

func percent(p float64) string { return fmt.Sprintf("%.0f%%", 100*p) }

func (s *study) report(ctx context.Context) ([]byte, error) {
	best, shown, outputs := s.entries[0], s.shown(), s.outputs[:min(len(s.outputs), reportOutputs)]
	p := page{Table: s.name, Inputs: listNames(s.train.Columns.X), Outputs: listNames(s.train.Columns.Y), Split: s.split,
		Trained: s.train.Len(), Held: s.held.Len(), Shown: shown.Len(), All: s.all.Len(), Best: inSentence(best.title), Members: best.members,
		Verdict: s.verdict(), Warnings: s.warnings(), Notes: s.notes, Hidden: len(s.outputs) - len(outputs),
		Folder: s.Out, LoadCall: best.loadCall(filepath.Join(s.Out, request.ModelFile))}
	if err := s.describeInputs(ctx, &p); err != nil {
		return nil, err
	}
	scored, entries := slices.IndexFunc(s.outputs, func(o output) bool { return o.isNumber() && len(seen(o, shown)) > 0 }), s.entries
	if s.blind != nil {
		entries = append(slices.Clip(entries), *s.blind)
		entries[len(entries)-1].title = blindTitle
	}
	for k, e := range entries {
		row := modelRow{Title: e.title, Score: e.score.String(), Seconds: fmt.Sprintf("%.1f", e.seconds)}
		if k > 0 {
			row.Behind = s.lead(best.score, e.score).String()
		}
		if scored >= 0 {
			covered, errCovered := e.prediction.Coverage(s.outputs[scored].from, shown.Y, 0.9)
			crps, errCRPS := e.prediction.CRPS(s.outputs[scored].from, shown.Y)
			if err := cmp.Or(errCovered, errCRPS); err != nil {
				return nil, err
			}
			p.Scored, row.Coverage, row.CRPS = s.outputs[scored].Name, percent(covered.Value), rounded(crps.Value, 0, 3)
		}
		p.Models = append(p.Models, row)
	}
	for _, o := range outputs {
		p.Calibration = append(p.Calibration, calibration(o, best.prediction, shown)...)
	}
	for _, i := range telling(outputs[0], best.prediction) {
		row, err := s.describeCase(i, outputs)
		if err != nil {
			return nil, err
		}
		p.Cases = append(p.Cases, row)
	}
	var out bytes.Buffer
	err := reportTemplate.Execute(&out, p)
	return out.Bytes(), err
}

func inSentence(title string) string { return strings.ToLower(title[:1]) + title[1:] }

// verdict says why the winner won.
func (s *study) verdict() string {
	if len(s.entries) == 1 {
		return "It was the only model fitted."
	}
	next := s.entries[1]
	switch lead := s.lead(s.entries[0].score, next.score); {
	case lead.Value < 0:
		return "The " + inSentence(next.title) + " scored higher, but within chance, and the simpler model takes a tie."
	case lead.Value < 2*lead.StdErr:
		return "Its lead over the " + inSentence(next.title) + " is within two standard errors, so either would do."
	}
	return "Its lead over the " + inSentence(next.title) + " is more than two standard errors."
}

// describeInputs says whether the inputs predict anything, and lists those whose importance is beyond chance.
func (s *study) describeInputs(ctx context.Context, p *page) error {
	if s.blind != nil {
		gain := s.lead(s.entries[0].score, s.blind.score)
		if p.Gain, p.Predicts = gain.String(), gain.Value > 2*gain.StdErr; !p.Predicts {
			return nil
		}
	}
	all, err := s.importances(ctx)
	chance := math.Sqrt(4 + 2*math.Log(float64(len(all))))
	for _, input := range all {
		if input.loss.Value > max(chance*input.loss.StdErr, 0.005) && len(p.Importances) < reportInputs {
			p.Importances = append(p.Importances, importanceRow{input.name, input.loss.String(), int(math.Ceil(100 * input.loss.Value / all[0].loss.Value))})
		}
	}
	p.Idle = len(all) - len(p.Importances)
	return err
}

// An outcome is a mode of a number, or a level of a category.
type outcome struct {
	text   string
	weight float64
}

// outcomes returns an output's modes, the heaviest first.
func outcomes(o output, c *predict.Mixture) (all []outcome) {
	if m := c.Marginal(o.from); o.isNumber() {
		for _, peak := range m.Modes(leastWeight) {
			all = append(all, outcome{o.write(peak.Value, spreadOf(o, m), reportDigits), peak.Weight})
		}
		return all
	}
	for l, chance := range o.chances(c.Mean()) {
		all = append(all, outcome{o.levels()[l], chance})
	}
	slices.SortStableFunc(all, func(a, b outcome) int { return cmp.Compare(b.weight, a.weight) })
	return append(all[:1], slices.DeleteFunc(all[1:], func(c outcome) bool { return c.weight < 0.01 })...)
}

// telling picks a few cases at random, as the held-out rows are in random order, and a few whose
// heaviest mode is the lightest.
func telling(o output, p predict.Prediction) []int {
	weights, order := make([]float64, len(p.Cases)-reportRows), make([]int, len(p.Cases)-reportRows)
	for i := range weights {
		weights[i] = outcomes(o, p.Cases[reportRows+i])[0].weight
	}
	floats.ArgsortStable(weights, order)
	var rows []int
	for k := range reportRows {
		rows = append(rows, k)
	}
	for _, i := range order[:min(len(order), reportRows)] {
		rows = append(rows, reportRows+i)
	}
	return rows
}

func (s *study) describeCase(i int, outputs []output) (row caseRow, err error) {
	c, y := s.entries[0].prediction.Cases[i], s.held.Y.RawRowView(i)
	value := func(column learn.Column) string {
		return cmp.Or(cell(s.heldTable, s.heldRows[i], s.heldTable.Position(column)), "missing")
	}
	row.Number = s.heldLine(i)
	for _, column := range s.held.Columns.X[:min(len(s.held.Columns.X), reportInputs)] {
		row.Inputs = append(row.Inputs, column.Name+" = "+shortened(value(column)))
	}
	for _, o := range outputs {
		out := outputRow{Name: o.Name, Truth: shortened(value(o.Column))}
		for _, mode := range outcomes(o, c) {
			out.Modes = append(out.Modes, fmt.Sprintf("%s (%s)", mode.text, percent(mode.weight)))
		}
		if m := c.Marginal(o.from); o.isNumber() {
			out.Region, out.Figure = region(o, m), density(o, m, y[o.from])
		}
		row.Outputs = append(row.Outputs, out)
	}
	if !hasJointModes(s.outputs) {
		return row, nil
	}
	modes, err := c.Modes(leastWeight)
	for _, mode := range modes {
		var values []string
		for _, o := range outputs {
			values = append(values, o.Name+" = "+o.text(mode.Value, spreadOf(o, c.Marginal(o.from)), reportDigits))
		}
		row.Joint = append(row.Joint, fmt.Sprintf("%s (%s)", strings.Join(values, ", "), percent(mode.Weight)))
	}
	return row, err
}

// shortened cuts the long decimals of a number that a program wrote.
func shortened(text string) string {
	if v, err := strconv.ParseFloat(text, 64); err == nil && len(text) > 12 && v != math.Trunc(v) {
		return rounded(v, 1, 5)
	}
	return text
}

func region(o output, m predict.Marginal) string {
	var parts []string
	for _, in := range m.Region(0.9) {
		ends := []string{o.write(in.Low, spreadOf(o, m), reportDigits), o.write(in.High, spreadOf(o, m), reportDigits)}
		parts = append(parts, strings.Join(slices.Compact(ends), " to "))
	}
	return strings.Join(parts, ", or ")
}
