package dem

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/mixture"
	"github.com/manymodes/manymodes/internal/tabular"
)

// A conditioner anneals each row's unknown values from a mixture's conditional. Each run keeps to one component.
type conditioner struct {
	Sampling
	model   *Model
	program *device.Program
	fixed   []array.Array // the guide, if there is one, and the parameters
	rng     *rand.Rand

	gaussians   mixture.Mixture
	logShares   []float64                        // by which runs are allotted
	patterns    map[string][]mixture.Conditioner // of unknown values
	runs, block int                              // for each row; on the device at once
}

// A run's case is v = centre + z·root, where root is zero at the known values. There z stays N(0, 1), and is ignored.
type run struct {
	centre    []float64
	root      *mat.Dense
	z         []float64
	logWeight float64
	component int
}

const (
	groupRuns   = 32      // that share a step size
	minRuns     = 64      // for each row, however few samples are wanted
	blockRuns   = 4096    // on the device at once
	blockValues = 1 << 22 // in their roots
	legLength   = 100     // temperatures between two chances to stop
	settleSteps = 20      // at β = 1, which part the copies that resampling makes

	guideComponents, guideWidth = 8, 1.5 // the guide's standard deviations over the persistent chains'
)

func (m *Model) newConditioner(ctx context.Context, cfg Sampling, rows int) (*conditioner, error) {
	s := &conditioner{Sampling: cfg, model: m, fixed: m.params.flatten(), rng: rand.New(rand.NewPCG(cfg.Seed, 0)),
		runs: (max(minRuns, cfg.Samples) + groupRuns - 1) / groupRuns * groupRuns, patterns: map[string][]mixture.Conditioner{}}
	if b := m.params.base; b != nil {
		s.gaussians, s.logShares = gaussians(b), logarithms(b.shares.Values)
	} else {
		var err error
		if s.gaussians, err = m.guide(ctx); err != nil {
			return nil, err
		}
		s.logShares, s.fixed = s.gaussians.LogWeights(), append(s.gaussians.Arrays().Flatten(), s.fixed...)
	}
	most := min(blockRuns, blockValues/len(s.gaussians[0].Root.RawMatrix().Data))
	s.block = groupRuns * device.BlockSize(max(1, rows)*s.runs/groupRuns, max(1, most/groupRuns))
	s.program = m.programs.Get(ctx, "condition", m.arch.conditionGraph)
	return s, nil
}

// guide covers the persistent chains of a model with no base: each of their clusters, and all of them at once.
func (m *Model) guide(ctx context.Context) (mixture.Mixture, error) {
	mean, widths := tabular.Moments(m.chains.Matrix())
	for j, variance := range widths {
		if widths[j] = math.Sqrt(variance); !(variance > 0) {
			widths[j] = 1
		}
	}
	whole := mixture.Component{Gaussian: mixture.Diagonal(mean, widths)}
	guide := mixture.Mixture{whole}
	if m.chains.Dims[0] >= tabular.FewCases {
		clusters, err := mixture.Fit(ctx, mixture.Settings{Most: guideComponents}, m.chains.Matrix())
		if err != nil {
			return nil, err
		}
		whole.LogWeight = math.Log(0.3)
		guide = append(clusters, whole)
	}
	for k, c := range guide {
		guide[k].Gaussian = c.Scaled(guideWidth)
	}
	return guide, nil
}

func (a architecture) conditionGraph(in []*g.Node) []*g.Node {
	flat := list[*g.Node](in)
	from, own := particles[*g.Node]{flat.Next(), flat.Next()}, mixture.Nodes{Means: flat.Next(), Roots: flat.Next()}
	l, seed := unflattenLeg(&flat), flat.Next()
	var guide mixture.Nodes
	if a.Components == 0 {
		guide = mixture.Unflatten(flat.Next)
	}
	t := a.tilt(withTransposes(a, unflattenParams(a, flat), transposeNode), guide)
	to, logWeights, _ := annealing{runs: groupRuns, power: 2,
		excess: func(z *g.Node) *g.Node { return t.energy(mixture.At(own, z)) },
		slope:  func(z *g.Node) *g.Node { return mixture.TimesT(t.slope(mixture.At(own, z)), own.Roots) },
	}.run(from, l, ops.NewRand(seed))
	return append(to.flatten(), logWeights)
}

