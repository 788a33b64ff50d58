package regress

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/tabular"
	"github.com/manymodes/manymodes/learn"
)

// This file is learn.Scaling.Robust.

const (
	mostScreened   = 16  // columns of y
	casesAFeature  = 400 // for each unit of variance that the features which tell nothing may have in all
	leastReachGain = 0.1
)

// A Range is what training saw of the inputs, and how much each matters to each output.
type Range struct {
	Low  []float64 `json:"low"` // of each column of X, in its own units
	High []float64 `json:"high"`
	// Reach has, for each column of Y that was screened, the standard deviation that each of the table's inputs accounts for.
	Reach [][]float64 `json:"reach"`
}

// measured is what NewCoding learned of the training cases that a model does not keep.
type measured struct {
	rows      []int       // those that are not outliers; nil for all
	warnings  []string    // about the others
	telling   []bool      // for each feature
	residuals [][]float64 // of the additive model, for each screened column of y
}

// Kept returns the training cases without their outliers.
func (s Coding) Kept(p learn.Pairs) learn.Pairs {
	if s.measured.rows == nil {
		return p
	}
	return p.Rows(s.measured.rows...)
}

// Telling reports whether the screening found that a feature tells anything.
func (s Coding) Telling(feature int) bool {
	return s.measured.telling == nil || s.measured.telling[feature]
}

// findTails chooses the inputs to shorten. y is the first output, as the net will see it.
func (s *Coding) findTails(x *mat.Dense, y []float64) {
	columns := s.inputColumns(x.RawMatrix().Cols)
	for i, j := range starts(columns) {
		if isAmount(columns[i]) {
			if tail, found := tabular.FindTail(mat.Col(nil, j, x), y); found {
				tail.Column = j
				s.Tails = append(s.Tails, tail)
			}
		}
	}
}

func isAmount(c learn.Column) bool {
	return (c.Kind == learn.RealColumn || c.Kind == learn.CountColumn) && !c.Support.Circular
}

// An Outlier is a case with a value far beyond all the others'.
type Outlier struct {
	Row    int
	Column string // as a message names it
}

// findOutliers looks at each amount alone, once it is transformed.
func (s Coding) findOutliers(p learn.Pairs) (outliers []Outlier) {
	look := func(m *mat.Dense, columns []learn.Column, name func(int) string) {
		for i, j := range starts(columns) {
			if isAmount(columns[i]) {
				for _, row := range tabular.Outlying(mat.Col(nil, j, m)) {
					outliers = append(outliers, Outlier{row, name(j)})
				}
			}
		}
	}
	look(s.latent(p.Y), s.outputColumns(p.Y.RawMatrix().Cols), s.outputName)
	inY := len(outliers)
	if look(s.shortened(p.X), s.inputColumns(p.X.RawMatrix().Cols), s.inputName); len(outliers) > 4+p.Len()/50 {
		return outliers[:inY] // So many inputs have far values that these are the table's nature.
	}
	return outliers
}

// Outliers returns the cases that a robust model would leave out of training.
func Outliers(p learn.Pairs) ([]Outlier, error) {
	s, err := NewCoding(p, &learn.Scaling{Robust: true}, Options{Discrete: true, Supports: true})
	return s.outliers, err
}

// leaveOut notes more outliers among n cases.
func (s *Coding) leaveOut(n int, more []Outlier) {
	out := make([]bool, n)
	s.outliers = slices.DeleteFunc(append(s.outliers, more...), func(o Outlier) (again bool) {
		again, out[o.Row] = out[o.Row], true
		return again
	})
	if s.measured = (measured{}); len(s.outliers) == 0 {
		return
	}
	for i := range n {
		if !out[i] {
			s.measured.rows = append(s.measured.rows, i)
		}
	}
	warning := fmt.Sprintf("row %d has an outlier in %s, so training left it out", s.outliers[0].Row, s.outliers[0].Column)
	if others := len(s.outliers) - 1; others > 0 {
		warning += fmt.Sprintf(", with %d more like it", others)
	}
	s.measured.warnings = []string{warning}
}

