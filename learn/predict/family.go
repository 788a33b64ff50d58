package predict

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/learn"
)

// An Output is the family of one column of a table, in each component of a mixture.
//
//	real      Gaussian or Student-t, with the component's location and scale
//	count     max(0, round z), for a logistic z with the component's location and scale
//	binary    1 with the probability in the location
//	category  a matrix column for each level, with its probability in the location
type Output struct {
	Kind    learn.ColumnKind
	Levels  int     // of a category
	Degrees float64 // of freedom of a real output; zero for a Gaussian
}

func (o Output) width() int {
	if o.Kind == learn.CategoryColumn {
		return o.Levels
	}
	return 1
}

func (o Output) isReal() bool { return o.Kind == learn.RealColumn }

// isBinary is also true of a category, each of whose columns is 0 or 1.
func (o Output) isBinary() bool {
	return o.Kind == learn.BinaryColumn || o.Kind == learn.CategoryColumn
}

func softplus(a float64) float64 { return max(a, 0) + math.Log1p(math.Exp(-math.Abs(a))) }

func sigmoid(a float64) float64 { return 1 / (1 + math.Exp(-a)) }

// logProb returns the log density or log probability of one matrix column's value.
func (o Output) logProb(location, scale, y float64) float64 {
	switch {
	case o.isReal() && o.Degrees == 0:
		return distuv.Normal{Mu: location, Sigma: scale}.LogProb(y)
	case o.isReal():
		return distuv.StudentsT{Mu: location, Sigma: scale, Nu: o.Degrees}.LogProb(y)
	case o.isBinary():
		return distuv.Bernoulli{P: location}.LogProb(y)
	}
	return logStep(y, (y-0.5-location)/scale, (y+0.5-location)/scale)
}

// logStep returns the log probability of a count y, whose step takes a logistic variable from b to a.
func logStep(y, b, a float64) float64 {
	switch {
	case y < 0 || y != math.Floor(y) || math.IsInf(y, 0):
		return math.Inf(-1)
	case y == 0:
		return -softplus(-a)
	}
	// σ(a) − σ(b) = σ(a) σ(−b) (1 − e^(b−a)), which does not cancel in the tails.
	return -softplus(-a) - softplus(b) + math.Log(-math.Expm1(b-a))
}

func (o Output) cdf(location, scale, y float64) float64 {
	switch {
	case math.IsInf(y, 0):
		return max(0, math.Copysign(1, y))
	case o.isReal() && o.Degrees == 0:
		return distuv.Normal{Mu: location, Sigma: scale}.CDF(y)
	case o.isReal():
		return distuv.StudentsT{Mu: location, Sigma: scale, Nu: o.Degrees}.CDF(y)
	case o.isBinary():
		return distuv.Bernoulli{P: location}.CDF(y)
	case y < 0:
		return 0
	}
	return sigmoid((math.Floor(y) + 0.5 - location) / scale)
}

func (o Output) mean(location, scale float64) float64 {
	switch {
	case o.isReal() && o.Degrees > 0 && o.Degrees <= 1:
		return math.NaN()
	case o.Kind != learn.CountColumn:
		return location
	case scale > 10: // The sum below as an integral, with Euler and Maclaurin's correction.
		p := sigmoid(location / scale)
		return scale*softplus(location/scale) - p*(1-p)/(24*scale)
	}
	// E[y] = Σₖ P(y > k), whose terms are 1 far below the location and 0 far above it.
	const reach = 40
	mean := max(0, math.Floor(location-reach*scale))
	for first, k := mean, 0.0; first+k <= location+reach*scale && k <= 2*reach*scale+2; k++ {
		mean += sigmoid((location - first - k - 0.5) / scale)
	}
	return mean
}

// pull returns w such that a real output's log density has the slope w·(location − y).
func (o Output) pull(location, scale, y float64) float64 {
	if o.Degrees == 0 {
		return 1 / (scale * scale)
	}
	return (o.Degrees + 1) / (o.Degrees*scale*scale + (y-location)*(y-location))
}
