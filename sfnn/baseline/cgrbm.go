package baseline

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/regress"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

// CGRBMConfig holds the settings of [FitCGRBM]. Fields that sfnn.Config also has mean the same.
type CGRBMConfig struct {
	Hidden     int // binary units; default 16
	GibbsSteps int // of contrastive divergence; default 25, as in the paper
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
type CGRBM struct{ f fitted }

const (
	projection = iota // [inputs, rank]
	visibleWeights
	visibleBiases
	hiddenWeights
	hiddenBiases
	coupling // W, [outputs, hidden]
	visibleNoise
	rbmParams
)

// FitCGRBM trains the machine by contrastive divergence.
func FitCGRBM(ctx context.Context, cfg CGRBMConfig, data learn.Pairs) (*CGRBM, error) {
	m := &CGRBM{}
	standard, err := m.f.start(data, learn.Pairs{}, cfg.Scaling, cfg.Skip)
	if err = errors.Join(err, check.Setting("Hidden", &cfg.Hidden, 16), check.Setting("GibbsSteps", &cfg.GibbsSteps, 25),
		check.Setting("Rank", &cfg.Rank, 32), check.Setting("SparsityCost", &cfg.SparsityCost, 1),
		check.Setting("Steps", &cfg.Steps, 5000), check.Setting("Batch", &cfg.Batch, 100)); err != nil {
		return nil, err
	}
	if !(cfg.Sparsity >= 0 && cfg.Sparsity < 1) {
		return nil, fmt.Errorf("the Sparsity is %v: give a mean activity between 0 and 1", cfg.Sparsity)
	}
	optimizer, err := train.NewOptimizer(cfg.Optimizer, 0.01, cfg.Steps)
	if err = errors.Join(err, regress.CheckWidths(cfg.Hidden, []int{cfg.Hidden}, m.f.Scaler.Outputs())); err != nil {
		return nil, err
	}
	job := train.Job{Task: regress.Task("C-GRBM", data), Metric: "free energy, chains less data", Seed: cfg.Seed, Data: standard}
	job.Optimize(optimizer, initialRBM(cfg, standard[0], standard[1]), func(params, data []*Node, _ *Node, rng *ops.Rand) ([]*Node, *Node) {
		batch := rng.Batch(cfg.Batch, data[0], data[1])
		r, y := m.given(params, batch[0]), batch[1]
		chains := StopGradient(r.contrast(y, cfg.GibbsSteps, rng))
		gap := ReduceAllMean(Sub(r.freeEnergy(chains), r.freeEnergy(y)))
		objective := gap
		if q := cfg.Sparsity; q > 0 { // Cross-entropy between the target and each unit's mean activity.
			p := AddScalar(MulScalar(ReduceMean(Sigmoid(r.logits(y)), 0), 0.998), 0.001)
			objective = Add(gap, MulScalar(ReduceAllSum(Add(MulScalar(Log(p), q), MulScalar(Log(OneMinus(p)), 1-q))), cfg.SparsityCost))
		}
		return Gradient(objective, params...), gap
	})
	if err := m.f.train(ctx, job); err != nil {
		return nil, err
	}
	return m, nil
}

func initialRBM(cfg CGRBMConfig, x, y array.Array) []array.Array {
	rng := rand.New(rand.NewPCG(cfg.Seed, 0))
	rank, outputs := min(cfg.Rank, x.Dims[1]), y.Dims[1]
	return slices.Concat(regress.Layer(rng, x.Dims[1], rank, 1, 0)[:1], regress.Layer(rng, rank, outputs, 0.01, 0),
		regress.Layer(rng, rank, cfg.Hidden, 1, 0), regress.Layer(rng, outputs, cfg.Hidden, 0.5, 0)[:1], []array.Array{regress.StartingNoise(y)})
}

// rbm is the machine for a batch of x. Its hidden units count as h − ½, which changes only the
// meaning of the biases and makes learning easier.
type rbm struct {
	mean, deviation *Node // μ(x) and σ
	bias, w         *Node // c(x) and W
}

func (m *CGRBM) given(params []*Node, x *Node) rbm {
	features := ops.Times(x, params[projection])
	return rbm{ops.Affine(features, params[visibleWeights], params[visibleBiases]), ops.Row(Sqrt(m.f.Scaler.Variance(params[visibleNoise])), x),
		ops.Affine(features, params[hiddenWeights], params[hiddenBiases]), params[coupling]}
}

func (r rbm) whiten(y *Node) *Node { return Div(Sub(y, r.mean), r.deviation) }

// logits returns those of p(h|x, y).
func (r rbm) logits(y *Node) *Node { return Add(ops.Times(r.whiten(y), r.w), r.bias) }

// visible returns the mean of p(y|x, h).
func (r rbm) visible(h *Node) *Node { return Add(r.mean, Mul(r.deviation, ops.TimesT(h, r.w))) }

// logTwoCosh returns Σ log(e^(a/2) + e^(−a/2)) over the last axis: the sum over each unit's two states.
func logTwoCosh(a *Node) *Node { return ReduceSum(Sub(ops.Log1pExp(a), MulScalar(a, 0.5)), -1) }

// freeEnergy returns −log Σₕ exp(−E) for each case.
func (r rbm) freeEnergy(y *Node) *Node {
	return Sub(MulScalar(ReduceSum(Square(r.whiten(y)), -1), 0.5), logTwoCosh(r.logits(y)))
}

func drawUnits(logits *Node, rng *ops.Rand) *Node {
	return AddScalar(rng.Bernoulli(Sigmoid(logits)), -0.5)
}

// gibbs takes count steps from h to h. It never makes y: given h, the logits' share zW is Gaussian
// with mean hG and covariance G = WᵀW, which is small. root is any matrix with rootᵀ·root = G.
func gibbs(count, h, bias, root *Node, rng *ops.Rand) *Node {
	fixed := append(rng.Key(), bias, root)
	return ops.Loop(count, []*Node{h}, fixed, func(i *Node, state, fixed []*Node) []*Node {
		rng, bias, root := ops.RandFromKey(fixed).Fold(i), fixed[2], fixed[3]
		return []*Node{drawUnits(Add(field(state[0], root, rng), bias), rng)}
	})[0]
}

// field draws zW given h.
func field(h, root *Node, rng *ops.Rand) *Node {
	z := ops.TimesT(h, root)
	return ops.Times(Add(z, rng.Normal(z.Shape())), root)
}

// root returns a matrix R with RᵀR = WᵀW and as few rows as it can. For a tall W that is
// (WᵀW)^½, by Newton and Schulz's iteration, since graphs have no Cholesky factor.
func (r rbm) root() *Node {
	w, hidden := StopGradient(r.w), ops.Dim(r.w, 1)
	if ops.Dim(w, 0) <= 2*hidden {
		return w
	}
	g, square := w.Graph(), ops.Like(w, hidden, hidden)
	identity := ops.Indicator(Equal(Iota(g, square, 0), Iota(g, square, 1)), w)
	gram := DotGeneral(w, []int{0}, nil, w, []int{0}, nil)
	norm := AddScalar(Sqrt(ReduceAllSum(Square(gram))), 1e-20)
	start := Add(Div(gram, norm), MulScalar(identity, 1e-6)) // Rounding must leave no negative eigenvalue.
	roots := ops.Loop(Const(g, int32(22)), []*Node{start, identity}, []*Node{identity}, func(_ *Node, state, fixed []*Node) []*Node {
		t := MulScalar(Sub(MulScalar(fixed[0], 3), ops.Times(state[1], state[0])), 0.5)
		return []*Node{ops.Times(state[0], t), ops.Times(t, state[1])}
	})
	return Mul(StopGradient(roots[0]), Sqrt(norm))
}

// contrast returns where Gibbs chains that start at y are after the given number of steps.
func (r rbm) contrast(y *Node, steps int, rng *ops.Rand) *Node {
	h := gibbs(Const(y.Graph(), int32(steps-1)), drawUnits(r.logits(y), rng), r.bias, r.root(), rng)
	return Add(r.visible(h), Mul(r.deviation, rng.Normal(y.Shape())))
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
	return m.f.drawRows(ctx, x, seed, noise, func(params []*Node, x, noise *Node, rng *ops.Rand) *Node {
		r := m.given(params, x)
		y := r.visible(gibbs(Const(r.w.Graph(), int32(mixingSteps)), drawUnits(r.bias, rng), r.bias, r.root(), rng))
		return Add(y, Mul(Mul(noise, r.deviation), rng.Normal(y.Shape())))
	})
}

// meanFieldSteps is how often Posterior alternates between the hidden units and the missing values.
const meanFieldSteps = 10

// Posterior returns the probability that each hidden unit is on, and the mean of y given those.
// known is nil, or marks each seen value of Y with 1 and each missing one with 0; the answer is then
// a mean-field approximation.
func (m *CGRBM) Posterior(ctx context.Context, data learn.Pairs, known *mat.Dense) (units, mean *mat.Dense, err error) {
	if m.f.params == nil {
		return nil, nil, errEmpty
	}
	if known != nil {
		if data, err = m.f.Scaler.Hide(data, known); err != nil {
			return nil, nil, err
		}
	}
	x, y, err := m.f.standardPairs(data)
	if err != nil {
		return nil, nil, err
	}
	mask := array.Full(1, y.Dims...)
	if known != nil {
		mask = array.FromMatrix(known)
	}
	out, err := m.f.mapRows(ctx, "posterior", func(params, in []*Node) []*Node {
		r, y, known := m.given(params, in[0]), in[1], in[2]
		var p *Node
		guess := r.mean
		for range meanFieldSteps {
			p = Sigmoid(r.logits(Add(Mul(known, y), Mul(OneMinus(known), guess))))
			guess = r.visible(AddScalar(p, -0.5))
		}
		return []*Node{p, guess}
	}, nil, x, y, mask)
	if err != nil {
		return nil, nil, err
	}
	return out[0].Matrix(), m.f.Scaler.Restore(out[1], data.X), nil
}

// Seconds returns the time that training took.
func (m *CGRBM) Seconds() float64 { return m.f.History.Seconds }
