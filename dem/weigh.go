package dem

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/shell"
	"github.com/manymodes/manymodes/internal/engine/train"
)

// A trained net gets its contrast term here: G is the net's log density of ℓ less the data's.

const (
	probes        = 4 * knots // chains at evenly spaced ℓ
	neighbours    = 10        // on each side, whose weights are pooled
	weighingSteps = 1200      // transitions, or as many as the net had updates if that is fewer
)

// weigh returns the model with its contrast term, and so its snapshots.
func (s *strata) weigh(ctx context.Context, m *Model, seed uint64) (*Model, error) {
	ctx, done := device.SharePrograms(ctx)
	defer done()
	a, p, places := m.arch, m.params, floats.Span(make([]float64, probes), s.term.Lowest, s.term.Highest)
	a.Contrast, p.contrastSlopes = &s.term, new(array.Zeros(knots))
	annealed, slopes, seconds, err := s.measure(ctx, m.with(a, p), places, seed)
	if err != nil {
		return nil, err
	}
	p.contrastSlopes = new(s.fitSlopes(places, combine(places, annealed, slopes)))
	weighed := m.with(a, p)
	weighed.history.Seconds, weighed.snapshots = m.Seconds()+seconds, m.Snapshots()
	for i, snapshot := range m.snapshots {
		if i >= s.inherited {
			if weighed.snapshots[i], err = s.weigh(ctx, snapshot, seed); err != nil {
				return nil, err
			}
		}
	}
	return weighed, nil
}

// probe is the state of the chains that measure the net. All but chains are [probes, 1].
type probe[T any] struct{ logWeights, meanSlopes, chains, logSteps T }

func (p probe[T]) flatten() []T { return []T{p.logWeights, p.meanSlopes, p.chains, p.logSteps} }

// measure holds a chain at each place. It anneals the chain from a random pattern (eq. 5), which gives
// the model's log density of ℓ there. It then averages that density's slope, which for n dimensions
// across the axis is n − E[r ∂F/∂r | ℓ].
func (s *strata) measure(ctx context.Context, m *Model, places []float64, seed uint64) (logDensities, slopes []float64, seconds float64, err error) {
	steps := max(4, min(weighingSteps, m.Step()))
	annealing, radii := float64(steps*3/4), array.Zeros(probes, 1)
	for i, place := range places {
		radii.Values[i] = math.Exp(place)
	}
	start := probe[array.Array]{array.Zeros(probes, 1).AsDouble(), array.Zeros(probes, 1),
		array.Normal(rand.New(rand.NewPCG(seed, 1<<34)), 1, probes, m.arch.Dim), array.Full(-1, probes, 1)}
	update := func(state, data []*g.Node, step *g.Node, rng *ops.Rand) ([]*g.Node, *g.Node) {
		p, radius, net := probe[*g.Node]{state[0], state[1], state[2], state[3]}, data[0], m.arch.density(unflattenParams(m.arch, data[1:]))
		axis, done := shell.NewAxis(p.chains, s.term.Axis), g.ConvertDType(step, radius.DType())
		along := func(v *g.Node) *g.Node { across, _ := axis.Across(v); return g.Sub(v, across) } // It begins as N(0, 1).
		var now mcmc.Point
		_, p.logWeights = anneal.Path[*g.Node]{
			Beta: func(t *g.Node) *g.Node { // It lingers near 1, where a heavy-tailed energy takes hold.
				return g.OneMinus(g.PowScalar(g.MaxScalar(g.OneMinus(g.DivScalar(t, annealing)), 0), 2.5))
			},
			LogRatio: func(v, from, to *g.Node) *g.Node { // eq. 5
				return g.Mul(g.Sub(to, from), g.InsertAxes(g.Sub(halfSquare(along(v)), net.At(v).Energy), -1))
			},
			Move: func(v, beta *g.Node) *g.Node {
				mix := func(base, target *g.Node) *g.Node { return g.Add(g.Mul(g.OneMinus(beta), base), g.Mul(beta, target)) }
				tempered := mcmc.NewDensity(func(v *g.Node, _ []*g.Node) *g.Node { return mix(halfSquare(along(v)), net.At(v).Energy) },
					func(v *g.Node, _ []*g.Node) *g.Node { return mix(along(v), net.At(v).Gradient) }, nil)
				now, p.logSteps = s.sampler.move(tempered, v, radius, p.logSteps, rng)
				return now.Position
			},
		}.Step(done, axis.At(p.chains, radius), p.logWeights)

		across, _ := axis.Across(now.Position)
		slope := g.AddScalar(g.Neg(shell.Sums(g.Mul(across, now.Gradient))), axis.Free)
		counted := g.MaxScalar(g.AddScalar(done, 1-annealing), 1) // The mean begins again at each step of the annealing.
		p.chains, p.meanSlopes = now.Position, g.Add(p.meanSlopes, g.Div(g.Sub(slope, p.meanSlopes), counted))
		return p.flatten(), g.ReduceAllMean(p.logWeights)
	}
	result, err := train.Run(ctx, train.Job{Task: "Weighing the contrasts of " + m.String(), Metric: "mean log weight", Steps: steps,
		Seed: seed, State: start.flatten(), Params: 2, Data: append([]array.Array{radii}, m.params.flatten()...), Update: update})
	if err != nil {
		return nil, nil, 0, err
	}
	free := float64(m.arch.Dim - min(1, len(s.term.Axis))) // A shell's volume grows as exp(nℓ).
	logDensities = floats.AddScaledTo(make([]float64, probes), result.Params.Arrays[0].Values, free, places)
	return logDensities, result.Params.Arrays[1].Values, result.Seconds, nil
}