// begin allots a row's runs to the components, and gives each the weight that makes up for its allotment.
func (s *conditioner) begin(row []float64) []run {
	var pattern []byte
	for _, x := range row {
		pattern = fmt.Append(pattern, math.IsNaN(x))
	}
	given := s.patterns[string(pattern)]
	if given == nil {
		for _, c := range s.gaussians {
			given = append(given, c.Given(row))
		}
		if len(s.patterns)*len(given)*len(row)*len(row) > blockValues {
			clear(s.patterns)
		}
		s.patterns[string(pattern)] = given
	}
	centres, logKnown := make([][]float64, len(given)), make([]float64, len(given))
	for k, c := range given {
		centres[k], logKnown[k] = c.Mean(row)
	}
	// The net may favour a component that the known values speak against, so they count for half.
	logDue := floats.AddScaledTo(make([]float64, len(given)), s.logShares, 0.5, logKnown)
	floats.AddConst(math.Log(float64(s.runs))-floats.LogSumExp(logDue), logDue)
	components, counts := anneal.Resample(logDue, s.runs, s.rng), make([]float64, len(given))
	for _, k := range components {
		counts[k]++
	}
	runs := make([]run, s.runs)
	for i, k := range components {
		logCount := logDue[k] // of a component that might have had no run
		if logCount >= 0 {
			logCount = math.Log(counts[k])
		}
		runs[i] = run{centres[k], given[k].Root, array.Normal(s.rng, 1, len(row)).Values, s.gaussians[k].LogWeight + logKnown[k] - logCount, k}
	}
	return runs
}

// anneal takes the runs along the way from a place to its end. It reads and writes each group's step size.
func (s *conditioner) anneal(ctx context.Context, runs []run, logSteps []float64, from float64, temperatures int) error {
	rows, dim := runs[0].root.Dims()
	for first := 0; first < len(runs); first += s.block {
		p := particles[array.Array]{array.Zeros(s.block, dim), array.Full(firstLogStep, s.block/groupRuns, 1)}
		centres, roots := array.Zeros(s.block, dim), array.Zeros(s.block, rows, dim)
		own := runs[first:min(len(runs), first+s.block)]
		copy(p.logStep.Values, logSteps[first/groupRuns:])
		for i := range s.block {
			r := own[i%len(own)]
			copy(p.z.Values[i*dim:], r.z)
			copy(centres.Values[i*dim:], r.centre)
			copy(roots.Values[i*rows*dim:], r.root.RawMatrix().Data)
		}
		for done := 0; done < temperatures; done += legLength {
			count := min(legLength, temperatures-done)
			way := func(done int) float64 { return from + (1-from)*float64(done)/float64(temperatures) }
			out, err := s.program.Call(slices.Concat(p.flatten(), []array.Array{centres, roots},
				newLeg(way(done), way(done+count), count, stepGain/2).flatten(), []array.Array{ops.Seed(s.rng.Uint64())}, s.fixed)...)
			if err != nil {
				return err
			} else if err := ctx.Err(); err != nil {
				return err
			}
			p = particles[array.Array]{out[0], out[1]}
			for i := range own {
				own[i].z, own[i].logWeight = p.z.Matrix().RawRowView(i), own[i].logWeight+out[2].Values[i]
			}
		}
		copy(logSteps[first/groupRuns:], p.logStep.Values)
	}
	return nil
}

// evenOut gives each component's runs a mean weight of 1. With no value known they are allotted by the model's shares,
// which weighing has measured far better than these runs could.
func evenOut(runs []run, logWeights []float64) {
	own := map[int][]float64{}
	for _, r := range runs {
		own[r.component] = append(own[r.component], r.logWeight)
	}
	logMeans := map[int]float64{}
	for k, weights := range own {
		logMeans[k] = anneal.Summarise(weights).LogMean
	}
	for i, r := range runs {
		logWeights[i] -= logMeans[r.component]
	}
}

// drawn is one row's result, as the net sees it.
type drawn struct {
	cases   *mat.Dense
	weights anneal.Summary
}

// draw anneals, resamples by the importance weights, and lets the copies drift apart.
func (s *conditioner) draw(ctx context.Context, block *mat.Dense) ([]drawn, error) {
	count, dim := block.Dims()
	var runs, resampled []run
	for i := range count {
		runs = append(runs, s.begin(block.RawRowView(i))...)
	}
	logSteps, results := array.Full(firstLogStep, len(runs)/groupRuns).Values, make([]drawn, count)
	if err := s.anneal(ctx, runs, logSteps, 0, s.Temperatures); err != nil {
		return nil, err
	}
	for i := range results {
		own, logWeights := runs[i*s.runs:][:s.runs], make([]float64, s.runs)
		for j, r := range own {
			logWeights[j] = r.logWeight
		}
		results[i].weights = anneal.Summarise(logWeights)
		if s.model.params.base != nil && floats.Count(math.IsNaN, block.RawRowView(i)) == dim {
			evenOut(own, logWeights)
		}
		for _, parent := range anneal.Resample(logWeights, s.runs, s.rng) {
			resampled = append(resampled, own[parent])
		}
	}
	if err := s.anneal(ctx, resampled, logSteps, 1, max(settleSteps, s.Temperatures/8)); err != nil {
		return nil, err
	}
	for i := range results {
		results[i].cases = mat.NewDense(s.Samples, dim, nil)
		for j, r := range resampled[i*s.runs:][:s.Samples] {
			results[i].cases.SetRow(j, mixture.Gaussian{Mean: r.centre, Root: r.root}.At(r.z))
		}
	}
	return results, nil
}
