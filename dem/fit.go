package dem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// Fit trains a model on data, one case a row. Read the model's Warnings afterwards.
//
// Where the context keeps checkpoints, each stage has its own. An interrupted run resumes, and
// plans that begin alike share that work.
func Fit(ctx context.Context, cfg Config, data *mat.Dense) (*Model, error) {
	f, err := newFitter(ctx, cfg, data)
	if err != nil {
		return nil, err
	}
	m, err := f.fit(ctx)
	if err != nil {
		return nil, err
	}
	return f.balanced(ctx, m)
}

// fit checks the whole plan, then runs it.
func (f *fitter) fit(ctx context.Context) (model *Model, err error) {
	for _, step := range f.plan {
		if err := f.Objective.suits(f.full.lowest(step.depth)); err != nil {
			return nil, err
		}
	}
	began := time.Now()
	if err := f.fitMixture(ctx); err != nil {
		return nil, err
	}
	model = f.start()
	inherited := len(model.snapshots)
	if f.mixture != nil {
		model.history.Seconds += time.Since(began).Seconds()
	}
	for _, step := range f.plan {
		model, err = f.train(ctx, model, step)
		if errors.Is(err, train.ErrDiverged) && len(f.warnings) > 0 { // No model will carry them, and they may be the cause.
			return nil, fmt.Errorf("%w. Also, %s", err, strings.Join(f.warnings, "; "))
		} else if err != nil {
			return nil, err
		}
	}
	if model, err = f.finish(ctx, model, inherited); err != nil {
		return nil, err
	}
	model.warn(ctx, slices.Concat(f.warnings, f.overfitting(model), f.unsettled(model), model.history.Warnings))
	return model, nil
}

// finish readies the model for its user, and so its snapshots but for those that it has inherited.
func (f *fitter) finish(ctx context.Context, m *Model, inherited int) (_ *Model, err error) {
	ctx, done := device.SharePrograms(ctx)
	defer done()
	all, rows := append(m.Snapshots(), m), newRowSet(f.all)
	var later *Model
	for i := len(all) - 1; i >= inherited; i-- {
		if all[i], err = all[i].withoutRows(ctx, rows, later, f.Seed); err == nil && all[i].params.base != nil {
			all[i], err = all[i].weighed(ctx, f.Seed)
		}
		if later = all[i]; err != nil {
			return nil, err
		}
	}
	m = all[len(all)-1]
	m.snapshots = all[:len(all)-1]
	return m, nil
}

// start returns the model before any stage: Start, or a first layer on the data's own Gaussian.
func (f *fitter) start() *Model {
	rng := rand.New(rand.NewPCG(f.Seed, 0))
	// The chains begin on the data, which is where a trained model should hold them.
	cases, chains := f.data.Matrix(), array.Zeros(f.chains(), f.full.Dim)
	for i := range f.chains() {
		chains.Matrix().SetRow(i, cases.RawRowView(rng.IntN(f.data.Dims[0])))
	}
	if f.strata != nil {
		components, _ := allot(f.strata.shares, f.chains())
		for i, k := range components {
			chains.Matrix().SetRow(i, f.mixture[k].At(array.Normal(rng, 1, f.full.Dim).Values))
		}
	}
	if f.Start != nil {
		m := f.Start.with(f.Start.arch, f.Start.params)
		m.settings = f.settings
		fits := slices.Equal(m.chains.Dims, chains.Dims)
		if f.strata != nil {
			before, _ := allot(m.params.base.shares.Values, f.chains())
			now, _ := allot(f.strata.shares, f.chains())
			fits, m.params.base = fits && slices.Equal(before, now), new(*m.params.base)
			m.params.base.shares = f.strata.row()
		}
		if !fits {
			m.chains = chains
		}
		return m
	}
	a, p := f.full.lowest(1), gaussianStart(f.mean, f.deviation)
	if w, ok := a.energy().(widener); ok {
		p.logVariance.Values[0] += math.Log(w.widening())
	}
	p.own = a.energy().start(f.deviation, rng)
	logStep := math.Log(f.deviation / 10)
	if f.strata != nil {
		p.base, logStep = newBase(f.mixture, f.strata.row()), firstLogStep
		if q, ok := a.energy().(quietener); ok {
			q.quieten(p.own)
		}
	}
	return &Model{arch: a, units: f.units, settings: f.settings, kept: kept[array.Array]{params: p, chains: chains, logStep: array.Full(logStep)}}
}

// grow stacks layers until the model has that depth. Each takes the place of the old top energy.
func (f *fitter) grow(m *Model, depth int, rng *rand.Rand) *Model {
	for m.arch.depth() < depth {
		a, p := f.full.lowest(m.arch.depth()+1), m.params
		p.own = a.energy().(stacker).stack(p.own, rng)
		m = m.with(a, p)
	}
	return m
}

// train runs one stage. Nothing in its job depends on later stages, so plans can share it.
func (f *fitter) train(ctx context.Context, m *Model, step planStep) (*Model, error) {
	rng := rand.New(rand.NewPCG(f.Seed, uint64(1+len(m.stages))))
	m = f.grow(m, step.depth, rng)
	steps, settings := cmp.Or(f.Stages[step.name].Steps, f.Steps), f.Optimizer
	settings.Rate = f.rate(step)
	t, err := f.trainer(m.arch, step.layers, f.Objective.of(m.arch, f.Batch, f.noise()), settings, steps)
	if err != nil {
		return nil, err
	}
	data := f.dataset()
	job, err := t.job(ctx, m.kept, data)
	if err != nil {
		return nil, err
	}
	job.Seed, job.Snapshots = rng.Uint64(), min(f.Snapshots, steps)
	if data.heldOut != nil {
		if job.Score = f.heldOutScore(m.arch, data); f.Stopping == learn.StopEarly {
			job.StopEarly(stepsPerScore)
		}
	}
	return m.run(ctx, step.name, job)
}

func (f *fitter) rate(step planStep) float64 {
	return cmp.Or(f.Stages[step.name].Rate, f.Optimizer.Rate)
}

// run returns the model after a job, with the job's curves and snapshots added to its history.
func (m *Model) run(ctx context.Context, name string, job train.Job) (*Model, error) {
	stages := append(slices.Clone(m.stages), name)
	job.Task = (&Model{arch: m.arch, stages: stages}).String()
	result, err := train.Run(ctx, job)
	if err != nil {
		return nil, err
	}
	at := func(s train.Snapshot) *Model {
		return &Model{arch: m.arch, units: m.units, settings: m.settings, kept: unflattenKept(m.arch, (*list[array.Array])(&s.Arrays)), stages: stages,
			history: train.History{Step: m.Step() + s.Step, Seconds: m.Seconds() + s.Seconds}}
	}
	next := at(result.Params)
	next.history.Seconds, next.history.Curves, next.snapshots = m.Seconds()+result.Seconds, m.Curves(), m.Snapshots()
	for _, c := range result.Curves {
		c.Name, c.Steps = name+": "+c.Name, slices.Clone(c.Steps)
		floats.AddConst(float64(m.Step()), c.Steps)
		next.history.Curves = append(next.history.Curves, c)
	}
	for _, s := range result.Snapshots {
		next.snapshots = append(next.snapshots, at(s))
	}
	return next, nil
}
