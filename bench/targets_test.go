package bench

import (
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/dem/mcmc/logp"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A solved target has a known log Z. peers/targets.py has the same energies, and reads the exported fields.
type solved struct {
	Kind                string
	Dim                 int
	LogZ                float64
	Centres, Deviations []float64 // of a mixture or of shells
	Change, Shift       []float64 // the energy sees (v − Shift)·Change, if they are set

	energy func(u *Node) *Node
	// events gives a point's part in each mode, whose means should be shares to within tolerance.
	events    func(u []float64) []float64
	shares    []float64
	tolerance float64
}

func (s solved) target() mcmc.Target {
	if s.Change == nil {
		return mcmc.Target{Name: s.Kind, Dim: s.Dim, Energy: func(v *Node, _ []*Node) *Node { return s.energy(v) }}
	}
	return mcmc.Target{Name: s.Kind, Dim: s.Dim, Params: []*mat.Dense{mat.NewDense(s.Dim, s.Dim, s.Change), mat.NewDense(1, s.Dim, s.Shift)},
		Energy: func(v *Node, by []*Node) *Node { return s.energy(MatMul(Sub(v, by[1]), by[0])) }}
}

// shareError is the largest error in the share of the samples that any mode has.
func (s solved) shareError(samples *mat.Dense) float64 {
	if s.events == nil {
		return 0
	}
	rows, errors := samples.RawMatrix().Rows, slices.Clone(s.shares)
	for i := range rows {
		u := mat.NewVecDense(s.Dim, slices.Clone(samples.RawRowView(i)))
		if s.Change != nil {
			u.MulVec(mat.NewDense(s.Dim, s.Dim, s.Change).T(), mat.NewVecDense(s.Dim, floats.SubTo(make([]float64, s.Dim), samples.RawRowView(i), s.Shift)))
		}
		floats.AddScaled(errors, -1/float64(rows), s.events(u.RawVector().Data))
	}
	return floats.Norm(errors, math.Inf(1))
}

// trialTargets draws one target of each of eight kinds, each in random coordinates.
func trialTargets(seed uint64) []solved {
	r := rand.New(rand.NewPCG(seed, 0))
	between := func(n int, low, high float64) []float64 {
		return repeated(n, func() float64 { return low + (high-low)*r.Float64() })
	}
	k, d := 10+r.IntN(31), 2+r.IntN(29)
	all := []solved{wells(8 + r.IntN(9)), funnel(), ridges(5 + r.IntN(14)), shells(5 + r.IntN(26)), schools(), branch(),
		mixture("scattered", between(k*d, -20, 20), slices.Repeat([]float64{1}, k)),
		mixture("unequal", between(6*10, -8, 8), between(6, 0.75, 1.35))}
	for i, s := range all {
		all[i] = s.disguised(rand.New(rand.NewPCG(seed, uint64(i+1))))
	}
	return all
}

// disguised is the target through a random rotation, scaling and shift, which changes log Z by the scales alone.
func (s solved) disguised(r *rand.Rand) solved {
	var qr mat.QR
	var q, change mat.Dense
	qr.Factorize(mat.NewDense(s.Dim, s.Dim, repeated(s.Dim*s.Dim, r.NormFloat64)))
	qr.QTo(&q)
	scales := repeated(s.Dim, func() float64 { return math.Exp(2*r.Float64() - 1) })
	change.Mul(mat.NewDiagDense(s.Dim, scales), &q)
	for _, scale := range scales {
		s.LogZ -= math.Log(scale)
	}
	s.Change, s.Shift = change.RawMatrix().Data, repeated(s.Dim, r.NormFloat64)
	return s
}

func repeated(n int, draw func() float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = draw()
	}
	return values
}

func constant(like *Node, values []float64, dims ...int) *Node {
	return ops.Constant(like, array.Array{Dims: dims, Values: values})
}

// above has a 1 for each value that is above the level.
func above(level float64, values ...float64) []float64 {
	flags := make([]float64, len(values))
	for i, value := range values {
		if value > level {
			flags[i] = 1
		}
	}
	return flags
}

func squaredDistances(u *Node, centres []float64) *Node {
	return ReduceSum(Square(Sub(InsertAxes(u, 1), constant(u, centres, 1, -1, ops.Dim(u, 1)))), 2)
}

// wells has pairs (a, b), each with the energy a⁴ − 6a² − a/2 + b²/2. The a come first.
func wells(pairs int) solved {
	return solved{Kind: "wells", Dim: 2 * pairs, LogZ: 164.695675 * float64(pairs) / 16,
		energy: func(u *Node) *Node {
			a, b := ops.Columns(u, 0, pairs), ops.Columns(u, pairs, 2*pairs)
			return ReduceSum(Add(Sub(Square(Square(a)), Add(MulScalar(Square(a), 6), MulScalar(a, 0.5))), MulScalar(Square(b), 0.5)), 1)
		},
		events: func(u []float64) []float64 { return above(0, u[:pairs]...) }, shares: slices.Repeat([]float64{0.8443}, pairs), tolerance: 0.03}
}

