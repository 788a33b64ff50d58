package regress

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

// defaultFloor is the least standard deviation of an output's noise, in standard units.
const defaultFloor = 1e-3

// A Coding takes a table to the cases that a net sees, and a net's outputs back. It is stored in a model's file.
type Coding struct {
	XMean  []float64 `json:"x_mean"`
	XScale []float64 `json:"x_scale"`
	YMean  []float64 `json:"y_mean"`
	YScale []float64 `json:"y_scale"`
	Floor  []float64 `json:"floor"` // of each output's noise
	Skip   bool      `json:"skip"`  // the target is y − x

	// Columns describe the training table, if there was one. NaN then marks a missing value.
	Columns *learn.Columns `json:"columns,omitempty"`
	// Missing are the inputs that training lacked for some cases. Each adds a feature that says so.
	Missing []Missing `json:"gaps,omitempty"`
	// Discrete lists the outputs that are modelled by probabilities, and stay in their own units.
	Discrete []Discrete `json:"discrete,omitempty"`
	// Whitening, if there is one, follows the standardising of x.
	Whitening *Whitening `json:"whitening,omitempty"`

	// The further features, which features.go describes.
	Tails   []tabular.Tail `json:"tails,omitempty"`
	Waves   []Wave         `json:"waves,omitempty"`
	Effects []Effect       `json:"effects,omitempty"`
	Gains   []float64      `json:"gains,omitempty"`
	// Range is nil unless the coding is robust.
	Range *Range `json:"range,omitempty"`

	// For each column of Y, if there are any: its warp, which may be nil, and what the held-out cases showed.
	Warps     []*predict.Warp `json:"warps,omitempty"`
	Inflation []float64       `json:"inflation,omitempty"` // of its variances
	Ripples   []float64       `json:"ripples,omitempty"`   // as in predict.Output

	// These serve training alone.
	measured measured
	outliers []Outlier
	ignored  []string // warnings of supports that the model cannot keep to
}

// Trained returns the coding without what served training alone.
func (s Coding) Trained() Coding {
	s.measured, s.outliers, s.ignored = measured{}, nil, nil
	return s
}

func (s Coding) x() tabular.Scaler { return tabular.Scaler{Mean: s.XMean, Scale: s.XScale} }
func (s Coding) y() tabular.Scaler { return tabular.Scaler{Mean: s.YMean, Scale: s.YScale} }

// Options say how a model sees its data.
type Options struct {
	Skip     bool
	Discrete bool // it has outputs for binary, category and count columns
	Whiten   bool // by default, unless the inputs share a scale
	Supports bool // it can keep outputs to their supports, and so can be robust

	checksOnly bool // no net will see the features
}

// NewCoding checks the training data and measures it. It fills in the defaults of scaling.
func NewCoding(p learn.Pairs, scaling *learn.Scaling, o Options) (s Coding, err error) {
	s.Skip, s.Columns = o.Skip, columnsOf(p)
	canBeRobust := o.Supports && !o.Skip && !scaling.Shared
	if err := errors.Join(s.checkPairs(p, check.AnyWidth, check.AnyWidth), check.Setting("Scaling.MinDeviation", &scaling.MinDeviation, 0), s.checkKinds(),
		check.Switch("Scaling.Whiten", &scaling.Whiten, o.Whiten && !scaling.Shared), check.Switch("Scaling.Robust", &scaling.Robust, canBeRobust && s.Columns != nil)); err != nil {
		return s, err
	}
	robust := scaling.Robust == true
	if in, out := p.X.RawMatrix().Cols, p.Y.RawMatrix().Cols; s.Skip && in != out {
		return s, fmt.Errorf("x has %d columns and y has %d, so Skip cannot add x to the mean: turn it off", in, out)
	} else if robust && !canBeRobust {
		return s, errors.New("Scaling.Robust needs an SFNN, an MDN, a flow or a Gaussian with built-in noise, no Skip and no shared scale: turn it off") //nolint:staticcheck // It is a name.
	}
	if err := s.findWarps(p.Y, o, robust); err != nil {
		return s, err
	}
	if robust {
		s.findTails(p.X, mat.Col(nil, 0, s.latent(p.Y)))
		s.leaveOut(p.Len(), s.findOutliers(p))
	}
	fresh := s
	more, err := s.measure(s.Kept(p), *scaling, o)
	if err == nil && more != nil { // These outliers showed only beside the inputs.
		for k := 0; s.measured.rows != nil && k < len(more); k++ {
			more[k].Row = s.measured.rows[more[k].Row]
		}
		s = fresh
		s.leaveOut(p.Len(), more)
		_, err = s.measure(s.Kept(p), *scaling, o)
	}
	return s, err
}

