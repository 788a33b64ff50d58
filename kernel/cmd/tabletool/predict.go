package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/kernel/internal/request"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
	"github.com/manymodes/manymodes/nb/data"
)

const (
	leastWeight = 0.05    // of a mode; a lighter one joins its neighbour
	blockValues = 1 << 15 // of y, predicted at once
	csvDigits   = 4       // beyond a distribution's spread
	beyondName  = "beyond_training"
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
	if t.tell("Note", slices.Concat(table.Notes, notes)...); err != nil {
		return err
	}
	file, sheet := new(bytes.Buffer), predictions{Predict: r, table: table, outputs: outputsOf(m.Columns())}
	if err := sheet.write(ctx, m, x, file); err != nil {
		return err
	}
	if t.tell("Warning", sheet.warnings...); sheet.beyond > 0 {
		t.tell("Note", fmt.Sprintf("intervals are wider in %d of the %d rows, for the inputs that the column %s names", sheet.beyond, x.RawMatrix().Rows, beyondName))
	}
	if sheet.mostModes > r.Modes {
		t.tell("Note", fmt.Sprintf("some rows have more modes than are listed, so their weights sum to less than 1; --modes %d lists all", sheet.mostModes))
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

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// predictions writes the CSV, and keeps what there is to say of it.
type predictions struct {
	request.Predict
	table   data.Table
	outputs []output

	warnings          []string
	mostModes, beyond int
}

// write predicts a block of rows at a time, so that a long table takes little memory, and shares each among the cores.
func (s *predictions) write(ctx context.Context, m model, x *mat.Dense, file *bytes.Buffer) error {
	rows, columns := x.Dims()
	size := max(1, blockValues/len(learn.CodedNames(m.Columns().Y))/len(s.outputs))
	for from := 0; from < rows; from += size {
		line := func(i int) int { return s.table.Line(min(from+i, rows-1)) }
		p, err := m.Predict(ctx, x.Slice(from, min(from+size, rows), 0, columns).(*mat.Dense))
		if err != nil {
			return cmp.Or(ctx.Err(), errors.New(renumber(err.Error(), line)))
		}
		for _, warning := range p.Warnings {
			if slices.Contains(m.Warnings(), warning) { // Its rows are those of training.
				warning = rowNumber.ReplaceAllString(warning, "a training row$3")
			}
			s.warnings = regress.Union(s.warnings, []string{renumber(warning, line)})
		}
		parts := make([]writer, runtime.GOMAXPROCS(0))
		var jobs []func() error
		for k := range parts {
			parts[k] = writer{Predict: s.Predict, outputs: s.outputs}
			jobs = append(jobs, func() error {
				return parts[k].rows(ctx, s.table, p, from, k*len(p.Cases)/len(parts), (k+1)*len(p.Cases)/len(parts))
			})
		}
		if err := sideBySide(jobs...); err != nil {
			return err
		}
		for _, part := range parts {
			file.Write(part.text.Bytes())
			s.mostModes, s.beyond = max(s.mostModes, part.mostModes), s.beyond+part.beyond
		}
	}
	return nil
}

// A writer builds rows of the CSV, with each cell's heading beside it.
type writer struct {
	request.Predict
	outputs           []output
	names, cells      []string
	text              bytes.Buffer
	mostModes, beyond int
}

// rows writes the cases from:to of a block, which starts at the given row of the table.
func (w *writer) rows(ctx context.Context, table data.Table, p predict.Prediction, start, from, to int) error {
	out := csv.NewWriter(&w.text)
	defer out.Flush()
	for i := from; i < to && ctx.Err() == nil; i++ {
		w.names, w.cells = w.names[:0], w.cells[:0]
		for j, name := range table.Columns {
			w.add(name, cell(table, start+i, j))
		}
		if err := w.describe(p.Cases[i]); err != nil {
			return err
		}
		if p.Beyond != nil {
			w.add(beyondName, strings.Join(p.Beyond[i], ", "))
			w.beyond += min(1, len(p.Beyond[i]))
		}
		if start+i == 0 {
			_ = out.Write(inert(distinct(w.names))) // A Buffer takes every write.
		}
		_ = out.Write(inert(w.cells))
	}
	return ctx.Err()
}

// distinct numbers each name that an earlier column has, in place, as y_mean_2.
func distinct(names []string) []string {
	taken := map[string]bool{}
	for j, name := range names {
		for n := 2; taken[strings.ToLower(names[j])] || (n > 2 && slices.Contains(names[j+1:], names[j])); n++ {
			names[j] = fmt.Sprintf("%s_%d", name, n)
		}
		taken[strings.ToLower(names[j])] = true
	}
	return names
}

func (w *writer) add(name, cell string) {
	w.names, w.cells = append(w.names, name), append(w.cells, cell)
}

func probability(p float64) string { return rounded(p, 0, csvDigits) }

func (w *writer) describe(c *predict.Mixture) error {
	spreads := make([]float64, len(w.outputs))
	for k, o := range w.outputs {
		if o.isNumber() {
			spreads[k] = w.describeNumber(o, c.Marginal(o.from))
			continue
		}
		chances := o.chances(c.Mean())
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
		return o.write(y[o.from], spread, digits)
	}
	return o.levels()[floats.MaxIdx(o.chances(y))]
}

// spreadOf returns the length to which an output's values are rounded.
func spreadOf(o output, m predict.Marginal) float64 {
	if o.Kind == learn.CountColumn {
		return 1
	}
	spread := m.Quantile(0.7) - m.Quantile(0.3)
	if s := o.Support; s.Circular {
		spread = math.Abs(math.Remainder(spread, s.High-s.Low))
	}
	return max(spread/4, o.Support.Step)
}

func (w *writer) describeNumber(o output, m predict.Marginal) (spread float64) {
	spread = spreadOf(o, m)
	w.add(o.Name+"_mean", o.write(m.Mean(), spread, csvDigits))
	for _, level := range w.Quantiles {
		w.add(o.Name+"_q"+rounded(100*level, 0, 12), o.write(m.Quantile(level), spread, csvDigits))
	}
	peaks := m.Modes(leastWeight)
	w.mostModes = max(w.mostModes, len(peaks))
	for n := range w.Modes {
		w.add(fmt.Sprintf("%s_mode%d", o.Name, n+1), nth(peaks, n, func(p predict.Peak) string { return o.write(p.Value, spread, csvDigits) }))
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
		if !strings.ContainsAny(text, "-=+@－＝＋＠") {
			continue
		} else if _, err := strconv.ParseFloat(text, 64); err != nil || text[len(text)-1] > '9' { // -inf is no number there.
			cells[i] = formulaStart.ReplaceAllString(text, "$1'$2")
		}
	}
	return cells
}
