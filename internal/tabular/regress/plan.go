package regress

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// Settings points to the fields that the settings of the SFNN, the MDN and the flow have in common.
type Settings struct {
	Steps, Batch   *int
	Optimizer      *learn.Optimizer
	Stopping       *learn.Stopping
	Regularization *learn.Regularization
	Scaling        *learn.Scaling
	Validation     learn.Pairs
	Seed           uint64
}

// Plain fills in what is left zero as the papers train: in batches of 100, for all the steps, with no whitening,
// clipping or regularisation.
func (s Settings) Plain() {
	*s.Batch, *s.Stopping, s.Scaling.Whiten = cmp.Or(*s.Batch, 100), cmp.Or(*s.Stopping, learn.AllSteps), cmp.Or(s.Scaling.Whiten, learn.Switch(false))
	for _, value := range []*float64{&s.Optimizer.ClipNorm, &s.Regularization.WeightPrior, &s.Regularization.InputNoise} {
		*value = cmp.Or(*value, learn.Off)
	}
}

// A Plan is how a net climbs the log-likelihood of its data.
type Plan struct {
	Data
	Optimizer train.Optimizer
	settings  Settings
	coding    Coding
	cases     learn.Pairs
}

// The defaults, for d features and the n cases that early stopping leaves. No other setting changes them.
const (
	stepsPerRoot, leastSteps, mostSteps = 170, 2000, 40000 // times √n
	stepsOfFew                          = 200              // with too few cases to hold any out
	leastBatch, mostBatch               = 64, 256          // for √n
	noisePerRoot, mostNoise             = 0.5, 0.2         // times √(d/n)
	mostPrecision                       = 10               // for d

	defaultRate   = 0.01
	defaultClip   = 1  // A narrow component makes the gradient of a stray case huge.
	stepsPerScore = 20 // at the least
)

// TableWidth is the default width of a net's layers on a table. On 40,000 cases, twice as many units
// scored no better.
const TableWidth = 64

// NewPlan checks the cases and the settings, and fills in those left zero.
func NewPlan(coding Coding, s Settings, data learn.Pairs) (p Plan, err error) {
	p = Plan{settings: s, coding: coding, cases: data}
	if p.Data, err = NewData(coding, data, s.Validation); err != nil {
		return p, err
	}
	all, d := data.Len(), float64(coding.Features())
	n, steps := float64(all), stepsOfFew
	if all >= tabular.FewCases {
		n = float64(all - tabular.HeldOut(all))
		steps = int(min(max(stepsPerRoot*math.Sqrt(n), leastSteps), mostSteps))
	}
	err = errors.Join(check.Setting("Steps", s.Steps, steps), check.Setting("Batch", s.Batch, int(min(max(math.Sqrt(n), leastBatch), mostBatch))),
		check.Stopping(s.Stopping, learn.StopEarly), check.Optional("Optimizer.ClipNorm", &s.Optimizer.ClipNorm, defaultClip),
		check.Regularization(s.Regularization, learn.Regularization{WeightPrior: min(d, mostPrecision), InputNoise: min(noisePerRoot*math.Sqrt(d/n), mostNoise)}))
	if err != nil {
		return p, err
	}
	if *s.Stopping == learn.StopEarly && p.Validation.Len() == 0 && all >= tabular.FewCases {
		training, held := tabular.HoldOut(all, s.Seed)
		p.Training, p.Validation = p.Training.Rows(training), p.Training.Rows(held)
	}
	p.Optimizer, err = train.NewOptimizer(*s.Optimizer, defaultRate, *s.Steps)
	*s.Optimizer = p.Optimizer.Optimizer
	return p, err
}

// An Objective builds what an update climbs, and a mean log density to report, both in standard units.
// extra holds the nodes of the arrays that were added to the job.
type Objective func(params []*graph.Node, cases Batch, extra []*graph.Node, rng *ops.Rand) (surrogate, estimate *graph.Node)

// Job returns the run that climbs update from start, and judges held-out cases by the estimate of score.
func (p Plan) Job(model string, start []array.Array, update, score Objective, extra ...array.Array) train.Job {
	cases, r := p.Flatten(), *p.settings.Regularization
	job := train.Job{Task: Task(model, p.cases), Metric: "log-likelihood", Seed: p.settings.Seed, Fuse: true,
		Data: slices.Concat(cases, []array.Array{array.Vector(p.coding.y().LogScales())}, extra)} // As constants, the scales would give each fold its own graph.
	evaluate := func(o Objective, params, data []*graph.Node, batch Batch, rng *ops.Rand) (surrogate, estimate *graph.Node) {
		surrogate, estimate = o(params, batch, data[len(cases)+1:], rng)
		logScales := data[len(cases)]
		if batch.Known != nil { // A missing output has no units.
			logScales = graph.Mul(graph.ReduceMean(batch.Known, 0), logScales)
		}
		return surrogate, graph.Sub(estimate, graph.ReduceAllSum(logScales))
	}
	job.Optimize(p.Optimizer, start, func(params, data []*graph.Node, _ *graph.Node, rng *ops.Rand) ([]*graph.Node, *graph.Node) {
		training, _ := p.Unflatten(data)
		batch := training.Draw(*p.settings.Batch, rng)
		if r.InputNoise > 0 {
			batch.X = graph.Add(batch.X, graph.MulScalar(rng.Normal(batch.X.Shape()), r.InputNoise))
		}
		surrogate, estimate := evaluate(update, params, data, batch, rng)
		return train.WithPrior(graph.Gradient(surrogate, params...), params, r.WeightPrior/float64(p.Training.Len())), estimate
	})
	if p.Validation.Len() == 0 {
		return job
	}
	job.Score = func(params, data []*graph.Node, rng *ops.Rand) *graph.Node {
		_, held := p.Unflatten(data)
		_, estimate := evaluate(score, params, data, held, rng)
		return estimate
	}
	if *p.settings.Stopping == learn.StopEarly {
		job.StopEarly(stepsPerScore)
	}
	return job
}
