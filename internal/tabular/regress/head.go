package regress

import (
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/learn"
)

// A Head is the distribution of a table's outputs in each component of a mixture. The outputs are
// independent there, and each has the family of its kind:
//
//	real      Gaussian or Student-t, with location μ and squared scale σ², within the frame
//	binary    Bernoulli, with logit μ
//	category  softmax over its columns' μ
//	count     max(0, round z), for a logistic z with mean Centre + Spread·μ and deviation Spread·σ
//
// Unlike a Poisson, such a count can be as narrow or as wide as the data asks.
type Head struct {
	Coding
	Degrees            float64 // of freedom of real outputs; zero for a Gaussian
	Location, Variance *Node   // μ [cases, components, outputs], and σ², which broadcasts to that
	Frame              *Node   // of the cases, if the coding is Framed. Only LogProb and a prediction heed it.
}

// A part is the head for a run of real columns, or for one discrete output.
type part struct {
	Discrete
	mu, variance *Node
	frame        Frame
}

// each joins what build gives for each part.
func (h Head) each(build func(part) *Node) *Node {
	variance := BroadcastToShape(h.Variance, h.Location.Shape())
	var results []*Node
	for from := 0; from < h.Outputs(); {
		p := part{Discrete: Discrete{From: from, To: from + 1}}
		if i := slices.IndexFunc(h.Discrete, func(d Discrete) bool { return d.From == from }); i >= 0 {
			p.Discrete = h.Discrete[i]
		}
		for p.Kind == learn.RealColumn && p.To < h.Outputs() && h.isReal(p.To) && h.form(p.To) == h.form(from) {
			p.To++
		}
		if p.mu, p.variance = ops.Columns(h.Location, from, p.To), ops.Columns(variance, from, p.To); h.Frame != nil {
			p.frame = h.Coding.Frame(h.Frame, from, p.To, variance.Rank())
			p.variance = p.frame.Widen(p.variance)
		}
		results, from = append(results, build(p)), p.To
	}
	return Concatenate(results, -1)
}

// logisticScale is that of a logistic variable whose standard deviation is 1.
var logisticScale = math.Sqrt(3) / math.Pi

// latent returns the distribution of a real output's latent variable.
func (h Head) latent(p part) Latent {
	d := Latent{Location: p.mu, Logistic: h.logistic(p.From, h.Degrees),
		LogDensity: func(u *Node) *Node { return LogDensity(Div(Square(Sub(u, p.mu)), p.variance), p.variance, h.Degrees) }}
	d.Standard = func(u *Node) *Node { return Div(Sub(u, p.mu), h.scale(p)) }
	if d.Logistic {
		d.LogDensity = func(u *Node) *Node { return Sub(LogLogistic(d.Standard(u)), Log(h.scale(p))) }
	}
	return d
}

// scale is a real output's σ, or the scale of a logistic.
func (h Head) scale(p part) *Node {
	if p.Kind == learn.CountColumn {
		_, scale := p.logistic()
		return scale
	} else if h.logistic(p.From, h.Degrees) {
		return MulScalar(Sqrt(p.variance), logisticScale)
	}
	return Sqrt(p.variance)
}

// LogLogistic returns the log density of a standard logistic variable.
func LogLogistic(z *Node) *Node { return Sub(z, MulScalar(ops.Log1pExp(z), 2)) }

// logistic returns the location and scale of a count's z.
func (p part) logistic() (location, scale *Node) {
	return AddScalar(MulScalar(p.mu, p.Spread), p.Centre), MulScalar(Sqrt(p.variance), p.Spread*logisticScale)
}

// LogProb returns each column's term of log p(y), for y [cases, 1, outputs].
func (h Head) LogProb(y *Node) *Node {
	return h.each(func(p part) *Node {
		y := ops.Columns(y, p.From, p.To)
		switch p.Kind {
		case learn.BinaryColumn:
			return Sub(Mul(y, p.mu), ops.Log1pExp(p.mu))
		case learn.CategoryColumn:
			return Mul(y, Sub(p.mu, InsertAxes(ops.LogSumExp(p.mu, -1), -1)))
		case learn.CountColumn:
			location, scale := p.logistic()
			upper, lower := Div(Sub(AddScalar(y, 0.5), location), scale), Div(Sub(AddScalar(y, -0.5), location), scale)
			return LogStep(y, lower, upper, Reciprocal(scale))
		}
		return p.frame.LogProb(y, h.latent(p))
	})
}

// LogStep returns the log probability of a count y, whose step takes a logistic variable from lower to
// upper, which is length above it: σ(a) − σ(b) = σ(a) σ(−b) (1 − e^(b−a)). The step of 0 has no lower end.
func LogStep(y, lower, upper, length *Node) *Node {
	step := Sub(logOneMinusExp(length), ops.Log1pExp(lower))
	return Sub(Mul(ops.Indicator(GreaterThan(y, ZerosLike(y)), y), step), ops.Log1pExp(Neg(upper)))
}

