package dem

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/mixture"
	"github.com/manymodes/manymodes/learn"
)

// A net with a base trains on p(v | k). Each case is given a component by its responsibilities, and each chain keeps
// to one, so no chain has to cross between modes. The best H is still the data's log ratio to the mixture.

// An allotment gives each of some rows a component, and that component's stratum of the sorted cases. All are [rows, 1].
type allotment[T any] struct {
	component, first, count T
	weight                  T // its component's share over its component's rows
}

func (a *allotment[T]) flatten() []T { return []T{a.component, a.first, a.count, a.weight} }

func unflattenAllotment[T any](flat *list[T]) *allotment[T] {
	return &allotment[T]{flat.Next(), flat.Next(), flat.Next(), flat.Next()}
}

// oneHot turns each row's component into [rows, K].
func oneHot(component *g.Node, components int) *g.Node {
	return ops.Indicator(g.Equal(component, g.Iota(component.Graph(), ops.Like(component, 1, components), 1)), component)
}

// allot returns the component of each of n rows. Each gets one, and the rest follow the shares.
func allot(shares []float64, n int) (components, counts []int) {
	counts, wants := make([]int, len(shares)), make([]float64, len(shares))
	floats.AddConst(math.Inf(1), wants)
	for range n {
		k := floats.MaxIdx(wants)
		counts[k]++
		wants[k] = shares[k] / (float64(counts[k]) + 0.5)
	}
	for k, count := range counts {
		for range count {
			components = append(components, k)
		}
	}
	return components, counts
}

// strata is the data of a model with a base.
type strata struct {
	cases  array.Array // by component
	counts []int
	shares []float64
}

func newStrata(ctx context.Context, m mixture.Mixture, data array.Array, rng *rand.Rand) (*strata, error) {
	members, _, err := m.Assign(ctx, data.Matrix())
	if err != nil {
		return nil, err
	}
	s, rows := &strata{shares: dataShares(members)}, []int(nil)
	for _, own := range members {
		before, due := len(rows), rng.Float64()
		for i, row := range own.Rows { // systematic sampling
			if due += own.Weights[i]; due >= 1 {
				due, rows = due-1, append(rows, row)
			}
		}
		if len(rows) == before { // Other data has left a Start model's component empty, so this case will have next to no weight.
			rows = append(rows, 0)
		}
		s.counts = append(s.counts, len(rows)-before)
	}
	s.cases = array.FromMatrix(learn.Rows(data.Matrix(), rows...))
	return s, nil
}

// dataShares rounds each component's share as a file does, so that a loaded model allots its chains alike.
func dataShares(members []mixture.Members) (shares []float64) {
	for _, own := range members {
		shares = append(shares, own.Count()+1e-3)
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return array.Vector(shares).Rounded().Values
}

// row returns the shares as a base keeps them.
func (s *strata) row() array.Array {
	return array.Array{Dims: []int{1, len(s.shares)}, Values: s.shares}
}

func (s *strata) allotment(n int) *allotment[array.Array] {
	a := &allotment[array.Array]{array.Zeros(n, 1), array.Zeros(n, 1), array.Zeros(n, 1), array.Zeros(n, 1)}
	components, counts := allot(s.shares, n)
	var first int
	for i, k := range components {
		if i > 0 && k > components[i-1] {
			first += s.counts[k-1]
		}
		a.component.Values[i], a.first.Values[i], a.count.Values[i] = float64(k), float64(first), float64(s.counts[k])
		a.weight.Values[i] = s.shares[k] / float64(counts[k])
	}
	return a
}

// drawStrata returns a case of each row's component, blurred in that component's own shape.
func drawStrata(d dataset[*g.Node], rows allotment[*g.Node], c chart, rng *ops.Rand) *g.Node {
	place := g.Min(g.Floor(g.Mul(rng.Uniform(rows.count.Shape()), rows.count)), g.MinusOne(rows.count))
	cases := g.StopGradient(g.Gather(d.cases, g.Add(g.ConvertDType(rows.first, dtypes.Int32), g.ConvertDType(place, dtypes.Int32))))
	if d.blur == 0 {
		return cases
	}
	return g.StopGradient(g.Add(cases, g.MulScalar(mixture.Times(rng.Normal(cases.Shape()), c.components.Roots), d.blur)))
}

// stratified is the objective whose gradient is eq. 3 within each component.
func stratified(a architecture) objective {
	return objective{metric: contrastiveMetric, samples: true,
		build: func(p nodes, data dataset[*g.Node], chains *g.Node, rng *ops.Rand) (*g.Node, *g.Node) {
			all, batch := a.chart(p, mixture.Nodes{}), data.batch()
			cases := drawStrata(data, batch, all.of(batch), rng)
			// Samples and cases go through the net together, so that the products are larger.
			h, n := a.net(g.Concatenate([]*g.Node{chains, cases}, 0), p), ops.Dim(chains, 0)
			mean := func(v, h *g.Node, rows allotment[*g.Node]) *g.Node {
				own := all.of(rows)
				return g.ReduceAllSum(g.Mul(g.Add(own.quadratic(g.StopGradient(mixture.Coordinates(own.components, v))), h), g.Reshape(rows.weight, -1)))
			}
			gap := g.Sub(mean(chains, g.Slice(h, g.AxisRange(0, n)), *data.chains), mean(cases, g.Slice(h, g.AxisRange(n)), batch)) // eq. 3
			return gap, guarded(gap, chains, cases)
		}}
}

// moveInStrata moves each chain once in its component's coordinates. Each component adapts a step size of its own.
func (t trainer) moveInStrata(s state[*g.Node], data dataset[*g.Node], rng *ops.Rand) state[*g.Node] {
	rows, offsets := *data.chains, *s.stepOffsets
	c := t.arch.chart(t.pushed(s), mixture.Nodes{}).of(rows)
	start := s.chains
	if t.restarts > 0 {
		start = t.restart(start, drawStrata(data, rows, c, rng), rng)
	}
	density := c.density()
	from := mcmc.State{Point: density.At(mixture.Coordinates(c.components, start)), LogStep: g.Add(s.logStep, offsets), Own: s.kernel}
	to, info := mcmc.Follow(t.kernel, density, from, t.rejection, rng)
	// A restart counts only once it has moved, so that no chain is left on a case.
	change := g.ReduceSum(g.Abs(g.Sub(to.Position, from.Position)), 1)
	s.chains, s.kernel = g.Where(g.GreaterThan(change, g.ZerosLike(change)), mixture.At(c.components, to.Position), s.chains), to.Own
	s.logStep = g.ReduceAllMean(g.Sub(to.LogStep, offsets))
	if info.Acceptance != nil {
		member := oneHot(rows.component, t.arch.Components)
		surplus := g.Reshape(g.Sub(info.Acceptance, g.ReduceAllMean(info.Acceptance)), 1, -1)
		means := g.Div(ops.Times(surplus, member), g.ReduceAndKeep(member, g.ReduceSum, 0))
		s.stepOffsets = new(g.Add(offsets, g.MulScalar(ops.TimesT(member, means), 0.05)))
	}
	return s
}
