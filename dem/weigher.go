package dem

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/mixture"
	"github.com/manymodes/manymodes/learn"
)

// A weigher measures the mass W_k of each component of a model's base, by AIS (eq. 5) from that component's Gaussian.
// Then Z = Σ exp(c_k) W_k. Its work is counted and not timed, so its results do not depend on the machine's load.
type weigher struct {
	*Model
	ctx     context.Context
	program *device.Program
	rng     *rand.Rand
	runs    int     // of each component in a pass
	work    float64 // the transitions of one run that are left

	temperatures int               // of a leg
	logSteps     [legs]array.Array // that the last trial found on each leg, [K, 1]
	acceptance   []float64         // on each leg of the passes that count
}

const (
	legs            = 16
	leastRuns       = 32  // of each component
	maxDissipation  = 1.5 // nats
	maxTemperatures = 1 << 14
)

func (m *Model) newWeigher(ctx context.Context, work float64, source rand.Source) *weigher {
	w := &weigher{Model: m, ctx: ctx, work: work, rng: rand.New(source), runs: max(4, 256/m.arch.Components)}
	w.program = m.programs.Get(ctx, "weigh", func(in []*g.Node) []*g.Node {
		flat := list[*g.Node](in)
		v, logStep, l, rng := flat.Next(), flat.Next(), unflattenLeg(&flat), ops.NewRand(flat.Next())
		c := m.arch.chart(withTransposes(m.arch, unflattenParams(m.arch, flat), transposeNode), mixture.Nodes{})
		to, logWeights, acceptance := c.annealing(w.runs, 1).run(particles[*g.Node]{mixture.Coordinates(c.components, v), logStep}, l, rng)
		return []*g.Node{mixture.At(c.components, to.z), to.logStep, logWeights, acceptance}
	})
	return w
}

// A sweep is the runs of one or more passes. Forwards, a run's weight estimates W_k, and in reverse 1/W_k.
type sweep struct {
	logWeights [][]float64   // [K][runs]
	ends       [][][]float64 // [K][runs][D]
}

const maxEnds = 1 << 22 // numbers that a sweep keeps of its runs' ends

// cost is the work of one pass.
func (w *weigher) cost() float64 { return float64(w.arch.Components * w.runs * legs * w.temperatures) }

// starts returns draws of each component's Gaussian or, in reverse, the training chains. These have had all of
// training to find a well that the forward runs miss.
func (w *weigher) starts(reverse bool) array.Array {
	b := w.params.base
	_, counts := allot(b.shares.Values, w.chains.Dims[0])
	v, first := array.Zeros(len(counts)*w.runs, w.arch.Dim), 0
	for k, c := range mixture.FromArrays(b.mixture) {
		for i := range w.runs {
			if reverse {
				v.Matrix().SetRow(k*w.runs+i, w.chains.Matrix().RawRowView(first+w.rng.IntN(counts[k])))
			} else {
				v.Matrix().SetRow(k*w.runs+i, c.At(array.Normal(w.rng, 1, w.arch.Dim).Values))
			}
		}
		first += counts[k]
	}
	return v
}

// pass adds runs to a sweep. A trial adapts the step sizes, which all other passes keep.
func (w *weigher) pass(to *sweep, reverse, trial bool) error {
	params := device.Put(w.params.flatten()...)
	defer device.Free(params...)
	v, logWeights := w.starts(reverse), make([]float64, w.arch.Components*w.runs)
	advance := func(logStep array.Array, l leg[array.Array]) (array.Array, error) {
		sent := device.Put(slices.Concat([]array.Array{v, logStep}, l.flatten(), []array.Array{ops.Seed(w.rng.Uint64())})...)
		results, err := w.program.Run(slices.Concat(sent, params)...)
		defer device.Free(slices.Concat(sent, results)...)
		if err != nil {
			return logStep, err
		}
		out, err := device.Get(results...)
		if err != nil {
			return logStep, err
		}
		v = out[0]
		if floats.Add(logWeights, out[2].Values); !trial {
			w.acceptance = append(w.acceptance, stat.Mean(out[3].Values, nil))
		}
		return out[1], w.ctx.Err()
	}
	var err error
	if reverse { // Copies of one chain drift apart first.
		_, err = advance(w.logSteps[legs-1], newLeg(1, 1, settleSteps+w.temperatures, 0))
	}
	logStep := array.Full(firstLogStep, w.arch.Components, 1)
	for i := 0; i < legs && err == nil; i++ {
		switch from, to := float64(i)/legs, float64(i+1)/legs; {
		case reverse:
			_, err = advance(w.logSteps[legs-1-i], newLeg(1-from, 1-to, w.temperatures, 0))
		case trial:
			logStep, err = advance(logStep, newLeg(from, to, w.temperatures, stepGain/math.Sqrt(float64(w.temperatures))))
			w.logSteps[i] = logStep
		default:
			_, err = advance(w.logSteps[i], newLeg(from, to, w.temperatures, 0))
		}
	}
	w.work -= w.cost()
	to.add(logWeights, v.Matrix(), w.runs)
	return err
}

