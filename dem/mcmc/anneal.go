package mcmc

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// pilots is how many chains, the first, tune the kernel and are then thrown away. The others'
// transitions never depend on their own past, which keeps their weights unbiased.
const pilots = 8

// annealing is AIS along the path, by the fixed schedule (section 4). It leaves each move's Info in info.
func (p path) annealing(f fixed[*Node], info *Info, rng *ops.Rand) anneal.Path[chains[*Node]] {
	return anneal.Path[chains[*Node]]{
		Beta: func(k *Node) *Node { return scheduled(f.schedule, k) },
		// F_k(v) − F_{k+1}(v) = (β_{k+1} − β_k) (F₀(v) − F(v))
		LogRatio: func(c chains[*Node], from, to *Node) *Node {
			return Mul(Sub(to, from), p.bridge(f, nil).gap(pointOf(c.points)))
		},
		Move: func(c chains[*Node], beta *Node) chains[*Node] {
			isPilot := ops.Indicator(LessThan(Iota(beta.Graph(), c.energy.Shape(), 0), scalarLike(c.energy, pilots)), c.energy)
			c, *info = p.temperedStep(f, ConvertDType(beta, c.energy.DType()), c, isPilot, rng)
			if p.adapts {
				c.logStep = track(c.logStep, ReduceAllMean(Slice(info.Acceptance, AxisRange(0, pilots))), p.rejection)
			}
			return c
		}}
}

// scheduled returns β_k.
func scheduled(betas, k *Node) *Node {
	return Reshape(Gather(betas, Reshape(ConvertDType(k, dtypes.Int32), 1, 1)))
}

// A batch is one block of runs through a schedule, in either direction.
type batch struct {
	task   string
	betas  []float64
	start  *mat.Dense // draws at betas[0], the pilots first
	frames int
	seed   uint64
}

// annealed is what a batch leaves, without its pilots.
type annealed struct {
	end        points[array.Array]
	logWeights []float64 // each an estimate of log Z, or in reverse of −log Z
	frames     []Frame
	acceptance float64
	logStep    float64
}

func (a annealed) sample() sample {
	return sample{points: rowsOf(a.end.position.Matrix()), energies: a.end.energy.Values, logWeights: a.logWeights}
}

func (p path) anneal(ctx context.Context, pass batch) (out annealed, err error) {
	c, err := p.start(ctx, array.FromMatrix(pass.start), array.Full(p.logStep))
	if err != nil {
		return out, err
	}
	data, logWeight := p.data(paddedSchedule(pass.betas)), array.Zeros(c.energy.Dims...).AsDouble()
	run, err := train.Run(ctx, train.Job{Task: pass.task, Metric: "acceptance", Steps: len(pass.betas) - 1, Seed: pass.seed, Fuse: true,
		State: c.flattenWith(&logWeight), Data: data.flatten(),
		Snapshots: pass.frames, Params: 2, // A frame is the position and the log weight.
		Update: func(state, flat []*Node, k *Node, rng *ops.Rand) ([]*Node, *Node) {
			var logWeight *Node
			c := unflattenChains(state, &logWeight)
			var info Info
			c, logWeight = p.annealing(unflattenFixed(data, flat), &info, rng).Step(k, c, logWeight)
			return c.flattenWith(&logWeight), ReduceAllMean(info.Acceptance)
		}})
	if err != nil {
		return out, err
	}
	runs := span(pilots, c.energy.Dims[0])
	frameOf := func(arrays []array.Array, step int) Frame {
		position := unflattenChains(arrays, &logWeight).position
		f := Frame{Beta: pass.betas[step], Points: learn.Rows(position.Matrix(), runs...), LogWeights: slices.Clone(logWeight.Values[pilots:])}
		floats.AddConst(math.Copysign(1, 0.5-pass.betas[0])*p.base.logZ(), f.LogWeights)
		return f
	}
	for _, s := range run.Snapshots {
		out.frames = append(out.frames, frameOf(s.Arrays, s.Step))
	}
	c = unflattenChains(run.State, &logWeight)
	out.end, out.logWeights = pick(c.points, runs), frameOf(run.State, len(pass.betas)-1).LogWeights
	out.acceptance, out.logStep = meanMetric(run), c.logStep.Values[0]
	return out, nil
}

// paddedSchedule has one of a few lengths, so that schedules share a compiled graph.
func paddedSchedule(betas []float64) array.Array {
	padded := array.Zeros(1 << max(12, bits.Len(uint(len(betas))))).AsDouble()
	copy(padded.Values, betas)
	return padded
}

// span returns from, from + 1, …, to − 1.
func span(from, to int) []int {
	all := make([]int, to-from)
	for i := range all {
		all[i] = from + i
	}
	return all
}
