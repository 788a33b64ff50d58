package regress

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/tabular/moments"
	"github.com/manymodes/manymodes/learn"
)

const (
	defaultFloor = 1e-3  // of the output noise, in standard units
	rounding     = 1e-14 // A column whose deviation is this share of its size varies only by float64's rounding.
	farthest     = 1e15  // in standard units; its square is still a float32
)

// A Scaler maps data to standard units and back.
type Scaler struct {
	XMean  []float64 `json:"x_mean"`
	XScale []float64 `json:"x_scale"`
	YMean  []float64 `json:"y_mean"`
	YScale []float64 `json:"y_scale"`
	Floor  []float64 `json:"floor"` // each output's least deviation, in standard units
	Skip   bool      `json:"skip"`  // the target is y − x

	// Columns describe the training table, if there was one. NaN then marks a missing value.
	Columns *learn.Columns `json:"columns,omitempty"`
	// Gaps are the inputs that training lacked for some cases. Each adds a feature that says so.
	Gaps []Gap `json:"gaps,omitempty"`
	// Discrete lists the outputs that are modelled by probabilities, and stay in their own units.
	Discrete []Discrete `json:"discrete,omitempty"`
	// Whitening, if there is one, follows the standardising of x.
	Whitening *Whitening `json:"whitening,omitempty"`
}

// Settings say how a model sees its data.
type Settings struct {
	learn.Scaling
	Skip     bool
	Discrete bool // it has outputs for binary, category and count columns
	Whiten   bool // it takes a Whitening, unless its inputs share a scale
}

// NewScaler checks the training data and measures it.
func NewScaler(p learn.Pairs, settings Settings) (s Scaler, err error) {
	s.Skip, s.Columns = settings.Skip, columnsOf(p)
	if err := errors.Join(s.checkPairs(p, check.AnyWidth, check.AnyWidth), check.Setting("Scaling.MinDeviation", &settings.MinDeviation, 0)); err != nil {
		return s, err
	}
	if in, out := p.X.RawMatrix().Cols, p.Y.RawMatrix().Cols; s.Skip && in != out {
		return s, fmt.Errorf("x has %d columns and y has %d, so Skip cannot add x to the mean: turn it off", in, out)
	}
	s.XMean, s.XScale = measure(p.X, p.X, settings.Shared)
	s.YMean, s.YScale = measure(s.target(p), p.Y, settings.Shared)
	if !array.Finite(array.Vector(s.XScale), array.Vector(s.YScale)) {
		return s, errors.New("the data's variance overflows: divide it by a constant")
	}
	s.setFloor(settings.MinDeviation)
	if settings.Whiten && !settings.Shared {
		s.Whitening = s.newWhitening(p)
	}
	return s, s.readColumns(p, settings.Discrete)
}

// target returns what the model predicts: y, or y − x.
func (s Scaler) target(p learn.Pairs) *mat.Dense {
	if !s.Skip {
		return p.Y
	}
	var difference mat.Dense
	difference.Sub(p.Y, p.X)
	return &difference
}

// KeepY leaves y in its own units.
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

// measure returns the mean and scale of each column's seen values. A column that varies by no more
// than the rounding of source, from which it was computed, is constant and has the scale 1.
func measure(m, source *mat.Dense, shared bool) (mean, scale []float64) {
	mean, variances := moments.Columns(m)
	sizes := make([]float64, len(mean))
	for i := range source.RawMatrix().Rows {
		for j, v := range source.RawRowView(i) {
			if math.Abs(v) > sizes[j] {
				sizes[j] = math.Abs(v)
			}
		}
	}
	for j := range mean {
		if math.IsNaN(mean[j]) {
			mean[j], variances[j] = 0, 0
			if values := seen(m, j); len(values) > 0 {
				mean[j], variances[j] = stat.PopMeanVariance(values, nil)
			}
		}
		if variances[j] > 0 && math.Sqrt(variances[j]) <= rounding*sizes[j] {
			if variances[j] = 0; sizes[j] > 1e8 { // The rounding of so large a number would show at the scale 1.
				variances[j] = 1e-16 * sizes[j] * sizes[j]
			}
		}
	}
	pooled := stat.Mean(variances, nil)
	for _, variance := range variances {
		if shared {
			variance = pooled
		}
		if variance == 0 {
			variance = 1
		}
		scale = append(scale, math.Sqrt(variance))
	}
	return mean, scale
}

// seen returns the values of column j that are not missing.
func seen(m *mat.Dense, j int) []float64 { return slices.DeleteFunc(mat.Col(nil, j, m), math.IsNaN) }

// Inputs returns the width of x.
func (s Scaler) Inputs() int { return len(s.XMean) }

// Features returns the width of x in standard units, which is what a net sees.
func (s Scaler) Features() int { return s.Inputs() + len(s.Gaps) }

