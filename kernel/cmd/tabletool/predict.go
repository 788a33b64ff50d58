package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/kernel/internal/request"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
	"github.com/manymodes/manymodes/nb/data"
)

const (
	leastWeight = 0.05    // of a mode; a lighter one joins its neighbour
	blockValues = 1 << 15 // of y, predicted at once
	csvDigits   = 4       // beyond a distribution's spread
)

func (t tool) predict(ctx context.Context, r request.Predict) error {
	r.Model = modelPath(r.Model)
	if sameFile(r.Out, r.File) || sameFile(r.Out, r.Model) {
		return fmt.Errorf("--out %s would replace a file that is being read: give another name", r.Out)
	}
	m, err := load(r.Model)
	if err != nil {
		return err
	}
	table, err := readTable(r.Table)
	if err != nil {
		return err
	}
	x, notes, err := table.Code(m.Columns().X)
	if t.tell("Note", slices.Concat(table.Notes, notes, uncopied(table))...); err != nil {
		return err
	}
	w, file := &writer{Predict: r, outputs: outputsOf(m.Columns())}, new(bytes.Buffer)
	out := csv.NewWriter(file)
	warnings, err := eachCase(ctx, m, x, func(i int, c *predict.Mixture) error {
		w.names, w.cells = w.names[:0], w.cells[:0]
		for j, name := range table.Columns {
			w.add(name, cell(table, i, j))
		}
		if err := w.describe(c); err != nil {
			return err
		}
		if i == 0 {
			_ = out.Write(inert(w.names)) // A Buffer takes every write.
		}
		return out.Write(inert(w.cells))
	})
	if out.Flush(); err != nil {
		return err
	}
	if t.tell("Warning", warnings...); w.mostModes > r.Modes {
		t.tell("Note", fmt.Sprintf("some rows have more modes than are listed, so their weights sum to less than 1; --modes %d lists all", w.mostModes))
	}
	if r.Out == "" {
		_, err = file.WriteTo(t.stdout)
		return err
	}
	if err := modelfile.WriteAtomic(r.Out, file.Bytes()); err != nil {
		return fmt.Errorf("--out %s: %w", r.Out, err)
	}
	_, err = fmt.Fprintf(t.stdout, "Wrote %d rows to %s.\n", x.RawMatrix().Rows, r.Out)
	return err
}

// uncopied speaks of columns that the reader has no cells for, such as Parquet's dates.
func uncopied(table data.Table) (notes []string) {
	for j, problem := range table.Problems {
		if problem != "" && cell(table, 0, j) == "" && table.Text[j] == nil && table.Written[j] == nil {
			notes = append(notes, fmt.Sprintf("%q cannot be read, so it is empty in the result, whose rows are in the table's order", table.Columns[j]))
		}
	}
	return notes
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// eachCase predicts a block of rows at a time, so that a long table takes little memory.
func eachCase(ctx context.Context, m model, x *mat.Dense, visit func(row int, c *predict.Mixture) error) (warnings []string, err error) {
	rows, columns := x.Dims()
	size := max(1, blockValues/len(learn.CodedNames(m.Columns().Y)))
	for from := 0; from < rows; from += size {
		inTable := func(i int) int { return from + i }
		p, err := m.Predict(ctx, x.Slice(from, min(from+size, rows), 0, columns).(*mat.Dense))
		if err != nil && ctx.Err() == nil {
			return nil, errors.New(renumber(err.Error(), inTable))
		}
		for _, warning := range p.Warnings {
			if warning = renumber(warning, inTable); !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
		for i := 0; i < len(p.Cases) && ctx.Err() == nil; i++ {
			if err := visit(from+i, p.Cases[i]); err != nil {
				return nil, err
			}
		}
	}
	return warnings, ctx.Err()
}

// A writer builds one row of the CSV, with each cell's heading beside it.
type writer struct {
	request.Predict
	outputs      []output
	names, cells []string
	mostModes    int
}

func (w *writer) add(name, cell string) {
	w.names, w.cells = append(w.names, name), append(w.cells, cell)
}

func probability(p float64) string { return rounded(p, 0, csvDigits) }

func (w *writer) describe(c *predict.Mixture) error {
	mean, spreads := c.Mean(), make([]float64, len(w.outputs))
	for k, o := range w.outputs {
		if o.isNumber() {
			spreads[k] = w.describeNumber(o, c.Marginal(o.from), mean[o.from])
			continue
		}
		chances := o.chances(mean)
		w.add(o.Name+"_mode", o.levels()[floats.MaxIdx(chances)])
		for l, level := range o.levels() {
			w.add(o.Name+"_p_"+level, probability(chances[l]))
		}
	}
	if !hasJointModes(w.outputs) {
		return nil
	}
	modes, err := c.Modes(leastWeight)
	w.mostModes = max(w.mostModes, len(modes))
	for n := range w.Modes {
		for k, o := range w.outputs {
			w.add(fmt.Sprintf("joint%d_%s", n+1, o.Name), nth(modes, n, func(m predict.Mode) string { return o.text(m.Value, spreads[k], csvDigits) }))
		}
		w.add(fmt.Sprintf("joint%d_weight", n+1), nth(modes, n, func(m predict.Mode) string { return probability(m.Weight) }))
	}
	return err
}

func hasJointModes(outputs []output) bool {
	return len(outputs) > 1 && slices.ContainsFunc(outputs, func(o output) bool { return o.Kind == learn.RealColumn })
}

// text writes the output's value in a row of y, or its likeliest level in a mean.
func (o output) text(y []float64, spread float64, digits int) string {
	if o.isNumber() {
		return rounded(y[o.from], spread, digits)
	}
	return o.levels()[floats.MaxIdx(o.chances(y))]
}

// spreadOf returns the length to which an output's values are rounded.
func spreadOf(o output, m predict.Marginal) float64 {
	if o.Kind == learn.CountColumn {
		return 1
	}
	return m.Quantile(0.55) - m.Quantile(0.45)
}

func (w *writer) describeNumber(o output, m predict.Marginal, mean float64) (spread float64) {
	spread = spreadOf(o, m)
	w.add(o.Name+"_mean", rounded(mean, spread, csvDigits))
	for _, level := range w.Quantiles {
		w.add(o.Name+"_q"+rounded(100*level, 0, 12), rounded(m.Quantile(level), spread, csvDigits))
	}
	peaks := m.Modes(leastWeight)
	w.mostModes = max(w.mostModes, len(peaks))
	for n := range w.Modes {
		w.add(fmt.Sprintf("%s_mode%d", o.Name, n+1), nth(peaks, n, func(p predict.Peak) string { return rounded(p.Value, spread, csvDigits) }))
		w.add(fmt.Sprintf("%s_weight%d", o.Name, n+1), nth(peaks, n, func(p predict.Peak) string { return probability(p.Weight) }))
	}
	return spread
}

// nth writes an entry of a list, or nothing if the list is too short.
func nth[T any](list []T, n int, write func(T) string) string {
	if n >= len(list) {
		return ""
	}
	return write(list[n])
}

// formulaStart finds where a spreadsheet could see a formula begin: at a cell's start, or after a mark
// at which it splits cells in some countries.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\s\pZ"]*[-=+@－＝＋＠])`)

// inert puts an apostrophe, in place, before any text that could be taken for a formula.
func inert(cells []string) []string {
	for i, text := range cells {
		if _, err := strconv.ParseFloat(text, 64); err != nil || text[len(text)-1] > '9' { // -inf is no number there.
			cells[i] = formulaStart.ReplaceAllString(text, "$1'$2")
		}
	}
	return cells
}
