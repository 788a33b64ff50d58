package baseline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// CGRBMConfig holds the settings of [FitCGRBM]. Fields that sfnn.Config also has mean the same.
type CGRBMConfig struct {
	Hidden     int // binary units; default 16
	GibbsSteps int // of contrastive divergence; default 25, as in the paper
	// Exact climbs the likelihood itself, summed over every state of up to 16 hidden units, in place of
	// contrastive divergence. It shows how much is lost to chains that do not mix.
	Exact bool
	// Rank bounds the linear map from x to the biases, which for pictures would otherwise have
	// millions of weights. The default is 32.
	Rank int
	// Sparsity, if set, is the mean activity towards which the hidden units are pushed, with the
	// weight SparsityCost (default 1).
	Sparsity, SparsityCost float64

	Skip    bool
	Scaling learn.Scaling

	Steps     int             // default 5,000
	Batch     int             // default 100
	Optimizer learn.Optimizer // the default rate is 0.01
	Seed      uint64
}

// CGRBM is a conditional Gaussian restricted Boltzmann machine. With z = (y − μ(x))/σ,
//
//	E(y, h | x) = ½‖z‖² − zWh − c(x)·h,
//
// where μ and c are linear in x. Each x has a partition function of its own.
type CGRBM struct{ fitted[CGRBMConfig] }

func (CGRBMConfig) family() family {
	return family{"baseline.cgrbm", "conditional Gaussian RBM", len(rbmParameters[int]{}.flatten()), 0, func(f *header, out regress.Named) {
		p := unflattenRBM(f.Run.Params)
		out.AddDense("visible", p.visible)
		out.AddDense("hidden", p.hidden)
		out["projection"], out["coupling"], out["noise"] = p.projection, p.coupling, p.noise
	}}
}

// rbmParameters are arrays on the host, or nodes in a graph.
type rbmParameters[T any] struct {
	projection      T                // of x, [inputs, rank]
	visible, hidden regress.Dense[T] // from that to μ(x) and to c(x)
	coupling        T                // W, [outputs, hidden]
	noise           T                // the logarithm of σ² above its floor
}

func (p rbmParameters[T]) flatten() []T {
	return slices.Concat([]T{p.projection}, regress.Flatten(p.visible, p.hidden), []T{p.coupling, p.noise})
}

func unflattenRBM[T any](in flat.List[T]) rbmParameters[T] {
	return rbmParameters[T]{in.Next(), regress.NextDense(&in), regress.NextDense(&in), in.Next(), in.Next()}
}

// FitCGRBM trains the machine by contrastive divergence.
func FitCGRBM(ctx context.Context, cfg CGRBMConfig, data learn.Pairs) (*CGRBM, error) {
	m := &CGRBM{}
	standard, err := m.f.start("C-GRBM", data, &cfg.Scaling, regress.Options{Skip: cfg.Skip})
	if err = errors.Join(err, standard.Training.RequireComplete("C-GRBM"), check.Setting("Hidden", &cfg.Hidden, 16), check.Setting("GibbsSteps", &cfg.GibbsSteps, 25),
		check.Setting("Rank", &cfg.Rank, 32), check.Setting("SparsityCost", &cfg.SparsityCost, 1),
		check.Setting("Steps", &cfg.Steps, 5000), check.Setting("Batch", &cfg.Batch, 100)); err != nil {
		return nil, err
	}
	if !(cfg.Sparsity >= 0 && cfg.Sparsity < 1) {
		return nil, fmt.Errorf("the Sparsity is %v: give a mean activity between 0 and 1", cfg.Sparsity)
	}
	if cfg.Exact && cfg.Hidden > maxExactHidden {
		return nil, fmt.Errorf("the machine has %d hidden units, and Exact takes up to %d: use fewer, or turn it off", cfg.Hidden, maxExactHidden)
	}
	optimizer, err := train.NewOptimizer(cfg.Optimizer, 0.01, cfg.Steps)
	if err = errors.Join(err, regress.CheckWidths(cfg.Hidden, []int{cfg.Hidden}, m.f.Coding.Outputs())); err != nil {
		return nil, err
	}
	job := train.Job{Task: regress.Task("C-GRBM", data), Metric: "free energy, chains less data", Seed: cfg.Seed, Data: standard.Flatten()}
	if cfg.Exact {
		job.Metric = "log-likelihood"
	}
	job.Optimize(optimizer, initialRBM(cfg, standard.Training).flatten(), func(params, data []*Node, _ *Node, rng *ops.Rand) ([]*Node, *Node) {
		training, _ := standard.Unflatten(data)
		batch := training.Draw(cfg.Batch, rng)
		r, y := m.given(params, batch.X), batch.Y
		var gap *Node
		if cfg.Exact {
			gap = AddScalar(ReduceAllMean(Sub(r.unnormalised(y), logSumOverStates(r.w, r.bias))), -m.f.Coding.LogVolume())
		} else {
			chains := StopGradient(r.contrast(y, cfg.GibbsSteps, rng))
			gap = ReduceAllMean(Sub(r.freeEnergy(chains), r.freeEnergy(y)))
		}
		objective := gap
		if q := cfg.Sparsity; q > 0 { // Cross-entropy between the target and each unit's mean activity.
			p := AddScalar(MulScalar(ReduceMean(Sigmoid(r.logits(y)), 0), 0.998), 0.001)
			objective = Add(gap, MulScalar(ReduceAllSum(Add(MulScalar(Log(p), q), MulScalar(Log(OneMinus(p)), 1-q))), cfg.SparsityCost))
		}
		return Gradient(objective, params...), gap
	})
	result, err := train.Run(ctx, job)
	if err != nil {
		return nil, err
	}
	m.f.Keep(result)
	cfg.Optimizer = optimizer.Optimizer
	m.review(cfg.Optimizer, standard.Training.Y)
	return m, m.finish(cfg)
}