// screen fits an additive model to each output. That gives the factors their effects and, if the coding is robust, the
// features their gains and the inputs their reach. It returns the outliers among the residuals, by their rows in p.
func (s *Coding) screen(p learn.Pairs, robust bool) (outliers []Outlier, err error) {
	var factors []tabular.Factor
	var factorColumns []int
	columns := s.inputColumns(s.Inputs())
	for i, j := range starts(columns) {
		if columns[i].Kind == learn.FactorColumn {
			factors, factorColumns = append(factors, tabular.Factor{Levels: len(columns[i].Levels), Level: mat.Col(nil, j, p.X)}), append(factorColumns, j)
		}
	}
	if !robust && factors == nil {
		return nil, nil
	}
	c, err := s.Cases(p, nil)
	if err != nil {
		return nil, err
	}
	p.Times = nil // Cases of one moment are as good as independent.
	y, blocks, telling := HeadUnits(s.Discrete, c.Y).Matrix(), p.Blocks(rand.New(rand.NewPCG(0, 0))), make([]bool, s.Features())
	var reach [][]float64
	var effects []Effect
	for o := range min(s.Outputs(), mostScreened) {
		output := mat.Col(nil, o, y)
		for i := range output {
			if math.IsNaN(p.Y.At(i, o)) {
				output[i] = math.NaN()
			}
		}
		a := tabular.FitAdditive(c.X.Matrix(), factors, output, blocks)
		for k, e := range a.Effects {
			effects = append(effects, Effect{factorColumns[k], o, e})
		}
		for j := range telling {
			telling[j] = telling[j] || a.Telling[j] || s.Outputs() > mostScreened
		}
		if s.isReal(o) && s.warp(o).Support.Step == 0 && s.warp(o).Support.Atoms == nil {
			for _, row := range tabular.Outlying(a.Residuals) {
				outliers = append(outliers, Outlier{row, s.outputName(o)})
			}
		}
		reach, s.measured.residuals = append(reach, s.reach(a)), append(s.measured.residuals, a.Residuals)
	}
	if s.Effects = effects; !robust {
		return nil, nil
	}
	s.measured.telling = append(telling, slices.Repeat([]bool{true}, len(effects))...)
	s.Gains, s.Range = gains(c.X, telling, len(blocks)), &Range{Reach: reach}
	for j := range s.Inputs() {
		seen := append(tabular.Seen(p.X, j), 0)
		seen = seen[:max(1, len(seen)-1)]
		s.Range.Low, s.Range.High = append(s.Range.Low, floats.Min(seen)), append(s.Range.High, floats.Max(seen))
	}
	return outliers, nil
}

// gains damp the features that tell nothing, so that together they vary no more than so many cases can bear. A net may still
// learn from one, if that pays for the larger weights.
func gains(features array.Array, telling []bool, cases int) []float64 {
	_, variances := tabular.Moments(features.Matrix())
	idle, all := 0.0, slices.Repeat([]float64{1}, len(telling))
	for j, tells := range telling {
		if !tells {
			idle += variances[j]
		}
	}
	for j, tells := range telling {
		if !tells {
			all[j] = math.Sqrt(min(1, float64(cases)/casesAFeature/idle))
		}
	}
	return all
}

// reach returns the standard deviation of the terms of each of the table's inputs. One that tells only of the spread, or
// together with others, has a share of the residuals'.
func (s Coding) reach(a tabular.Additive) (reach []float64) {
	columns, noise := s.inputColumns(s.Inputs()), stat.PopStdDev(slices.DeleteFunc(slices.Clone(a.Residuals), math.IsNaN), nil)
	for i, from := range starts(columns) {
		sum, least := make([]float64, len(a.Residuals)), leastReachGain*noise/math.Sqrt(float64(len(columns)))
		for j := from; j < from+columns[i].Width(); j++ {
			if a.Terms[j] != nil {
				floats.Add(sum, a.Terms[j])
			} else if a.Telling[j] {
				least = noise / 2
			}
		}
		reach = append(reach, max(least, stat.PopStdDev(sum, nil)))
	}
	return reach
}

// distances returns how far each of the table's inputs lies from all that training saw, in standard deviations. One that is
// missing, where training never lacked it, could be anything, and counts as 1.
func (s Coding) distances(x *mat.Dense) *mat.Dense {
	columns := s.inputColumns(s.Inputs())
	ends := s.shortened(mat.NewDense(2, s.Inputs(), slices.Concat(s.Range.Low, s.Range.High)))
	all, shortened := mat.NewDense(x.RawMatrix().Rows, len(columns), nil), s.shortened(x)
	for k, j := range starts(columns) {
		foreseen := slices.ContainsFunc(s.Missing, func(m Missing) bool { return m.Column == j })
		for i := 0; columns[k].Kind != learn.FactorColumn && i < x.RawMatrix().Rows; i++ {
			if v := shortened.At(i, j); math.IsNaN(v) && !foreseen {
				all.Set(i, k, 1)
			} else if !math.IsNaN(v) && !isCode(columns[k]) && columns[k].Width() == 1 {
				all.Set(i, k, max(0, ends.At(0, j)-v, v-ends.At(1, j))/s.XScale[j])
			}
		}
	}
	return all
}

// Beyond names, for each row of x, the inputs that lie outside all that training saw. It is nil unless the coding is robust.
func (s Coding) Beyond(x *mat.Dense) (names [][]string) {
	if s.Range == nil {
		return nil
	}
	distances, columns := s.distances(x), s.inputColumns(s.Inputs())
	names = make([][]string, x.RawMatrix().Rows)
	for k, j := range starts(columns) {
		e := slices.IndexFunc(s.Effects, func(e Effect) bool { return e.Column == j })
		for i := range names {
			if level := x.At(i, j); distances.At(i, k) > 0 || (e >= 0 && (math.IsNaN(level) || s.Effects[e].Counts[int(level)] == 0)) {
				if names[i] = append(names[i], columns[k].Name); columns[k].Name == "" {
					names[i][len(names[i])-1] = s.inputName(j)
				}
			}
		}
	}
	return names
}

func (r *Range) fits(s Coding) bool {
	return r == nil || (len(r.Low) == s.Inputs() && len(r.High) == s.Inputs() && len(r.Reach) <= s.Outputs() &&
		!slices.ContainsFunc(r.Reach, func(reach []float64) bool { return len(reach) != len(s.inputColumns(s.Inputs())) }))
}
