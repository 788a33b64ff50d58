package baseline

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/regress"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

// MDNConfig holds the settings of [FitMDN]. Fields that sfnn.Config also has mean the same.
type MDNConfig struct {
	Hidden     []int // layers of tanh units; default 32, 32, 32
	Components int   // default 12

	Skip bool
	// With Scaling.Shared, the net predicts one factor a component for the outputs' learned
	// variances. Otherwise it predicts each output's variance in each component.
	Scaling learn.Scaling

	Steps      int             // default 5,000
	Batch      int             // default 100
	Optimizer  learn.Optimizer // the default rate is 0.01
	Seed       uint64
	Validation learn.Pairs
}

// MDN is Bishop's mixture density network: an MLP gives the weights, means and variances of a
// mixture of Gaussians.
type MDN struct{ f fitted }

// mdnParameters are arrays on the host, or nodes in a graph.
type mdnParameters[T any] struct {
	hidden              regress.MLP[T]
	mix, means, spreads regress.Dense[T] // to the logits of π, to μ, and to the log variances less noise
	noise               T                // for each output
}

// mdnHeadArrays counts the arrays after the hidden layers.
const mdnHeadArrays = 3*denseArrays + 1

func (p mdnParameters[T]) flatten() []T {
	return slices.Concat(p.hidden.Flatten(), p.mix.Flatten(), p.means.Flatten(), p.spreads.Flatten(), []T{p.noise})
}

func unflattenMDN[T any](in regress.Cursor[T]) mdnParameters[T] {
	return mdnParameters[T]{in.MLP(mdnHeadArrays), in.Dense(), in.Dense(), in.Dense(), in.Next()}
}

var mdnUnits = regress.Activations[learn.Tanh]

// FitMDN trains an MDN by gradient ascent on its exact likelihood.
func FitMDN(ctx context.Context, cfg MDNConfig, data learn.Pairs) (*MDN, error) {
	if cfg.Hidden == nil {
		cfg.Hidden = []int{32, 32, 32}
	}
	m := &MDN{}
	standard, err := m.f.start(data, cfg.Validation, cfg.Scaling, cfg.Skip)
	if err = errors.Join(err, check.Setting("Components", &cfg.Components, 12), check.Setting("Steps", &cfg.Steps, 5000),
		check.Setting("Batch", &cfg.Batch, 100)); err != nil {
		return nil, err
	}
	optimizer, err := train.NewOptimizer(cfg.Optimizer, 0.01, cfg.Steps)
	if err = errors.Join(err, regress.CheckWidths(m.f.Scaler.Inputs(), cfg.Hidden, cfg.Components*m.f.Scaler.Outputs())); err != nil {
		return nil, err
	}
	mean := func(params []*Node, cases regress.Batch) *Node {
		return AddScalar(ReduceAllMean(m.mixture(params, cases.X).logDensity(cases.Y)), -m.f.Scaler.LogVolume())
	}
	job := train.Job{Task: regress.Task("MDN", data), Metric: "log-likelihood", Seed: cfg.Seed, Data: standard.Flatten(), Fuse: true}
	job.Optimize(optimizer, initialMDN(cfg, standard.Training).flatten(), func(params, data []*Node, _ *Node, rng *ops.Rand) ([]*Node, *Node) {
		objective := mean(params, standard.Unflatten(data).Training.Draw(cfg.Batch, rng))
		return Gradient(objective, params...), objective
	})
	if standard.Validation.Len() > 0 {
		job.Score = func(params, data []*Node, _ *ops.Rand) *Node {
			return mean(params, standard.Unflatten(data).Validation)
		}
	}
	if err := m.f.train(ctx, job); err != nil {
		return nil, err
	}
	return m, nil
}