// tooWide is the ratio of the noise's variance to y's own at which training has failed.
const tooWide = 10

// review warns of a failed run from the parameters, since the metric is no likelihood.
func (m *CGRBM) review(optimizer learn.Optimizer, y array.Array) {
	noise, own := unflattenRBM(m.f.Run.Params).noise.Values, regress.StartingNoise(y).Values
	m.f.WarnOfFloor(noise)
	if warning := train.RateWarning(optimizer); warning != nil {
		m.f.Warn(warning...)
	} else if floats.Max(noise) > floats.Max(own)+math.Log(tooWide) {
		m.f.Warn("the noise grew far wider than y itself, so training has failed: lower the learning rate")
	}
}

func initialRBM(cfg CGRBMConfig, cases regress.Cases) rbmParameters[array.Array] {
	rng, inputs, outputs := rand.New(rand.NewPCG(cfg.Seed, 0)), cases.X.Dims[1], cases.Y.Dims[1]
	rank := min(cfg.Rank, inputs)
	return rbmParameters[array.Array]{
		projection: regress.NewDense(rng, inputs, rank, 1, 0).W,
		visible:    regress.NewDense(rng, rank, outputs, 0.01, 0),
		hidden:     regress.NewDense(rng, rank, cfg.Hidden, 1, 0),
		coupling:   regress.NewDense(rng, outputs, cfg.Hidden, 0.5, 0).W,
		noise:      regress.StartingNoise(cases.Y),
	}
}

// mixingSteps is the length of the chain behind each sample, as in the paper's Figure 4.
const mixingSteps = 1000

// Sample returns, for each row of x, the end of a Gibbs chain of 1,000 steps. Unlike the other
// models' samples these are not exact: a chain may stay in one mode.
func (m *CGRBM) Sample(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	return m.sample(ctx, x, seed, 1)
}

// SampleMeans is Sample without the last step's noise.
func (m *CGRBM) SampleMeans(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	return m.sample(ctx, x, seed, 0)
}

func (m *CGRBM) sample(ctx context.Context, x *mat.Dense, seed uint64, noise float64) (*mat.Dense, error) {
	return m.f.drawRows(ctx, x, seed, noise, func(in regress.Feed) *Node {
		r, noise, rng := m.given(in.Params, in.X), in.Number, in.Rand
		y := r.visible(r.gibbs(mixingSteps, drawUnits(r.bias, rng), rng))
		return Add(y, Mul(Mul(noise, r.deviation), rng.Normal(y.Shape())))
	})
}

// meanFieldSteps is how often Posterior alternates between the hidden units and the missing values.
const meanFieldSteps = 10

// Posterior returns the probability that each hidden unit is on, and the mean of y given those.
// known is nil, or marks each seen value of Y with 1 and each missing one with 0; the answer is then
// a mean-field approximation.
func (m *CGRBM) Posterior(ctx context.Context, data learn.Pairs, known *mat.Dense) (units, mean *mat.Dense, err error) {
	cases, err := m.f.Cases(data, known)
	if err != nil {
		return nil, nil, err
	}
	if cases.Known.Values == nil {
		cases.Known = array.Full(1, cases.Y.Dims...)
	}
	query := regress.Query{Name: "posterior", Block: rowBlock, Cases: cases}
	on, y, err := m.f.Run.RunTwo(ctx, query, func(in regress.Feed) (on, y *Node) {
		r := m.given(in.Params, in.X)
		var p *Node
		guess := r.mean
		for range meanFieldSteps {
			p = Sigmoid(r.logits(Add(Mul(in.Known, in.Y), Mul(OneMinus(in.Known), guess))))
			guess = r.visible(AddScalar(p, -0.5))
		}
		return p, guess
	})
	if err != nil {
		return nil, nil, err
	}
	mean, err = m.f.Coding.Restore(y, data.X)
	return on.Matrix(), mean, err
}

// LogProb is LogLikelihood with the default Annealing, for [learn.LogProber].
func (m *CGRBM) LogProb(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	return m.LogLikelihood(ctx, data, Annealing{})
}
