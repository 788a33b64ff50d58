package mcmc

import (
	"context"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
)

// A sweep of parallel tempering draws the lowest rung afresh, moves every other by the kernel, and
// offers swaps to the even or the odd pairs of neighbours.

// sweepState is what sweeps carry besides the chains.
type sweepState[T any] struct {
	top     T // the positions on the target's rung, which are all that a snapshot needs
	heading T // [rows]: 1 if a state last touched the base, −1 if the target after that, else 0

	// Sums over the job.
	swaps                   T // [rungs − 1], of the mean probabilities of swapping
	roundTrips, divergences T
}

func (s *sweepState[T]) fields() []*T {
	return []*T{&s.top, &s.heading, &s.swaps, &s.roundTrips, &s.divergences}
}

// sweepData is what sweeps read besides the path.
type sweepData[T any] struct {
	fresh T // [maxSweeps, ladders, D], draws of the base
	swept T // sweeps before this job's, modulo 2
}

func (d *sweepData[T]) fields() []*T { return []*T{&d.fresh, &d.swept} }

// swept is the sums of some sweeps.
type swept struct {
	draws                   []float64
	swaps                   []float64
	acceptance              float64 // on the target's rung
	roundTrips, divergences int
}

// sweep draws every thin sweeps, or if thin is zero adapts instead.
func (l *ladders) sweep(ctx context.Context, task string, sweeps, thin int) (sums swept, err error) {
	sums.swaps = make([]float64, len(l.betas)-1)
	for done := 0; done < sweeps; {
		// A job ends on a draw, or holds none but perhaps its last sweep.
		steps, snapshots := min(sweeps-done, maxSweeps), 0
		if thin > maxSweeps {
			steps = min(steps, thin-done%thin)
		} else if thin > 0 {
			steps, snapshots = steps/thin*thin, steps/thin
		}
		if thin > maxSweeps && (done+steps)%thin == 0 {
			snapshots = 1
		}
		job := l.job(steps, thin == 0)
		job.Task, job.Snapshots = task, snapshots
		run, err := train.Run(ctx, job)
		if err != nil {
			return sums, err
		}
		var s sweepState[array.Array]
		for _, snapshot := range run.Snapshots[min(1, snapshots):] {
			unflatten(s.fields(), snapshot.Arrays)
			sums.draws = append(sums.draws, s.top.Values...)
		}
		l.chains = unflattenChains(unflatten(s.fields(), run.State))
		l.heading, l.swept, done = s.heading, l.swept+steps, done+steps
		floats.AddScaled(sums.swaps, 1/float64(sweeps), s.swaps.Values)
		sums.acceptance += meanMetric(run) * float64(steps) / float64(sweeps)
		sums.roundTrips += int(s.roundTrips.Values[0])
		sums.divergences += int(s.divergences.Values[0])
	}
	return sums, nil
}

func (l *ladders) job(steps int, adapt bool) train.Job {
	state := sweepState[array.Array]{top: array.Zeros(l.count, l.Dim), heading: l.heading,
		swaps: array.Zeros(len(l.betas) - 1), roundTrips: array.Zeros(), divergences: array.Zeros()}
	own := sweepData[array.Array]{fresh: array.Zeros(maxSweeps, l.count, l.Dim), swept: array.Full(float64(l.swept % 2))}
	copy(own.fresh.Values, l.base.draw(steps*l.count, l.rng).RawMatrix().Data)
	data := l.data(array.Vector(l.betas))
	return train.Job{Metric: "acceptance", Steps: steps, Seed: l.rng.Uint64(), Fuse: true, Params: 1,
		State: append(flatten(state.fields()), l.chains.flattenWith()...), Data: append(flatten(own.fields()), data.flatten()...),
		Update: func(flatState, flatData []*Node, step *Node, rng *ops.Rand) ([]*Node, *Node) {
			var s sweepState[*Node]
			var d sweepData[*Node]
			c, f := unflattenChains(unflatten(s.fields(), flatState)), unflattenFixed(data, unflatten(d.fields(), flatData))
			tempered := l.bridge(f, l.overLadders(f.schedule))

			c, info := l.explore(f, tempered.beta, c, adapt, rng)
			fresh := confine(tempered.target.At(Gather(d.fresh, Reshape(ConvertDType(step, dtypes.Int32), 1))))
			c.points = l.withLowestRung(c.points, pointsOf(fresh))
			c.points, s = l.swap(tempered, c.points, s, f.schedule, Add(step, d.swept), rng)

			s.top, s.divergences = l.topRung(c.position), Add(s.divergences, ReduceAllSum(l.topRung(info.Divergent)))
			return append(flatten(s.fields()), c.flattenWith()...), ReduceAllMean(l.topRung(info.Acceptance))
		}}
}