// initialMDN spreads narrow components over the training cases, evenly in the order of the first
// output. Broad ones would all drift to the middle, and leave modes without a component.
func initialMDN(cfg MDNConfig, cases regress.Cases) (p mdnParameters[array.Array]) {
	rng, x, y := rand.New(rand.NewPCG(cfg.Seed, 0)), cases.X, cases.Y
	k, d := cfg.Components, y.Dims[1]
	spreads, pull := k*d, 1.0
	if cfg.Scaling.Shared {
		spreads, pull = k, 0.1 // A whole picture is too far from every other to be a start.
	}
	var top int
	p.hidden, top = mdnUnits.NewMLP(rng, x.Dims[1], cfg.Hidden)
	p.means = regress.NewDense(rng, top, k*d, 0.1/math.Sqrt(float64(d)), 0)
	order := make([]int, cases.Len())
	floats.Argsort(mat.Col(nil, 0, y.Matrix()), order)
	for c := range k {
		floats.ScaleTo(p.means.B.Values[c*d:(c+1)*d], pull, y.Matrix().RawRowView(order[(2*c+1)*len(order)/(2*k)]))
	}
	p.noise = regress.StartingNoise(y)
	floats.AddConst(-2*math.Log(float64(k))/float64(d), p.noise.Values) // Each has a kth of the volume.
	p.mix, p.spreads = regress.NewDense(rng, top, k, 0.1, 0), regress.NewDense(rng, top, spreads, 0.1, 0)
	return p
}

// mixture is p(y|x): log weights [cases, components], means and variances [cases, components, outputs].
type mixture struct{ logWeights, means, variances *Node }

func (m *MDN) mixture(params []*Node, x *Node) mixture {
	p := unflattenMDN(params)
	top := mdnUnits.Forward(p.hidden, x)
	logits := regress.Affine(top, p.mix)
	byComponent := func(layer regress.Dense[*Node]) *Node {
		return Reshape(regress.Affine(top, layer), ops.Dim(x, 0), ops.Dim(logits, 1), -1)
	}
	means, spread := byComponent(p.means), byComponent(p.spreads)
	return mixture{Sub(logits, InsertAxes(ops.LogSumExp(logits, -1), -1)), means,
		m.f.Scaler.Variance(Add(spread, ops.Row(p.noise, spread)))}
}

// logDensity returns log Σₖ πₖ N(y; μₖ, σₖ²) for each case.
func (m mixture) logDensity(y *Node) *Node {
	terms := Add(Div(Square(Sub(InsertAxes(y, 1), m.means)), m.variances), AddScalar(Log(m.variances), ops.Log2Pi))
	return ops.LogSumExp(Sub(m.logWeights, MulScalar(ReduceSum(terms, -1), 0.5)), -1)
}

// LogLikelihood returns the mean of log p(y|x) over the cases.
func (m *MDN) LogLikelihood(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	cases, err := m.f.standardCases(data, nil)
	if err != nil {
		return learn.Estimate{}, err
	}
	densities, err := m.f.run.RunOne(ctx, regress.Query{Name: "density", Block: rowBlock, Cases: cases}, func(in regress.Feed) *Node {
		return m.mixture(in.Params, in.X).logDensity(in.Y)
	})
	if err != nil {
		return learn.Estimate{}, err
	}
	return m.f.Scaler.LogLikelihood(densities.Values, nil, m.f.History.Warnings...)
}

// Sample draws one y for each row of x.
func (m *MDN) Sample(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	return m.sample(ctx, x, seed, 1)
}

// SampleMeans draws a component for each row of x, and returns its mean.
func (m *MDN) SampleMeans(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	return m.sample(ctx, x, seed, 0)
}

func (m *MDN) sample(ctx context.Context, x *mat.Dense, seed uint64, noise float64) (*mat.Dense, error) {
	return m.f.drawRows(ctx, x, seed, noise, func(in regress.Feed) *Node {
		p, noise, rng := m.mixture(in.Params, in.X), in.Number, in.Rand
		race := Sub(p.logWeights, Log(Neg(Log(rng.Uniform(p.logWeights.Shape()))))) // Gumbel's trick
		chosen := InsertAxes(OneHot(ArgMax(race, -1), ops.Dim(race, -1), race.DType()), -1)
		mean, variance := ReduceSum(Mul(chosen, p.means), 1), ReduceSum(Mul(chosen, p.variances), 1)
		return Add(mean, Mul(Mul(noise, Sqrt(variance)), rng.Normal(mean.Shape())))
	})
}

// Curves returns the training log-likelihood, and then the validation one if there was any.
func (m *MDN) Curves() []learn.Curve { return m.f.History.CopyOfCurves() }

// Seconds returns the time that training took.
func (m *MDN) Seconds() float64 { return m.f.History.Seconds }

// LogProb is LogLikelihood, for [learn.LogProber].
func (m *MDN) LogProb(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	return m.LogLikelihood(ctx, data)
}

// String describes the model, with any warnings.
func (m *MDN) String() string { return m.f.describe("mixture density network") }
