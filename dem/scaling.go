package dem

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// Scaling says whether a model standardises the data's columns. Either way its energies,
// likelihoods and samples are in the data's own units.
type Scaling int

const (
	// AutoScaling standardises the data if any column's standard deviation is outside ½ to 2, or its mean
	// outside −1 to 1. It leaves the data alone for a custom energy, which is written in its units.
	AutoScaling Scaling = iota
	// Standardized gives each column a mean of 0 and a standard deviation of 1. The pixels of a Conv share
	// one of each. A custom energy sees the standardised data.
	Standardized
	// Unscaled trains on the data as it is.
	Unscaled
)

// within reports whether each column's standard deviation is within a factor of 1, and its mean within a bound of 0.
func within(columns tabular.Scaler, factor, mean float64) bool {
	return slices.Min(columns.Scale) >= 1/factor && slices.Max(columns.Scale) <= factor && floats.Norm(columns.Mean, math.Inf(1)) <= mean
}

// farFromStandard reports whether the default rates and HMC's unit masses cannot cope.
func farFromStandard(columns tabular.Scaler) bool {
	return !within(columns, math.Sqrt(1e3), 10*rootMeanSquare(columns.Scale))
}

func rootMeanSquare(x []float64) float64 { return floats.Norm(x, 2) / math.Sqrt(float64(len(x))) }

// scale settles Scaling for a table with these columns, and returns the map to the cases that the net sees.
func (c *Config) scale(columns tabular.Scaler, a architecture) (units tabular.Scaler, err error) {
	auto := Standardized
	if c.Start != nil {
		units = c.Start.units
	}
	if (c.Start != nil && units.Scale == nil) || (c.Start == nil && (a.isCustom() || within(columns, 2, 1))) {
		auto = Unscaled
	}
	switch c.Scaling = cmp.Or(c.Scaling, auto); {
	case c.Scaling < AutoScaling || c.Scaling > Unscaled:
		err = fmt.Errorf("unknown Scaling %d: use dem.AutoScaling, dem.Standardized or dem.Unscaled", c.Scaling)
	case c.Start != nil && c.Scaling != auto:
		err = errors.New("training goes on in the Start model's scaling, which is another: leave Scaling zero")
	case c.Start != nil || c.Scaling == Unscaled:
	case a.kind().pictures:
		mean, between := stat.PopMeanStdDev(columns.Mean, nil)
		units = tabular.Scaler{Mean: array.Full(mean, a.Dim).Values, Scale: array.Full(math.Hypot(between, rootMeanSquare(columns.Scale)), a.Dim).Values}
	default:
		units = columns
	}
	return units, err
}
