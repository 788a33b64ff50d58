package regress

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/learn"
)

const (
	levelScale = 0.5     // of a one-hot input; its own would magnify a rare level
	maxCount   = 1 << 22 // Halves are exact in float32 up to here.
)

// A Discrete is a binary, category or count output, which takes the columns From:To of Y.
type Discrete struct {
	Kind learn.ColumnKind `json:"kind"`
	From int              `json:"from"`
	To   int              `json:"to"`
	// A count's location is Centre + Spread × the net's readout. Both are round numbers, so that
	// the folds of a table share a graph.
	Centre float64 `json:"centre,omitempty"`
	Spread float64 `json:"spread,omitempty"`
}

func width(columns []learn.Column) (n int) {
	for _, c := range columns {
		n += c.Width()
	}
	return n
}

func fits(c *learn.Columns, inputs, outputs int) bool {
	return width(c.X) == inputs && width(c.Y) == outputs &&
		!slices.ContainsFunc(slices.Concat(c.X, c.Y), func(c learn.Column) bool { return c.Width() == 0 })
}

// columnsOf returns a copy of the cases' columns, or nil if they have none that fit.
func columnsOf(p learn.Pairs) *learn.Columns {
	if p.Columns == nil || p.X == nil || p.Y == nil || !fits(p.Columns, p.X.RawMatrix().Cols, p.Y.RawMatrix().Cols) {
		return nil
	}
	return cloneColumns(p.Columns)
}

func cloneColumns(c *learn.Columns) *learn.Columns {
	if c == nil {
		return nil
	}
	clone := func(columns []learn.Column) []learn.Column {
		columns = slices.Clone(columns)
		for i, c := range columns {
			columns[i].Levels, columns[i].Support.Atoms = slices.Clone(c.Levels), slices.Clone(c.Support.Atoms)
		}
		return columns
	}
	return &learn.Columns{X: clone(c.X), Y: clone(c.Y)}
}

// starts returns the first matrix column of each column.
func starts(columns []learn.Column) []int {
	from := make([]int, len(columns))
	for i := 1; i < len(columns); i++ {
		from[i] = from[i-1] + columns[i-1].Width()
	}
	return from
}

// checkKinds refuses an output of an unknown kind, and a support that is none.
func (s Coding) checkKinds() error {
	columns := s.described()
	for k, c := range slices.Concat(columns.Y, columns.X) {
		if err := c.Support.Check(); err != nil {
			return fmt.Errorf("in the support of column %q, %w", c.Name, err)
		} else if k < len(columns.Y) && !slices.Contains([]learn.ColumnKind{learn.RealColumn, learn.CountColumn, learn.BinaryColumn, learn.CategoryColumn}, c.Kind) {
			return fmt.Errorf("the output %q has the kind %q: make it real, a count, binary or a category", c.Name, c.Kind)
		}
	}
	return nil
}

// readColumns finds the inputs that a table lacks and, for a model that can use them, its discrete outputs.
func (s *Coding) readColumns(p learn.Pairs, discrete bool) error {
	if s.Columns == nil {
		return nil
	}
	for i, j := range starts(s.Columns.X) {
		if c := s.Columns.X[i]; c.Kind == learn.CategoryColumn {
			copy(s.XScale[j:], slices.Repeat([]float64{levelScale}, c.Width()))
		}
		if missing := p.Len() - len(tabular.Seen(p.X, j)); missing > 0 {
			s.Missing = append(s.Missing, Missing{j, float64(missing) / float64(p.Len())})
		}
	}
	for i, j := range starts(s.Columns.Y) {
		c := s.Columns.Y[i]
		d := Discrete{Kind: c.Kind, From: j, To: j + c.Width()}
		switch {
		case len(tabular.Seen(p.Y, j)) == 0:
			return fmt.Errorf("%s is missing in every case: leave it out", s.outputName(j))
		case c.Kind == learn.RealColumn || !discrete:
			continue
		case s.Skip:
			return fmt.Errorf("%s is discrete, so Skip cannot add x to it: turn Skip off", s.outputName(j))
		case c.Kind == learn.CountColumn:
			d.Spread = math.Exp2(math.Round(math.Log2(max(s.YScale[j], 1))))
			d.Centre = d.Spread * math.Round(s.YMean[j]/d.Spread)
		}
		for j := d.From; j < d.To; j++ {
			s.YMean[j], s.YScale[j], s.Floor[j] = 0, 1, defaultFloor
		}
		s.Discrete = append(s.Discrete, d)
	}
	return nil
}

