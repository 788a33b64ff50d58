package regress

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/tabular"
	"github.com/manymodes/manymodes/learn"
)

// A net's features are, in order: the inputs, with their tails shortened, standardised and whitened; a mark for each Missing;
// a sine and a cosine for each Wave; and the mean of each Effect. All but the last are then multiplied by their Gains.

// A Wave is a season of a time, or the turn of a circular input.
type Wave struct {
	Column int     `json:"column"`
	Period float64 `json:"period"`
}

// An Effect is what the levels of a factor in X add to one column of Y.
type Effect struct {
	Column int `json:"column"`
	Output int `json:"output"`
	tabular.Effects
}

// Features returns how many a net sees.
func (s Coding) Features() int { return s.Inputs() + len(s.Missing) + 2*len(s.Waves) + len(s.Effects) }

// inputColumns returns the table's, or a real one for each column of a bare X.
func (s Coding) inputColumns(inputs int) []learn.Column {
	if s.Columns == nil {
		return make([]learn.Column, inputs)
	}
	return s.Columns.X
}

// isCode reports whether an input's number is no amount, so that it acts only through its waves or effects.
func isCode(c learn.Column) bool { return c.Kind == learn.FactorColumn || c.Support.Circular }

// findWaves gives each time the seasons of which it spans more than one, and each circular input its turn.
func (s *Coding) findWaves(x *mat.Dense) {
	const year, week, harmonics = 365.2425, 7, 3
	columns := s.inputColumns(s.Inputs())
	for i, j := range starts(columns) {
		if support := columns[i].Support; support.Circular {
			s.Waves = append(s.Waves, Wave{j, support.High - support.Low})
		}
		days := slices.Compact(slices.Sorted(slices.Values(tabular.Seen(x, j))))
		if columns[i].Kind != learn.TimeColumn || len(days) < tabular.FewCases {
			continue
		}
		span := days[len(days)-1] - days[0]
		for _, period := range []float64{1, week, year} {
			for k := 1.0; k <= harmonics && (span > 1.25*period || days[len(days)-1] < 1 && period == 1); k++ {
				if slices.ContainsFunc(days, func(day float64) bool { return math.Abs(math.Remainder(day-days[0], period/k)) > 1e-6 }) {
					s.Waves = append(s.Waves, Wave{j, period / k})
				}
			}
		}
	}
}

// shortened returns x with its long tails shortened.
func (s Coding) shortened(x *mat.Dense) *mat.Dense {
	if s.Tails == nil {
		return x
	}
	x = mat.DenseCopyOf(x)
	for i := range x.RawMatrix().Rows {
		for _, t := range s.Tails {
			x.Set(i, t.Column, t.Shorten(x.At(i, t.Column)))
		}
	}
	return x
}

// X checks inputs, and returns their features as cases with no Y.
func (s Coding) X(x *mat.Dense) (c Cases, err error) {
	if err := s.checkMatrix("X", x, s.Inputs(), !s.Skip); err != nil {
		return c, err
	}
	standard, err := s.x().Standardize("X", s.shortened(x))
	if c.X = standard; err != nil {
		return c, err
	}
	if s.Columns != nil {
		if err := s.checkFactors(x); err != nil {
			return c, err
		}
		c.X, c.Warnings = s.fillMissing(standard)
	}
	c.Frame = s.newFrame(x)
	s.Whitening.apply(c.X.Matrix(), x)
	s.derive(c.X.Matrix(), x)
	return c, nil
}

func (s Coding) checkFactors(x *mat.Dense) error {
	for k, j := range starts(s.Columns.X) {
		for i, c := 0, s.Columns.X[k]; c.Kind == learn.FactorColumn && i < x.RawMatrix().Rows; i++ {
			if v := x.At(i, j); v < 0 || v >= float64(len(c.Levels)) || v > math.Floor(v) {
				return fmt.Errorf("%s has %v at row %d, but a factor holds the number of one of its %d Levels, from 0, or NaN", s.inputName(j), v, i, len(c.Levels))
			}
		}
	}
	return nil
}

// derive fills in the waves and the effects, and applies the gains.
func (s Coding) derive(features, x *mat.Dense) {
	columns, codes := s.inputColumns(0), []int(nil)
	for i, j := range starts(columns) {
		if isCode(columns[i]) {
			codes = append(codes, j)
		}
	}
	for i := range x.RawMatrix().Rows {
		row, at := features.RawRowView(i), s.Inputs()+len(s.Missing)
		for _, j := range codes {
			row[j] = 0
		}
		for _, w := range s.Waves {
			if v := x.At(i, w.Column); !math.IsNaN(v) {
				sin, cos := math.Sincos(2 * math.Pi * v / w.Period)
				row[at], row[at+1] = math.Sqrt2*sin, math.Sqrt2*cos
			}
			at += 2
		}
		if s.Gains != nil {
			floats.Mul(row[:at], s.Gains)
		}
		for k, e := range s.Effects {
			row[at+k], _ = e.Posterior(x.At(i, e.Column))
		}
	}
}

// inOrder gives the training cases the effects that the cases before them imply, in the given order, and the held-out
// cases those of all the training cases. A case's own y would otherwise leak into its feature.
func (s Coding) inOrder(c Cases, x *mat.Dense, training, held []int) {
	for k, e := range s.Effects {
		sofar := e.Emptied()
		for n, i := range slices.Concat(training, held) {
			level := x.At(i, e.Column)
			mean, variance := sofar.Posterior(level)
			whole, doubt := e.Posterior(level)
			if c.X.Matrix().Set(i, s.Features()-len(s.Effects)+k, mean); present(c.Frame) {
				*c.frameAt(i, extraVariance, e.Output) = max(0, *c.frameAt(i, extraVariance, e.Output)+variance-doubt)
			}
			if n < len(training) {
				sofar.Add(level, s.measured.residuals[e.Output][i]+whole)
			}
		}
	}
}

// effectiveFeatures counts each damped feature by its variance.
func (s Coding) effectiveFeatures() float64 {
	if s.Gains == nil {
		return float64(s.Features())
	}
	return max(1, floats.Dot(s.Gains, s.Gains)+float64(len(s.Effects)))
}

func (s Coding) featuresAreWhole() bool {
	inputs, columns := s.Inputs(), s.inputColumns(s.Inputs())
	isInput := func(j int) bool { return 0 <= j && j < inputs }
	badEffect := func(e Effect) bool {
		i := slices.Index(starts(columns), e.Column)
		return i < 0 || columns[i].Kind != learn.FactorColumn || len(e.Counts) != len(columns[i].Levels) || len(e.Sums) != len(e.Counts) ||
			e.Output < 0 || e.Output >= s.Outputs() || !(e.Within > 0)
	}
	return !slices.ContainsFunc(s.Tails, func(t tabular.Tail) bool { return !isInput(t.Column) || !(t.Scale > 0) }) &&
		!slices.ContainsFunc(s.Waves, func(w Wave) bool { return !isInput(w.Column) || s.Columns == nil }) && !slices.ContainsFunc(s.Effects, badEffect) &&
		(s.Gains == nil || len(s.Gains) == s.Features()-len(s.Effects)) && array.Finite(array.Vector(s.Gains))
}
