package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/formats/sheet"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/kernel/internal/request"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/data"
)

const (
	leastRows   = 30
	leastHeld   = 6
	heldShare   = 0.2
	mostHeld    = 10000
	mostOutputs = 256 // columns of y, once coded
)

// A study is a table cut in two, with each model's result on the held-out part.
type study struct {
	request.Fit
	name             string
	outputs          []output
	stated           []string    // the columns whose support was given
	all, train, held learn.Pairs // all is what the winner learns from in the end
	heldTable        data.Table
	heldRows         []int   // in that table
	heldBlocks       [][]int // of the held-out rows, whose scores may depend on one another
	split            string  // how the held-out rows were chosen
	notes, outliers  []string

	entries []entry // the winner first, and then the best
	blind   *entry  // a model without the inputs; nil if it could not be fitted
	final   model
}

func (s *study) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// newStudy returns its notes so far even with an error, since they may explain it.
func newStudy(r request.Fit) (s *study, err error) {
	s = &study{Fit: r}
	table, err := readTable(r.Table)
	if err != nil {
		return s, err
	}
	chosen, err := table.SelectWith(data.SelectOptions{X: r.X, Y: r.Y, Categories: r.Categories, Counts: r.Counts, Supports: r.Supports,
		Group: r.Group, Time: r.Time, KeepMissing: true})
	if s.name, s.notes = table.Name, slices.Concat(table.Notes, chosen.Notes); err != nil {
		return s, err
	}
	if width := len(chosen.YNames); width > mostOutputs {
		return s, fmt.Errorf("y would take %d columns once its categories are coded, and the limit is %d: choose fewer", width, mostOutputs)
	}
	s.outputs, s.stated = outputsOf(chosen.Pairs.Columns), chosen.Stated
	rows := s.usable(table, chosen.Pairs)
	if len(rows) < leastRows {
		return s, fmt.Errorf("%s has %d rows with a value of y, and it takes at least %d to fit and compare models", table.Name, len(rows), leastRows)
	}
	if r.Test != "" {
		s.all = chosen.Pairs.Rows(rows...)
		s.train = s.all
		return s, s.readTest()
	}
	if rows, err = s.withoutOutliers(table, chosen.Pairs, rows); err != nil {
		return s, err
	}
	s.all = chosen.Pairs.Rows(rows...)
	rng := rand.New(rand.NewPCG(r.Seed, 0))
	held, train := s.all.HoldOut(min(mostHeld, int(heldShare*float64(len(rows)))), rng)
	if len(held) < leastHeld-1 || len(train) < leastRows-leastHeld-1 {
		return s, fmt.Errorf("the groups or times leave %d rows to learn from and %d to test on, which is too few: give more rows, or --group none --time none", len(train), len(held))
	}
	rng.Shuffle(len(held), func(a, b int) { held[a], held[b] = held[b], held[a] })
	s.heldTable, s.held, s.train, s.split = table, s.all.Rows(held...), s.all.Rows(train...), describeSplit(chosen, len(s.all.Blocks(rng)) < len(rows))
	for _, i := range held {
		s.heldRows = append(s.heldRows, rows[i])
	}
	return s, nil
}

func describeSplit(chosen data.Selection, inBlocks bool) string {
	group, time := sheet.Quote(chosen.Group), sheet.Quote(chosen.Time)
	switch {
	case chosen.Group != "" && chosen.Time != "":
		return fmt.Sprintf("all the rows of the values of %s that begin latest by %s, so the scores are those of new and later groups", group, time)
	case chosen.Group != "":
		return fmt.Sprintf("all the rows of some values of %s, picked at random, so the scores are those of new groups", group)
	case chosen.Time != "":
		return fmt.Sprintf("the latest by %s, so the scores are those of a forecast", time)
	case inBlocks:
		return "picked at random, with rows that repeat one another kept on one side"
	}
	return "picked at random"
}

// usable lists the rows that have any y.
func (s *study) usable(table data.Table, p learn.Pairs) (rows []int) {
	for i := range p.Len() {
		if slices.ContainsFunc(p.Y.RawRowView(i), func(v float64) bool { return !math.IsNaN(v) }) {
			rows = append(rows, i)
		}
	}
	if empty := p.Len() - len(rows); empty > 0 {
		s.note("%d rows of %s have no y at all, so they were left out", empty, table.Name)
	}
	return rows
}