// Outputs returns the width of y.
func (s Scaler) Outputs() int { return len(s.YMean) }

// Whole reports whether a scaler read from a file is consistent.
func (s Scaler) Whole() bool {
	return s.Inputs() > 0 && s.Outputs() > 0 && len(s.XScale) == s.Inputs() && len(s.YScale) == s.Outputs() &&
		len(s.Floor) == s.Outputs() && (!s.Skip || s.Inputs() == s.Outputs()) && s.columnsAreWhole() && s.Whitening.fits(s.Inputs())
}

// standardize returns (m − mean) / scale, with NaN where m has it.
func standardize(name string, m *mat.Dense, mean, scale []float64) (array.Array, error) {
	out := array.Zeros(m.Dims())
	for i := range out.Dims[0] {
		row := out.Values[i*len(mean) : (i+1)*len(mean)]
		floats.Div(floats.SubTo(row, m.RawRowView(i), mean), scale)
		if j := slices.IndexFunc(row, func(v float64) bool { return math.Abs(v) > farthest }); j >= 0 {
			return out, fmt.Errorf("%s has %v at row %d, column %d, which lies too far from the training data to compute with: check its units", name, m.At(i, j), i, j)
		}
	}
	return out, nil
}

// X checks inputs, and returns them in standard units as cases with no Y.
func (s Scaler) X(x *mat.Dense) (c Cases, err error) {
	if err := s.checkMatrix("X", x, s.Inputs(), !s.Skip); err != nil {
		return c, err
	}
	if c.X, err = standardize("X", x, s.XMean, s.XScale); err != nil {
		return c, err
	}
	if s.Columns != nil {
		c.X, c.Warnings = s.fillGaps(c.X)
	}
	s.Whitening.apply(c.X.Matrix(), x)
	return c, nil
}

// Cases checks cases and returns them in standard units. known is nil, or marks each value of Y that
// is seen with 1 and each that is missing with 0.
func (s Scaler) Cases(p learn.Pairs, known *mat.Dense) (c Cases, err error) {
	if p, known, err = s.hide(p, known); err != nil {
		return c, err
	}
	if c, err = s.X(p.X); err != nil {
		return c, err
	}
	if err := errors.Join(s.checkPairs(p, s.Inputs(), s.Outputs()), s.compareColumns(p, &c.Warnings)); err != nil {
		return c, err
	}
	if c.Y, err = standardize("Y", s.target(p), s.YMean, s.YScale); err != nil {
		return c, err
	}
	if known != nil {
		c.Known = array.FromMatrix(known)
	}
	return c, s.checkDiscrete(c)
}

// Restore turns standard outputs for the inputs x into the data's units, in place.
func (s Scaler) Restore(standard array.Array, x *mat.Dense) (*mat.Dense, error) {
	y := standard.Matrix()
	for i := range standard.Dims[0] {
		s.restoreRow(y.RawRowView(i), x.RawRowView(i))
		if !array.Finite(array.Vector(y.RawRowView(i))) {
			return nil, TooFar(i, "result")
		}
	}
	return y, nil
}

func (s Scaler) restoreRow(y, x []float64) {
	floats.Mul(y, s.YScale)
	if floats.Add(y, s.YMean); s.Skip {
		floats.Add(y, x)
	}
}

// TooFar is the error for a case whose numbers have overflowed.
func TooFar(row int, what string) error {
	return fmt.Errorf("case %d lies too far from the training data for its %s to be computed: check its units", row, what)
}

// LogVolume is what a log density loses in going from standard units to the data's.
func (s Scaler) LogVolume() float64 { return floats.Sum(s.logScales()) }

// LogVolumeOf is LogVolume for the outputs that case i has.
func (s Scaler) LogVolumeOf(cases Cases, i int) float64 {
	if !present(cases.Known) {
		return s.LogVolume()
	}
	return floats.Dot(s.logScales(), cases.Known.Matrix().RawRowView(i))
}

func (s Scaler) logScales() []float64 {
	logs := make([]float64, s.Outputs())
	for j, scale := range s.YScale {
		logs[j] = math.Log(scale)
	}
	return logs
}

// LogLikelihood turns the log density of each case, in standard units, into an estimate in the
// data's, in place. It carries the model's warnings and the cases'.
func (s Scaler) LogLikelihood(standard []float64, cases Cases, warnings ...string) (learn.Estimate, error) {
	warnings = slices.Concat(warnings, cases.Warnings, s.spikeWarning(standard, warnings))
	logScales, all := s.logScales(), s.LogVolume()
	for i, v := range standard {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return learn.Estimate{}, TooFar(i, "density")
		}
		if standard[i] = v - all; present(cases.Known) {
			standard[i] = v - floats.Dot(logScales, cases.Known.Matrix().RawRowView(i))
		}
	}
	estimate := learn.Mean(standard)
	estimate.Warnings = warnings
	return estimate, nil
}
