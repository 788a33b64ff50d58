package predict

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/learn"
)

// An Output is the family of one column of a table, in each component of a mixture.
//
//	real      Gaussian, Student-t or logistic, with the component's location and scale, and then any Warp
//	count     max(0, round z), for a logistic z with the component's location and scale
//	binary    1 with the probability in the location
//	category  a matrix column for each level, with its probability in the location
type Output struct {
	Kind     learn.ColumnKind
	Levels   int     // of a category
	Degrees  float64 // of freedom of a real output; zero for a Gaussian
	Logistic bool    // in place of either
	Warp     *Warp
	// Ripple is the prominence under which a peak is no mode, as [Ripple] finds it.
	Ripple float64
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

var logRoot2Pi = math.Log(2*math.Pi) / 2

// A part is one output in one component: a latent variable u, cut off at low and high, and the warp that takes it to y.
type part struct {
	weight, location, scale float64
	degrees                 float64
	logistic                bool
	flow                    flow // bends a logistic variable
	warp                    *Warp

	low, high float64
	logMass   float64 // between those, before the cut
	logFactor float64 // log weight − log scale − logMass
}

func newPart(o Output, weight, location, scale float64, f flow) part {
	p := part{weight: weight, location: location, scale: scale, degrees: o.Degrees, logistic: o.Logistic || f != nil || !o.isReal(), flow: f, warp: o.Warp}
	switch {
	case o.Kind == learn.CountColumn:
		p.warp = counts
	case o.isBinary():
		p.warp, p.location, p.scale = zeroOne, 0.5+min(max(math.Log(location/(1-location)), -700), 700), 1
	case o.Warp == nil:
		p.warp = identity
	}
	low, high := p.warp.Window()
	if s := &p.warp.Support; s.Circular { // One turn about the location, in whole cells.
		if low = location - p.warp.period()/2; s.Step > 0 {
			low = p.warp.nearest(location) - (math.Floor(math.Round(p.warp.period()/s.Step)/2)+0.5)*s.Step
		}
		high = low + p.warp.period()
	}
	return p.cut(low, high)
}

func (p part) cut(low, high float64) part {
	p.low, p.high, p.logMass = low, high, p.logBetween(low, high)
	p.logFactor = math.Log(p.weight/p.scale) - p.logMass
	return p
}

// standard returns the family's own variable at u, and the slope of the flow that leads there.
func (p *part) standard(u float64) (z, slope float64) { return p.flow.at((u - p.location) / p.scale) }

func (p *part) standardCDF(z float64) float64 {
	switch {
	case p.logistic:
		return sigmoid(z)
	case p.degrees > 0 && !math.IsInf(z, 0):
		return distuv.StudentsT{Sigma: 1, Nu: p.degrees}.CDF(z)
	}
	return math.Erfc(-z/math.Sqrt2) / 2
}

func (p *part) standardLogCDF(z float64) float64 {
	switch {
	case p.logistic:
		return -softplus(-z)
	case p.degrees == 0 && z < -30: // Mills's ratio, where Φ underflows.
		return -z*z/2 - math.Log(-z) - logRoot2Pi + math.Log1p((3/(z*z)-1)/(z*z))
	}
	return math.Log(p.standardCDF(z))
}

// logBetween returns the log probability of a stretch of u, before the cut. It does not cancel in either tail.
func (p *part) logBetween(lower, upper float64) float64 {
	if !(lower < upper) {
		return math.Inf(-1)
	} else if math.IsInf(lower, -1) && math.IsInf(upper, 1) {
		return 0
	}
	a, _ := p.standard(lower)
	b, _ := p.standard(upper)
	if a+b > 0 {
		a, b = -b, -a
	}
	top := p.standardLogCDF(b)
	if rest := p.standardLogCDF(a) - top; rest > -40 {
		return top + math.Log(-math.Expm1(rest))
	}
	return top
}

// isCut reports whether the cut takes anything that float64 could show.
func (p *part) isCut() bool { return p.logMass < -1e-15 }

// cdf returns the probability of a latent value under u.
func (p *part) cdf(u float64) float64 {
	switch {
	case u <= p.low:
		return 0
	case u >= p.high:
		return 1
	case p.isCut():
		return math.Exp(p.logBetween(p.low, u) - p.logMass)
	}
	z, _ := p.standard(u)
	return p.standardCDF(z)
}

// logShare returns the logarithm of the weight times the probability of a cell of u, or times the density at a point.
func (p *part) logShare(lower, upper float64) float64 {
	if lower < upper {
		return math.Log(p.weight) + p.logBetween(max(lower, p.low), min(upper, p.high)) - p.logMass
	} else if lower < p.low || lower > p.high || math.IsInf(lower, 0) {
		return math.Inf(-1)
	}
	switch z, slope := p.standard(lower); {
	case p.logistic:
		tail := 1 + math.Exp(-math.Abs(z))
		return p.logFactor - math.Abs(z) + math.Log(slope/(tail*tail))
	case p.degrees > 0:
		return p.logFactor + distuv.StudentsT{Sigma: 1, Nu: p.degrees}.LogProb(z)
	default:
		return p.logFactor - z*z/2 - logRoot2Pi
	}
}

// logCell returns a cell of the warp with what a density there gains in y's units.
func (w *Warp) logCell(y float64) (lower, upper, logSlope float64) {
	if lower, upper = w.Cell(y); lower == upper && !math.IsInf(lower, 0) {
		logSlope = w.LogSlope(y)
	}
	return lower, upper, logSlope
}

// logProb is logShare for a value of y.
func (p *part) logProb(y float64) float64 {
	if p.warp.Support.Circular {
		y = wrap(p.warp.nearest(y), p.low, p.warp.period())
	}
	lower, upper, logSlope := p.warp.logCell(y)
	return p.logShare(lower, upper) + logSlope
}

// mean returns E[y] if it has a closed form.
func (p *part) mean() (mean float64, ok bool) {
	switch s := &p.warp.Support; {
	case p.warp == zeroOne:
		return sigmoid(p.location - 0.5), true
	case p.flow != nil:
		return 0, false
	case p.warp == counts:
		return p.countMean(), true
	case p.warp.Knee > 0 && !p.isCut() && !p.logistic && p.degrees == 0 && s.Step == 0 && len(s.Atoms) == 0:
		knee := (math.Log(p.warp.Knee) - p.location) / p.scale // A log-normal up to there, and a line beyond.
		line := p.scale*math.Exp(-knee*knee/2-logRoot2Pi) + (1-knee*p.scale)*p.standardCDF(-knee)
		return math.Exp(p.location+p.scale*p.scale/2+p.standardLogCDF(knee-p.scale)) + p.warp.Knee*line + s.Low - p.warp.Shift, true
	case p.warp.Knee > 0 || s.Step > 0 || len(s.Atoms) > 0 || s.Circular:
		return 0, false
	case p.degrees > 0 && p.degrees <= 1:
		return math.NaN(), true
	case !p.isCut():
		return p.location, true
	}
	edge := func(u float64) float64 { return math.Exp(p.logShare(u, u)) / p.weight } // μ + σ²(f(a) − f(b)), for a Gaussian
	return min(max(p.location+p.scale*p.scale*(edge(p.low)-edge(p.high)), p.low), p.high), !p.logistic && p.degrees == 0
}

func (p *part) countMean() float64 {
	if p.scale > 10 { // The sum below as an integral, with Euler and Maclaurin's correction.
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
func (p *part) pull(y float64) float64 {
	if p.degrees == 0 {
		return 1 / (p.scale * p.scale)
	}
	return (p.degrees + 1) / (p.degrees*p.scale*p.scale + (y-p.location)*(y-p.location))
}

// knots calls visit with ascending latent values that cover the part's mass, and the distance to the next.
func (p *part) knots(visit func(u, step float64)) {
	if p.flow != nil {
		knots := p.flow.knots()
		for k, u := range knots {
			visit(p.location+u*p.scale, p.scale*min(knots[min(k+1, len(knots)-1)]-u+1e-9, u-knots[max(k-1, 0)]+1e-9))
		}
		return
	}
	// A part that lies beyond its cut falls from there, and the faster the further it lies.
	centre, reach := min(max(p.location, p.low), p.high), 8.0
	scale := p.scale
	if p.logistic {
		reach = 30
	} else if p.degrees > 0 {
		reach = 1e8
	} else if beyond := math.Abs(centre-p.location) / p.scale; beyond > 1 {
		scale, reach = scale/beyond, 30
	}
	count, _ := slices.BinarySearch(offsets, reach)
	for k := 1 - count; k < count; k++ {
		z := offsets[max(k, -k)]
		visit(centre+math.Copysign(z, float64(k))*scale, max(0.25, z/4)*scale)
	}
}

// offsets are the knots' distances from a part's centre, in its scales.
var offsets = func() (all []float64) {
	for z := 0.0; z < 1e8; z += max(0.25, z/4) {
		all = append(all, z)
	}
	return all
}()
