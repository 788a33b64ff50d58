package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/kernel/internal/request"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
	"github.com/manymodes/manymodes/nb/data"
)

const (
	leastRows     = 30
	heldShare     = 0.2
	mostHeld      = 10000
	mostPredicted = 2000 // of the held-out rows, for coverage and figures
	mostOutputs   = 256  // columns of y, once coded
)

// A study is a table cut in two, with each model's result on the held-out part.
type study struct {
	request.Fit
	table       data.Table
	outputs     []output
	train, held learn.Pairs
	heldRows    []int // in the table
	notes       []string
	entries     []entry // the best first
}

type entry struct {
	candidate
	model      model
	score      learn.Estimate
	prediction predict.Prediction // of the first held-out rows
	seconds    float64
}

func (t tool) fit(ctx context.Context, r request.Fit) error {
	s, err := newStudy(r)
	t.tell("Note", s.notes...)
	if err != nil {
		return err
	}
	if err := checkWritable(r.Out); err != nil {
		return fmt.Errorf("--out %s: %w", r.Out, err)
	}
	if err := t.compare(ctx, s); err != nil {
		return err
	}
	page, err := s.report()
	if err != nil {
		return err
	}
	modelFile, reportFile := filepath.Join(r.Out, request.ModelFile), filepath.Join(r.Out, request.ReportFile)
	if err := t.setAside(r.Out); err != nil {
		return err
	}
	if err := errors.Join(s.entries[0].model.Save(modelFile), modelfile.WriteAtomic(reportFile, page)); err != nil {
		return err
	}
	t.tell("Warning", s.warnings()...)
	out := tabwriter.NewWriter(t.stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintf(out, "Model\tLog-likelihood on %d held-out rows, in nats\n", s.held.Len())
	for _, e := range s.entries {
		_, _ = fmt.Fprintf(out, "%s\t%v\n", e.title, e.score)
	}
	_, _ = fmt.Fprintf(out, "\nWrote the first as %s, and the report as %s.\n", modelFile, reportFile)
	return out.Flush()
}

// newStudy returns its notes so far even with an error, since they may explain it.
func newStudy(r request.Fit) (s *study, err error) {
	s = &study{Fit: r}
	if s.table, err = readTable(r.Table); err != nil {
		return s, err
	}
	chosen, err := s.table.SelectWith(data.SelectOptions{X: r.X, Y: r.Y, Categories: r.Categories, Counts: r.Counts, KeepMissing: true})
	if s.notes = slices.Concat(s.table.Notes, chosen.Notes); err != nil {
		return s, err
	}
	all := chosen.Pairs
	if width := len(chosen.YNames); width > mostOutputs {
		return s, fmt.Errorf("y would take %d columns once its categories are coded, and the limit is %d: choose fewer", width, mostOutputs)
	}
	for k, o := range outputsOf(all.Columns) {
		if o.Kind == learn.RealColumn && r.Precision == 0 && looksCounted(mat.Col(nil, o.from, all.Y)) {
			all.Columns.Y[k].Kind = learn.CountColumn
			s.note("%q holds whole numbers that repeat, so it is modelled as a count; give --precision to model it as a real number", o.Name)
		}
	}
	s.outputs = outputsOf(all.Columns)
	rows := slices.DeleteFunc(rand.New(rand.NewPCG(r.Seed, 0)).Perm(all.Len()), func(i int) bool {
		return !slices.ContainsFunc(all.Y.RawRowView(i), func(v float64) bool { return !math.IsNaN(v) })
	})
	if empty := all.Len() - len(rows); empty > 0 {
		s.note("%d of those rows have no y at all, so there is nothing to learn from them", empty)
	}
	if len(rows) < leastRows {
		return s, fmt.Errorf("%s has %d rows with a value of y, and it takes at least %d to fit and compare models", s.table.Name, len(rows), leastRows)
	}
	held := min(mostHeld, int(heldShare*float64(len(rows))))
	s.heldRows = rows[:held]
	s.held, s.train = all.Rows(rows[:held]...), all.Rows(rows[held:]...)
	return s, nil
}

func (s *study) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// looksCounted recognises whole numbers that repeat so often that a density would grow spikes on them.
func looksCounted(values []float64) bool {
	const largest, fewValues = 1 << 22, 100
	counts, n, most := map[float64]int{}, 0, 0
	for _, v := range slices.DeleteFunc(values, math.IsNaN) {
		if v < 0 || v > largest || v != math.Trunc(v) {
			return false
		}
		counts[v]++
		n, most = n+1, max(most, counts[v])
	}
	return len(counts) > 1 && (len(counts) <= min(fewValues, n/4) || most >= max(n/10, 10))
}

// compare trains and scores each candidate. One that fails is left out with a note, unless all do.
func (t tool) compare(ctx context.Context, s *study) (failure error) {
	for _, name := range request.Models {
		if !slices.Contains(s.Models, name) {
			continue
		}
		c, err := newCandidate(name, s.outputs, s.Fit)
		if err == nil {
			_, _ = fmt.Fprintf(t.stderr, "%s: fitting to %d rows\n", c.title, s.train.Len())
			err = s.add(learn.WithProgress(ctx, t.progress()), c)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			failure = cmp.Or(failure, err)
			s.note("%s was left out: %v", c.title, err)
			t.tell("Note", s.notes[len(s.notes)-1])
		}
	}
	if len(s.entries) == 0 {
		return fmt.Errorf("no model could be fitted: %w", failure)
	}
	slices.SortStableFunc(s.entries, func(a, b entry) int { return cmp.Compare(b.score.Value, a.score.Value) })
	return nil
}

func (s *study) add(ctx context.Context, c candidate) (err error) {
	e, began := entry{candidate: c}, time.Now()
	if e.model, err = c.train(ctx, s.Seed, s.train); err != nil {
		return err
	}
	e.seconds = time.Since(began).Seconds()
	if e.score, err = e.model.LogProb(ctx, s.held); err == nil {
		e.prediction, err = e.model.Predict(ctx, s.shown().X)
	}
	if err != nil {
		return errors.New(renumber(err.Error(), s.tableRow))
	}
	s.entries = append(s.entries, e)
	return nil
}

func (s *study) tableRow(held int) int {
	if held >= len(s.heldRows) { // A column's name may read like a row's number.
		return held - 1
	}
	return s.heldRows[held]
}

// shown returns the held-out rows that each model predicts in full.
func (s *study) shown() learn.Pairs {
	return s.held.Head(min(mostPredicted, 1<<15/s.held.Y.RawMatrix().Cols))
}

// warnings returns those of the best model.
func (s *study) warnings() (warnings []string) {
	best := s.entries[0]
	for _, warning := range slices.Concat(best.score.Warnings, best.prediction.Warnings) {
		if warning = renumber(warning, s.tableRow); !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	for _, o := range s.outputs {
		covered, err := best.prediction.Coverage(o.from, s.shown().Y, 0.9)
		if chance := math.Sqrt(0.9 * 0.1 / float64(len(covered.Cases))); err == nil && o.isNumber() && covered.Value < 0.9-max(0.04, 2.5*chance) {
			warnings = append(warnings, fmt.Sprintf("the 90%% intervals of %q hold only %.0f%% of the held-out values, so they are too narrow: try --members 5", o.Name, 100*covered.Value))
		}
	}
	return warnings
}

// progress returns a watcher that speaks now and then in a long run.
func (t tool) progress() func(learn.Progress) {
	spoke := time.Now()
	return func(p learn.Progress) {
		if time.Since(spoke) > 15*time.Second {
			spoke = time.Now()
			_, _ = fmt.Fprintf(t.stderr, "  step %d of at most %d\n", p.Done, p.Total)
		}
	}
}

// checkWritable fails now, rather than after training.
func checkWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	probe, err := os.CreateTemp(dir, ".probe")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// setAside moves an earlier fit's files into a new folder within dir.
func (t tool) setAside(dir string) error {
	exists := func(path string) bool { _, err := os.Lstat(path); return !errors.Is(err, fs.ErrNotExist) }
	var earlier string
	for n := 1; earlier == "" || exists(earlier); n++ {
		earlier = filepath.Join(dir, fmt.Sprint("earlier-", n))
	}
	for _, name := range []string{request.ModelFile, request.ReportFile} {
		if !exists(filepath.Join(dir, name)) {
			continue
		}
		if err := errors.Join(os.MkdirAll(earlier, 0o755), os.Rename(filepath.Join(dir, name), filepath.Join(earlier, name))); err != nil {
			return err
		}
	}
	if exists(earlier) {
		t.tell("Note", "the earlier fit is now in "+earlier)
	}
	return nil
}
