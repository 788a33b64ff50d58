package regress

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/moments"
	"github.com/manymodes/manymodes/learn"
)

const defaultFloor = 1e-3 // of the output noise, in standard units

// A Scaler maps data to standard units and back.
type Scaler struct {
	XMean  []float64 `json:"x_mean"`
	XScale []float64 `json:"x_scale"`
	YMean  []float64 `json:"y_mean"`
	YScale []float64 `json:"y_scale"`
	Floor  []float64 `json:"floor"` // each output's least deviation, in standard units
	Skip   bool      `json:"skip"`  // the target is y − x
}

// NewScaler checks the training data and measures it. The warnings are about the data.
func NewScaler(p learn.Pairs, settings learn.Scaling, skip bool) (s Scaler, warnings []string, err error) {
	if err := errors.Join(check.Pairs(p, check.AnyWidth, check.AnyWidth), check.Setting("Scaling.MinDeviation", &settings.MinDeviation, 0)); err != nil {
		return s, nil, err
	}
	y := p.Y
	if s.Skip = skip; skip {
		if in, out := p.X.RawMatrix().Cols, y.RawMatrix().Cols; in != out {
			return s, nil, fmt.Errorf("x has %d columns and y has %d, so Skip cannot add x to the mean: turn it off", in, out)
		}
		y = &mat.Dense{}
		y.Sub(p.Y, p.X)
	}
	s.XMean, s.XScale = measure(p.X, settings.Shared)
	s.YMean, s.YScale = measure(y, settings.Shared)
	if !array.Finite(array.Vector(s.XScale), array.Vector(s.YScale)) {
		return s, nil, errors.New("the data's variance overflows: divide it by a constant")
	}
	s.setFloor(settings.MinDeviation)
	if !settings.Shared {
		warnings = doubts(y)
	}
	return s, warnings, nil
}

// KeepY leaves y in its own units, for outputs that are probabilities.
func (s *Scaler) KeepY(minDeviation float64) {
	s.YMean, s.YScale = make([]float64, s.Outputs()), array.Full(1, s.Outputs()).Values
	s.setFloor(minDeviation)
}

func (s *Scaler) setFloor(minDeviation float64) {
	s.Floor = array.Full(defaultFloor, s.Outputs()).Values
	if minDeviation > 0 {
		for j, scale := range s.YScale {
			s.Floor[j] = minDeviation / scale
		}
	}
}

// measure returns each column's mean and scale. A column that does not vary has the scale 1.
func measure(m *mat.Dense, shared bool) (mean, scale []float64) {
	mean, scale = moments.Columns(m)
	pooled := stat.Mean(scale, nil)
	for j, variance := range scale {
		if shared {
			variance = pooled
		}
		if scale[j] = math.Sqrt(variance); variance == 0 {
			scale[j] = 1
		}
	}
	return mean, scale
}

// Inputs returns the width of x.
func (s Scaler) Inputs() int { return len(s.XMean) }

// Outputs returns the width of y.
func (s Scaler) Outputs() int { return len(s.YMean) }

// Whole reports whether a scaler read from a file is consistent.
func (s Scaler) Whole() bool {
	return s.Inputs() > 0 && s.Outputs() > 0 && len(s.XScale) == s.Inputs() && len(s.YScale) == s.Outputs() &&
		len(s.Floor) == s.Outputs() && (!s.Skip || s.Inputs() == s.Outputs())
}

// standardize returns (m − mean) / scale.
func standardize(m *mat.Dense, mean, scale []float64) array.Array {
	out := array.Zeros(m.Dims())
	for i := range out.Dims[0] {
		row := out.Values[i*len(mean) : (i+1)*len(mean)]
		floats.Div(floats.SubTo(row, m.RawRowView(i), mean), scale)
	}
	return out
}

// X checks inputs and returns them in standard units.
func (s Scaler) X(x *mat.Dense) (array.Array, error) {
	if err := check.Matrix("X", x, s.Inputs()); err != nil {
		return array.Array{}, err
	}
	return standardize(x, s.XMean, s.XScale), nil
}

// Cases checks cases and returns them in standard units. known is nil, or marks each value of Y that
// is seen with 1 and each that is missing with 0.
func (s Scaler) Cases(p learn.Pairs, known *mat.Dense) (c Cases, err error) {
	if known != nil {
		if p, err = s.hide(p, known); err != nil {
			return c, err
		}
		c.Known = array.FromMatrix(known)
	}
	if err := check.Pairs(p, s.Inputs(), s.Outputs()); err != nil {
		return c, err
	}
	target := p.Y
	if s.Skip {
		target = &mat.Dense{}
		target.Sub(p.Y, p.X)
	}
	c.X, c.Y = standardize(p.X, s.XMean, s.XScale), standardize(target, s.YMean, s.YScale)
	return c, nil
}

// Restore turns standard outputs for the inputs x into the data's units, in place.
func (s Scaler) Restore(standard array.Array, x *mat.Dense) *mat.Dense {
	y := standard.Matrix()
	for i := range standard.Dims[0] {
		row := y.RawRowView(i)
		floats.Mul(row, s.YScale)
		floats.Add(row, s.YMean)
	}
	if s.Skip {
		y.Add(y, x)
	}
	return y
}

// LogVolume is what a log density loses in going from standard units to the data's.
func (s Scaler) LogVolume() float64 { return floats.Sum(s.logScales()) }

func (s Scaler) logScales() []float64 {
	logs := make([]float64, s.Outputs())
	for j, scale := range s.YScale {
		logs[j] = math.Log(scale)
	}
	return logs
}

// LogLikelihood turns each case's log density in standard units into an estimate in the data's, in
// place. known is nil, or marks with 1 the outputs that each density is of.
func (s Scaler) LogLikelihood(standard []float64, known *mat.Dense, warnings ...string) (learn.Estimate, error) {
	logScales, all := s.logScales(), s.LogVolume()
	for i, v := range standard {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return learn.Estimate{}, fmt.Errorf("case %d lies too far from the training data for its density to be computed: check its units", i)
		}
		if standard[i] = v - all; known != nil {
			standard[i] = v - floats.Dot(logScales, known.RawRowView(i))
		}
	}
	estimate := learn.Mean(standard)
	estimate.Warnings = slices.Clone(warnings)
	return estimate, nil
}

// hide checks a mask of known outputs, and returns the cases with a harmless value at each unknown
// one, which may have held anything, even NaN.
func (s Scaler) hide(p learn.Pairs, known *mat.Dense) (learn.Pairs, error) {
	if err := errors.Join(check.Shape("Y", p.Y, s.Outputs()), check.Matrix("Known", known, s.Outputs())); err != nil {
		return p, err
	}
	if have, want := known.RawMatrix().Rows, p.Y.RawMatrix().Rows; have != want {
		return p, fmt.Errorf("the mask Known has %d rows and Y has %d: give it Y's shape", have, want)
	}
	p.Y = mat.DenseCopyOf(p.Y)
	for i := range known.RawMatrix().Rows {
		for j, k := range known.RawRowView(i) {
			if k == 0 {
				p.Y.Set(i, j, s.YMean[j])
			} else if k != 1 {
				return p, fmt.Errorf("the mask Known has %v at row %d, column %d: use 1 for known and 0 for missing", k, i, j)
			}
		}
	}
	return p, nil
}