// withoutOutliers drops them before the split, so that none can choose the winner.
func (s *study) withoutOutliers(table data.Table, p learn.Pairs, rows []int) ([]int, error) {
	outliers, err := regress.Outliers(p.Rows(rows...))
	if err != nil {
		return nil, fmt.Errorf("%s", renumber(err.Error(), func(i int) int { return table.Line(rows[min(i, len(rows)-1)]) }))
	}
	kept := slices.Clone(rows)
	for _, o := range outliers {
		kept[o.Row], s.outliers = -1, append(s.outliers, fmt.Sprintf("line %d, in %s", table.Line(rows[o.Row]), o.Column))
	}
	kept = slices.DeleteFunc(kept, func(i int) bool { return i < 0 })
	s.inferAgain(p, learn.Rows(p.Y, kept...), "without the outliers")
	return kept, nil
}

// inferAgain gives each output whose support was inferred from p the support of other values.
func (s *study) inferAgain(p learn.Pairs, y *mat.Dense, because string) {
	for k, o := range s.outputs {
		before, now := data.InferSupport(mat.Col(nil, o.from, p.Y)), data.InferSupport(mat.Col(nil, o.from, y))
		if o.Kind == learn.RealColumn && !slices.Contains(s.stated, o.Name) && now.String() != before.String() {
			p.Columns.Y[k].Support, s.outputs[k].Support = now, now
			s.note("%s, the support of %s is %q", because, sheet.Quote(o.Name), now)
		}
	}
}

// readTest takes the held-out rows from their own file.
func (s *study) readTest() (err error) {
	file := s.Table
	file.File = s.Test
	if s.heldTable, err = readTable(file); err != nil {
		return err
	}
	x, notesX, errX := s.heldTable.Code(s.all.Columns.X)
	y, notesY, errY := s.heldTable.Code(s.all.Columns.Y)
	if err := cmp.Or(errX, errY); err != nil {
		return err
	}
	for _, note := range slices.Concat(s.heldTable.Notes, notesX, notesY) {
		s.note("in %s, %s", s.heldTable.Name, note)
	}
	var both mat.Dense
	both.Stack(s.all.Y, y)
	s.inferAgain(s.all, &both, "with "+s.heldTable.Name)
	test := learn.Pairs{Name: s.heldTable.Name, X: x, Y: y, Columns: s.all.Columns}
	s.heldRows = s.usable(s.heldTable, test)
	if len(s.heldRows) < leastHeld {
		return fmt.Errorf("%s has %d rows with a value of y, and it takes at least %d to compare models", s.heldTable.Name, len(s.heldRows), leastHeld)
	}
	rand.New(rand.NewPCG(s.Seed, 0)).Shuffle(len(s.heldRows), func(a, b int) { s.heldRows[a], s.heldRows[b] = s.heldRows[b], s.heldRows[a] })
	s.held, s.split = test.Rows(s.heldRows...), "those of "+s.heldTable.Name
	return nil
}

// mean returns that of a score for each of the first held-out rows. Its standard error allows for rows that belong together.
func (s *study) mean(scores []float64) learn.Estimate {
	e, squares, blocks := learn.Mean(scores), 0.0, 0.0
	for _, block := range s.heldBlocks {
		sum := 0.0
		for _, i := range block {
			if i < len(scores) {
				sum += scores[i] - e.Value
			}
		}
		squares, blocks = squares+sum*sum, blocks+1
	}
	e.StdErr = max(e.StdErr, math.Sqrt(squares*blocks/max(1, blocks-1))/float64(len(scores)))
	return e
}

// lead returns how far one score is above another, row by row.
func (s *study) lead(a, b learn.Estimate) learn.Estimate { return s.mean(a.Minus(b).Cases) }

// heldLine returns the file's number for a held-out row.
func (s *study) heldLine(held int) int {
	if held >= len(s.heldRows) { // A column's name may read like a row's number.
		return held
	}
	return s.heldTable.Line(s.heldRows[held])
}
