package dem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/energy"
	"github.com/manymodes/manymodes/internal/stage"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

// Fit trains a model on data, one case a row, which should be whitened or standardised.
//
// Where the context keeps checkpoints, each stage has its own. An interrupted run resumes, and
// plans that begin alike share that work.
func Fit(ctx context.Context, cfg Config, data *mat.Dense) (model *Model, err error) {
	defer device.Catch(&err)
	f := device.Must(newFitter(ctx, cfg, data))
	model = f.start()
	have := 0
	if cfg.Start != nil {
		have = model.net.Depth()
	}
	plan := device.Must(parsePlan(cfg.Plan, have, f.full.Depth()))
	if cfg.Objective == ScoreMatching && (f.full.Family != energy.SPoT || plan[len(plan)-1].depth > 1) {
		return nil, errors.New("ScoreMatching has a closed form for a one-layer SPoT only: use DenoisingScoreMatching")
	}
	for _, step := range plan {
		model = f.train(ctx, model, step)
	}
	return model, nil
}

// A fitter holds checked settings and data.
type fitter struct {
	Config
	full      energy.Net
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
	for i := range n {
		floats.Add(f.mean, data.RawRowView(i))
	}
	floats.Scale(1/float64(n), f.mean)
	variances := make([]float64, dim)
	for i := range n {
		for j, x := range data.RawRowView(i) {
			variances[j] += (x - f.mean[j]) * (x - f.mean[j]) / float64(n)
		}
	}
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

// start returns the model before any stage: Start, or a first layer on the data's own Gaussian.
func (f *fitter) start() *Model {
	rng := rand.New(rand.NewPCG(f.Seed, 0))
	// The chains begin on the data, which is where a trained model should hold them.
	chains, dim := array.Zeros(f.Chains, f.full.Dim), f.full.Dim
	for i := range f.Chains {
		row := rng.IntN(f.data.Dims[0])
		copy(chains.Values[i*dim:], f.data.Values[row*dim:(row+1)*dim])
	}
	if f.Start != nil {
		m := f.Start.with(f.Start.net, slices.Clone(f.Start.kept))
		if !slices.Equal(m.chains().Dims, chains.Dims) {
			m.kept[len(m.kept)-2] = chains
		}
		return m
	}
	net, params := f.full, energy.Visible(f.mean, f.deviation)
	if net.Layered() {
		net.Hidden = net.Hidden[:1]
	}
	if f.Custom == nil {
		params = append(params, net.FirstLayer(f.deviation, rng)...)
	} else {
		for _, p := range f.Custom.Params {
			values := array.Normal(rng, p.Deviation, p.Rows, p.Columns)
			floats.AddConst(p.Mean, values.Values)
			params = append(params, values)
		}
	}
	return new(Model).with(net, append(params, chains, array.Full(math.Log(f.deviation/10))))
}

// grow stacks layers until the model has that depth.
func (f *fitter) grow(m *Model, depth int, rng *rand.Rand) *Model {
	for m.net.Depth() < depth {
		net, params := m.net.Stack(m.params(), f.full.Hidden[m.net.Depth()], rng)
		m = m.with(net, slices.Concat(params, m.kept[len(m.kept)-2:]))
	}
	return m
}

// train runs one stage. Nothing in its job depends on later stages, so plans can share it.
func (f *fitter) train(ctx context.Context, m *Model, step planStep) *Model {
	rng := rand.New(rand.NewPCG(f.Seed, uint64(1+len(m.stages))))
	m = f.grow(m, step.depth, rng)
	steps, settings := cmp.Or(f.Stages[step.name].Steps, f.Steps), f.Optimizer
	settings.Rate = cmp.Or(f.Stages[step.name].Rate, settings.Rate)
	s := stage.Stage{Net: m.net, Free: m.net.Free(step.layers), Optimizer: device.Must(optimizer(settings, steps))}
	metric := "score-matching objective"
	switch f.Objective {
	case Likelihood:
		s.Objective, metric = stage.Likelihood(m.net, f.Batch), "energy of the chains less the data's"
		s.Kernel, s.FastRate = f.kernel(), f.fastRate(settings)
	case ScoreMatching:
		s.Objective = stage.ScoreMatching(m.net, f.Batch)
	case DenoisingScoreMatching:
		s.Objective = stage.Denoising(m.net, f.Batch, f.Noise)
	}
	job := s.Job(m.kept, f.data)
	job.Metric, job.Seed, job.Snapshots = metric, rng.Uint64(), min(f.Snapshots, steps)
	return m.run(ctx, step.name, job)
}

// run returns the model after a job, with the job's curves and snapshots added to its history.
func (m *Model) run(ctx context.Context, name string, job train.Job) *Model {
	stages := append(slices.Clone(m.stages), name)
	job.Task = (&Model{net: m.net, history: history{stages: stages}}).String()
	result := device.Must(train.Run(ctx, job))
	at := func(s train.Snapshot) *Model {
		return &Model{net: m.net, kept: s.Arrays, history: history{stages: stages, step: m.step + s.Step, seconds: m.seconds + s.Seconds}}
	}
	next := at(result.Params)
	next.seconds, next.curves, next.snapshots = m.seconds+result.Seconds, slices.Clone(m.curves), slices.Clone(m.snapshots)
	for _, c := range result.Curves {
		c.Name, c.Steps = name+": "+c.Name, slices.Clone(c.Steps)
		floats.AddConst(float64(m.step), c.Steps)
		next.curves = append(next.curves, c)
	}
	for _, s := range result.Snapshots {
		next.snapshots = append(next.snapshots, at(s))
	}
	return next
}