// CapLogVariance keeps a variance finite, at 100 times y's own, however far x is from the data.
func CapLogVariance(raw *Node) *Node {
	most := math.Log(100)
	return AddScalar(Neg(ops.Log1pExp(Neg(AddScalar(raw, -most)))), most)
}

// LogDensity returns that of a Gaussian or, with degrees of freedom ν, of a Student-t, from (y − μ)²/σ² and σ².
func LogDensity(squares, variance *Node, nu float64) *Node {
	if nu == 0 { // −½ [(y − μ)²/σ² + log 2πσ²]
		return MulScalar(Add(squares, AddScalar(Log(variance), ops.Log2Pi)), -0.5)
	}
	// log Γ((ν+1)/2) − log Γ(ν/2) − ½ log νπσ² − (ν+1)/2 · log(1 + (y − μ)²/νσ²)
	upper, _ := math.Lgamma((nu + 1) / 2)
	lower, _ := math.Lgamma(nu / 2)
	normaliser := AddScalar(MulScalar(Log(variance), -0.5), upper-lower-0.5*math.Log(nu*math.Pi))
	return Sub(normaliser, MulScalar(Log1p(DivScalar(squares, nu)), (nu+1)/2))
}

// Noise draws from the same two, with μ = 0 and σ = 1, in the shape of like.
func Noise(like *Node, nu float64, rng *ops.Rand) *Node {
	noise := rng.Normal(like.Shape())
	if nu > 0 { // Bailey's polar form: √(ν(U^(−2/ν) − 1)) · cos 2πV.
		radius := Sqrt(MulScalar(Expm1(MulScalar(Log(rng.Uniform(like.Shape())), -2/nu)), nu))
		noise = Mul(radius, Cos(MulScalar(rng.Uniform(like.Shape()), 2*math.Pi)))
	}
	return noise
}

// Mean returns each column's mean. That of a count is taken before its rounding.
func (h Head) Mean() *Node {
	return h.each(func(p part) *Node {
		if p.Kind != learn.CountColumn {
			return p.centre()
		}
		location, scale := p.logistic()
		return Mul(scale, ops.Log1pExp(Div(location, scale)))
	})
}

// centre is a real output's mean, a count's location, or the probability of 1.
func (p part) centre() *Node {
	switch p.Kind {
	case learn.BinaryColumn:
		return Sigmoid(p.mu)
	case learn.CategoryColumn:
		return ops.Normalize(p.mu, -1)
	case learn.CountColumn:
		location, _ := p.logistic()
		return location
	}
	return p.mu
}

// Rand draws y.
func (h Head) Rand(rng *ops.Rand) *Node {
	return h.each(func(p part) *Node {
		switch p.Kind {
		case learn.BinaryColumn:
			return rng.Bernoulli(Sigmoid(p.mu))
		case learn.CategoryColumn:
			return Choose(p.mu, rng)
		case learn.CountColumn:
			location, scale := p.logistic()
			u := rng.Uniform(location.Shape())
			return MaxScalar(Floor(AddScalar(Add(location, Mul(scale, Log(Div(u, OneMinus(u))))), 0.5)), 0)
		}
		return Add(p.mu, Mul(Sqrt(p.variance), Noise(p.mu, h.Degrees, rng)))
	})
}

// Choose draws from the softmax over the last axis, by Gumbel's trick, and returns the choice one-hot.
func Choose(logits *Node, rng *ops.Rand) *Node {
	race := Sub(logits, Log(Neg(Log(rng.Uniform(logits.Shape())))))
	return StopGradient(OneHot(ArgMax(race, -1), ops.Dim(race, -1), race.DType()))
}

// HeadUnits returns y as a start should see it: each discrete column in the units of its μ.
func HeadUnits(discrete []Discrete, y array.Array) array.Array {
	if len(discrete) == 0 {
		return y
	}
	y = y.Clone()
	shares, _ := tabular.Moments(y.Matrix())
	for _, d := range discrete {
		for i := range y.Dims[0] {
			row := y.Matrix().RawRowView(i)
			for j := d.From; j < d.To; j++ {
				switch p := min(max(shares[j], 0.01), 0.99); d.Kind {
				case learn.CountColumn:
					row[j] = (row[j] - d.Centre) / d.Spread
				case learn.BinaryColumn:
					row[j] = math.Log(p/(1-p)) + row[j] - shares[j]
				default:
					row[j] = math.Log(p) + row[j] - shares[j]
				}
			}
		}
	}
	return y
}

// logOneMinusExp returns log(1 − e⁻ˣ) for a positive x, however small.
func logOneMinusExp(x *Node) *Node {
	t := Tanh(MulScalar(x, 0.5))
	return Log(Div(MulScalar(t, 2), OnePlus(t)))
}