// ring has the energy Σ u⁴ − 4u² + (uᵢ − uᵢ₊₁)²/4 round a circle. Its Z is the trace of a power of the transfer matrix.
func ring(dim int) solved {
	const step = 0.02
	places := floats.Span(make([]float64, 401), -4, 4)
	transfer := mat.NewDense(len(places), len(places), nil)
	transfer.Apply(func(i, j int, _ float64) float64 {
		a, b := places[i], places[j]
		return step * math.Exp(-a*a*(a*a-4)-(a-b)*(a-b)/4)
	}, transfer)
	transfer.Pow(transfer, dim)
	return solved{Kind: "ring", Dim: dim, LogZ: math.Log(mat.Trace(transfer)),
		energy: func(u *Node) *Node {
			next := Concatenate([]*Node{ops.Columns(u, 1, dim), ops.Columns(u, 0, 1)}, 1)
			return ReduceSum(Add(Mul(Square(u), AddScalar(Square(u), -4)), DivScalar(Square(Sub(u, next)), 4)), 1)
		},
		events: func(u []float64) []float64 { return above(0, u[0]) }, shares: []float64{0.5}, tolerance: 0.03}
}

// funnel is Neal's: u₀ ~ N(0, 9), and the other nine ~ N(0, exp u₀).
func funnel() solved {
	return solved{Kind: "funnel", Dim: 10, LogZ: 5*ops.Log2Pi + math.Log(3),
		energy: func(u *Node) *Node {
			s := Reshape(ops.Columns(u, 0, 1), -1)
			rest := Mul(ReduceSum(Square(ops.Columns(u, 1, 10)), 1), Exp(Neg(s)))
			return Add(DivScalar(Square(s), 18), MulScalar(Add(rest, MulScalar(s, 9)), 0.5))
		},
		events: func(u []float64) []float64 { return above(3, u[0], -u[0]) }, shares: []float64{0.1587, 0.1587}, tolerance: 0.03}
}

// ridges has pairs with a ~ N(1, 1) and b ~ N(a², 0.1).
func ridges(pairs int) solved {
	return solved{Kind: "rosenbrock", Dim: 2 * pairs, LogZ: float64(pairs) * math.Log(2*math.Pi*math.Sqrt(0.1)),
		energy: func(u *Node) *Node {
			a, b := ops.Columns(u, 0, pairs), ops.Columns(u, pairs, 2*pairs)
			return ReduceSum(Add(MulScalar(Square(AddScalar(a, -1)), 0.5), DivScalar(Square(Sub(b, Square(a))), 0.2)), 1)
		},
		events: func(u []float64) []float64 { return above(2, u[0]) }, shares: []float64{0.1587}, tolerance: 0.03}
}

// shells is two Gaussian shells of radius 2 and width 0.1, with centres 7 apart.
func shells(dim int) solved {
	var terms []float64
	for _, r := range floats.Span(make([]float64, 4001), 1e-3, 4.001) {
		terms = append(terms, float64(dim-1)*math.Log(r)-(r-2)*(r-2)/0.02+math.Log(1e-3))
	}
	gamma, _ := math.Lgamma(float64(dim) / 2)
	centres := make([]float64, 2*dim)
	centres[0], centres[dim] = 3.5, -3.5
	return solved{Kind: "shells", Dim: dim, Centres: centres, LogZ: 2*math.Ln2 + float64(dim)/2*math.Log(math.Pi) - gamma + floats.LogSumExp(terms),
		energy: func(u *Node) *Node {
			return Neg(ops.LogSumExp(DivScalar(Square(AddScalar(Sqrt(squaredDistances(u, centres)), -2)), -0.02), -1))
		},
		events: func(u []float64) []float64 { return above(0, u[0]) }, shares: []float64{0.5}, tolerance: 0.03}
}

// mixture has round Gaussians of equal weight.
func mixture(kind string, centres, deviations []float64) solved {
	k := len(deviations)
	dim := len(centres) / k
	return solved{Kind: kind, Dim: dim, Centres: centres, Deviations: deviations, LogZ: math.Log(float64(k)) + float64(dim)/2*ops.Log2Pi,
		energy: func(u *Node) *Node {
			s := constant(u, deviations, 1, k)
			return Neg(ops.LogSumExp(Sub(MulScalar(Div(squaredDistances(u, centres), Square(s)), -0.5), MulScalar(Log(s), float64(dim))), -1))
		},
		events: func(u []float64) []float64 {
			parts := make([]float64, k)
			for j, s := range deviations {
				parts[j] = -math.Pow(floats.Distance(u, centres[j*dim:(j+1)*dim], 2)/s, 2)/2 - float64(dim)*math.Log(s)
			}
			total := floats.LogSumExp(parts)
			for j := range parts {
				parts[j] = math.Exp(parts[j] - total)
			}
			return parts
		}, shares: slices.Repeat([]float64{1 / float64(k)}, k), tolerance: 0.03}
}

