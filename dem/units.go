package dem

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/tabular/doubt"
)

// Scaling says whether a model standardises the data's columns. Either way its energies,
// likelihoods and samples are in the data's own units.
type Scaling int

const (
	// AutoScaling standardises the data if Steps is left zero and any column's deviation is outside
	// ½ to 2, or its mean outside −1 to 1. It leaves the data alone for a custom energy or a Noise,
	// both of which are written in the data's units.
	AutoScaling Scaling = iota
	// Standardized gives each column a mean of 0 and a deviation of 1. The pixels of a Conv share
	// one mean and one deviation. A custom energy sees the standardised data, and Noise is in its units.
	Standardized
	// Unscaled trains on the data as it is.
	Unscaled
)

// units map a case to the one that the net sees, (v − Mean)/Scale. The zero value changes nothing.
type units struct {
	Mean, Scale []float64 `json:",omitempty"`
}

func (u units) scaled() bool { return len(u.Scale) > 0 }

func (u units) valid(dim int) bool {
	return len(u.Mean) == len(u.Scale) && (!u.scaled() || len(u.Scale) == dim && slices.Min(u.Scale) > 0)
}

// toNet returns the cases as the net sees them, which may be the same matrix.
func (u units) toNet(data *mat.Dense) *mat.Dense {
	return u.apply(data, func(_, j int, v float64) float64 { return (v - u.Mean[j]) / u.Scale[j] })
}

// toData undoes toNet.
func (u units) toData(cases *mat.Dense) *mat.Dense {
	return u.apply(cases, func(_, j int, v float64) float64 { return u.Mean[j] + u.Scale[j]*v })
}

func (u units) apply(m *mat.Dense, f func(i, j int, v float64) float64) *mat.Dense {
	if !u.scaled() {
		return m
	}
	var out mat.Dense
	out.Apply(f, m)
	return &out
}

// logVolume is Σ log Scale, the logarithm of toData's Jacobian. Adding it to the net's energy gives
// the data's, with the same Z.
func (u units) logVolume() (sum float64) {
	for _, s := range u.Scale {
		sum += math.Log(s)
	}
	return sum
}

// maxMagnitude is the largest value whose square, summed over columns, float32 still holds.
const maxMagnitude = 1e17

// onDevice is toNet for cases that are about to be sent. A NaN passes.
func (u units) onDevice(name string, data *mat.Dense) (array.Array, error) {
	cases := array.FromMatrix(u.toNet(data))
	if i := slices.IndexFunc(cases.Values, func(v float64) bool { return math.Abs(v) > maxMagnitude }); i >= 0 {
		row, column := i/cases.Dims[1], i%cases.Dims[1]
		return cases, fmt.Errorf("%s has %g at row %d, column %d (counted from 0), which is too large for the model's arithmetic: drop that case, or check its units",
			name, data.At(row, column), row, column)
	}
	return cases, nil
}

// farFromStandard reports whether the default rates and HMC's unit masses cannot cope.
func farFromStandard(t doubt.Table) bool {
	low, high := slices.Min(t.Deviation), slices.Max(t.Deviation)
	return low*low < 1e-3 || high*high > 1e3 || floats.Norm(t.Mean, math.Inf(1)) > 10*rootMeanSquare(t.Deviation)
}

func nearlyStandard(t doubt.Table) bool {
	return slices.Min(t.Deviation) >= 0.5 && slices.Max(t.Deviation) <= 2 && floats.Norm(t.Mean, math.Inf(1)) <= 1
}

func rootMeanSquare(x []float64) float64 { return floats.Norm(x, 2) / math.Sqrt(float64(len(x))) }

// units chooses how to scale a table. automatic says that some stage chooses its own steps.
func (c Config) units(t doubt.Table, a architecture, automatic bool) (units, error) {
	switch {
	case c.Scaling < AutoScaling || c.Scaling > Unscaled:
		return units{}, fmt.Errorf("unknown Scaling %d: use dem.AutoScaling, dem.Standardized or dem.Unscaled", c.Scaling)
	case c.Start != nil && c.Scaling != AutoScaling && c.Start.units.scaled() != (c.Scaling == Standardized):
		return units{}, errors.New("training goes on in the Start model's scaling, which is another: leave Scaling zero")
	case c.Start != nil:
		return c.Start.units, nil
	case c.Scaling == Unscaled:
		return units{}, nil
	case c.Scaling == AutoScaling && (a.isCustom() || c.Noise != 0 || nearlyStandard(t) || !automatic):
		return units{}, nil
	case a.kind().pictures:
		mean, between := stat.PopMeanStdDev(t.Mean, nil)
		return units{Mean: array.Full(mean, a.Dim).Values, Scale: array.Full(math.Hypot(between, rootMeanSquare(t.Deviation)), a.Dim).Values}, nil
	}
	return units{Mean: t.Mean, Scale: t.Deviation}, nil
}
