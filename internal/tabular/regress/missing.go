package regress

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/learn"
)

// A missing input takes its column's mean, and a feature beside it says that it was missing. A
// missing output is integrated out.

// A Missing is a column of X that is missing in some share of the training cases.
type Missing struct {
	Column int     `json:"column"`
	Share  float64 `json:"share"`
}

// checkMatrix is check.Matrix, but lets a table's values be missing if they may be.
func (s Coding) checkMatrix(name string, m *mat.Dense, columns int, mayMiss bool) error {
	if err := check.Shape(name, m, columns); err != nil {
		return err
	}
	if s.Columns != nil && mayMiss && hasNaN(m) {
		var filled mat.Dense
		filled.Apply(func(_, _ int, v float64) float64 {
			if math.IsNaN(v) {
				return 0
			}
			return v
		}, m)
		m = &filled
	}
	err := check.Matrix(name, m, columns)
	if err != nil && s.Columns == nil && mayMiss && hasNaN(m) {
		return fmt.Errorf("%w, or train with Pairs.Columns set, which makes NaN a missing value", err)
	}
	return err
}

func hasNaN(m *mat.Dense) bool { return slices.ContainsFunc(array.FromMatrix(m).Values, math.IsNaN) }

func (s Coding) checkPairs(p learn.Pairs, inputs, outputs int) error {
	if err := s.checkMatrix("X", p.X, inputs, !s.Skip); err != nil {
		return err
	}
	if err := s.checkMatrix("Y", p.Y, outputs, true); err != nil {
		return err
	}
	if rows, _ := p.Y.Dims(); rows != p.Len() {
		return fmt.Errorf("X has %d rows and Y has %d: give each case one row in both", p.Len(), rows) //nolint:staticcheck // X is a name.
	}
	return nil
}

// fillMissing fills in the missing values of standard inputs, and appends a feature for each Missing.
func (s Coding) fillMissing(x array.Array) (features array.Array, warnings []string) {
	features = array.Zeros(x.Dims[0], s.Features())
	unforeseen := 0
	whole := slices.DeleteFunc(starts(s.Columns.X), func(j int) bool { return slices.ContainsFunc(s.Missing, func(g Missing) bool { return g.Column == j }) })
	for i := range x.Dims[0] {
		row, out := x.Matrix().RawRowView(i), features.Matrix().RawRowView(i)
		for j, v := range row {
			if !math.IsNaN(v) {
				out[j] = v
			}
		}
		for k, m := range s.Missing { // Centred, like every other feature.
			if out[len(row)+k] = -m.Share; math.IsNaN(row[m.Column]) {
				out[len(row)+k]++
			}
		}
		if slices.ContainsFunc(whole, func(j int) bool { return math.IsNaN(row[j]) }) {
			unforeseen++
		}
	}
	if unforeseen > 0 && s.Range == nil { // A robust coding widens them.
		warnings = []string{fmt.Sprintf("%d of the %d cases lack an input that training never lacked, or have a category that it never saw; "+
			"a mean stands in, so their distributions may be too narrow", unforeseen, x.Dims[0])}
	}
	return features, warnings
}

// hide joins a mask of known outputs, which may be nil, with the values that a table's Y lacks. It returns the
// cases with a harmless value at each unknown output, which may have held anything.
func (s Coding) hide(p learn.Pairs, known *mat.Dense) (learn.Pairs, *mat.Dense, error) {
	if err := check.Shape("Y", p.Y, s.Outputs()); err != nil || (known == nil && (s.Columns == nil || !hasNaN(p.Y))) {
		return p, nil, errors.Join(check.Shape("X", p.X, s.Inputs()), err)
	}
	rows, columns := p.Y.Dims()
	if known == nil {
		known = array.Full(1, rows, columns).Matrix()
	}
	if err := check.Matrix("Known", known, columns); err != nil {
		return p, nil, err
	}
	if have := known.RawMatrix().Rows; have != rows {
		return p, nil, fmt.Errorf("the mask Known has %d rows and Y has %d: give it Y's shape", have, rows)
	}
	p.Y, known = mat.DenseCopyOf(p.Y), mat.DenseCopyOf(known)
	for i := range rows {
		for j, k := range known.RawRowView(i) {
			if k != 0 && k != 1 {
				return p, nil, fmt.Errorf("the mask Known has %v at row %d, column %d: use 1 for known and 0 for missing", k, i, j)
			}
			if k == 0 || (s.Columns != nil && math.IsNaN(p.Y.At(i, j))) {
				known.Set(i, j, 0)
				p.Y.Set(i, j, s.warp(j).Value(s.YMean[j]))
			}
		}
	}
	return p, known, nil
}

// withoutHoles puts one of a column's seen values in place of each missing output. Any output can
// produce those, so no gradient through a masked term is NaN, and a start sees a typical y.
func (c Cases) withoutHoles() Cases {
	if !present(c.Known) {
		return c
	}
	c.Y = c.Y.Clone()
	y, known := c.Y.Matrix(), c.Known.Matrix()
	for j := range c.Y.Dims[1] {
		last := slices.Index(mat.Col(nil, j, known), 1)
		for i := 0; last >= 0 && i < c.Len(); i++ {
			if known.At(i, j) == 1 {
				last = i
			}
			y.Set(i, j, y.At(last, j))
		}
	}
	return c
}

// SeenOutputs lists the columns of Y that case i has.
func (c Cases) SeenOutputs(i int) (columns []int) {
	for j := range c.Y.Dims[1] {
		if !present(c.Known) || c.Known.Values[i*c.Y.Dims[1]+j] == 1 {
			columns = append(columns, j)
		}
	}
	return columns
}

// Complete lists the cases that lack no output.
func (c Cases) Complete() (rows []int) {
	for i := range c.Len() {
		if !present(c.Known) || !slices.Contains(c.Known.Matrix().RawRowView(i), 0) {
			rows = append(rows, i)
		}
	}
	return rows
}

// RequireComplete is for a model that cannot integrate an output out.
func (c Cases) RequireComplete(model string) error {
	if i := slices.Index(c.Known.Values, 0); i >= 0 {
		return fmt.Errorf("the value of Y at row %d, column %d is missing, and a %s needs them all: drop that case, or use an SFNN or an MDN",
			i/c.Y.Dims[1], i%c.Y.Dims[1], model)
	}
	return nil
}