// grid is 25 Gaussians of variance 0.3.
func grid() solved {
	var centres []float64
	for k := range 25 {
		centres = append(centres, float64(k/5*5-10), float64(k%5*5-10))
	}
	return mixture("grid", centres, slices.Repeat([]float64{math.Sqrt(0.3)}, 25))
}

// schools is Rubin's eight schools, centred: θ, then μ ~ N(0, 5²), then the logarithm of τ ~ half-Cauchy(5).
func schools() solved {
	normal := func(gap, logDeviation *Node) *Node {
		return ReduceSum(AddScalar(Add(MulScalar(Square(Mul(gap, Exp(Neg(logDeviation)))), 0.5), logDeviation), ops.Log2Pi/2), 1)
	}
	return solved{Kind: "schools", Dim: 10, LogZ: -31.3113,
		energy: func(u *Node) *Node {
			θ, μ, logτ := ops.Columns(u, 0, 8), ops.Columns(u, 8, 9), ops.Columns(u, 9, 10)
			y, σ := constant(u, []float64{28, 8, -3, 7, -1, 1, 18, 12}, 1, 8), constant(u, []float64{15, 10, 16, 11, 9, 11, 10, 18}, 1, 8)
			cauchy := ReduceSum(AddScalar(Sub(Log1p(Square(DivScalar(Exp(logτ), 5))), logτ), math.Log(2.5*math.Pi)), 1)
			return Add(Add(cauchy, normal(μ, constant(u, []float64{math.Log(5)}, 1, 1))), Add(normal(Sub(θ, μ), logτ), normal(Sub(y, θ), Log(σ))))
		},
		events: func(u []float64) []float64 { return above(math.Log(0.5), u[9]) }, shares: []float64{1 - 0.101}, tolerance: 0.02}
}

// boxed is a likelihood under a flat prior on a cube, as the literature on nested sampling has them.
func boxed(dim int, low, high float64, logLikelihood func(x *Node) *Node) mcmc.Target {
	return mcmc.Model{Params: []mcmc.Param{{Name: "x", Shape: []int{dim}, Bounds: mcmc.Interval(low, high)}},
		LogDensity: func(get func(string) *Node) *Node {
			return logp.Sum(logp.Uniform(get("x"), low, high), logLikelihood(get("x")))
		}}.Target()
}

// boxedTargets have their log Z from quadrature. peers/nautilus_peer.py has the same.
func boxedTargets() []solved {
	eggBox := boxed(2, 0, 10*math.Pi, func(x *Node) *Node {
		waves := Cos(DivScalar(x, 2))
		return Reshape(PowScalar(AddScalar(Mul(ops.Columns(waves, 0, 1), ops.Columns(waves, 1, 2)), 2), 5), -1)
	})
	twoShells := boxed(30, -6, 6, func(x *Node) *Node { return AddScalar(Neg(shells(30).energy(x)), -math.Log(0.1)-ops.Log2Pi/2) })
	rosenbrock := boxed(10, -5, 5, func(x *Node) *Node {
		a, b := ops.Columns(x, 0, 9), ops.Columns(x, 1, 10)
		return Neg(ReduceSum(Add(MulScalar(Square(Sub(b, Square(a))), 100), Square(OneMinus(a))), 1))
	})
	of := func(kind string, t mcmc.Target, logZ float64) solved {
		return solved{Kind: kind, Dim: t.Dim, LogZ: logZ, energy: func(u *Node) *Node { return t.Energy(u, nil) }}
	}
	return []solved{of("egg-box", eggBox, 235.856), of("shells", twoShells, -60.128), of("rosenbrock", rosenbrock, -43.108)}
}

// branch is finite everywhere, but below zero its automatic gradient is NaN, from the branch that is not taken.
func branch() solved {
	right, left := math.Gamma(5.0/3), math.Sqrt(math.Pi/2)
	return solved{Kind: "branch", Dim: 1, LogZ: math.Log(right + left),
		energy: func(u *Node) *Node {
			return ReduceSum(Where(GreaterThan(u, ZerosLike(u)), Mul(u, Sqrt(u)), MulScalar(Square(u), 0.5)), 1)
		},
		events: func(u []float64) []float64 { return above(0, u[0]) }, shares: []float64{right / (right + left)}, tolerance: 0.03}
}
