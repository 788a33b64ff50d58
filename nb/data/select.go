package data

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/formats/sheet"
	"github.com/manymodes/manymodes/learn"
)

// Selection is some of a table's columns, coded as numbers in the file's own units.
type Selection struct {
	Pairs          learn.Pairs
	XNames, YNames []string      // one for each column of Pairs.X and Pairs.Y
	Dropped        int           // rows that lacked a value in one of these columns
	Columns        learn.Columns // how they were coded, for [Table.Code]; Pairs has them too
	Group, Time    string        // the columns behind Pairs.Groups and Pairs.Times, or ""
	Stated         []string      // the columns whose support was given, and not inferred
	Notes          []string      // what was chosen, left out and dropped, to show to the user
}

// SelectOptions choose columns. Each string lists columns with commas between: names in any letter
// case and spacing, positions from 1, or ranges such as 2-5.
type SelectOptions struct {
	X           string // the inputs; by default the other numbers, booleans, dates and categories
	Y           string // the outputs; by default the last column of numbers or booleans
	Categories  string // columns to code as categories, though they hold numbers or many values
	Counts      string // columns that count something
	KeepMissing bool   // keep rows that lack a value, with NaN in its place

	// Supports says what values some columns can take, as in "price=positive, wind=circular", in the words of
	// learn.ParseSupport. By default each real output has that of [InferSupport].
	Supports string
	// Group names the column whose rows stay on one side of a split, and Time the one by which the latest are held
	// out. Either may be "none". By default the table is searched for them.
	Group, Time string
}

// Select is SelectWith for the inputs x and the outputs y alone. Either may be "", for the default.
func (t Table) Select(x, y string) (Selection, error) { return t.SelectWith(SelectOptions{X: x, Y: y}) }

// SelectWith codes some of the table's columns as inputs and outputs. An output of only 0 and 1 is binary.
func (t Table) SelectWith(options SelectOptions) (Selection, error) {
	s, err := t.selection(options)
	if err != nil {
		return Selection{}, t.fail(err)
	}
	return s, nil
}

// fail names the table in an error, and repeats any note on its encoding, which may be the cause.
func (t Table) fail(err error) error {
	if note := item(t.Notes, 0); strings.Contains(note, "set Encoding") {
		return fmt.Errorf("data: %s: %w; %s", t.Name, err, note)
	}
	return fmt.Errorf("data: %s: %w", t.Name, err)
}

func (t Table) selection(options SelectOptions) (s Selection, err error) {
	c, err := t.choose(options)
	if err != nil {
		return s, err
	}
	for _, j := range c.x {
		s.Columns.X = append(s.Columns.X, c.describe(j))
	}
	for _, j := range c.y {
		s.Columns.Y = append(s.Columns.Y, c.describe(j))
	}
	x, _, errX := t.code(s.Columns.X)
	y, _, errY := t.code(s.Columns.Y)
	if err := cmp.Or(errX, errY); err != nil {
		return s, err
	}
	s.XNames, s.YNames = learn.CodedNames(s.Columns.X), learn.CodedNames(s.Columns.Y)
	s.Pairs = learn.Pairs{Name: t.Name, X: x, Y: y, Columns: new(s.Columns)}
	if err := c.structure(&s, options); err != nil {
		return s, err
	}
	for _, j := range slices.Sorted(maps.Keys(c.supports)) {
		s.Stated = append(s.Stated, c.label(j))
	}
	s.Notes = c.notes

	var complete []int
	for i := range t.rows() {
		if !floats.HasNaN(x.RawRowView(i)) && !floats.HasNaN(y.RawRowView(i)) {
			complete = append(complete, i)
		}
	}
	lacking, missing := t.rows()-len(complete), sheet.List(append(t.countMissing(x, s.Columns.X), t.countMissing(y, s.Columns.Y)...))
	switch {
	case lacking == 0:
	case options.KeepMissing:
		s.Notes = append(s.Notes, fmt.Sprintf("%d of %d rows lack a value, and were kept: %s", lacking, t.rows(), missing))
	case len(complete) == 0:
		return s, fmt.Errorf("each of its %d rows lacks a value: %s; choose fewer columns, or set KeepMissing", lacking, missing)
	default:
		s.Pairs, s.Dropped = s.Pairs.Rows(complete...), lacking
		s.Notes = append(s.Notes, fmt.Sprintf("%d of %d rows lack a value, and were dropped: %s", lacking, t.rows(), missing))
	}
	return s, nil
}

// countMissing leaves out a category's new values, which are NaN too but have a note of their own.
func (t Table) countMissing(coded *mat.Dense, columns []learn.Column) (missing []string) {
	at := 0
	for _, c := range columns {
		n, j := 0, t.Position(c)
		for i := range t.rows() {
			if math.IsNaN(coded.At(i, at)) && (len(c.Levels) == 0 || t.level(i, j) == "") {
				n++
			}
		}
		if n > 0 {
			missing = append(missing, fmt.Sprintf("%d in %s", n, sheet.Quote(c.Name)))
		}
		at += c.Width()
	}
	return missing
}

// String gives the selection's size, columns and notes.
func (s Selection) String() string {
	return withNotes(fmt.Sprintf("%s: %d rows; x is %s; y is %s", s.Pairs.Name, s.Pairs.Len(), sheet.Names(s.XNames), sheet.Names(s.YNames)), s.Notes)
}

func (t Table) check() error {
	short := func(cells []string) bool { return cells != nil && len(cells) != t.rows() }
	if t.Values == nil || t.Values.RawMatrix().Cols != len(t.Columns) {
		return errors.New("the table needs Values, with a name for each column")
	} else if slices.ContainsFunc(t.Text, short) {
		return errors.New("its Text and Values differ in their rows; take the same rows of both, or set Text to nil")
	}
	return nil
}

func (t Table) rows() int { return t.Values.RawMatrix().Rows }

func (t Table) label(j int) string { return cmp.Or(t.Columns[j], strconv.Itoa(j+1)) }

// item allows for a Table that was made by hand, without Problems, Text or Units.
func item[T any](list []T, j int) (value T) {
	if j < len(list) {
		value = list[j]
	}
	return value
}
