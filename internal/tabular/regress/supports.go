package regress

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/tabular"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

// A net describes an output that has a support through the latent variable of a predict.Warp.

var noWarp = &predict.Warp{}

func (s Coding) warp(j int) *predict.Warp {
	if s.Warps == nil {
		return noWarp
	}
	return cmp.Or(s.Warps[j], noWarp)
}

// outputColumns returns the table's, or a real one for each column of a bare Y.
func (s Coding) outputColumns(outputs int) []learn.Column {
	if s.Columns == nil {
		return make([]learn.Column, outputs)
	}
	return s.Columns.Y
}

// findWarps gives a warp to each output that has a support. A robust coding takes the logarithm of one that is skewed away from its lower bound.
func (s *Coding) findWarps(y *mat.Dense, o Options, robust bool) error {
	columns := s.outputColumns(0)
	for i, j := range starts(columns) {
		support := columns[i].Support
		if columns[i].Kind == learn.CountColumn && !o.Discrete {
			support = learn.Support{High: math.Inf(1), Step: 1}
		} else if support.IsZero() || columns[i].Kind != learn.RealColumn {
			continue
		}
		if !o.Supports || s.Skip {
			s.ignored = append(s.ignored, fmt.Sprintf("this model cannot keep %s to its support, %v, and takes it for any real number", s.outputName(j), support))
			continue
		}
		if s.Warps == nil {
			s.Warps = make([]*predict.Warp, y.RawMatrix().Cols)
		}
		support.Atoms = slices.Compact(slices.Sorted(slices.Values(support.Atoms)))
		w, values := &predict.Warp{Support: support}, tabular.Seen(y, j)
		s.Warps[j] = w
		if err := s.checkSupport(y, j); err != nil {
			return err
		}
		rest := slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return slices.Contains(support.Atoms, v) })
		if low, _ := support.Bounds(); robust && !math.IsInf(low, 0) && !support.Circular && len(rest) >= tabular.FewCases {
			floats.AddConst(-low, rest)
			slices.Sort(rest)
			shift := support.Step
			if first := slices.IndexFunc(rest, func(v float64) bool { return v > 0 }); shift == 0 && first >= 0 && slices.Contains(values, low) {
				shift = rest[first+(len(rest)-first)/50] / 2
			}
			if tabular.IsSkewed(rest, shift) {
				w.Shift, w.Knee = shift, 10*(rest[len(rest)*99/100]+shift)
			}
		}
		if support.Atoms != nil {
			for k, v := range values {
				values[k] = point(w, v, 0)
			}
			w.Gap = cmp.Or(stat.PopStdDev(values, nil), 1)
		}
	}
	return nil
}

// checkSupport requires each value of an output to be one that its warp can give.
func (s Coding) checkSupport(y *mat.Dense, j int) error {
	for i := 0; s.warp(j) != noWarp && i < y.RawMatrix().Rows; i++ {
		w, v := s.warp(j), y.At(i, j)
		if lower, upper := w.Cell(v); lower == upper && math.IsInf(lower, 0) {
			return fmt.Errorf("%s has %v at row %d, which lies outside its support, %v: mend the value, or give the column a wider support", s.outputName(j), v, i, w.Support)
		}
	}
	return nil
}

// point returns a latent value that gives y: for a tail, the one that lies so far within it.
func point(w *predict.Warp, y, within float64) float64 {
	switch lower, upper := w.Cell(y); {
	case math.IsInf(lower, 0):
		return upper - within
	case math.IsInf(upper, 0):
		return lower + within
	default:
		return lower + (upper-lower)/2
	}
}

// latent returns y with a latent value for each output that has a warp. A circle is cut open opposite the coding's mean, or
// the values' own if it has none yet.
func (s Coding) latent(y *mat.Dense) *mat.Dense {
	if s.Warps == nil {
		return y
	}
	y = mat.DenseCopyOf(y)
	for j, w := range s.Warps {
		if w == nil {
			continue
		}
		column, turn := mat.Col(nil, j, y), w.Support.High-w.Support.Low
		var centre float64
		if s.YMean != nil {
			centre = s.YMean[j]
		} else if angles := tabular.Seen(y, j); w.Support.Circular {
			floats.Scale(2*math.Pi/turn, angles)
			centre = stat.CircularMean(angles, nil) * turn / (2 * math.Pi)
		}
		for i, v := range column {
			if column[i] = point(w, v, (w.Gap+w.Support.Step*math.Exp(w.LogSlope(v)))/2); w.Support.Circular {
				column[i] = centre + math.Remainder(column[i]-centre, turn)
			}
		}
		y.SetCol(j, column)
	}
	return y
}

// logistic reports whether an output's components are logistic where a Student-t was asked for, whose CDF has no closed form.
func (s Coding) logistic(j int, degrees float64) bool { return degrees > 0 && s.form(j) != form{} }

// Families returns the family of each of the table's outputs.
func Families(s Coding, degrees float64) (outputs []predict.Output) {
	for j := 0; j < s.Outputs(); j++ {
		output := predict.Output{Degrees: degrees}
		if i := slices.IndexFunc(s.Discrete, func(d Discrete) bool { return d.From == j }); i >= 0 {
			d := s.Discrete[i]
			if output, j = (predict.Output{Kind: d.Kind}), d.To-1; d.Kind == learn.CategoryColumn {
				output.Levels = d.To - d.From
			}
		} else if s.Warps != nil {
			if output.Warp = s.Warps[j]; s.logistic(j, degrees) {
				output.Degrees, output.Logistic = 0, true
			}
		}
		if s.Ripples != nil {
			output.Ripple = s.Ripples[j]
		}
		outputs = append(outputs, output)
	}
	return outputs
}

func (s Coding) warpsAreWhole() bool {
	each := func(length int) bool { return length == 0 || length == s.Outputs() }
	return each(len(s.Warps)) && each(len(s.Ripples)) && each(len(s.Inflation))
}
