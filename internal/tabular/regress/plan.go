package regress

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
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
	ShapePrior     *float64
	Scaling        *learn.Scaling
	Validation     learn.Pairs
	Seed           uint64
}

// Plain fills in what is left zero as the papers train: in batches of 100, for all the steps, with no whitening,
// robustness, clipping or regularisation.
func (s Settings) Plain() {
	*s.Batch, *s.Stopping, s.Scaling.Whiten = cmp.Or(*s.Batch, 100), cmp.Or(*s.Stopping, learn.AllSteps), cmp.Or(s.Scaling.Whiten, learn.Switch(false))
	s.Scaling.Robust = cmp.Or(s.Scaling.Robust, learn.Switch(false))
	for _, value := range []*float64{&s.Optimizer.ClipNorm, &s.Regularization.WeightPrior, &s.Regularization.InputNoise, s.ShapePrior} {
		*value = cmp.Or(*value, learn.Off)
	}
}

// A Plan is how a net climbs the log-likelihood of its data.
type Plan struct {
	Sides
	Optimizer train.Optimizer
	settings  Settings
	coding    Coding
	cases     learn.Pairs // without the outliers
	copies    float64     // of each distinct case, on average
	quieter   float64     // the share of the input noise that is left once idle features are damped, and so need none
	all       Cases       // those of Refit
}

// The defaults, for d features and the n distinct cases that early stopping leaves. No other setting changes them.
const (
	stepsPerRoot, leastSteps, mostSteps = 170, 2000, 40000 // times √n
	stepsOfFew                          = 200              // with too few cases to hold any out
	leastBatch, mostBatch               = 64, 256          // for √n
	noisePerRoot, mostNoise             = 0.5, 0.2         // times √(d/n)
	leastPrecision, mostPrecision       = 6, 10            // for d

	defaultRate   = 0.01
	defaultClip   = 1  // A narrow component makes the gradient of a stray case huge.
	stepsPerScore = 20 // at the least
)

// TableWidth is the default width of a net's layers on a table. On 40,000 cases, twice as many units
// scored no better.
const TableWidth = 64

// NewPlan checks the cases and the settings, and fills in those left zero.
func NewPlan(coding Coding, s Settings, data learn.Pairs) (p Plan, err error) {
	data = coding.Kept(data)
	p = Plan{settings: s, coding: coding, cases: data, Sides: Sides{TrainingValues: data, HeldValues: s.Validation}}
	if p.Data, err = NewData(coding, data, s.Validation); err != nil {
		return p, err
	}
	all, d, stopping := data.Len(), float64(coding.Features()), learn.StopEarly
	if len(data.Times) == all && s.Validation.Len() == 0 {
		stopping = learn.Refit
	}
	p.copies = copies(data)
	n, steps := float64(all), stepsOfFew
	if all >= tabular.FewCases {
		n = float64(all-tabular.HeldOut(all)) / p.copies
		steps = int(min(max(stepsPerRoot*math.Sqrt(n), leastSteps), mostSteps))
	}
	noise := func(d float64) float64 { return min(noisePerRoot*math.Sqrt(d/n), mostNoise) }
	p.quieter = noise(coding.effectiveFeatures()) / noise(d)
	shapePrior := min(mostShapePrior, shapeCases/n)
	if coding.Outputs() > mostScreened {
		shapePrior = learn.Off
	}
	err = errors.Join(check.Optional("ShapePrior", s.ShapePrior, shapePrior), check.Setting("Steps", s.Steps, steps), check.Setting("Batch", s.Batch, int(min(max(math.Sqrt(n), leastBatch), mostBatch))),
		check.Stopping(s.Stopping, stopping, learn.Refit), check.Optional("Optimizer.ClipNorm", &s.Optimizer.ClipNorm, defaultClip),
		check.Regularization(s.Regularization, learn.Regularization{WeightPrior: min(max(d, leastPrecision), mostPrecision), InputNoise: noise(d)}))
	if err != nil {
		return p, err
	}
	if *s.Stopping == learn.Refit && p.Validation.Len() > 0 {
		return p, errors.New("learn.Refit learns from the cases that it held out itself: give no Validation, or use learn.StopEarly")
	}
	if p.all = p.Training; *s.Stopping != learn.AllSteps && p.Validation.Len() == 0 && all >= tabular.FewCases {
		if p.Sides, err = HoldOut(coding, data, s.Seed); err != nil {
			return p, err
		}
	}
	p.Optimizer, err = train.NewOptimizer(*s.Optimizer, defaultRate, *s.Steps)
	*s.Optimizer = p.Optimizer.Optimizer
	return p, err
}

// copies returns how many times each distinct case occurs, on average. A repeated row is no new evidence.
func copies(p learn.Pairs) float64 {
	p.Groups, p.Times = nil, nil
	return float64(p.Len()) / float64(len(p.Blocks(rand.New(rand.NewPCG(0, 0)))))
}

// evidence returns the number of distinct training cases, against which the priors weigh.
func (p Plan) evidence() float64 { return float64(p.Training.Len()) / p.copies }

// An Objective builds what an update climbs, and a mean log density to report, both in standard units.
// extra holds the nodes of the arrays that were added to the job.
type Objective func(params []*graph.Node, cases Batch, extra []*graph.Node, rng *ops.Rand) (surrogate, estimate *graph.Node)

// Job returns the run that climbs update from start, and judges held-out cases by the estimate of score.
func (p Plan) Job(model string, start []array.Array, update, score Objective, extra ...array.Array) train.Job {
	cases, r := p.Flatten(), *p.settings.Regularization
	logScales := p.coding.y().LogScales()
	if present(p.Training.logVolumes) {
		logScales, _ = tabular.Moments(p.Training.logVolumes.Matrix())
	}
	job := train.Job{Task: Task(model, p.cases), Metric: "log-likelihood", Seed: p.settings.Seed, Fuse: true,
		Data: slices.Concat(cases, []array.Array{array.Vector(logScales)}, extra)} // As constants, the scales would give each fold its own graph.
	evaluate := func(o Objective, params, data []*graph.Node, batch Batch, rng *ops.Rand) (surrogate, estimate *graph.Node) {
		surrogate, estimate = o(params, batch, data[len(cases)+1:], rng)
		logScales := data[len(cases)]
		if batch.Known != nil && batch.Frame == nil { // A missing output has no units.
			logScales = graph.Mul(graph.ReduceMean(batch.Known, 0), logScales)
		}
		return surrogate, graph.Sub(estimate, graph.ReduceAllSum(logScales))
	}
	job.Optimize(p.Optimizer, start, func(params, data []*graph.Node, _ *graph.Node, rng *ops.Rand) ([]*graph.Node, *graph.Node) {
		training, _ := p.Unflatten(data)
		batch := training.Draw(*p.settings.Batch, rng)
		if r.InputNoise > 0 {
			batch.X = graph.Add(batch.X, graph.MulScalar(rng.Normal(batch.X.Shape()), p.quieter*r.InputNoise))
		}
		surrogate, estimate := evaluate(update, params, data, batch, rng)
		return train.WithPrior(graph.Gradient(surrogate, params...), params, r.WeightPrior/p.evidence()), estimate
	})
	if p.Validation.Len() == 0 {
		return job
	}
	job.Score = func(params, data []*graph.Node, rng *ops.Rand) *graph.Node {
		_, held := p.Unflatten(data)
		_, estimate := evaluate(score, params, data, held, rng)
		return estimate
	}
	if *p.settings.Stopping != learn.AllSteps {
		job.StopEarly(stepsPerScore)
	}
	return job
}