func (s *sweep) add(logWeights []float64, ends *mat.Dense, runs int) {
	components := len(logWeights) / runs
	if s.logWeights == nil {
		s.logWeights, s.ends = make([][]float64, components), make([][][]float64, components)
	}
	keep := len(s.ends[0])*components*ends.RawMatrix().Cols < maxEnds
	for i, logWeight := range logWeights {
		if s.logWeights[i/runs] = append(s.logWeights[i/runs], logWeight); keep {
			s.ends[i/runs] = append(s.ends[i/runs], ends.RawRowView(i))
		}
	}
}

// logMeans returns the logarithm of each component's mean weight.
func (s *sweep) logMeans() (logMeans []float64) {
	for _, own := range s.logWeights {
		logMeans = append(logMeans, anneal.Summarise(own).LogMean)
	}
	return logMeans
}

// pooled takes one run of each component together, as log Σ exp(offsets_k) w_k.
func (s *sweep) pooled(offsets []float64) []float64 {
	runs, terms := make([]float64, len(s.logWeights[0])), make([]float64, len(offsets))
	for j := range runs {
		for k := range terms {
			terms[k] = offsets[k] + s.logWeights[k][j]
		}
		runs[j] = floats.LogSumExp(terms)
	}
	return runs
}

// tune adds temperatures until the way there and back dissipates little, and returns how much. That is about the variance
// of the log weights, and it also grows where the training chains sit in a well that the forward runs do not reach.
func (w *weigher) tune(least int) (dissipation float64, err error) {
	for w.temperatures = (least + legs - 1) / legs; ; {
		var forward, reverse sweep
		if err := w.pass(&forward, false, true); err != nil {
			return 0, err
		} else if err := w.pass(&reverse, true, true); err != nil {
			return 0, err
		}
		dissipation = 0
		for k, share := range w.params.base.shares.Values {
			dissipation -= share * (stat.Mean(forward.logWeights[k], nil) + stat.Mean(reverse.logWeights[k], nil))
		}
		passes := 2 + 2*math.Ceil(leastRuns/float64(w.runs)) // that a longer schedule would take
		factor := min(8, 1.5*dissipation/maxDissipation, w.work/(w.cost()*passes), maxTemperatures/float64(legs*w.temperatures))
		if !(factor >= 1.5) {
			return dissipation, nil
		}
		w.temperatures = int(math.Round(factor * float64(w.temperatures)))
	}
}

// measure adds passes until the runs that combine gives have the wanted error, or only the reserve of work is left.
func (w *weigher) measure(reverse bool, wanted, reserve float64, combine func(*sweep) []float64) (*sweep, error) {
	s, task := new(sweep), "Weighing the components of "+w.String()
	for {
		if err := w.pass(s, reverse, false); err != nil {
			return nil, err
		}
		now := anneal.Summarise(combine(s))
		needed := max(leastRuns, int(min(1e6, float64(now.Runs)*now.StdErr*now.StdErr/(wanted*wanted))))
		if now.Runs >= leastRuns && (now.Runs >= needed && (math.IsInf(wanted, 1) || !now.TooFew()) || w.work-w.cost() < reserve) {
			learn.Report(w.ctx, learn.Progress{Task: task, Done: now.Runs, Total: now.Runs})
			return s, nil
		}
		learn.Report(w.ctx, learn.Progress{Task: task, Done: now.Runs, Total: max(needed, now.Runs+1)})
	}
}
