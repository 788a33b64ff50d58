package baseline

import (
	"cmp"
	"context"
	"errors"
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
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// MDNConfig holds the settings of [FitMDN]. Fields that sfnn.Config also has mean the same.
type MDNConfig struct {
	Hidden     []int // layers of tanh units; default 32, 32, 32
	Components int   // default 12
	// InitialVolume is the share of y's volume that each component starts with; default 0.78.
	InitialVolume float64

	Skip bool
	// With Scaling.Shared, the net predicts one factor a component for the outputs' learned
	// variances. Otherwise it predicts each output's variance in each component.
	Scaling learn.Scaling

	Steps, Batch   int
	Optimizer      learn.Optimizer
	Stopping       learn.Stopping
	Regularization learn.Regularization
	ShapePrior     float64
	Seed           uint64
	Validation     learn.Pairs `json:"-"`
}

func (c *MDNConfig) settings() regress.Settings {
	return regress.Settings{Steps: &c.Steps, Batch: &c.Batch, Optimizer: &c.Optimizer, Stopping: &c.Stopping,
		Regularization: &c.Regularization, ShapePrior: &c.ShapePrior, Scaling: &c.Scaling, Validation: c.Validation, Seed: c.Seed}
}

// PaperMDN returns the settings with the recipe of the SFNN paper's baseline in each field that is left zero. It trains
// as [sfnn.Paper] does, from components that share y's volume between them.
func PaperMDN(c MDNConfig) MDNConfig {
	c.InitialVolume = cmp.Or(c.InitialVolume, 1/float64(cmp.Or(c.Components, mdnComponents)))
	c.settings().Plain()
	return c
}

// With narrower components at the start, a run that stops early would be left with spikes.
const mdnComponents, mdnVolume = 12, 0.78

// MDN is Bishop's mixture density network: an MLP gives the weights, means and variances of a
// mixture of Gaussians.
type MDN struct{ fitted[MDNConfig] }

func (MDNConfig) family() family {
	return family{"baseline.mdn", "mixture density network", mdnHeadArrays, denseArrays, func(f *header, out regress.Named) {
		p := unflattenMDN(f.Run.Params)
		out.AddMLP(p.hidden)
		out.AddDense("mix", p.mix)
		out.AddDense("means", p.means)
		out.AddDense("spreads", p.spreads)
		out["noise"] = p.noise
	}}
}

// mdnParameters are arrays on the host, or nodes in a graph.
type mdnParameters[T any] struct {
	hidden              regress.MLP[T]
	mix, means, spreads regress.Dense[T] // to the logits of π, to μ, and to the log variances less noise
	noise               T                // for each output
}

// mdnHeadArrays counts the arrays after the hidden layers.
const mdnHeadArrays = 3*denseArrays + 1

func (p mdnParameters[T]) flatten() []T {
	return slices.Concat(regress.Flatten(p.hidden...), regress.Flatten(p.mix, p.means, p.spreads), []T{p.noise})
}

func unflattenMDN[T any](in flat.List[T]) mdnParameters[T] {
	return mdnParameters[T]{regress.NextMLP(&in, mdnHeadArrays), regress.NextDense(&in), regress.NextDense(&in), regress.NextDense(&in), in.Next()}
}

var mdnUnits = regress.Activations[learn.Tanh]

// FitMDN trains an MDN by gradient ascent on its exact likelihood.
func FitMDN(ctx context.Context, cfg MDNConfig, data learn.Pairs) (*MDN, error) {
	if cfg.Hidden == nil {
		cfg.Hidden = []int{32, 32, 32}
	}
	coding, err := regress.NewCoding(data, &cfg.Scaling, regress.Options{Skip: cfg.Skip, Discrete: true, Whiten: true, Supports: true})
	if err = errors.Join(err, check.Setting("Components", &cfg.Components, mdnComponents), check.Setting("InitialVolume", &cfg.InitialVolume, mdnVolume)); err != nil {
		return nil, err
	}
	plan, err := regress.NewPlan(coding, cfg.settings(), data)
	if err = errors.Join(err, regress.CheckWidths(coding.Features(), cfg.Hidden, cfg.Components*coding.Outputs())); err != nil {
		return nil, err
	}
	m := new(MDN)
	m.f.Coding = coding
	start := initialMDN(cfg, coding.Features(), regress.HeadUnits(coding.Discrete, plan.Training.Y))
	t := regress.Trainer{Start: start.flatten(), Marginals: m.f.MarginalsOf(m.predictor(cfg.Components)), Components: cfg.Components}
	if err := m.f.climb(ctx, plan, "MDN", cfg.Scaling, t, m.logDensity); err != nil {
		return nil, err
	}
	return m, m.finish(cfg)
}

// initialMDN spreads narrow components over the training cases, evenly in the order of the first
// output. Broad ones would all drift to the middle, and leave modes without a component.
func initialMDN(cfg MDNConfig, inputs int, y array.Array) (p mdnParameters[array.Array]) {
	rng := rand.New(rand.NewPCG(cfg.Seed, 0))
	k, d := cfg.Components, y.Dims[1]
	spreads, pull := k*d, 1.0
	if cfg.Scaling.Shared {
		spreads, pull = k, 0.1 // A whole picture is too far from every other to be a start.
	}
	var top int
	p.hidden, top = mdnUnits.NewMLP(rng, inputs, cfg.Hidden)
	p.means = regress.NewDense(rng, top, k*d, 0.1/math.Sqrt(float64(d)), 0)
	order := make([]int, y.Dims[0])
	floats.Argsort(mat.Col(nil, 0, y.Matrix()), order)
	for c := range k {
		floats.ScaleTo(p.means.B.Values[c*d:(c+1)*d], pull, y.Matrix().RawRowView(order[(2*c+1)*len(order)/(2*k)]))
	}
	p.noise = regress.StartingNoise(y)
	floats.AddConst(2*math.Log(cfg.InitialVolume)/float64(d), p.noise.Values)
	p.mix, p.spreads = regress.NewDense(rng, top, k, 0.1, 0), regress.NewDense(rng, top, spreads, 0.1, 0)
	return p
}

// mixture is p(y|x): the log weights [cases, components], and the outputs' distribution in each component.
type mixture struct {
	logWeights *Node
	regress.Head
}

func (m *MDN) mixture(params []*Node, x *Node) mixture {
	p := unflattenMDN(params)
	top := mdnUnits.Forward(p.hidden, x)
	logits := regress.Affine(top, p.mix)
	byComponent := func(layer regress.Dense[*Node]) *Node {
		return Reshape(regress.Affine(top, layer), ops.Dim(x, 0), ops.Dim(logits, 1), -1)
	}
	means, spread := byComponent(p.means), byComponent(p.spreads)
	return mixture{Sub(logits, InsertAxes(ops.LogSumExp(logits, -1), -1)),
		regress.Head{Coding: m.f.Coding, Location: means, Variance: regress.NoiseVariance(m.f.Coding.Floor, Add(spread, ops.Row(p.noise, spread)))}}
}

// logDensity returns log Σₖ πₖ N(y; μₖ, σₖ²) for each case. A table's own families take the place of N.
func (m *MDN) logDensity(params []*Node, cases regress.Batch) (*Node, func() regress.Shape) {
	p := m.mixture(params, cases.X)
	p.Frame = cases.Frame
	return ops.LogSumExp(Add(p.logWeights, ReduceSum(regress.Seen(p.LogProb(InsertAxes(cases.Y, 1)), cases.Known), -1)), -1),
		func() regress.Shape { return p.Shape(p.logWeights) }
}

// LogLikelihood returns the mean of log p(y|x) over the cases.
func (m *MDN) LogLikelihood(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	cases, err := m.f.Cases(data, nil)
	if err != nil {
		return learn.Estimate{}, err
	}
	return m.f.score(ctx, cases, m.logDensity)
}

// Sample draws one y for each row of x.
func (m *MDN) Sample(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	if m.f.Coding.Framed() {
		return drawFrom(ctx, m, x, seed)
	}
	return m.sample(ctx, x, seed, 1)
}

// SampleMeans draws a component for each row of x, and returns its mean.
func (m *MDN) SampleMeans(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	return m.sample(ctx, x, seed, 0)
}

func (m *MDN) sample(ctx context.Context, x *mat.Dense, seed uint64, noise float64) (*mat.Dense, error) {
	return m.f.drawRows(ctx, x, seed, noise, func(in regress.Feed) *Node {
		p := m.mixture(in.Params, in.X)
		chosen := InsertAxes(regress.Choose(p.logWeights, in.Rand), -1)
		p.Location, p.Variance = ReduceSum(Mul(chosen, p.Location), 1), ReduceSum(Mul(chosen, p.Variance), 1)
		return Where(GreaterThan(in.Number, ZerosLike(in.Number)), p.Rand(in.Rand), p.Mean())
	})
}

// LogProb is LogLikelihood, for [learn.LogProber].
func (m *MDN) LogProb(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	return m.LogLikelihood(ctx, data)
}