func (s Coding) columnsAreWhole() bool {
	if s.Columns == nil {
		return len(s.Missing) == 0 && len(s.Discrete) == 0
	}
	end := 0
	for _, d := range s.Discrete {
		if d.From < end || d.To <= d.From || d.To > s.Outputs() {
			return false
		}
		end = d.To
	}
	return fits(s.Columns, s.Inputs(), s.Outputs()) &&
		!slices.ContainsFunc(s.Missing, func(g Missing) bool { return g.Column < 0 || g.Column >= s.Inputs() })
}

// isReal reports whether column j of Y has a density.
func (s Coding) isReal(j int) bool {
	return !slices.ContainsFunc(s.Discrete, func(d Discrete) bool { return d.From <= j && j < d.To })
}

// described returns the table's columns, which are nil if there was none.
func (s Coding) described() learn.Columns { return *cmp.Or(s.Columns, new(learn.Columns)) }

func (s Coding) inputName(j int) string  { return columnName(s.described().X, j, "x") }
func (s Coding) outputName(j int) string { return columnName(s.described().Y, j, "y") }

func columnName(columns []learn.Column, j int, side string) string {
	if names := learn.CodedNames(columns); j < len(names) && names[j] != "" {
		return fmt.Sprintf("column %q", names[j])
	}
	return fmt.Sprintf("column %d of %s", j, side)
}

// compareColumns refuses cases that are coded otherwise than the training table was, and warns of other names.
func (s Coding) compareColumns(p learn.Pairs, warnings *[]string) error {
	given := columnsOf(p)
	if s.Columns == nil || given == nil {
		return nil
	}
	have, want := slices.Concat(given.X, given.Y), slices.Concat(s.Columns.X, s.Columns.Y)
	if !slices.EqualFunc(have, want, func(a, b learn.Column) bool { return slices.Equal(a.Levels, b.Levels) }) {
		return fmt.Errorf("these cases have the columns %q, and the model was trained on %q: code the table by the model's Columns",
			learn.CodedNames(have), learn.CodedNames(want))
	}
	for i, c := range have {
		if c.Name != want[i].Name {
			*warnings = append(*warnings, fmt.Sprintf("these cases have the column %q where training had %q", c.Name, want[i].Name))
			break
		}
	}
	return nil
}

// checkDiscrete requires each discrete output that is seen to be a value of its kind.
func (s Coding) checkDiscrete(c Cases) error {
	for _, d := range s.Discrete {
		for i := range c.Len() {
			values, known := c.Y.Matrix().RawRowView(i)[d.From:d.To], float64(d.To-d.From)
			if present(c.Known) {
				known = floats.Sum(c.Known.Matrix().RawRowView(i)[d.From:d.To])
			}
			if err := d.check(values, int(known)); err != nil {
				return fmt.Errorf("%s has %v at row %d, but %w", s.outputName(d.From), values, i, err)
			}
		}
	}
	return nil
}

func (d Discrete) check(values []float64, known int) error {
	notBinary := slices.ContainsFunc(values, func(v float64) bool { return v != 0 && v != 1 })
	switch v := values[0]; {
	case known == 0:
	case d.Kind == learn.CountColumn && (v < 0 || v != math.Floor(v) || v > maxCount):
		return fmt.Errorf("a count is a whole number from 0 to %d: mend it, or make the column real", maxCount)
	case d.Kind == learn.BinaryColumn && notBinary:
		return errors.New("a binary column holds 0 or 1: mend it, or give the column another kind")
	case d.Kind == learn.CategoryColumn && (notBinary || floats.Sum(values) != 1 || known < len(values)):
		return errors.New("a category has 1 for one level and 0 for the others, or is missing in all")
	}
	return nil
}
