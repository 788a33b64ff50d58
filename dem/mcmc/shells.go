package mcmc

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/shell"
)

// shells is a normalised base in which the log radius, the direction and the place along an axis are
// independent. The first has a histogram, the second is uniform, and the third is Gaussian.
type shells struct {
	unit            []float64 // the axis; all zero if there is none
	free            float64   // the number of dimensions across it
	mean, deviation float64   // along it

	lowest, width float64   // the log radius at which the bins begin, and the width of each
	shares        []float64 // of the bins
}

const (
	shellBins               = 1024
	innerReach, outerReach  = 10, 30 // how many times nearer and farther than any of Near the bins reach
	typicalNear, typicalFar = 0.1, 3 // the root mean squares that Near is taken to span at the least
)

// newShells spreads the log radius evenly over a range that reaches well beyond near, which may be nil.
func newShells(dim int, axis []float64, near *mat.Dense) *shells {
	s := &shells{unit: make([]float64, dim), free: float64(dim), deviation: 2, shares: slices.Repeat([]float64{1.0 / shellBins}, shellBins)}
	if axis != nil {
		floats.ScaleTo(s.unit, 1/floats.Norm(axis, 2), axis)
		s.free--
	}
	low, high := math.Log(typicalNear*math.Sqrt(s.free)), math.Log(typicalFar*math.Sqrt(s.free))
	if near != nil {
		along, logRadii := s.coordinates(near)
		if logRadii = slices.DeleteFunc(logRadii, func(r float64) bool { return math.IsInf(r, 0) }); len(logRadii) > 0 {
			low, high = min(low, slices.Min(logRadii)), max(high, slices.Max(logRadii))
		}
		mean, deviation := stat.PopMeanStdDev(along, nil)
		s.mean, s.deviation = mean, max(s.deviation, 2*deviation)
	}
	s.lowest = low - math.Log(innerReach)
	s.width = (high + math.Log(outerReach) - s.lowest) / shellBins
	return s
}

func (s *shells) hasAxis() bool { return s.free < float64(len(s.unit)) }

// coordinates returns each point's place along the axis, and the logarithm of its distance from it.
func (s *shells) coordinates(points *mat.Dense) (along, logRadii []float64) {
	across := make([]float64, len(s.unit))
	for _, v := range rowsOf(points) {
		a := floats.Dot(v, s.unit)
		along, logRadii = append(along, a), append(logRadii, math.Log(floats.Norm(floats.AddScaledTo(across, v, -a, s.unit), 2)))
	}
	return along, logRadii
}

func (s *shells) bin(logRadius float64) int {
	return int(max(0, min((logRadius-s.lowest)/s.width, shellBins-1)))
}

func (s *shells) logZ() float64 { return 0 }

// draw gives the pilots, and then the other rows, one radius in each of as many equal shares of the
// histogram. So no range of radii is left out by chance.
func (s *shells) draw(n int, rng *rand.Rand) *mat.Dense {
	points, cumulative := array.Normal(rng, 1, n, len(s.unit)).Matrix(), floats.CumSum(make([]float64, shellBins), s.shares)
	for i, v := range rowsOf(points) {
		share := (float64(i) + 0.5) / pilots
		if i >= pilots {
			share = (float64(i-pilots) + rng.Float64()) / float64(n-pilots)
		}
		bin, _ := slices.BinarySearch(cumulative[:shellBins-1], share)
		normal := floats.Dot(v, s.unit)
		floats.AddScaled(v, -normal, s.unit)
		floats.Scale(math.Exp(s.lowest+s.width*(float64(bin)+rng.Float64()))/floats.Norm(v, 2), v)
		floats.AddScaled(v, s.mean+s.deviation*normal, s.unit)
	}
	return points
}

// levels returns the part of the energy that is constant within each bin. The sphere of radius r has the
// area 2 π^(n/2) rⁿ⁻¹ / Γ(n/2), and dr = r d log r.
func (s *shells) levels() []float64 {
	logGamma, _ := math.Lgamma(s.free / 2)
	constant := math.Ln2 + s.free/2*math.Log(math.Pi) - logGamma
	if s.hasAxis() {
		constant += math.Log(s.deviation * math.Sqrt(2*math.Pi))
	}
	levels := make([]float64, shellBins)
	for k, share := range s.shares {
		levels[k] = constant - math.Log(share/s.width)
	}
	return levels
}

type shellParams[T any] struct {
	unit                           T // [1, D]
	levels                         T // [bins]
	mean, deviation, lowest, width T
}

func (p *shellParams[T]) fields() []*T {
	return []*T{&p.unit, &p.levels, &p.mean, &p.deviation, &p.lowest, &p.width}
}

func (s *shells) params() []array.Array {
	p := shellParams[array.Array]{array.Array{Dims: []int{1, len(s.unit)}, Values: s.unit}, array.Vector(s.levels()),
		array.Full(s.mean), array.Full(s.deviation), array.Full(s.lowest), array.Full(s.width)}
	return flatten(p.fields())
}

// density leaves the radial part out of its gradient, since no chain changes its radius.
func (s *shells) density(params []*Node) Density {
	var p shellParams[*Node]
	unflatten(p.fields(), params)
	return Density{at: func(v *Node) Point {
		along := shell.Sums(Mul(v, p.unit))
		logRadius, z := Log(shell.Lengths(Sub(v, Mul(along, p.unit)))), Div(Sub(along, p.mean), p.deviation)
		bin := ConvertDType(ClipScalar(Div(Sub(logRadius, p.lowest), p.width), 0, shellBins-1), dtypes.Int32)
		smooth := Add(MulScalar(logRadius, s.free), MulScalar(Square(z), 0.5))
		return Point{Position: v, Energy: Add(Gather(p.levels, bin), Reshape(smooth, -1)), Gradient: Mul(Div(z, p.deviation), p.unit)}
	}}
}
