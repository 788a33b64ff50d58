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

// A part is one output in one component. A flow takes the place of a real output's family, and bends
// a count's logistic variable.
type part struct {
	Output
	weight, location, scale float64
	flow                    flow
}

// logistic returns the logistic variable at y.
func (p part) logistic(y float64) float64 {
	z, _, _ := p.flow.at((y - p.location) / p.scale)
	return z
}

// logProb returns the log density or log probability of one matrix column's value.
func (p part) logProb(y float64) float64 {
	switch {
	case p.isReal() && p.flow != nil:
		z, slope, _ := p.flow.at((y - p.location) / p.scale)
		return math.Log(slope/p.scale) - softplus(z) - softplus(-z)
	case p.isReal() && p.Degrees == 0:
		return distuv.Normal{Mu: p.location, Sigma: p.scale}.LogProb(y)
	case p.isReal():
		return distuv.StudentsT{Mu: p.location, Sigma: p.scale, Nu: p.Degrees}.LogProb(y)
	case p.isBinary():
		return distuv.Bernoulli{P: p.location}.LogProb(y)
	case y < 0 || y != math.Floor(y) || math.IsInf(y, 0):
		return math.Inf(-1)
	case y == 0:
		return -softplus(-p.logistic(0.5))
	}
	// σ(a) − σ(b) = σ(a) σ(−b) (1 − e^(b−a)), which does not cancel in the tails.
	a, b := p.logistic(y+0.5), p.logistic(y-0.5)
	return -softplus(-a) - softplus(b) + math.Log(-math.Expm1(b-a))
}

func (p part) cdf(y float64) float64 {
	switch {
	case math.IsInf(y, 0):
		return max(0, math.Copysign(1, y))
	case p.isReal() && p.flow != nil:
		return sigmoid(p.logistic(y))
	case p.isReal() && p.Degrees == 0:
		return distuv.Normal{Mu: p.location, Sigma: p.scale}.CDF(y)
	case p.isReal():
		return distuv.StudentsT{Mu: p.location, Sigma: p.scale, Nu: p.Degrees}.CDF(y)
	case p.isBinary():
		return distuv.Bernoulli{P: p.location}.CDF(y)
	case y < 0:
		return 0
	}
	return sigmoid(p.logistic(math.Floor(y) + 0.5))
}

func (p part) mean() float64 {
	switch {
	case p.flow != nil:
		return p.flowMean()
	case p.isReal() && p.Degrees > 0 && p.Degrees <= 1:
		return math.NaN()
	case p.Kind != learn.CountColumn:
		return p.location
	case p.scale > 10: // The sum below as an integral, with Euler and Maclaurin's correction.
		positive := sigmoid(p.location / p.scale)
		return p.scale*softplus(p.location/p.scale) - positive*(1-positive)/(24*p.scale)
	}
	// E[y] = Σₖ P(y > k), whose terms are 1 far below the location and 0 far above it.
	const reach = 40
	mean := max(0, math.Floor(p.location-reach*p.scale))
	for first, k := mean, 0.0; first+k <= p.location+reach*p.scale && k <= 2*reach*p.scale+2; k++ {
		mean += sigmoid((p.location - first - k - 0.5) / p.scale)
	}
	return mean
}

// pull returns w such that a Gaussian's or Student-t's log density has the slope w·(location − y).
func (p part) pull(y float64) float64 {
	if p.Degrees == 0 {
		return 1 / (p.scale * p.scale)
	}
	return (p.Degrees + 1) / (p.Degrees*p.scale*p.scale + (y-p.location)*(y-p.location))
}

// logSlope returns the slope of a real output's log density.
func (p part) logSlope(y float64) float64 {
	if p.flow == nil {
		return p.pull(y) * (p.location - y)
	}
	z, slope, bend := p.flow.at((y - p.location) / p.scale)
	return (bend - slope*math.Tanh(z/2)) / p.scale
}
