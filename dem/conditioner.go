package dem

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/learn"
)

// A conditioner anneals blocks of rows, all of one size, so that one graph serves them.
type conditioner struct {
	Sampling
	model         *Model
	program       *device.Program
	runs, targets int       // for each row; rows in a block
	mean, width   []float64 // of the base
	rng           *rand.Rand
}

// unknowns writes each target's cases as v = centre + width·z, where width is zero at the known values.
type unknowns[T any] struct{ centre, width T }

func (m *Model) newConditioner(ctx context.Context, cfg Sampling, rows int) *conditioner {
	s := &conditioner{Sampling: cfg, model: m, runs: max(minRuns, cfg.Samples), rng: rand.New(rand.NewPCG(cfg.Seed, 0))}
	s.targets = device.BlockSize(max(1, rows), max(1, blockRuns/s.runs))
	s.mean, s.width = tabular.Moments(m.chains.Matrix())
	for j, variance := range s.width {
		if s.width[j] = baseWidth * math.Sqrt(variance); variance == 0 {
			s.width[j] = baseWidth
		}
	}
	s.program = m.programs.Get(ctx, "condition", m.arch.conditionGraph)
	return s
}

// conditionGraph anneals each row's unknown values. At a known one, z stays N(0, 1) and is ignored.
func (a architecture) conditionGraph(in []*g.Node) []*g.Node {
	flat := list[*g.Node](in)
	from, rows := particles[*g.Node]{flat.Next(), flat.Next()}, unknowns[*g.Node]{flat.Next(), flat.Next()}
	start, count, seed := flat.Next(), flat.Next(), flat.Next()
	p, runs := withTransposes(a, unflattenParams(a, flat), transposeNode), ops.Dim(from.z, 0)/ops.Dim(rows.centre, 0)
	centre, width := repeatRows(rows.centre, runs), repeatRows(rows.width, runs)
	unknown := ops.Indicator(g.GreaterThan(width, g.ZerosLike(width)), width)
	at := func(z *g.Node) *g.Node { return g.Add(centre, g.Mul(width, z)) }
	to, logWeights := annealing{
		excess: func(z *g.Node) *g.Node { return g.Sub(a.freeEnergy(at(z), p), halfSquare(g.Mul(unknown, z))) },
		slope:  func(z *g.Node) *g.Node { return g.Sub(g.Mul(width, a.gradient(at(z), p)), g.Mul(unknown, z)) },
		runs:   runs,
	}.run(from, start, count, ops.NewRand(seed))
	return append(to.flatten(), logWeights)
}

func (s *conditioner) anneal(from particles[array.Array], rows unknowns[array.Array], beta float64, count int) (to particles[array.Array], logWeights []float64, err error) {
	out, err := s.program.Call(slices.Concat(from.flatten(),
		[]array.Array{rows.centre, rows.width, array.Full(beta), array.Full(float64(count)), ops.Seed(s.rng.Uint64())}, s.model.params.flatten())...)
	if err != nil {
		return to, nil, err
	}
	return particles[array.Array]{out[0], out[1]}, out[2].Values, nil
}

// drawn is one row's result, as the net sees it.
type drawn struct {
	cases   *mat.Dense
	weights anneal.Summary
}

// draw anneals, resamples by the importance weights, and lets the copies drift apart.
func (s *conditioner) draw(block *mat.Dense) ([]drawn, error) {
	count, dim := block.Dims()
	rows := unknowns[array.Array]{centre: device.Block(array.FromMatrix(block), 0, s.targets), width: array.Zeros(s.targets, dim)}
	for i, v := range rows.centre.Values {
		if math.IsNaN(v) {
			rows.centre.Values[i], rows.width.Values[i] = s.mean[i%dim], s.width[i%dim]
		}
	}
	start := particles[array.Array]{z: array.Normal(s.rng, 1, s.targets*s.runs, dim), logStep: array.Full(firstLogStep, s.targets, 1)}
	p, logWeights, err := s.anneal(start, rows, 0, s.Temperatures)
	if err != nil {
		return nil, err
	}
	results, parents := make([]drawn, s.targets), []int(nil)
	for i := range results {
		own := logWeights[i*s.runs : (i+1)*s.runs]
		results[i].weights = anneal.Summarise(own)
		for _, run := range anneal.Resample(own, s.runs, s.rng) {
			parents = append(parents, i*s.runs+run)
		}
	}
	p.z = array.FromMatrix(learn.Rows(p.z.Matrix(), parents...))
	if p, _, err = s.anneal(p, rows, 1, settleSteps); err != nil {
		return nil, err
	}
	for i := range count {
		results[i].cases = new(mat.Dense)
		results[i].cases.Apply(func(_, j int, z float64) float64 { return rows.centre.Values[i*dim+j] + rows.width.Values[i*dim+j]*z },
			p.z.Matrix().Slice(i*s.runs, i*s.runs+s.Samples, 0, dim))
	}
	return results[:count], nil
}