// explore moves each rung under its own density. Each has its own step size.
func (l *ladders) explore(f fixed[*Node], betas *Node, c chains[*Node], adapt bool, rng *ops.Rand) (chains[*Node], Info) {
	var tune *Node
	if adapt {
		tune = OnesLike(c.energy)
	}
	c, info := l.temperedStep(f, betas, c, tune, rng)
	if adapt && l.adapts {
		ofRung := l.overLadders(ReduceMean(l.byRung(info.Acceptance), 1))
		c.logStep = MinScalar(track(c.logStep, InsertAxes(ofRung, -1), l.rejection), l.maxLogStep())
	}
	return c, info
}

// swap exchanges rungs r and r + 1, for each r of the sweep's parity, with probability
// min(1, exp((β_{r+1} − β_r) (gap_r − gap_{r+1}))), where gap is F₀ − F.
func (l *ladders) swap(tempered bridge, p points[*Node], s sweepState[*Node], betas, sweep *Node, rng *ops.Rand) (points[*Node], sweepState[*Node]) {
	g, pairs := betas.Graph(), len(l.betas)-1
	lower := func(x *Node) *Node { return SliceAxis(x, 0, AxisRange(0, pairs)) }
	upper := func(x *Node) *Node { return SliceAxis(x, 0, AxisRange(1)) }
	gap := l.byRung(tempered.gap(pointOf(p)))
	logRatio := Mul(InsertAxes(Sub(upper(betas), lower(betas)), -1), ConvertDType(Sub(lower(gap), upper(gap)), betas.DType()))
	probability := Exp(MinScalar(logRatio, 0)) // [pairs, ladders]
	s.swaps = Add(s.swaps, ReduceMean(probability, 1))

	turn := Equal(ModScalar(Add(Iota(g, probability.Shape(), 0), sweep), 2), ZerosLike(probability))
	swapped := ops.Indicator(LogicalAnd(turn, LessThan(rng.Uniform(probability.Shape()), probability)), probability)
	none := Zeros(g, ops.Like(swapped, 1, l.count))
	rungs := Sub(Concatenate([]*Node{swapped, none}, 0), Concatenate([]*Node{none, swapped}, 0)) // to look up or down
	source := ConvertDType(Add(Iota(g, s.heading.Shape(), 0), MulScalar(Reshape(rungs, -1), float64(l.count))), dtypes.Int32)
	for _, field := range append(p.fields(), &s.heading) {
		*field = Gather(*field, InsertAxes(source, -1))
	}

	heading := l.byRung(s.heading)
	bottom, top := SliceAxis(heading, 0, AxisRange(0, 1)), SliceAxis(heading, 0, AxisRange(pairs))
	s.roundTrips = Add(s.roundTrips, ReduceAllSum(MaxScalar(Neg(bottom), 0)))
	rows := []*Node{OnesLike(bottom), Neg(Abs(top))}
	if pairs > 1 {
		rows = []*Node{rows[0], SliceAxis(heading, 0, AxisRange(1, pairs)), rows[1]}
	}
	s.heading = Reshape(Concatenate(rows, 0), -1)
	return p, s
}

func (l *ladders) withLowestRung(p, lowest points[*Node]) points[*Node] {
	for i, field := range p.fields() {
		*field = Concatenate([]*Node{*lowest.fields()[i], SliceAxis(*field, 0, AxisRange(l.count))}, 0)
	}
	return p
}

func (l *ladders) byRung(x *Node) *Node  { return Reshape(x, len(l.betas), l.count) }
func (l *ladders) topRung(x *Node) *Node { return SliceAxis(x, 0, AxisRange((len(l.betas)-1)*l.count)) }

// overLadders repeats each rung's value for all its rows.
func (l *ladders) overLadders(ofRung *Node) *Node {
	return Reshape(BroadcastToDims(InsertAxes(ofRung, -1), len(l.betas), l.count), -1)
}
