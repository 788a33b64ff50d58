package regress

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// Training is the settings that the SFNN and the MDN have in common.
type Training struct {
	Steps, Batch int
	Optimizer    learn.Optimizer
	Seed         uint64
	Validation   learn.Pairs
}

// A Plan is how a net climbs the log-likelihood of its data. With Steps left zero it is automatic:
// it holds cases out, stops when they no longer gain, and regularises to suit the number of cases.
type Plan struct {
	Data
	Batch     int
	Optimizer train.Optimizer
	Warnings  []string

	scaler    Scaler
	seed      uint64
	automatic bool
	jitter    float64 // the deviation of the noise on standard inputs
	penalty   float64 // λ in the objective's term −½λ‖W‖²
}

const (
	defaultRate  = 0.01
	defaultBatch = 100
)

// The automatic plan, for n training cases of d features.
const (
	heldShare, mostHeld = 0.15, 3000

	stepsPerRoot, leastSteps, mostSteps = 170, 2000, 40000 // times √n
	leastBatch, mostBatch               = 64, 256          // for √n
	stepsOfFew                          = 200              // with too few cases to hold any out
	scoresOfRun, patience               = 100, 40

	jitterPerRoot, mostJitter = 0.5, 0.2 // times √(d/n)
	mostPrecision             = 10       // for d
)

// TableWidth is the default width of a net's layers on a table. On 40,000 cases, twice as many units
// scored no better.
const TableWidth = 64

// NewPlan checks the settings and the cases.
func (s Scaler) NewPlan(ctx context.Context, t Training, data learn.Pairs) (p Plan, err error) {
	p = Plan{scaler: s, seed: t.Seed, automatic: t.Steps == 0}
	if p.Data, err = s.NewData(data, t.Validation); err != nil {
		return p, err
	}
	if t.Steps < 0 {
		return p, fmt.Errorf("the number of Steps is %d: make it positive, or leave it zero to stop early", t.Steps)
	}
	if p.automatic {
		p.choose(&t)
	}
	if err := check.Setting("Batch", &t.Batch, defaultBatch); err != nil {
		return p, err
	}
	if p.automatic || device.Sharing(ctx) || present(p.Training.Known) || present(p.Validation.Known) {
		p.logScales = array.Vector(s.logScales()) // As constants, they would give each fold of a table its own graph.
	}
	p.Batch = t.Batch
	p.Optimizer, err = train.NewOptimizer(t.Optimizer, defaultRate, t.Steps)
	return p, err
}

// choose fills in the settings of an automatic plan that were left zero.
func (p *Plan) choose(t *Training) {
	all := p.Training.Len()
	if p.Validation.Len() == 0 && all >= fewCases {
		order := rand.New(rand.NewPCG(t.Seed, 1)).Perm(all)
		held := min(mostHeld, int(math.Ceil(heldShare*float64(all))))
		p.Training, p.Validation = p.Training.Rows(order[held:]), p.Training.Rows(order[:held])
	}
	n, d := float64(p.Training.Len()), float64(p.scaler.Features())
	t.Steps = int(min(max(stepsPerRoot*math.Sqrt(n), leastSteps), mostSteps))
	if p.Validation.Len() == 0 {
		t.Steps = stepsOfFew
		p.Warnings = []string{fmt.Sprintf("%d cases are too few to hold any out, so nothing checked the fit: prefer the linear Gaussian", all)}
	}
	t.Batch = cmp.Or(t.Batch, int(min(max(math.Sqrt(n), leastBatch), mostBatch)))
	if t.Optimizer.Method == learn.Adam { // A narrow component makes the gradient of a stray case huge.
		t.Optimizer.ClipNorm = cmp.Or(t.Optimizer.ClipNorm, 1)
	}
	p.jitter = min(jitterPerRoot*math.Sqrt(d/n), mostJitter)
	// A Gaussian prior on the weights. It competes with the likelihood, so it holds a net back on noisy
	// data and gives way on precise data, where decay in the optimiser would pull equally on both.
	if t.Optimizer.WeightDecay == 0 {
		p.penalty = min(d, mostPrecision) / n
	}
}

// Job returns the run, less its parameters and graphs.
func (p Plan) Job(task string) train.Job {
	job := train.Job{Task: task, Metric: "log-likelihood", Seed: p.seed, Data: p.Flatten(), Fuse: true}
	if p.automatic && p.Validation.Len() > 0 {
		job.Scores, job.Patience = scoresOfRun, patience
	}
	return job
}

// Draw returns one update's cases, from a job's data.
func (p Plan) Draw(data []*graph.Node, rng *ops.Rand) Batch {
	batch := p.Unflatten(data).Training.Draw(p.Batch, rng)
	if p.jitter > 0 {
		batch.X = graph.Add(batch.X, graph.MulScalar(rng.Normal(batch.X.Shape()), p.jitter))
	}
	return batch
}

// Gradient returns that of the objective, with the plan's penalty on the weight matrices.
func (p Plan) Gradient(objective *graph.Node, params []*graph.Node) []*graph.Node {
	gradients := graph.Gradient(objective, params...)
	for i, w := range params {
		if p.penalty > 0 && w.Rank() == 2 {
			gradients[i] = graph.Sub(gradients[i], graph.MulScalar(w, p.penalty))
		}
	}
	return gradients
}

// InDataUnits converts a mean log density over some cases from standard units.
func (p Plan) InDataUnits(standard *graph.Node, data []*graph.Node, cases Batch) *graph.Node {
	switch logScales := p.Unflatten(data).logScales; {
	case logScales == nil:
		return graph.AddScalar(standard, -p.scaler.LogVolume())
	case cases.Known == nil:
		return graph.Sub(standard, graph.ReduceAllSum(logScales))
	default: // A missing output has no units.
		return graph.Sub(standard, graph.ReduceAllSum(graph.Mul(graph.ReduceMean(cases.Known, 0), logScales)))
	}
}

// Review returns the warnings about the plan and its finished run. Unless y is standardised, a
// log-likelihood says nothing by itself.
func (p Plan) Review(r *train.Result, standardised bool) []string {
	warnings := append(RateWarning(p.Optimizer), p.Warnings...)
	if len(warnings) == 0 && standardised && !present(p.Training.Known) {
		warnings = p.scaler.FailureWarning(r)
	}
	if !p.automatic {
		warnings = append(warnings, p.MemoryWarning(r.Params.Arrays, r.Steps, p.Batch)...)
	}
	return warnings
}
