package dem

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/moments"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

// Fit trains a model on data, one case a row, which should be whitened or standardised.
//
// Where the context keeps checkpoints, each stage has its own. An interrupted run resumes, and
// plans that begin alike share that work.
func Fit(ctx context.Context, cfg Config, data *mat.Dense) (*Model, error) {
	f, err := newFitter(ctx, cfg, data)
	if err != nil {
		return nil, err
	}
	return f.fit(ctx)
}

// A fitter holds checked settings and data.
type fitter struct {
	Config
	full      architecture
	data      array.Array
	mean      []float64
	deviation float64 // the root of the columns' mean variance
}

func newFitter(ctx context.Context, cfg Config, data *mat.Dense) (*fitter, error) {
	if err := check.Matrix("data", data, check.AnyWidth); err != nil {
		return nil, err
	}
	n, dim := data.Dims()
	f := &fitter{Config: cfg, data: array.FromMatrix(data), mean: make([]float64, dim)}
	for i := range n { // Checkpoints of format 1 are named by a mean that is rounded in this way.
		floats.Add(f.mean, data.RawRowView(i))
	}
	floats.Scale(1/float64(n), f.mean)
	variances := moments.About(data, f.mean)
	f.deviation = math.Sqrt(floats.Sum(variances) / float64(dim))
	if j := floats.MinIdx(variances); !(variances[j] > 1e-20*f.mean[j]*f.mean[j]) {
		return nil, fmt.Errorf("column %d of the data (counted from 0) never varies, so it has no density: drop it, or whiten the data", j)
	}
	if slices.Min(variances) < 1e-3 || slices.Max(variances) > 1e3 || floats.Norm(f.mean, math.Inf(1)) > 10*f.deviation {
		learn.Report(ctx, learn.Progress{Task: "DEM", Note: "The data is far from zero mean and unit variance, " +
			"so HMC will mix slowly and the default rates will not suit. Whiten or standardise it."})
	}
	var err error
	if f.full, err = cfg.architecture(dim); err != nil {
		return nil, err
	}
	return f, f.fill(f.deviation)
}

// fit checks the whole plan, then runs it.
func (f *fitter) fit(ctx context.Context) (*Model, error) {
	model, have := f.start(), 0
	if f.Start != nil {
		have = model.arch.depth()
	}
	plan, err := parsePlan(f.Plan, have, f.full)
	if err != nil {
		return nil, err
	}
	for _, step := range plan {
		if err := f.Objective.suits(f.full.lowest(step.depth)); err != nil {
			return nil, err
		}
	}
	for _, step := range plan {
		if model, err = f.train(ctx, model, step); err != nil {
			return nil, err
		}
	}
	return model, nil
}

// start returns the model before any stage: Start, or a first layer on the data's own Gaussian.
func (f *fitter) start() *Model {
	rng := rand.New(rand.NewPCG(f.Seed, 0))
	// The chains begin on the data, which is where a trained model should hold them.
	cases, chains := f.data.Matrix(), array.Zeros(f.Chains, f.full.Dim)
	for i := range f.Chains {
		chains.Matrix().SetRow(i, cases.RawRowView(rng.IntN(f.data.Dims[0])))
	}
	if f.Start != nil {
		m := f.Start.with(f.Start.arch, f.Start.params)
		if !slices.Equal(m.chains.Dims, chains.Dims) {
			m.chains = chains
		}
		return m
	}
	a, p := f.full.lowest(1), gaussianStart(f.mean, f.deviation)
	p.own = a.energy().start(f.deviation, rng)
	return &Model{arch: a, kept: kept[array.Array]{params: p, chains: chains, logStep: array.Full(math.Log(f.deviation / 10))}}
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
	settings.Rate = cmp.Or(f.Stages[step.name].Rate, settings.Rate)
	t, err := f.trainer(m.arch, step.layers, f.objective(m.arch), settings, steps)
	if err != nil {
		return nil, err
	}
	job, err := t.job(ctx, m.kept, dataset[array.Array]{cases: f.data})
	if err != nil {
		return nil, err
	}
	job.Seed, job.Snapshots = rng.Uint64(), min(f.Snapshots, steps)
	return m.run(ctx, step.name, job)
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
		return &Model{arch: m.arch, kept: unflattenKept(m.arch, (*list[array.Array])(&s.Arrays)), stages: stages,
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