// combine returns the log density at each place from both measurements. The integral of the slopes is
// smooth, but slips by nats where the likeliest pattern changes abruptly with contrast. Annealing is noisy
// but does not slip, so its mean weight over neighbouring places corrects the integral.
func combine(places, annealed, slopes []float64) []float64 {
	integral, combined := make([]float64, probes), make([]float64, probes)
	for i := 1; i < probes; i++ {
		integral[i] = integral[i-1] + (places[i]-places[i-1])*(slopes[i-1]+slopes[i])/2
	}
	slips := floats.SubTo(make([]float64, probes), annealed, integral)
	for i := range combined {
		near := slips[max(0, i-neighbours):min(probes, i+neighbours+1)]
		combined[i] = integral[i] + floats.LogSumExp(near) - math.Log(float64(len(near)))
	}
	return combined
}

// fitSlopes returns the knots' slopes by least squares, in which a place counts as its density does.
func (s *strata) fitSlopes(places, netLogDensities []float64) array.Array {
	densities, design, excess := s.densities(places), mat.NewDense(probes, knots+1, nil), mat.NewVecDense(probes, nil)
	for i, place := range places {
		weight, row := math.Sqrt(densities[i]+0.01*slices.Max(densities)), append(s.term.basis(place), 1)
		floats.Scale(weight, row)
		design.SetRow(i, row)
		excess.SetVec(i, weight*(netLogDensities[i]-math.Log(densities[i])))
	}
	var fit mat.VecDense
	_ = fit.SolveVec(design, excess) // Each gap between knots has four places, so the design has full rank.
	return array.Vector(fit.RawVector().Data[:knots])
}

// densities is a kernel estimate of the data's density of ℓ, up to a factor. Where there are no cases
// it has a floor, since a spline could not follow a bottomless valley.
func (s *strata) densities(places []float64) []float64 {
	densities, width := make([]float64, len(places)), s.term.spacing()/2
	for i, place := range places {
		densities[i] = 1 + 1e-4*float64(len(s.logRadii))
		first, _ := slices.BinarySearch(s.logRadii, place-4*width)
		last, _ := slices.BinarySearch(s.logRadii, place+4*width)
		for _, l := range s.logRadii[first:last] {
			densities[i] += math.Exp(-(l - place) * (l - place) / (2 * width * width))
		}
	}
	return densities
}
