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

// The parameters are the MLP's, then these.
const (
	mixWeights = iota
	mixBiases
	meanWeights
	meanBiases
	spreadWeights
	spreadBiases
	outputNoise
	headParams
)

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
	mean := func(params []*Node, x, y *Node) *Node {
		return AddScalar(ReduceAllMean(m.mixture(params, x).logDensity(y)), -m.f.Scaler.LogVolume())
	}
	job := train.Job{Task: regress.Task("MDN", data), Metric: "log-likelihood", Seed: cfg.Seed, Data: standard, Fuse: true}
	job.Optimize(optimizer, initialMDN(cfg, standard[0], standard[1]), func(params, data []*Node, _ *Node, rng *ops.Rand) ([]*Node, *Node) {
		batch := rng.Batch(cfg.Batch, data[0], data[1])
		objective := mean(params, batch[0], batch[1])
		return Gradient(objective, params...), objective
	})
	if len(standard) > 2 {
		job.Score = func(params, data []*Node, _ *ops.Rand) *Node { return mean(params, data[2], data[3]) }
	}
	if err := m.f.train(ctx, job); err != nil {
		return nil, err
	}
	return m, nil
}

// initialMDN spreads narrow components over the training cases, evenly in the order of the first
// output. Broad ones would all drift to the middle, and leave modes without a component.
func initialMDN(cfg MDNConfig, x, y array.Array) []array.Array {
	rng := rand.New(rand.NewPCG(cfg.Seed, 0))
	k, d := cfg.Components, y.Dims[1]
	spreads, pull := k*d, 1.0
	if cfg.Scaling.Shared {
		spreads, pull = k, 0.1 // A whole picture is too far from every other to be a start.
	}
	params, top := regress.MLP(rng, x.Dims[1], cfg.Hidden)
	small := 0.1 / math.Sqrt(float64(d))
	means, order := regress.Layer(rng, top, k*d, small, 0), make([]int, y.Dims[0])
	floats.Argsort(mat.Col(nil, 0, y.Matrix()), order)
	for c := range k {
		floats.ScaleTo(means[1].Values[c*d:(c+1)*d], pull, y.Matrix().RawRowView(order[(2*c+1)*len(order)/(2*k)]))
	}
	noise := regress.StartingNoise(y)
	floats.AddConst(-2*math.Log(float64(k))/float64(d), noise.Values) // Each has a kth of the volume.
	return slices.Concat(params, regress.Layer(rng, top, k, 0.1, 0), means, regress.Layer(rng, top, spreads, 0.1, 0), []array.Array{noise})
}

// mixture is p(y|x): log weights [cases, components], means and variances [cases, components, outputs].
type mixture struct{ logWeights, means, variances *Node }

func (m *MDN) mixture(params []*Node, x *Node) mixture {
	head := params[len(params)-headParams:]
	top := regress.Through(params[:len(params)-headParams], x)
	logits := ops.Affine(top, head[mixWeights], head[mixBiases])
	byComponent := func(w, b *Node) *Node { return Reshape(ops.Affine(top, w, b), ops.Dim(x, 0), ops.Dim(logits, 1), -1) }
	means, spread := byComponent(head[meanWeights], head[meanBiases]), byComponent(head[spreadWeights], head[spreadBiases])
	return mixture{Sub(logits, InsertAxes(ops.LogSumExp(logits, -1), -1)), means,
		m.f.Scaler.Variance(Add(spread, ops.Row(head[outputNoise], spread)))}
}

// logDensity returns log Σₖ πₖ N(y; μₖ, σₖ²) for each case.
func (m mixture) logDensity(y *Node) *Node {
	terms := Add(Div(Square(Sub(InsertAxes(y, 1), m.means)), m.variances), AddScalar(Log(m.variances), ops.Log2Pi))
	return ops.LogSumExp(Sub(m.logWeights, MulScalar(ReduceSum(terms, -1), 0.5)), -1)
}

// LogLikelihood returns the mean of log p(y|x) over the cases.
func (m *MDN) LogLikelihood(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	x, y, err := m.f.standardPairs(data)
	if err != nil {
		return learn.Estimate{}, err
	}
	out, err := m.f.mapRows(ctx, "density", func(params, in []*Node) []*Node {
		return []*Node{m.mixture(params, in[0]).logDensity(in[1])}
	}, nil, x, y)
	if err != nil {
		return learn.Estimate{}, err
	}
	return m.f.Scaler.LogLikelihood(out[0].Values, nil, m.f.History.Warnings...)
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
	return m.f.drawRows(ctx, x, seed, noise, func(params []*Node, x, noise *Node, rng *ops.Rand) *Node {
		p := m.mixture(params, x)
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