// measure finds the scales and the features, and returns any outliers that the screening finds.
func (s *Coding) measure(p learn.Pairs, scaling learn.Scaling, o Options) ([]Outlier, error) {
	shortened := learn.Pairs{X: s.shortened(p.X), Y: s.latent(p.Y)}
	x, errX := tabular.NewScaler(shortened.X, shortened.X, scaling.Shared)
	y, errY := tabular.NewScaler(s.target(p), shortened.Y, scaling.Shared)
	if err := cmp.Or(errX, errY); err != nil {
		return nil, err
	}
	s.XMean, s.XScale, s.YMean, s.YScale = x.Mean, x.Scale, y.Mean, y.Scale
	s.setFloor(scaling.MinDeviation)
	if scaling.Whiten == true {
		s.Whitening = newWhitening(*s, shortened.X, s.target(p), scaling.Robust == true)
	}
	if err := s.readColumns(p, o.Discrete); err != nil || o.checksOnly {
		return nil, err
	}
	s.findWaves(p.X)
	return s.screen(p, scaling.Robust == true)
}

// target returns what the model predicts: y's latent values, or y − x.
func (s Coding) target(p learn.Pairs) *mat.Dense {
	if !s.Skip {
		return s.latent(p.Y)
	}
	var difference mat.Dense
	difference.Sub(p.Y, p.X)
	return &difference
}

// KeepY leaves y in its own units.
func (s *Coding) KeepY(minDeviation float64) {
	s.YMean, s.YScale = make([]float64, s.Outputs()), array.Full(1, s.Outputs()).Values
	s.setFloor(minDeviation)
}

func (s *Coding) setFloor(minDeviation float64) {
	s.Floor = array.Full(defaultFloor, s.Outputs()).Values
	if minDeviation > 0 {
		for j, scale := range s.YScale {
			s.Floor[j] = minDeviation * math.Exp(s.warp(j).LogSlope(s.warp(j).Value(s.YMean[j]))) / scale
		}
	}
}

// Inputs returns the width of x.
func (s Coding) Inputs() int { return len(s.XMean) }

// Outputs returns the width of y.
func (s Coding) Outputs() int { return len(s.YMean) }

// Whole reports whether a coding read from a file is consistent.
func (s Coding) Whole() bool {
	return s.x().Fits(s.Inputs()) && s.y().Fits(s.Outputs()) &&
		len(s.Floor) == s.Outputs() && (!s.Skip || s.Inputs() == s.Outputs()) && s.columnsAreWhole() && s.Whitening.fits(s.Inputs()) &&
		s.featuresAreWhole() && s.warpsAreWhole() && s.Range.fits(s)
}

// Cases checks cases and returns them in standard units. known is nil, or marks each value of Y that
// is seen with 1 and each that is missing with 0.
func (s Coding) Cases(p learn.Pairs, known *mat.Dense) (c Cases, err error) {
	if p, known, err = s.hide(p, known); err != nil {
		return c, err
	}
	if c, err = s.X(p.X); err != nil {
		return c, err
	}
	if err := errors.Join(s.checkPairs(p, s.Inputs(), s.Outputs()), s.compareColumns(p, &c.Warnings)); err != nil {
		return c, err
	}
	for j := range s.Warps {
		if err := s.checkSupport(p.Y, j); err != nil {
			return c, err
		}
	}
	if c.Y, err = s.y().Standardize("Y", s.target(p)); err != nil {
		return c, err
	}
	if known != nil {
		c.Known = array.FromMatrix(known)
	}
	if s.Framed() {
		c.logVolumes = s.fillCells(c, p.Y)
	}
	return c, s.checkDiscrete(c)
}

// Restore turns standard outputs for the inputs x into the data's units, in place.
func (s Coding) Restore(standard array.Array, x *mat.Dense) (*mat.Dense, error) {
	y := s.y().Restore(standard.Matrix())
	if s.Skip {
		y.Add(y, x)
	}
	for i := range standard.Dims[0] {
		for j := range s.Warps {
			y.Set(i, j, s.warp(j).Value(y.At(i, j)))
		}
		if !array.Finite(array.Vector(y.RawRowView(i))) {
			return nil, TooFar(i, "result")
		}
	}
	return y, nil
}

// TooFar is the error for a case whose numbers have overflowed.
func TooFar(row int, what string) error {
	return fmt.Errorf("case %d lies too far from the training data for its %s to be computed: check its units", row, what)
}

// LogVolume is what a log density loses in going from standard units to the data's.
func (s Coding) LogVolume() float64 { return s.y().LogVolume() }

// LogVolumes is LogVolume for the outputs that each case has.
func (s Coding) LogVolumes(cases Cases) []float64 {
	volumes, logScales := slices.Repeat([]float64{s.LogVolume()}, cases.Len()), s.y().LogScales()
	for i := range volumes {
		if present(cases.logVolumes) {
			volumes[i] = floats.Sum(cases.logVolumes.Matrix().RawRowView(i))
		} else if present(cases.Known) {
			volumes[i] = floats.Dot(logScales, cases.Known.Matrix().RawRowView(i))
		}
	}
	return volumes
}
